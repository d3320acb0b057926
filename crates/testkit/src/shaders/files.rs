//! Templates on disk.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use gpu_core_exec::Shader;

/// The templates to check at `path`, and the folder that their names start from.
pub(super) fn templates(path: &Path) -> Result<(PathBuf, Vec<Shader>)> {
    let (folder, mut files) = (path.parent().unwrap_or(path), Vec::new());
    let (folder, chosen) = if path.is_dir() {
        list(path, "", true, &mut files)?;
        ensure!(!files.is_empty(), "{} holds no .wgsl file", path.display());
        let is_included = |name: &str| files.iter().any(|(own, text)| own != name && includes(text, name));
        (
            path,
            files
                .iter()
                .filter(|(name, _)| !name.starts_with("lib/") && !is_included(name))
                .cloned()
                .collect(),
        )
    } else {
        let own = (path.file_name().unwrap_or_default().to_string_lossy().into_owned(), read(path)?);
        list(&folder.join("."), "", false, &mut files)?;
        (folder, vec![own])
    };
    let others: Vec<_> = files.into_iter().map(|(name, text)| Shader::new(name, text)).collect();
    let shader = |(name, text)| others.iter().cloned().fold(Shader::new(name, text), Shader::with);
    Ok((folder.to_owned(), chosen.into_iter().map(shader).collect()))
}

fn includes(text: &str, name: &str) -> bool {
    let is_named =
        |after: &str| after.trim_start().strip_prefix(['"', '\'']).is_some_and(|rest| rest.starts_with(name));
    ["include", "import", "from"].iter().any(|keyword| text.split(keyword).skip(1).any(is_named))
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Adds (`prefix` and name, text) for each WGSL file of `folder`, in order of name.
fn list(folder: &Path, prefix: &str, descends: bool, files: &mut Vec<(String, String)>) -> Result<()> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.with_context(|| format!("cannot list {}", folder.display()))?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            if descends {
                list(&entry.path(), &format!("{name}/"), true, files)?;
            }
        } else if name.ends_with(".wgsl") {
            files.push((name, read(&entry.path())?));
        }
    }
    Ok(())
}
