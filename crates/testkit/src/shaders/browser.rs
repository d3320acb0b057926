//! Has headless Chromium compile WGSL.

use std::fs;

use anyhow::{Result, bail};

use super::chromium::{Chromium, MARK};

/// (position in `modules`, line, message)
type Fault = (usize, usize, String);

pub(super) fn compile(modules: &[String]) -> Result<Vec<Fault>> {
    let chromium = Chromium::open(|folder| {
        // The WGSL stays in a script file, where no text of it can be taken for markup.
        let (modules, page) = (serde_json::to_string(modules)?, folder.join("index.html"));
        let script = format!("{}\ncheck({MARK:?}, {modules});", include_str!("browser.js"));
        fs::write(folder.join("check.js"), script)?;
        fs::write(&page, r#"<!doctype html><meta charset="utf-8"><script src="check.js"></script>"#)?;
        Ok(page.into())
    })?;
    let mut faults = Vec::new();
    loop {
        let (kind, index, line, message): (String, _, _, _) = serde_json::from_value(chromium.report()?)?;
        match &*kind {
            "passed" => {}
            "fault" => faults.push((index, line, message)),
            "done" => return Ok(faults),
            _ => bail!("Chromium cannot compile shaders: {message}"),
        }
    }
}
