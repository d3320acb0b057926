//! Lists every `FAMILY/NAME.wgsl`, so that a new file needs no registration.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    let root = env::current_dir()?;
    let mut entries = Vec::new();
    for family in fs::read_dir(&root)? {
        let family = family?;
        for file in fs::read_dir(family.path()).into_iter().flatten() {
            let file = file?;
            if file.path().extension().is_some_and(|extension| extension == "wgsl") {
                let name = format!("{}/{}", family.file_name().display(), file.file_name().display());
                entries.push(format!("({name:?}, include_str!({:?})),\n", file.path()));
            }
        }
    }
    entries.sort();
    let out = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("cargo did not set OUT_DIR"))?;
    fs::write(Path::new(&out).join("files.rs"), format!("&[\n{}]", entries.concat()))
}
