//! The WGSL that moves four consecutive rows at once: as `vec4`s where they lie so, and else one by one.

use super::{
    emit::{constant, piece_value, regroup, shifted},
    linkage::{Link, Linkage, Module, Term, TermId, TermKind},
};
use crate::wgsl::{Accessor, Port, words_type};

impl Linkage {
    /// Those of `lk_get4_ID` and `lk_put4_ID` that `term` needs.
    pub(super) fn quad_functions(&self, id: TermId, term: &Term) -> String {
        let (mut text, ty) = (String::new(), quad_type(term.words));
        if term.reads_quads {
            text += &format!("fn lk_get4_{id}(i: u32) -> {ty} {{ {} }}\n", self.get4(id, term));
        }
        if term.writes_quads {
            text += &format!("fn lk_put4_{id}(i: u32, v: {ty}) {{ {} }}\n", self.put4(id, term));
        }
        text
    }

    /// An expression for the quad of `id` at `row`.
    fn quad_of(&self, id: TermId, row: &str) -> String {
        match &self.terms[id] {
            Term { reads_quads: true, .. } => format!("lk_get4_{id}({row})"),
            term => one_by_one(id, term, row),
        }
    }

    fn get4(&self, id: TermId, term: &Term) -> String {
        let words = term.words;
        let from_terms = |parts: &[TermId], row: &str, skipped: u32| {
            let lets = parts
                .iter()
                .enumerate()
                .map(|(k, &part)| format!("let p{k} = {}; ", self.quad_of(part, row)));
            let values = |r| {
                let value = |(k, &part): (usize, &TermId)| (format!("p{k}[{r}]"), self.terms[part].words);
                parts.iter().enumerate().map(value).collect::<Vec<_>>()
            };
            format!(
                "{}return {};",
                lets.collect::<String>(),
                quad(words, |r| regroup(&values(r), skipped, words))
            )
        };
        match &term.kind {
            &TermKind::Memory(place) if place.has_wide_quads => {
                let (lets, vectors) = self.load_words(place, true, 4 * words);
                format!("{lets}return {};", quad(words, |r| regroup(&vectors, r * words, words)))
            }
            TermKind::Part { of, first_row, first_word } => {
                from_terms(&[*of], &shifted(*first_row), *first_word)
            }
            TermKind::Zip(columns) => from_terms(columns, "i", 0),
            TermKind::Call { .. } => format!("return lk_{id}_lk_call4(i);"),
            _ => format!("return {};", one_by_one(id, term, "i")),
        }
    }

    fn put4(&self, id: TermId, term: &Term) -> String {
        let words = term.words;
        let row = |r: u32| (format!("v[{r}]"), words);
        match &term.kind {
            &TermKind::Memory(place) if place.has_wide_quads => {
                self.store_words(place, true, &[0, 1, 2, 3].map(row))
            }
            TermKind::Part { of, first_row, .. } => format!("lk_put4_{of}({}, v);", shifted(*first_row)),
            TermKind::Zip(columns) => self.put_columns(columns, "lk_put4_", |skipped, len| {
                quad(len, |r| regroup(&[row(r)], skipped, len))
            }),
            &TermKind::Call { target: Some(target), result_words, .. } => {
                let results = quad(result_words, |r| format!("lk_{id}_lk_call(i + {r}u, v[{r}])"));
                format!("lk_put4_{target}(i, {results});")
            }
            _ => (0..4).map(|r| format!("lk_put{id}(i + {r}u, v[{r}]); ")).collect(),
        }
    }

    /// A function that loads a quad of each argument of a lazy map, and calls the map four times.
    pub(super) fn quad_caller(&self, module: &Module, result_words: u32) -> String {
        let mut body = String::new();
        for (k, _, link) in module.arguments() {
            if let Link::Direct(term) = *link {
                body += &format!("let lk_q{k} = {}; ", self.quad_of(term, "lk_i"));
            }
        }
        for r in 0..4 {
            let call =
                self.call(module, &format!("lk_o[{r}] ="), result_words, |k, _| format!("lk_q{k}[{r}]"));
            body += &format!("{{ {call} }} ");
        }
        let ty = quad_type(result_words);
        format!("fn lk_call4(lk_i: u32) -> {ty} {{ var lk_o: {ty}; {body}return lk_o; }}\n")
    }

    /// The body of `load4_NAME` or `store4_NAME`. `None` where it does nothing and returns zeros.
    pub(super) fn quad_accessor(
        &self,
        module: &Module,
        port: &Port,
        accessor: Accessor,
        link: &Link,
    ) -> Option<String> {
        let (term, table_rows) = match *link {
            Link::Direct(term) => (term, None),
            Link::Bounded { term, rows, .. } => (term?, Some(constant(rows))),
            _ => return None,
        };
        let words = self.terms[term].words;
        if accessor == Accessor::Load4 {
            let row = table_rows
                .map_or("lk_i".into(), |rows| format!("lk_min(lk_i, {rows} - lk_min({rows}, 4u)) & ~3u"));
            let rows = (0..4).map(|r| port.ty.decode(&format!("lk_r{r}"), &format!("lk_q[{r}]"), words));
            let (quad, rows, ty) =
                (self.quad_of(term, &format!("({row})")), rows.collect::<String>(), &port.ty.name);
            return Some(format!(
                "let lk_q = {quad}; {rows} return array<{ty}, 4>(lk_r0, lk_r1, lk_r2, lk_r3);"
            ));
        }
        let end = table_rows.or_else(|| {
            module.links.iter().find_map(|link| match *link {
                Link::Piece(words) => piece_value(port, Accessor::EndRow, words),
                _ => None,
            })
        })?;
        let rows = quad(words, |r| port.ty.encode(&format!("lk_v[{r}]"), words));
        Some(format!(
            "let lk_q = {rows}; let lk_end = {end}; \
             if lk_i < lk_end - lk_min(lk_end, 3u) {{ lk_put4_{term}(lk_i, lk_q); }} \
             else if lk_i < lk_end {{ \
                 lk_put{term}(lk_i, lk_q[0]); \
                 if lk_i + 1u < lk_end {{ lk_put{term}(lk_i + 1u, lk_q[1]); }} \
                 if lk_i + 2u < lk_end {{ lk_put{term}(lk_i + 2u, lk_q[2]); }} \
             }}"
        ))
    }
}

fn quad_type(words: u32) -> String {
    format!("array<{}, 4>", words_type(words))
}

fn quad(words: u32, row: impl Fn(u32) -> String) -> String {
    format!("{}({})", quad_type(words), [0, 1, 2, 3].map(row).join(", "))
}

fn one_by_one(id: TermId, term: &Term, row: &str) -> String {
    quad(term.words, |r| format!("lk_get{id}({row} + {r}u)"))
}
