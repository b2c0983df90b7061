//! Mutants of literals: numbers, booleans, strings, collections and regular expressions.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use super::table::Invocation;
use super::{Mutator, Rewrite, Site, is_field, is_in, replace};
use crate::lang::item::is_function;
use crate::lang::{Node, ancestors, parts};

impl<'s> Mutator<'s> {
    pub(super) fn of_literal(&self, site: Site<'s>) -> Vec<Rewrite> {
        let (node, [no, yes]) = (site.node, self.table.booleans);
        let text = || self.source.text(node);
        let to = match node.kind() {
            "true" | "false" | "boolean_literal" => Some(if text() == yes { no } else { yes }.to_owned()),
            _ if is_number(node) => next_number(&text()).filter(|_| !self.is_dull_number(site)),
            _ if is_string(node) => self.other_string(site),
            _ if self.is_collection(node) && !site.is_wording => return self.emptied(site),
            _ => None,
        };
        to.map(|to| replace(node, to)).unwrap_or_default()
    }

    /// Empties a string, or fills an empty one. Its kind of quote stays, which an f-string around it may need.
    fn other_string(&self, site: Site<'s>) -> Option<String> {
        let text = self.source.text(site.node);
        let (prefix, quoted) = text.split_at(text.find(['"', '\'', '`'])?);
        let (prefix, quote) = (prefix.replace(|it| "rRfFuU#".contains(it), ""), &quoted[..1]);
        if self.is_dull_string(site) || self.pattern_call(site).is_some() {
            None
        } else if !quoted.trim_end_matches('#').trim_matches(|it| quote.starts_with(it)).is_empty() {
            Some(format!("{prefix}{quote}{quote}"))
        } else {
            // An empty string that is stored is often replaced before anything reads it.
            let holder = site.parent.parent().filter(|_| site.parent.kind() == "expression_list");
            let users =
                "return_statement return_expression ternary_expression conditional_expression match_arm";
            let is_used = is_in(users, holder.unwrap_or(site.parent).kind())
                || is_in("|| ?? or", self.operator(site.parent))
                || Invocation::around(self.source, site.parent).is_some_and(|it| it.is_in(".join .Join"));
            is_used.then(|| format!("{prefix}{quote}mutant{quote}"))
        }
    }

    pub(super) fn is_collection(&self, node: Node<'s>) -> bool {
        let kinds = "list set dictionary tuple array object array_expression literal_value array_initializer";
        is_in(kinds, node.kind())
            || Invocation::of(self.source, node).is_some_and(|call| call.is_in(self.table.collections))
    }

    pub(super) fn emptied(&self, Site { node, parent, function, .. }: Site<'s>) -> Vec<Rewrite> {
        let list = Invocation::of(self.source, node).map_or(node, |call| call.list);
        let (members, text) = (parts(list), self.source.text(list));
        let is_code =
            |it: &Node<'s>| is_function(*it) || it.child_by_field_name("value").is_some_and(is_function);
        let is_fit = match node.kind() {
            // A tuple or an array of another length has another type.
            "tuple" => is_in("comparison_operator for_statement for_in_clause", parent.kind()),
            "array_expression" => parent.kind() == "reference_expression",
            "literal_value" => parent.kind() == "composite_literal",
            // Without its methods or its exports, code only crashes.
            "object" if function.is_none() => {
                !members.iter().any(|it| is_code(it) || it.kind() == "shorthand_property_identifier")
            }
            "object" => !members.iter().any(is_code),
            _ => parent.kind() != "subscript" || is_field(node, parent, "value"),
        };
        let brackets = text.chars().next().into_iter().chain(text.chars().next_back());
        let to = if node.kind() == "set" { "set()".to_owned() } else { brackets.collect() };
        if is_fit && !members.is_empty() { replace(list, to) } else { Vec::new() }
    }

    /// Blanks a field of a record that is given back. A literal or a collection has a mutant of its own.
    pub(super) fn blanked(&self, Site { node, parent, is_wording, .. }: Site<'s>) -> Vec<Rewrite> {
        let is_result = || {
            let user = ancestors(parent).find(|it| it.kind() != "parenthesized_expression");
            user.is_some_and(|it| is_in("return_statement arrow_function", it.kind()))
        };
        let is_computed = |it: &Node<'s>| !is_literal(*it) && !is_function(*it) && !self.is_collection(*it);
        match node.kind() {
            _ if is_wording
                || !is_in("dictionary object", parent.kind())
                || parts(parent).len() < 2
                || !is_result() =>
            {
                Vec::new()
            }
            "shorthand_property_identifier" => {
                replace(node, format!("{}: {}", self.source.text(node), self.table.nothing))
            }
            _ => node
                .child_by_field_name("value")
                .filter(is_computed)
                .map(|it| replace(it, self.table.nothing))
                .unwrap_or_default(),
        }
    }

    /// The call that takes this string as a regular expression.
    fn pattern_call(&self, Site { node, parent, .. }: Site<'s>) -> Option<Invocation<'s>> {
        Invocation::around(self.source, parent)
            .filter(|call| call.is_in(self.table.patterns) && call.arguments.first() == Some(&node))
    }

    /// Takes an anchor, a `+` or a flag from a regular expression.
    pub(super) fn of_pattern(&self, site: Site<'s>) -> Vec<Rewrite> {
        static PIECES: LazyLock<Regex> =
            crate::pattern!(r#"(?s)^(?<open>/|\w*\#*["'`]+)(?<body>.*?)(?<close>/[a-z]*|["'`]+\#*)$"#);
        static REPEAT: LazyLock<Regex> = crate::pattern!(r"(\\[dwsDWS]|[^\\]\])\+($|[^?+\]])");
        let call = is_string(site.node).then(|| self.pattern_call(site)).flatten();
        let text = (call.is_some() || site.node.kind() == "regex").then(|| self.source.text(site.node));
        let Some(pieces) = text.as_ref().and_then(|text| PIECES.captures(text)) else { return Vec::new() };
        let (open, body, close) = (&pieces["open"], &pieces["body"], &pieces["close"]);
        // Some functions anchor a pattern by themselves, and a compiled one may be meant for those.
        let is_used_by = |names: &str| match &call {
            Some(call) if call.name == "compile" => {
                let is_called = |name: &str| self.source.bytes.contains_str(format!(".{name}("));
                names.split(' ').any(is_called) && !"search find sub".split(' ').any(is_called)
            }
            call => call.as_ref().is_some_and(|call| is_in(names, &call.name)),
        };
        let unstarted = body.strip_prefix('^').filter(|it| !it.starts_with(".*"));
        let unended = body.strip_suffix('$').filter(|it| !it.ends_with('\\') && !it.ends_with(".*"));
        let is_length_seen = unended.is_some() || close.contains('g') || is_used_by("sub split findall");
        let repeat = REPEAT.captures(body).and_then(|it| it.get(1)).filter(|_| is_length_seen);
        let bodies = [
            unstarted.filter(|_| !is_used_by("match fullmatch matches")).map(str::to_owned),
            unended.filter(|_| !is_used_by("fullmatch matches")).map(str::to_owned),
            repeat.map(|it| format!("{}{}", &body[..it.end()], &body[it.end() + 1..])),
        ];
        let bodies = bodies.into_iter().flatten().filter(|it| !it.is_empty());
        let flags = ['i', 'g'].into_iter().filter(|flag| close.contains(*flag));
        let flags = flags.filter(|flag| *flag == 'i' || unstarted.is_none() || body.contains('|'));
        (bodies.map(|body| format!("{open}{body}{close}")))
            .chain(flags.map(|flag| format!("{open}{body}{}", close.replace(flag, ""))))
            .map(|to| (site.node.byte_range(), to))
            .collect()
    }
}

pub(super) fn is_string(node: Node<'_>) -> bool {
    let kinds = "string concatenated_string template_string string_literal raw_string_literal \
        interpreted_string_literal";
    is_in(kinds, node.kind())
}

pub(in crate::lang) fn is_literal(node: Node<'_>) -> bool {
    is_number(node) || is_string(node) || is_in("true false boolean_literal null none undefined", node.kind())
}

pub(in crate::lang) fn is_number(node: Node<'_>) -> bool {
    let kind = node.kind();
    ["integer", "float", "number", "int_literal"].contains(&kind)
        || ["integer_literal", "float_literal", "floating_point_literal"].iter().any(|it| kind.ends_with(it))
}

/// One more, with the same base and suffix.
fn next_number(text: &str) -> Option<String> {
    static NUMBER: LazyLock<Regex> = crate::pattern!(
        r"^(?:(0[xX])([0-9a-fA-F_]+)|(0[bB])([01_]+)|(0[oO]?)([0-7_]+)|()([0-9_]*[0-9]|))(.*)$"
    );
    let found = NUMBER.captures(text)?;
    let group = [1, 3, 5, 7].into_iter().find(|group| found.get(*group).is_some())?;
    let (prefix, digits, rest) = (&found[group], found[group + 1].replace('_', ""), &found[9]);
    let radix = [16, 2, 8, 10][group / 2];
    let next = u128::from_str_radix(&format!("0{digits}"), radix).ok()?.checked_add(1)?;
    Some(match radix {
        16 => format!("{prefix}{next:x}{rest}"),
        2 => format!("{prefix}{next:b}{rest}"),
        8 => format!("{prefix}{next:o}{rest}"),
        _ => format!("{next}{rest}"),
    })
}
