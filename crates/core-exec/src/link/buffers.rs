//! The WGSL that declares the linker's storage bindings, and moves their elements and `vec4`s.

use super::{
    emit::{constant, regroup},
    linkage::{Buffer, Linkage, Place, Wide},
};
use crate::wgsl::words_type;

impl Buffer {
    /// Its bindings, as buffer number `index`.
    pub(super) fn declare(&self, index: usize) -> String {
        let access = if self.is_writable { "read_write" } else { "read" };
        let variable = |binding: u32, name: &str, element: &str| {
            format!(
                "@group(0) @binding({binding}) var<storage, {access}> lk_{name}{index}: array<{element}>;\n"
            )
        };
        let element = if self.is_atomic { "atomic<u32>".into() } else { words_type(self.grain) };
        let (elements, vectors) = (
            |binding| variable(binding, "buffer", &element),
            |binding| variable(binding, "vectors", "vec4u"),
        );
        match self.wide {
            Wide::No => elements(self.binding),
            Wide::Beside(binding) => elements(self.binding) + &vectors(binding),
            Wide::Instead => vectors(self.binding),
            Wide::Before { cut, rest_binding } => {
                let (cut, v, rest) =
                    (constant(cut), format!("lk_vectors{index}[e >> 2u]"), format!("lk_buffer{index}"));
                let [x, y, z, w] = [0, 1, 2, 3].map(|k| format!("{rest}[e - {cut} + {k}u]"));
                format!(
                    "{}{}fn lk_load{index}(e: u32) -> u32 {{ if e < {cut} {{ return {v}[e & 3u]; }} return {x}; }}\n\
                     fn lk_load4_{index}(e: u32) -> vec4u {{ if e < {cut} {{ return {v}; }} return vec4u({x}, {y}, {z}, {w}); }}\n\
                     fn lk_store{index}(e: u32, v: u32) {{ if e < {cut} {{ {v}[e & 3u] = v; }} else {{ {x} = v; }} }}\n\
                     fn lk_store4_{index}(e: u32, v: vec4u) {{ if e < {cut} {{ {v} = v; }} \
                         else {{ {x} = v.x; {y} = v.y; {z} = v.z; {w} = v.w; }} }}\n",
                    vectors(self.binding),
                    elements(rest_binding),
                )
            }
        }
    }
}

/// One load's or store's worth of a buffer.
enum Unit {
    Variable(String),
    Atomic(String),
    /// The end of its functions' names, and their first argument.
    Functions(String, String),
}

impl Linkage {
    /// Element `k` from the start of `row`, as a WGSL reference.
    pub(super) fn element(&self, place: Place, row: &str, k: u32) -> String {
        format!("lk_buffer{}[{}]", place.buffer, self.element_index(place, row, k))
    }

    fn element_index(&self, place: Place, row: &str, k: u32) -> String {
        format!(
            "{} + {row} * {}u + {k}u",
            constant(place.base),
            place.stride_words / self.buffers[place.buffer].grain
        )
    }

    /// Unit `k` from the start of row `i`: a `vec4` if `is_wide`, and else an element.
    fn unit(&self, place: Place, is_wide: bool, k: u32) -> Unit {
        let (index, Buffer { grain, is_atomic, wide, .. }) = (place.buffer, self.buffers[place.buffer]);
        let element = self.element_index(place, "i", k);
        let word = format!("{} * {grain}u + i * {}u", constant(place.base), place.stride_words);
        match (wide, is_wide) {
            (Wide::Before { .. }, true) => {
                Unit::Functions(format!("4_{index}"), format!("{word} + {}u", 4 * k))
            }
            (Wide::Before { .. }, false) => Unit::Functions(index.to_string(), element),
            (_, true) => Unit::Variable(format!("lk_vectors{index}[(({word}) >> 2u) + {k}u]")),
            (Wide::Instead, false) => {
                Unit::Variable(format!("lk_vectors{index}[({element}) >> 2u][({element}) & 3u]"))
            }
            _ if is_atomic => Unit::Atomic(self.element(place, "i", k)),
            _ => Unit::Variable(self.element(place, "i", k)),
        }
    }

    /// Statements that load `words` words from row `i` on, and the variables that then hold them, with their sizes.
    pub(super) fn load_words(&self, place: Place, is_wide: bool, words: u32) -> (String, Vec<(String, u32)>) {
        let size = if is_wide { 4 } else { self.buffers[place.buffer].grain };
        let load = |k| match self.unit(place, is_wide, k) {
            Unit::Variable(variable) => format!("let p{k} = {variable}; "),
            Unit::Atomic(variable) => format!("let p{k} = atomicLoad(&{variable}); "),
            Unit::Functions(name, at) => format!("let p{k} = lk_load{name}({at}); "),
        };
        ((0..words / size).map(load).collect(), (0..words / size).map(|k| (format!("p{k}"), size)).collect())
    }

    /// Statements that store the words of `values` from row `i` on.
    pub(super) fn store_words(&self, place: Place, is_wide: bool, values: &[(String, u32)]) -> String {
        let size = if is_wide { 4 } else { self.buffers[place.buffer].grain };
        let store = |k| match (self.unit(place, is_wide, k), regroup(values, k * size, size)) {
            (Unit::Variable(variable), value) => format!("{variable} = {value}; "),
            (Unit::Atomic(variable), value) => format!("atomicStore(&{variable}, {value}); "),
            (Unit::Functions(name, at), value) => format!("lk_store{name}({at}, {value}); "),
        };
        (0..values.iter().map(|(_, words)| words).sum::<u32>() / size).map(store).collect()
    }
}
