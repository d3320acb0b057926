//! Checking shaders with no device.

use std::fmt;

use super::{Define, Shader, reflect::validate, template::Expansion};
use crate::{Capabilities, ShaderError};

/// One valid expansion of a template.
pub struct CheckedVariant {
    options: Vec<(String, Define)>,
    expansion: Expansion,
}

impl CheckedVariant {
    /// The value taken by each `option`.
    pub fn options(&self) -> &[(String, Define)] {
        &self.options
    }

    /// Complete WGSL, in which the accessors do nothing.
    pub fn wgsl(&self) -> &str {
        &self.expansion.text
    }

    /// Places what another compiler said of `line` of [`Self::wgsl`], counted from 1, in the template.
    pub fn error_at(&self, line: Option<usize>, message: String) -> ShaderError {
        let offset = line.and_then(|line| {
            let mut lines = self.wgsl().split_inclusive('\n');
            let start: usize = lines.by_ref().take(line.checked_sub(1)?).map(str::len).sum();
            Some(start + lines.next()?.find(|letter: char| !letter.is_whitespace())?)
        });
        with_options(self.expansion.error_at(offset, message), &self.options)
    }
}

impl fmt::Debug for CheckedVariant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CheckedVariant").field("options", &self.options).finish_non_exhaustive()
    }
}

fn with_options(mut error: ShaderError, options: &[(String, Define)]) -> ShaderError {
    if !options.is_empty() {
        let chosen: Vec<_> = options.iter().map(|(name, value)| format!("{name}={value}")).collect();
        error.message += &format!(" (with {})", chosen.join(", "));
    }
    error
}

/// Expands `shader` with every combination of the values that its `option`s list, and validates
/// each for a device with `capabilities`.
pub fn check_variants(
    shader: &Shader,
    capabilities: &Capabilities,
) -> Result<Vec<CheckedVariant>, ShaderError> {
    let mut checked = Vec::new();
    let mut pending = vec![Vec::<(String, Define)>::new()];
    while let Some(options) = pending.pop() {
        let in_variant = |error| with_options(error, &options);
        let defines = options.iter().map(|(name, value)| (name.as_str(), value));
        let expansion = Expansion::new(shader, defines, capabilities).map_err(in_variant)?;
        if let Some((name, values)) = expansion.declarations.open_options.first() {
            let choose =
                |value: &Define| options.iter().cloned().chain([(name.clone(), value.clone())]).collect();
            pending.extend(values.iter().rev().map(choose));
        } else {
            validate(&expansion, capabilities).map_err(in_variant)?;
            checked.push(CheckedVariant { options, expansion });
        }
    }
    Ok(checked)
}

/// `wgsl` with the directives that a browser needs for subgroups, and that naga rejects.
pub fn for_browser(wgsl: &str, capabilities: &Capabilities) -> String {
    match capabilities.subgroup_sizes {
        Some(_) => format!("enable subgroups; diagnostic(off, subgroup_uniformity); {wgsl}"),
        None => wgsl.to_owned(),
    }
}
