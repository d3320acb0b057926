//! Holds the docs to the source.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path())
}

/// The files at or below `path` that end in `extension`.
fn files(path: PathBuf, extension: &str) -> Vec<PathBuf> {
    if path.is_dir() {
        entries(&path).flat_map(|path| files(path, extension)).collect()
    } else {
        path.extension().is_some_and(|own| own == extension).then_some(path).into_iter().collect()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Each crate's package name, and all its source.
fn crates() -> impl Iterator<Item = (String, String)> {
    entries(&root().join("crates")).map(|folder| {
        let source = files(folder.join("src"), "rs").iter().map(read).collect();
        (format!("gpu-{}", folder.file_name().unwrap().display()), source)
    })
}

/// The public types that implement `Contributor` or `Filter`.
fn operations(source: &str) -> BTreeSet<&str> {
    let code: Vec<_> = source.lines().filter(|line| !line.trim().starts_with("//")).flat_map(words).collect();
    let is_public =
        |name| code.windows(3).any(|w| w == ["pub", "struct", name] || w == ["pub", "enum", name]);
    let implementations = code.windows(3).filter(|w| matches!(w, ["Contributor" | "Filter", "for", _]));
    implementations.map(|w| w[2]).filter(|name| is_public(name)).collect()
}

/// The types that a rustdoc example names or stands above, leaving out examples that do not run.
fn shown(source: &str) -> BTreeSet<&str> {
    let (mut names, mut open_block_runs, mut awaits_item) = (BTreeSet::new(), None, false);
    for line in source.lines().map(str::trim) {
        match line.strip_prefix("///").or(line.strip_prefix("//!")).map(str::trim) {
            Some(fence) if fence.starts_with("```") => {
                awaits_item |= open_block_runs == Some(true) && line.starts_with("///");
                open_block_runs = open_block_runs.is_none().then_some(matches!(fence, "```" | "```rust"));
            }
            Some(code) if open_block_runs == Some(true) => names.extend(words(code)),
            None if awaits_item && !line.starts_with("#[") => {
                names.extend(line.strip_prefix("pub struct").and_then(|rest| words(rest).next()));
                awaits_item = false;
            }
            _ => {}
        }
    }
    names
}

#[test]
fn the_source_is_read_rightly() {
    let source = "
        /// ```
        /// Used::new()
        /// ```
        #[derive(Clone)]
        pub struct Own;
        /// Unlike [`Own`]:
        /// ```no_run
        /// Idle::new()
        /// ```
        pub struct Idle<T>(T);
        pub(crate) struct Private;
        impl Filter for Own {}
        impl<T: Row> Contributor
            for Idle<T> {}
        impl Contributor for Private {}";
    assert_eq!(operations(source), ["Idle", "Own"].into());
    assert_eq!(shown(source), ["Own", "Used", "new"].into());
}

#[test]
fn the_operations_page_lists_each_operation_under_its_crate() {
    let page = read("docs/operations.md");
    for (package, source) in crates() {
        let section = page.split("\n## ").find(|section| section.starts_with(&format!("`{package}`")));
        let rows = section.unwrap_or_default().lines().filter_map(|line| line.strip_prefix("| `"));
        let listed: BTreeSet<_> = rows.filter_map(|row| words(row).next()).collect();
        let differing: Vec<_> = operations(&source).symmetric_difference(&listed).copied().collect();
        assert!(differing.is_empty(), "{package} and docs/operations.md disagree on {differing:?}");
    }
}

#[test]
fn every_operation_has_an_example_that_runs() {
    for (package, source) in crates() {
        let missing: Vec<_> = operations(&source).difference(&shown(&source)).copied().collect();
        assert!(missing.is_empty(), "the rustdoc of {package} has no example of {missing:?}");
    }
}

#[test]
fn no_unit_test_is_in_a_crate_that_does_not_run_them() {
    for folder in entries(&root().join("crates")).chain([root().join("tests")]) {
        let has_tests = files(folder.join("src"), "rs").iter().any(|file| read(file).contains("#[test]"));
        let runs_them = !read(folder.join("Cargo.toml")).contains("\ntest = false");
        assert!(runs_them || !has_tests, "take `test = false` out of the manifest in {}", folder.display());
    }
}

#[test]
fn the_readme_leads_to_every_page_and_no_link_is_broken() {
    let readme = read("README.md");
    let mut pages = files(root().join("docs"), "md");
    for page in &pages {
        let link = format!("(docs/{})", page.file_name().unwrap().display());
        assert!(readme.contains(&link), "README.md has no link {link}");
    }
    pages.extend(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| root().join(name)));
    for page in pages {
        let prose: String = read(&page).split("```").step_by(2).collect();
        for link in prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            let is_there = link.contains("://") || page.parent().unwrap().join(link).exists();
            assert!(is_there, "{} links to {link}, which is not there", page.display());
        }
    }
}
