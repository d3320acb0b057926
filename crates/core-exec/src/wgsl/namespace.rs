//! Lets separately written WGSL share one module. The text has been validated by now.

use rustc_hash::FxHashSet;

/// The words and single marks of `text` with their offsets, without blanks and comments.
fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_in_word = |letter: char| letter == '_' || letter.is_alphanumeric();
    let mut at = 0;
    std::iter::from_fn(move || {
        let mut open_comments = 0;
        loop {
            let (start, rest) = (at, &text[at..]);
            let first = rest.chars().next()?;
            if rest.starts_with("/*") || (open_comments > 0 && rest.starts_with("*/")) {
                open_comments += if first == '/' { 1 } else { -1 };
                at += 2;
            } else if open_comments > 0 || first.is_whitespace() {
                at += first.len_utf8();
            } else if rest.starts_with("//") {
                at += rest.find(['\n', '\r']).unwrap_or(rest.len());
            } else {
                at += rest.find(|letter| !is_in_word(letter)).unwrap_or(rest.len()).max(first.len_utf8());
                return Some((start, &text[start..at]));
            }
        }
    })
}

/// Splits off the leading `enable`, `requires` and `diagnostic` lines, which must open the module.
pub(crate) fn split_directives(text: &str) -> (&str, &str) {
    let (mut tokens, mut end) = (tokens(text), 0);
    while let Some((_, "enable" | "requires" | "diagnostic")) = tokens.next() {
        end = tokens.find(|(_, token)| *token == ";").map_or(end, |(at, _)| at + 1);
    }
    text.split_at(end)
}

/// The names that `text` calls or defines as functions.
pub(crate) fn called_names(text: &str) -> FxHashSet<&str> {
    let tokens: Vec<_> = tokens(text).map(|(_, token)| token).collect();
    tokens.windows(3).filter(|near| near[0] != "@" && near[2] == "(").map(|near| near[1]).collect()
}

/// Spells out each alias of an array. naga makes a SPIR-V type of its own for such an alias, so a module
/// that passes it where the same array is spelt out is invalid.
pub(crate) fn without_array_aliases(mut text: String) -> String {
    loop {
        let tokens: Vec<_> = tokens(&text).collect();
        let token = |position: usize| tokens.get(position).map_or("", |(_, token)| *token);
        let uses = |name| {
            (1..tokens.len()).filter(move |&at| token(at) == name && !matches!(token(at - 1), "." | "@"))
        };
        // A member or a local with the alias's name is no use of it.
        let is_hidden = |name| {
            uses(name).any(|at| {
                token(at - 1) != "alias"
                    && (token(at + 1) == ":" || matches!(token(at - 1), "let" | "var" | "const"))
            })
        };
        let is_start =
            |&at: &usize| token(at) == "alias" && token(at + 3) == "array" && !is_hidden(token(at + 1));
        let Some(start) = (0..tokens.len()).find(is_start) else { return text };
        let Some(end) = (start..tokens.len()).find(|&at| token(at) == ";") else { return text };
        let (name, array) = (token(start + 1), &text[tokens[start + 3].0..tokens[end].0]);
        let mut spelt_out = text.clone();
        for at in uses(name).rev() {
            match at == start + 1 {
                true => spelt_out.replace_range(tokens[start].0..=tokens[end].0, ""),
                false => spelt_out.replace_range(tokens[at].0..tokens[at].0 + name.len(), array),
            }
        }
        text = spelt_out;
    }
}

/// Puts `prefix` before each module-scope name of `text` that `is_chosen`, wherever it is declared or used.
pub(crate) fn add_prefix(text: &str, prefix: &str, is_chosen: impl Fn(&str) -> bool) -> String {
    let tokens: Vec<_> = tokens(text).collect();
    let token = |position: usize| tokens.get(position).map_or("", |(_, token)| *token);
    let mut names = FxHashSet::default();
    let mut may_rename = Vec::with_capacity(tokens.len());
    let (mut depth, mut in_struct) = (0, false);
    for position in 0..tokens.len() {
        match token(position) {
            "{" => depth += 1,
            "}" => depth -= 1,
            keyword @ ("fn" | "struct" | "alias" | "const" | "override" | "var") if depth == 0 => {
                in_struct = keyword == "struct";
                // Skips the `<private>` of a variable.
                names.insert(token(position + if token(position + 1) == "<" { 4 } else { 1 }));
            }
            _ => {}
        }
        let is_member = in_struct && depth > 0 && token(position + 1) == ":";
        may_rename.push(!is_member && !matches!(token(position.wrapping_sub(1)), "." | "@"));
    }
    let (mut renamed, mut copied) = (String::with_capacity(2 * text.len()), 0);
    for (&(at, token), may_rename) in tokens.iter().zip(may_rename) {
        if may_rename && names.contains(token) && is_chosen(token) {
            renamed += &text[copied..at];
            renamed += prefix;
            copied = at;
        }
    }
    renamed + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn module_names_are_prefixed_but_members_and_comments_are_not() {
        let text = "struct S { x: f32 } var<private> x: S; /* x /* fn y */ x */ fn f(y: f32) -> f32 { return x.x + y; } // f";
        assert_eq!(
            add_prefix(text, "p_", |_| true),
            "struct p_S { x: f32 } var<private> p_x: p_S; /* x /* fn y */ x */ \
             fn p_f(y: f32) -> f32 { return p_x.x + y; } // f"
        );
    }

    #[test]
    fn directives_end_at_the_first_declaration() {
        assert_eq!(
            split_directives("// a;\nenable f16; const a = 1;"),
            ("// a;\nenable f16;", " const a = 1;")
        );
        assert_eq!(split_directives("const a = 1;"), ("", "const a = 1;"));
    }

    #[test]
    fn aliases_of_arrays_are_spelt_out_unless_their_names_are_hidden() {
        let text =
            "fn f(a: Rows) -> Row { return a[b.Row]; }alias Rows = array<Row, 2>;alias Row = array<u32, 5>;";
        let spelt_out = "fn f(a: array<array<u32, 5>, 2>) -> array<u32, 5> { return a[b.Row]; }";
        assert_eq!(without_array_aliases(text.into()), spelt_out);
        let kept = "alias Word = u32; alias Row = array<Word, 5>; fn f() { let Row = 1; }";
        assert_eq!(without_array_aliases(kept.into()), kept);
    }
}
