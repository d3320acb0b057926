//! Checking shaders with no device.

use super::{Define, Shader, reflect::validate, template::Expansion};
use crate::{Capabilities, ShaderError};

/// One valid expansion of a template.
#[derive(Clone, Debug)]
pub struct CheckedVariant {
    /// The value taken by each `option`.
    pub options: Vec<(String, Define)>,
    /// Complete WGSL, in which the accessors do nothing.
    pub wgsl: String,
    /// The shader's name, and those of the files it read.
    pub files: Vec<String>,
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
        let with_options = |mut error: ShaderError| {
            if !options.is_empty() {
                let chosen: Vec<_> = options.iter().map(|(name, value)| format!("{name}={value}")).collect();
                error.message += &format!(" (with {})", chosen.join(", "));
            }
            error
        };
        let defines = options.iter().map(|(name, value)| (name.as_str(), value));
        let expansion = Expansion::new(shader, defines, capabilities).map_err(with_options)?;
        if let Some((name, values)) = expansion.declarations.open_options.first() {
            let choose =
                |value: &Define| options.iter().cloned().chain([(name.clone(), value.clone())]).collect();
            pending.extend(values.iter().rev().map(choose));
        } else {
            validate(&expansion, capabilities).map_err(with_options)?;
            checked.push(CheckedVariant {
                options,
                wgsl: expansion.text,
                files: expansion.declarations.files,
            });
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
