//! Makes a crate from the files in `xtask/templates`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

const MAX_NAME_BYTES: usize = 40;

/// Each file's path and text. `@name@`, `@snake@` and `@Type@` stand for the spellings of the name.
const SOURCES: [(&str, &str); 5] = [
    ("src/lib.rs", include_str!("../templates/lib.rs.in")),
    ("shaders/@snake@.wgsl", include_str!("../templates/kernel.wgsl.in")),
    ("tests/@snake@/main.rs", include_str!("../templates/tests.rs.in")),
    ("tests/@snake@/reference.rs", include_str!("../templates/reference.rs.in")),
    ("examples/bench_@snake@.rs", include_str!("../templates/bench.rs.in")),
];

/// Writes the crate to `dir`, or else into this workspace, and says how to run it.
pub fn run(name: &str, dir: Option<&Path>) -> Result<()> {
    let name = Name::parse(name)?;
    let dir = generate(&crate::cargo::root().canonicalize()?, &name, dir)?;
    println!("made {}. In that folder:", dir.display());
    println!("    cargo test");
    println!("    cargo run --release --example bench_{}", name.snake);
    Ok(())
}

#[derive(Debug)]
struct Name {
    kebab: String,
    snake: String,
    camel: String,
}

impl Name {
    fn parse(name: &str) -> Result<Self> {
        let words: Vec<_> = name.split(['-', '_']).collect();
        let is_word = |word: &&str| {
            !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
        };
        ensure!(
            name.len() <= MAX_NAME_BYTES
                && name.starts_with(char::is_alphabetic)
                && words.iter().all(is_word),
            "{name:?} is not a name: give up to {MAX_NAME_BYTES} lower-case letters, digits and hyphens, \
             starting with a letter, as in `delta-code`"
        );
        let camel: String = words.iter().map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        let is_code = |line: &&str| !line.contains("//") || line.contains("::");
        let code = SOURCES.iter().flat_map(|(_, text)| text.lines()).filter(is_code);
        let mut identifiers = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '@'));
        ensure!(
            !identifiers.any(|used| used == camel),
            "the crate needs `{camel}` for something else; choose another name"
        );
        Ok(Self { kebab: words.join("-"), snake: words.join("_"), camel })
    }

    fn fill(&self, template: &str) -> String {
        template.replace("@name@", &self.kebab).replace("@snake@", &self.snake).replace("@Type@", &self.camel)
    }
}

/// Returns the crate's folder. One directly within `crates/` joins the workspace, and any other stands alone.
fn generate(root: &Path, name: &Name, dir: Option<&Path>) -> Result<PathBuf> {
    let crates = root.join("crates");
    let usual = crates.join(format!("primitives-{}", name.kebab));
    let dir = dir.unwrap_or(&usual);
    let is_free = fs::read_dir(dir).map_or(!dir.exists(), |mut entries| entries.next().is_none());
    ensure!(is_free, "{} is in the way; choose another name or `--dir`", dir.display());
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    let dir = dir.canonicalize()?;

    let mut files = SOURCES.map(|(path, text)| (name.fill(path), name.fill(text))).to_vec();
    if dir.parent() == Some(&crates) {
        files.push(("Cargo.toml".into(), name.fill(include_str!("../templates/member.toml.in"))));
    } else {
        let quoted = |folder| format!("{:?}", crates.join(folder).display().to_string());
        let manifest = name.fill(include_str!("../templates/standalone.toml.in"));
        let manifest =
            manifest.replace("@primitives@", &quoted("primitives")).replace("@testkit@", &quoted("testkit"));
        files.extend([("Cargo.toml".into(), manifest), (".gitignore".into(), "/target\n".into())]);
        // With the lock file, the crate starts from the versions that are tested here.
        for copied in ["Cargo.lock", "rustfmt.toml"] {
            files.extend(fs::read_to_string(root.join(copied)).map(|text| (copied.into(), text)));
        }
    }
    for (path, text) in files {
        let path = dir.join(path);
        let written = fs::create_dir_all(path.parent().unwrap_or(&dir)).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(dir)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_would_not_compile_are_refused() {
        assert_eq!(
            Name::parse("fft_2d-fast").unwrap().fill("@name@ @snake@ @Type@"),
            "fft-2d-fast fft_2d_fast Fft2dFast"
        );
        for name in [
            "",
            "2d",
            "Delta",
            "a--b",
            "a-",
            "../a",
            "é",
            "a\"",
            "self",
            "rows",
            "window",
            "graph",
            &"a".repeat(41),
        ] {
            assert!(Name::parse(name).is_err(), "{name}");
        }
    }

    #[test]
    fn a_crate_joins_the_workspace_or_stands_alone_and_overwrites_nothing() -> Result<()> {
        let root = std::env::temp_dir().canonicalize()?.join(format!("new-primitive-{}", std::process::id()));
        let name = Name::parse("delta")?;
        let [member, alone] =
            [None, Some(root.join("else where"))].map(|dir| generate(&root, &name, dir.as_deref()));
        let (member, alone) = (member?, alone?);
        assert!(fs::read_to_string(member.join("Cargo.toml"))?.contains("gpu-primitives.workspace = true"));
        assert!(fs::read_to_string(alone.join("Cargo.toml"))?.contains("\n[workspace]\n"));
        let library = fs::read_to_string(alone.join("src/lib.rs"))?;
        assert!(library.contains("pub struct Delta {") && library.lines().count() < 60);
        for taken in [member, alone.join("Cargo.toml")] {
            assert!(generate(&root, &name, Some(&taken)).unwrap_err().to_string().contains("is in the way"));
        }
        Ok(fs::remove_dir_all(root)?)
    }
}
