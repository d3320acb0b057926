//! Writes a linkage as one WGSL module. Every generated name starts with `lk_`.

use super::linkage::{Length, Link, Linkage, Module, PieceWords, Term, TermId, TermKind, Word};
use crate::wgsl::{
    Accessor, Entry, Port, PortKind, add_prefix, called_names, split_directives, without_array_aliases, word,
    words_type,
};

/// Goes before a name of the main shader that would hide a built-in function from the code linked to it.
const OWN: &str = "lk_own_";

/// Accessors call these, since their shader may give the built-in names other meanings.
const HELPERS: &str = "\
    fn lk_min(a: u32, b: u32) -> u32 { return min(a, b); }\n\
    fn lk_clamp(a: u32, low: u32, high: u32) -> u32 { return clamp(a, low, high); }\n";

/// What the main shader's entry point `name` is called in the emitted `source`.
pub(super) fn entry_name(source: &str, name: &str) -> String {
    let renamed = format!("{OWN}{name}");
    if called_names(source).contains(renamed.as_str()) { renamed } else { name.into() }
}

impl Linkage {
    pub(super) fn emit(&self) -> String {
        let (directives, main) = split_directives(&self.main.interface.text);
        let mut directives = directives.to_owned();
        let mut text = HELPERS.to_owned();
        if self.constant_words > 0 {
            let members: Vec<_> = (0..self.constant_words).map(|word| format!("c{word}: u32")).collect();
            let space = match self.constants_binding {
                Some(binding) => format!("@group(0) @binding({binding}) var<uniform>"),
                None => "var<immediate>".into(),
            };
            text += &format!(
                "struct lk_Constants {{ {} }}\n{space} lk_constants: lk_Constants;\n",
                members.join(", ")
            );
        }
        text.extend(self.buffers.iter().enumerate().map(|(index, buffer)| buffer.declare(index)));
        for (id, term) in self.terms.iter().enumerate() {
            if let TermKind::Call { module, result_words, .. } = &term.kind {
                let (own_directives, body) = split_directives(&module.interface.text);
                directives += &format!("\n{own_directives}");
                let whole = format!(
                    "{body}\n{}{}",
                    self.accessors(module),
                    self.callers(term, module, *result_words)
                );
                text += &add_prefix(&whole, &format!("lk_{id}_"), |_| true);
            }
            let ty = words_type(term.words);
            if term.reads {
                text += &format!("fn lk_get{id}(i: u32) -> {ty} {{ {} }}\n", self.get(id, term));
            }
            if term.writes {
                text += &format!("fn lk_put{id}(i: u32, v: {ty}) {{ {} }}\n", self.put(id, term));
            }
            text += &self.quad_functions(id, term);
        }
        let (main, called) = (format!("{main}\n{}", self.accessors(&self.main)), called_names(&text));
        without_array_aliases(directives + &add_prefix(&main, OWN, |name| called.contains(name)) + &text)
    }

    fn get(&self, id: TermId, term: &Term) -> String {
        let words = term.words;
        let from_parts = |parts: Vec<(String, u32)>, skipped: u32| {
            let lets: String =
                parts.iter().enumerate().map(|(k, (part, _))| format!("let p{k} = {part}; ")).collect();
            let values: Vec<_> =
                parts.iter().enumerate().map(|(k, &(_, len))| (format!("p{k}"), len)).collect();
            format!("{lets}return {};", regroup(&values, skipped, words))
        };
        match &term.kind {
            TermKind::Nothing => format!("return {}();", words_type(words)),
            &TermKind::Memory(place) => {
                let (lets, values) = self.load_words(place, place.has_wide_rows, words);
                format!("{lets}return {};", regroup(&values, 0, words))
            }
            TermKind::Constant(first) => {
                format!("return {};", construct((*first..first + words).map(constant)))
            }
            TermKind::RowNumber => "return i;".into(),
            TermKind::First(of) => format!("return lk_get{of}(0u);"),
            TermKind::Part { of, first_row, first_word } => from_parts(
                vec![(format!("lk_get{of}({})", shifted(*first_row)), self.terms[*of].words)],
                *first_word,
            ),
            TermKind::Zip(columns) => from_parts(
                columns
                    .iter()
                    .map(|&column| (format!("lk_get{column}(i)"), self.terms[column].words))
                    .collect(),
                0,
            ),
            TermKind::Call { .. } => format!("return lk_{id}_lk_call(i);"),
        }
    }

    fn put(&self, id: TermId, term: &Term) -> String {
        let value = [("v".into(), term.words)];
        match &term.kind {
            &TermKind::Memory(place) => self.store_words(place, place.has_wide_rows, &value),
            TermKind::Part { of, first_row, .. } => format!("lk_put{of}({}, v);", shifted(*first_row)),
            TermKind::Zip(columns) => {
                self.put_columns(columns, "lk_put", |skipped, len| regroup(&value, skipped, len))
            }
            TermKind::Call { target: Some(target), .. } => {
                format!("lk_put{target}(i, lk_{id}_lk_call(i, v));")
            }
            _ => String::new(),
        }
    }

    /// Statements that call each column's `put` function. `value` gives the words of a zipped row: so many, after so many.
    pub(super) fn put_columns(
        &self,
        columns: &[TermId],
        put: &str,
        value: impl Fn(u32, u32) -> String,
    ) -> String {
        let mut end = 0;
        let store = |&column: &TermId| {
            let len = self.terms[column].words;
            end += len;
            format!("{put}{column}(i, {}); ", value(end - len, len))
        };
        columns.iter().map(store).collect()
    }

    /// A function from a row number and the open arguments to the result, all as raw words; and one for a quad.
    fn callers(&self, term: &Term, module: &Module, result_words: u32) -> String {
        let open = module.arguments().filter_map(|(k, _, link)| match *link {
            Link::Open(words) => Some(format!(", lk_a{k}: {}", words_type(words))),
            _ => None,
        });
        let (open, ty) = (open.collect::<String>(), words_type(result_words));
        let call = self.call(module, "return", result_words, |_, term| format!("lk_get{term}(lk_i)"));
        let for_quads = if term.reads_quads { self.quad_caller(module, result_words) } else { String::new() };
        format!("fn lk_call(lk_i: u32{open}) -> {ty} {{ {call} }}\n{for_quads}")
    }

    /// Statements that call the module's function, and put its raw result after `then`.
    ///
    /// `fetch` gives the raw words of the argument at a position, from its term.
    pub(super) fn call(
        &self,
        module: &Module,
        then: &str,
        result_words: u32,
        fetch: impl Fn(usize, TermId) -> String,
    ) -> String {
        let Entry::Function { name, result } = &module.interface.entry else { return String::new() };
        let (mut body, mut values) = (String::new(), Vec::new());
        for (k, port, link) in module.arguments() {
            let value = format!("lk_v{k}");
            body += &match *link {
                Link::Direct(term) => port.ty.decode(&value, &fetch(k, term), self.terms[term].words),
                Link::Open(words) => port.ty.decode(&value, &format!("lk_a{k}"), words),
                _ => format!("var {value}: {};", port.ty.name),
            };
            values.push(value);
        }
        let body = format!("{body} let lk_r = {name}({});", values.join(", "));
        let raw = result.encode("lk_r", result_words);
        if !self.guards_calls || self.constant_words == 0 {
            return format!("{body} {then} {raw};");
        }
        // SwiftShader's compile time and memory double with each two-armed branch in a loop, `&&` included,
        // and a kernel may inline this 32 times. A way around the call, though never taken, stops the doubling.
        let (ty, always) = (words_type(result_words), format!("({} | 1u) != 0u", constant(0)));
        format!("var lk_s: {ty}; if {always} {{ {body} lk_s = {raw}; }} {then} lk_s;")
    }

    fn accessors(&self, module: &Module) -> String {
        let mut text = String::new();
        for (port, link) in module.interface.ports.iter().zip(&module.links) {
            for &accessor in port.kind.accessors() {
                text += &match port.uses(accessor).then(|| self.body(module, port, accessor, link)).flatten()
                {
                    Some(body) => format!("{} {{ {body} }}\n", port.signature(accessor).0),
                    None => port.placeholder(accessor, "") + "\n",
                };
            }
        }
        text
    }

    /// `None` where the accessor does nothing and returns zero.
    fn body(&self, module: &Module, port: &Port, accessor: Accessor, link: &Link) -> Option<String> {
        let load = |term: TermId, row: &str| {
            port.ty.decode("lk_r", &format!("lk_get{term}({row})"), self.terms[term].words) + " return lk_r;"
        };
        let store = |term: TermId, row: &str| {
            format!("lk_put{term}({row}, {});", port.ty.encode("lk_v", self.terms[term].words))
        };
        Some(match (accessor, link) {
            (Accessor::Load4 | Accessor::Store4, _) => self.quad_accessor(module, port, accessor, link)?,
            (Accessor::Load, &Link::Direct(term)) => load(term, "lk_i"),
            (Accessor::Get, &Link::Direct(term))
            | (Accessor::CarryIn, &Link::Carry { from: Some(term), .. }) => load(term, "0u"),
            (Accessor::Store, &Link::Direct(term)) => store(term, "lk_i"),
            (Accessor::CarryIn, _) => "return lk_v;".into(),
            (Accessor::CarryOut, &Link::Carry { to, .. }) => store(to?, "0u"),
            (Accessor::Call, &Link::Direct(term)) => {
                let values = port
                    .arguments
                    .iter()
                    .enumerate()
                    .map(|(k, ty)| ty.encode(&format!("lk_a{k}"), ty.packed_words()));
                let call = format!(
                    "lk_{term}_lk_call(0u{})",
                    values.map(|value| format!(", {value}")).collect::<String>()
                );
                port.ty.decode("lk_r", &call, port.ty.packed_words()) + " return lk_r;"
            }
            (Accessor::Len, Link::Bounded { len, .. }) => format!("return {};", length((*len)?)),
            (_, &Link::Bounded { term, first, rows, .. }) => {
                let (term, first, rows) = (term?, first.map_or("0u".into(), constant), constant(rows));
                let is_inside = format!("lk_i - {first} < {rows}");
                let atomic = || match self.terms[term].kind {
                    TermKind::Memory(place) => Some(self.element(place, "lk_i", 0)),
                    _ => None,
                };
                match accessor {
                    Accessor::Load => load(term, &format!("{first} + lk_min(lk_i - {first}, {rows} - 1u)")),
                    Accessor::Store => format!("if {is_inside} {{ {} }}", store(term, "lk_i")),
                    Accessor::Reaches => {
                        format!("return lk_len > 0u && ({is_inside} || {first} - lk_i < lk_len);")
                    }
                    Accessor::Atomic(_, op) => {
                        format!("if {is_inside} {{ return atomic{op}(&{}, lk_v); }} return 0u;", atomic()?)
                    }
                    // The exchange may fail for no reason. It is tried again, so the result tells whether it happened.
                    _ => format!(
                        "if !({is_inside}) {{ return lk_old; }} \
                         var lk_r = atomicCompareExchangeWeak(&{0}, lk_old, lk_v); \
                         while !lk_r.exchanged && lk_r.old_value == lk_old {{ lk_r = atomicCompareExchangeWeak(&{0}, lk_old, lk_v); }} \
                         return lk_r.old_value;",
                        atomic()?
                    ),
                }
            }
            (_, &Link::Piece(words)) => {
                format!("return {};", piece_value(port, accessor, words)?)
            }
            _ => return None,
        })
    }
}

pub(super) fn piece_value(port: &Port, accessor: Accessor, words: PieceWords) -> Option<String> {
    let PieceWords { piece, part, total } = words;
    let [first, end, first_group, groups, place] = [0, 1, 2, 3, 4].map(|k| constant(piece + k));
    let number = format!("({place} >> 1u)");
    // With one part these are literals, so that a kernel's code for several is compiled out.
    let of_part = |k, otherwise: &str| part.map_or(otherwise.into(), |part| constant(part + k));
    let end =
        if total.count.is_some() { format!("lk_clamp({}, {first}, {end})", length(total)) } else { end };
    Some(match (accessor, &port.kind) {
        (Accessor::FirstRow, _) => first,
        (Accessor::EndRow, _) => end,
        (Accessor::TotalRows, _) => length(total),
        (Accessor::TileCount, PortKind::Tile(rows)) => format!("({end} - {first} + {}u) / {rows}u", rows - 1),
        (Accessor::FirstGroup, _) => first_group,
        (Accessor::GroupCount, _) => groups,
        (Accessor::IsFirstPiece, _) => format!("{number} == 0u"),
        (Accessor::IsLastPiece, _) => format!("({place} & 1u) != 0u"),
        (Accessor::PieceNumber, _) => number,
        (Accessor::RunNumber, _) => of_part(2, &number),
        (Accessor::PartStart, _) => of_part(0, "0u"),
        (Accessor::PartEnd, _) => of_part(1, "0xFFFFFFFFu"),
        _ => return None,
    })
}

pub(super) fn constant(word: Word) -> String {
    format!("lk_constants.c{word}")
}

fn length(Length { capacity, count }: Length) -> String {
    count.map_or(constant(capacity), |count| format!("lk_min(lk_get{count}(0u), {})", constant(capacity)))
}

pub(super) fn shifted(first_row: Option<Word>) -> String {
    first_row.map_or("i".into(), |first_row| format!("i + {}", constant(first_row)))
}

/// The `words` words that follow the first `skipped` in some variables, each given with its size.
pub(super) fn regroup(values: &[(String, u32)], skipped: u32, words: u32) -> String {
    let all = values.iter().flat_map(|(value, len)| (0..*len).map(move |k| (value, k, *len)));
    construct(all.skip(skipped as usize).take(words as usize).map(|(value, k, len)| word(value, k, len)))
}

fn construct(words: impl Iterator<Item = String>) -> String {
    let words: Vec<_> = words.collect();
    format!("{}({})", words_type(words.len() as u32), words.join(", "))
}
