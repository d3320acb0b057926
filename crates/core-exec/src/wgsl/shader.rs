//! WGSL text, and the choices that make one variant of it.

use std::{fmt, sync::Arc};

/// A WGSL template, with the name that errors give it. Plain WGSL is a template too.
///
/// Any `&str` or `String` converts to one. [`wgsl!`](crate::wgsl) embeds a file.
/// The crate's documentation says [what a template can declare](crate#kernels).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shader {
    name: Arc<str>,
    files: Vec<(Arc<str>, Arc<str>)>,
}

/// Embeds a WGSL file, given relative to the calling file, as a [`Shader`].
#[macro_export]
macro_rules! wgsl {
    ($path:literal) => {
        $crate::Shader::new($path, include_str!($path))
    };
}

impl Shader {
    /// `text`, called `name` in errors.
    pub fn new(name: impl Into<Arc<str>>, text: impl Into<Arc<str>>) -> Self {
        let name = name.into();
        Self { files: vec![(name.clone(), text.into())], name }
    }

    /// A file of the `gpu-shaders` crate, such as `lib/look_back.wgsl`.
    pub fn bundled(name: &str) -> Self {
        Self { name: name.into(), files: Vec::new() }
    }

    /// Lets the template include or import `other` by its name. The bundled `lib/` files are always there.
    pub fn with(mut self, other: Shader) -> Self {
        self.files.extend(other.files);
        self
    }

    /// Its name in errors.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn file(&self, name: &str) -> Option<&str> {
        let own = self.files.iter().find(|(own, _)| &**own == name).map(|(_, text)| &**text);
        // Some editors start a file with a byte order mark.
        own.or_else(|| gpu_shaders::get(name)).map(|text| text.trim_start_matches('\u{feff}'))
    }
}

impl From<&str> for Shader {
    fn from(text: &str) -> Self {
        Self::new("<inline>", text)
    }
}

impl From<String> for Shader {
    fn from(text: String) -> Self {
        Self::new("<inline>", text)
    }
}

impl From<&Shader> for Shader {
    fn from(shader: &Shader) -> Self {
        shader.clone()
    }
}

/// The value of a template variable. Each combination is a pipeline of its own, so sizes belong in parameters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Define {
    /// A switch.
    Bool(bool),
    /// A number.
    Int(i64),
    /// WGSL code, such as a type. It is pasted as it is.
    Code(Arc<str>),
}

impl From<bool> for Define {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<u32> for Define {
    fn from(value: u32) -> Self {
        Self::Int(value.into())
    }
}

impl From<i32> for Define {
    fn from(value: i32) -> Self {
        Self::Int(value.into())
    }
}

impl From<&str> for Define {
    fn from(value: &str) -> Self {
        Self::Code(value.into())
    }
}

impl fmt::Display for Define {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Code(value) => value.fmt(f),
        }
    }
}

/// What a shader is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Compute,
    Render,
    Function,
}

/// Everything that decides a shader's expanded text on one device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub shader: Shader,
    pub role: Role,
    pub entry: Option<Arc<str>>,
    pub defines: Vec<(&'static str, Define)>,
}

impl Variant {
    pub fn new(shader: Shader, role: Role) -> Self {
        Self { shader, role, entry: None, defines: Vec::new() }
    }
}
