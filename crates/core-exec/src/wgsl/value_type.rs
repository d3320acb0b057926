//! WGSL types as runs of 32-bit words, which is all that the linker moves.

use gpu_core_graph::{Format, Scalar};
use naga::{Handle, Module, ScalarKind, Type, TypeInner};

/// Past this many components, a type is known by its size alone.
const MAX_LEAVES: usize = 4096;

/// A WGSL type, taken apart into its scalars.
#[derive(Clone, Debug, Default)]
pub(crate) struct ValueType {
    /// How WGSL spells it.
    pub name: String,
    /// Whether it stands for any row of its size.
    pub is_raw: bool,
    /// Its size by WGSL's layout rules.
    pub size_bytes: u32,
    /// The component type of a scalar or vector.
    scalar: Option<Scalar>,
    /// `None` if it holds anything but 32-bit scalars.
    leaves: Option<Vec<Leaf>>,
}

#[derive(Clone, Debug)]
struct Leaf {
    path: String,
    kind: ScalarKind,
    word: u32,
}

/// The WGSL type that holds `words` raw words.
pub(crate) fn words_type(words: u32) -> String {
    match words {
        1 => "u32".into(),
        2..=4 => format!("vec{words}u"),
        _ => format!("array<u32, {words}>"),
    }
}

/// Word `index` of `value`, which is of [`words_type`].
pub(crate) fn word(value: &str, index: u32, words: u32) -> String {
    if words == 1 { value.into() } else { format!("{value}[{index}]") }
}

impl ValueType {
    /// A type that has not been resolved yet.
    pub fn named(name: String, is_raw: bool) -> Self {
        Self { name, is_raw, ..Self::default() }
    }

    pub fn of(module: &Module, ty: Handle<Type>) -> Self {
        let inner = &module.types[ty].inner;
        let mut leaves = Vec::new();
        let leaves = flatten(module, inner, String::new(), 0, &mut leaves).map(|()| leaves);
        let scalar = match inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) | TypeInner::Vector { scalar, .. } => {
                match scalar.kind {
                    _ if leaves.is_none() => None,
                    ScalarKind::Sint => Some(Scalar::I32),
                    ScalarKind::Float => Some(Scalar::F32),
                    _ => Some(Scalar::U32),
                }
            }
            _ => None,
        };
        let size_bytes = inner.try_size(module.to_ctx()).unwrap_or(u32::MAX);
        let name = naga::common::wgsl::TypeContext::type_to_string(&module.to_ctx(), ty);
        Self { name, is_raw: false, size_bytes, scalar, leaves }
    }

    /// Whether it can be a row or a parameter.
    pub fn is_words(&self) -> bool {
        self.leaves.is_some()
    }

    /// Its size with no padding.
    pub fn packed_words(&self) -> u32 {
        self.leaves.as_ref().map_or(self.size_bytes / 4, |leaves| leaves.len() as u32)
    }

    pub fn packed_format(&self) -> Format {
        Format { scalar: self.scalar.filter(|_| !self.is_raw), size_bytes: 4 * self.packed_words() }
    }

    pub fn accepts(&self, format: Format) -> bool {
        let has_bool = self.leaves.iter().flatten().any(|leaf| leaf.kind == ScalarKind::Bool);
        let fits = format.size_bytes == 4 * self.packed_words()
            || (format.size_bytes == self.size_bytes && !has_bool);
        fits && self.packed_format().scalar.zip(format.scalar).is_none_or(|(own, other)| own == other)
    }

    pub fn describe(&self) -> String {
        match (self.is_raw, self.scalar) {
            (true, _) => format!("any {}-byte value", 4 * self.packed_words()),
            (_, Some(_)) => format!("`{}`", self.name),
            _ => format!("`{}` ({} bytes)", self.name, self.size_bytes.max(4 * self.packed_words())),
        }
    }

    /// For each word of a host value of `words` words, its place by WGSL's layout rules.
    pub fn places(&self, words: u32) -> Vec<u32> {
        match &self.leaves {
            Some(leaves) if words == self.packed_words() => leaves.iter().map(|leaf| leaf.word).collect(),
            _ => (0..words).collect(),
        }
    }

    /// Each scalar, after its place in a row of `words` words.
    fn placed(&self, words: u32) -> impl Iterator<Item = (u32, &Leaf)> {
        let is_packed = words == self.packed_words();
        (0..)
            .zip(self.leaves.iter().flatten())
            .map(move |(k, leaf)| (if is_packed { k } else { leaf.word }, leaf))
    }

    /// Statements that declare `to` of this type, holding the raw words of the expression `from`.
    pub fn decode(&self, to: &str, from: &str, words: u32) -> String {
        if self.is_raw {
            return format!("let {to} = {from};");
        }
        let mut text = format!("let {to}_w = {from}; var {to}: {};", self.name);
        for (place, leaf) in self.placed(words) {
            let raw = word(&format!("{to}_w"), place, words);
            let value = match leaf.kind {
                ScalarKind::Sint => format!("bitcast<i32>({raw})"),
                ScalarKind::Float => format!("bitcast<f32>({raw})"),
                ScalarKind::Bool => format!("{raw} != 0u"),
                _ => raw,
            };
            text += &format!(" {to}{} = {value};", leaf.path);
        }
        text
    }

    /// An expression for the raw words of the variable `value`. Padding is zero.
    pub fn encode(&self, value: &str, words: u32) -> String {
        if self.is_raw {
            return value.into();
        }
        let mut parts = vec!["0u".to_owned(); words as usize];
        for (place, leaf) in self.placed(words) {
            parts[place as usize] = match leaf.kind {
                ScalarKind::Uint => format!("{value}{}", leaf.path),
                ScalarKind::Bool => format!("u32({value}{})", leaf.path),
                _ => format!("bitcast<u32>({value}{})", leaf.path),
            };
        }
        format!("{}({})", words_type(words), parts.join(", "))
    }
}

fn flatten(
    module: &Module,
    inner: &TypeInner,
    path: String,
    offset: u32,
    leaves: &mut Vec<Leaf>,
) -> Option<()> {
    let mut repeat = |part: &TypeInner, count: u32, stride: u32| {
        (0..count)
            .try_for_each(|k| flatten(module, part, format!("{path}[{k}]"), offset + k * stride, leaves))
    };
    match *inner {
        TypeInner::Vector { size, scalar } => repeat(&TypeInner::Scalar(scalar), size as u32, 4),
        TypeInner::Matrix { columns, rows, scalar } => repeat(
            &TypeInner::Vector { size: rows, scalar },
            columns as u32,
            4 * (rows as u32).next_power_of_two(),
        ),
        TypeInner::Array { base, size: naga::ArraySize::Constant(count), stride } => {
            repeat(&module.types[base].inner, count.get(), stride)
        }
        TypeInner::Struct { ref members, .. } => members.iter().try_for_each(|member| {
            let path = format!("{path}.{}", member.name.as_deref()?);
            flatten(module, &module.types[member.ty].inner, path, offset + member.offset, leaves)
        }),
        TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar)
            if (scalar.width == 4 || scalar.kind == ScalarKind::Bool) && leaves.len() < MAX_LEAVES =>
        {
            leaves.push(Leaf { path, kind: scalar.kind, word: offset / 4 });
            Some(())
        }
        _ => None,
    }
}
