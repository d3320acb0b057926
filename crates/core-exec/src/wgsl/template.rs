//! Expands a template with minijinja, collecting its declarations and where each line came from.

use std::sync::{Arc, Mutex};

use minijinja::{
    Environment, Error, ErrorKind, OutputSpan, OutputSpanKind, UndefinedBehavior, Value,
    value::{Kwargs, ValueKind},
};

use super::{Define, Port, PortKind, Shader, ValueType, word, words_type};
use crate::{Capabilities, MAX_ROW_BYTES, ShaderError, context::lock};

/// The most rows in a tile. With [`crate::MAX_ROWS`], it keeps row numbers from wrapping.
const MAX_TILE_ROWS: u32 = 1 << 24;

/// What expanding a template met.
#[derive(Default)]
pub(super) struct Declarations {
    pub ports: Vec<Port>,
    /// Each `option` that was not defined, with the values it lists.
    pub open_options: Vec<(String, Vec<Define>)>,
    /// The kernel writes its workgroup memory before it reads it.
    pub skips_zeroing: bool,
}

/// WGSL in which stubs stand for the accessors.
pub(super) struct Expansion {
    shader: Shader,
    spans: Vec<OutputSpan>,
    pub text: String,
    pub declarations: Declarations,
}

impl Expansion {
    pub fn new<'n>(
        shader: &Shader,
        defines: impl IntoIterator<Item = (&'n str, &'n Define)>,
        capabilities: &Capabilities,
    ) -> Result<Self, ShaderError> {
        let declarations = Arc::new(Mutex::new(Declarations::default()));
        let defines: Vec<_> =
            defines.into_iter().map(|(name, value)| (name.to_owned(), to_value(value))).collect();
        let mut environment = environment(shader, capabilities, &declarations);
        add_options(&mut environment, defines, &declarations);
        let rendered =
            environment.get_template(shader.name()).and_then(|template| template.render_with_spans(()));
        let (text, spans) = rendered.map_err(|error| template_error(shader, &error))?;
        let declarations = std::mem::take(&mut *lock(&declarations));
        Ok(Self { shader: shader.clone(), spans, text, declarations })
    }

    /// An error at the line that produced byte `offset` of the text.
    pub fn error_at(&self, offset: Option<usize>, message: String) -> ShaderError {
        let found = offset.and_then(|offset| {
            let span = self.spans.iter().find(|span| span.output_range().contains(&offset))?;
            let lines_into = match span.kind() {
                OutputSpanKind::Raw => self.text[span.output_range().start..offset].matches('\n').count(),
                _ => 0,
            };
            Some((span.name(), span.line() + lines_into))
        });
        error_in(
            &self.shader,
            found.map_or(self.shader.name(), |(file, _)| file),
            found.map(|(_, line)| line),
            message,
        )
    }
}

fn error_in(shader: &Shader, file: &str, line: Option<usize>, message: String) -> ShaderError {
    let excerpt = line.zip(shader.file(file)).and_then(|(line, text)| text.lines().nth(line.checked_sub(1)?));
    ShaderError { file: file.into(), line, excerpt: excerpt.unwrap_or_default().trim_end().into(), message }
}

fn template_error(shader: &Shader, mut error: &Error) -> ShaderError {
    while let Some(inner) = std::error::Error::source(error).and_then(|source| source.downcast_ref::<Error>())
    {
        error = inner;
    }
    let message =
        error.detail().map_or(error.kind().to_string(), |detail| format!("{}: {detail}", error.kind()));
    let hint = "; `{{`, `{%` and `{#` open template tags, even in comments, so write `{ {` for two braces";
    let message = if error.kind() == ErrorKind::SyntaxError { message + hint } else { message };
    error_in(shader, error.name().unwrap_or(shader.name()), error.line(), message)
}

fn environment(
    shader: &Shader,
    capabilities: &Capabilities,
    found: &Arc<Mutex<Declarations>>,
) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_debug(true);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| minijinja::AutoEscape::None);
    environment.set_formatter(|out, _, value| match value.kind() {
        ValueKind::Bool => Ok(write!(out, "{}", value.is_true())?),
        _ => Ok(write!(out, "{value}")?),
    });
    let shader = shader.clone();
    environment.set_loader(move |name| Ok(shader.file(name).map(str::to_owned)));

    let sizes = capabilities.subgroup_sizes.clone();
    environment.add_global("SUBGROUPS", sizes.is_some());
    environment.add_global("SUBGROUP_MIN", sizes.as_ref().map_or(1, |sizes| *sizes.start()));
    environment.add_global("SUBGROUP_MAX", sizes.as_ref().map_or(1, |sizes| *sizes.end()));
    environment.add_function("words", words_type);
    environment.add_function("word", word);
    let skipping = found.clone();
    environment.add_function("uninitialized_workgroup_memory", move || {
        lock(&skipping).skips_zeroing = true;
        ""
    });
    add_declarations(&mut environment, found);
    environment
}

fn add_declarations(environment: &mut Environment<'_>, found: &Arc<Mutex<Declarations>>) {
    let found = found.clone();
    let declare = move |port: Port| -> Result<String, Error> {
        let ports = &mut lock(&found).ports;
        if !port.name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
            return Err(invalid(format!("`{}` is not a WGSL identifier", port.name)));
        }
        if ports.iter().any(|other| other.name == port.name) {
            return Err(invalid(format!("`{}` is declared twice", port.name)));
        }
        let stub = port.stub();
        ports.push(port);
        Ok(stub)
    };
    let typed = [
        ("rows", PortKind::Rows),
        ("window", PortKind::Window),
        ("table", PortKind::Table),
        ("list", PortKind::List),
        ("param", PortKind::Param),
        ("carry", PortKind::Carry),
        ("atomics", PortKind::Atomics),
    ];
    for (function, kind) in typed {
        let declare = declare.clone();
        environment.add_function(function, move |name: &str, ty: Option<Value>, options: Kwargs| {
            let ty = match (&kind, ty) {
                (PortKind::Atomics, None) => value_type(&Value::from(1))?,
                (PortKind::Atomics, Some(_)) => {
                    return Err(invalid("atomics are always `u32`, and take no type"));
                }
                (_, ty) => value_type(&ty.ok_or_else(|| invalid(format!("`{name}` needs a type")))?)?,
            };
            let is_scratch = options.get::<Option<bool>>("scratch")?.unwrap_or(false);
            options.assert_all_used()?;
            declare(Port { is_scratch, ..Port::new(name, kind.clone(), ty) })
        });
    }
    let declare_function = declare.clone();
    environment.add_function("function", move |name: &str, arguments: Vec<Value>, result: Value| {
        let arguments = arguments.iter().map(value_type).collect::<Result<_, _>>()?;
        declare_function(Port { arguments, ..Port::new(name, PortKind::Function, value_type(&result)?) })
    });
    environment.add_function("tile", move |rows: u32| match rows {
        1..=MAX_TILE_ROWS => {
            declare(Port::new("lk_tile", PortKind::Tile(rows), value_type(&Value::from(1))?))
        }
        _ => Err(invalid(format!("a tile has 1 to {MAX_TILE_ROWS} rows, not {rows}"))),
    });
}

fn add_options(
    environment: &mut Environment<'_>,
    defines: Vec<(String, Value)>,
    found: &Arc<Mutex<Declarations>>,
) {
    for (name, value) in &defines {
        environment.add_global(name.clone(), value.clone());
    }
    let found = found.clone();
    environment.add_function("option", move |name: &str, values: Vec<Value>| {
        if let Some((_, value)) = defines.iter().rfind(|(defined, _)| defined == name) {
            return Ok(value.clone());
        }
        lock(&found).open_options.push((name.to_owned(), values.iter().map(to_define).collect()));
        values.first().cloned().ok_or_else(|| invalid(format!("option `{name}` lists no values")))
    });
}

/// A WGSL type, or a number of raw words.
fn value_type(ty: &Value) -> Result<ValueType, Error> {
    match (ty.as_str(), u32::try_from(ty.clone())) {
        (Some(name), _) => Ok(ValueType::named(name.to_owned(), false)),
        (_, Ok(words)) if (1..=MAX_ROW_BYTES / 4).contains(&words) => {
            Ok(ValueType::named(words_type(words), true))
        }
        _ => Err(invalid(format!(
            "`{ty}` is neither a WGSL type in quotes nor 1 to {} words",
            MAX_ROW_BYTES / 4
        ))),
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.into())
}

fn to_value(define: &Define) -> Value {
    match define {
        Define::Bool(value) => Value::from(*value),
        Define::Int(value) => Value::from(*value),
        Define::Code(value) => Value::from(&**value),
    }
}

fn to_define(value: &Value) -> Define {
    match (value.kind(), value.as_i64()) {
        (ValueKind::Bool, _) => Define::Bool(value.is_true()),
        (_, Some(number)) => Define::Int(number),
        _ => Define::Code(value.to_string().into()),
    }
}
