//! Mutants of calls: one is dropped, swapped for its opposite, or loses an argument.

use heck::ToSnakeCase;

use super::literals::is_literal;
use super::table::Invocation;
use super::{Mutator, Rewrite, Site, is_in, replace};
use crate::lang::{Node, ancestors, children, line_of, parts};

/// A function with one of these at either end of its name gives back its first argument, adjusted.
const VERBS: &str = "escape escaped unescape esc sanitize sanitise sanitized quote unquote normalize normalise \
    normalized trim strip clamp dedupe dedup uniq unique sort sorted slugify truncate capitalize redact mask";
/// With one of these first, a name is of a question or a look-up.
const QUESTIONS: &str = "is has needs should can must get set find parse create make new fetch load";
/// Receivers that hold functions, and are no value that a method could adjust.
const MODULES: &str = "self this cls super os np numpy math re str dataclasses _ lodash cmp mem";
const TRIMS: &str =
    ".strip/0 .lstrip/0 .rstrip/0 .trim/0 .trimStart .trimEnd .trim_start .trim_end .TrimSpace";
/// These pass over the space around their text anyway.
const SPACE_SKIPPERS: &str = "int float Number parseInt parseFloat JSON.parse json.loads strings.Fields";
/// Whether these find anything does not depend on the end that they start from.
const SEARCHES: &str = ".find .rfind .index .rindex .indexOf .lastIndexOf .Index .LastIndex";

/// Expressions that hold together wherever they stand.
const TIGHT: &str = "identifier this self call call_expression method_invocation attribute member_expression \
    field_expression selector_expression field_access scoped_identifier subscript subscript_expression \
    index_expression slice_expression array_access parenthesized_expression string template_string string_literal \
    interpreted_string_literal list array list_comprehension generator_expression macro_invocation try_expression";
/// Places where any expression can stand without brackets.
const ROOMY: &str = "arguments argument_list parenthesized_expression return_statement return_expression \
    assignment variable_declarator let_declaration keyword_argument template_substitution pair list array";

impl<'s> Mutator<'s> {
    pub(super) fn of_call(&self, site: Site<'s>) -> Vec<Rewrite> {
        let Some(call) = Invocation::of(self.source, site.node).filter(|_| !site.is_wording) else {
            return Vec::new();
        };
        let mut found = Vec::from_iter(self.opposite(&call, site.parent));
        // A call that is a statement gets deleted.
        let is_case_value = || site.parent.parent().is_some_and(|it| it.kind() == "switch_rule");
        if site.parent.kind() != "expression_statement" || is_case_value() {
            found.extend(self.dropped(&call, site.parent));
        }
        found.extend(self.with_fewer_arguments(&call));
        found
    }

    fn opposite(&self, call: &Invocation<'s>, parent: Node<'s>) -> Option<Rewrite> {
        let entries = Vec::from_iter(self.table.opposites.split_ascii_whitespace());
        let other = entries.get(entries.iter().position(|entry| call.is(entry))? ^ 1)?;
        let name = other.split('/').next()?.rsplit('.').next()?;
        let is_only_compared = call.is_in(SEARCHES) && self.is_comparison(parent);
        (!is_only_compared).then(|| (call.name_node.byte_range(), name.to_owned()))
    }

    /// The ways to leave out a call that adjusts a value.
    pub(super) fn dropped(&self, call: &Invocation<'s>, parent: Node<'s>) -> Vec<Rewrite> {
        if call.is_in(TRIMS) && self.is_trimmed_anyway(call, parent) {
            return Vec::new();
        } else if call.is_in(self.table.limits) {
            let is_bound =
                |it: Node<'s>| is_literal(it) || !self.source.text(it).contains(char::is_lowercase);
            let values = call.arguments.iter().zip(["$0", "$1"]).filter(|(it, _)| !is_bound(**it));
            return values.filter_map(|(_, rest)| self.leaving(call, parent, rest)).collect();
        }
        let is_class = call.owner.starts_with(char::is_uppercase) && call.owner.contains(char::is_lowercase);
        let is_module = is_in(MODULES, &call.owner)
            || call.receiver.is_some_and(|it| {
                is_class && it.child_count() == 0
                    || it.parent().is_some_and(|it| it.kind() == "scoped_identifier")
            });
        let mut known = self.table.adjusters.iter().filter(|(_, rest)| !is_module || !rest.contains("$r"));
        let rest = known.find(|(calls, _)| call.is_in(calls)).map(|(_, rest)| *rest);
        let is_function = call.node.kind().contains("call") || call.node.kind() == "method_invocation";
        let is_own = is_function && (call.receiver.is_none() || is_module || call.arguments.len() == 1);
        let rest = rest.or((is_own && has_verb(&call.name)).then_some(self.table.unadjusted));
        Vec::from_iter(rest.and_then(|rest| self.leaving(call, parent, rest)))
    }

    fn is_trimmed_anyway(&self, call: &Invocation<'s>, parent: Node<'s>) -> bool {
        let after = &self.source.bytes[call.node.end_byte()..];
        after.starts_with(b".split()")
            || after.starts_with(b".split_whitespace()")
            || Invocation::around(self.source, parent).is_some_and(|outer| outer.is_in(SPACE_SKIPPERS))
    }

    /// Puts `rest`, which is one of the templates of a table, in the place of a call.
    fn leaving(&self, call: &Invocation<'s>, parent: Node<'s>, rest: &str) -> Option<Rewrite> {
        let source = self.source;
        // A method that follows takes its receiver by reference, so that needs no borrowing.
        let rest = if rest.starts_with("&$r") && parent.kind() == "field_expression" { "$r" } else { rest };
        let (before, after) = rest.split_once('$')?;
        let (which, after) = after.split_at_checked(1)?;
        let is_roomy = is_in(ROOMY, parent.kind());
        if which == "r" {
            let receiver = call.receiver?;
            let mut tokens = children(call.name_node.parent()?).into_iter();
            let dot = tokens.rfind(|it| !it.is_extra() && it.end_byte() <= call.name_node.start_byte())?;
            // In a chain of several lines, the mutant belongs to the line of its call.
            if line_of(dot) > line_of(call.node) {
                let is_continued = source.bytes[receiver.end_byte()..dot.start_byte()].contains(&b'\\');
                let to = self.table.idle_call.to_owned() + if before.is_empty() { after } else { "" };
                return (!is_continued).then(|| (dot.start_byte()..call.node.end_byte(), to));
            }
            let text = format!("{before}{}{after}", source.text(receiver));
            let is_tight = before.is_empty() || is_roomy || parent.kind() == "block";
            return Some((call.node.byte_range(), if is_tight { text } else { format!("({text})") }));
        }
        let kept = *call.arguments.get(which.parse::<usize>().ok()?)?;
        if is_spread(kept) || kept.kind() == "keyword_argument" || is_literal(kept) {
            return None;
        }
        let text = source.text(kept);
        let has_room = before.ends_with('(') || is_roomy && after.is_empty() && !text.contains('\n');
        let is_bare = is_in(TIGHT, kept.kind()) && !text.contains('\n') && !text.starts_with('{')
            || has_room && kept.kind() != "named_expression";
        let text = if is_bare { text.into_owned() } else { format!("({text})") };
        Some((call.node.byte_range(), format!("{before}{text}{after}")))
    }

    /// Leaves out keywords, and a last argument that is optional. A literal has a mutant of its own.
    fn with_fewer_arguments(&self, call: &Invocation<'s>) -> Vec<Rewrite> {
        const MOST_KEYWORDS: usize = 3;
        if self.holds_wording(call.node) || call.is_in(self.table.naming) {
            return Vec::new();
        }
        let keyword = |argument: &Node<'s>| {
            let value =
                argument.child_by_field_name("value").filter(|_| argument.kind() == "keyword_argument")?;
            if is_literal(value) || self.is_left_alone(*argument, call.list) || self.holds_wording(*argument)
            {
                None
            } else if call.name.starts_with(char::is_uppercase) || call.name == "format" {
                // These need their keywords, and would only crash without one.
                replace(value, self.table.nothing).pop()
            } else {
                Some(without(*argument))
            }
        };
        let mut found = Vec::from_iter(call.arguments.iter().filter_map(keyword).take(MOST_KEYWORDS));
        let last = call.arguments.last().filter(|it| {
            !is_literal(**it) && !is_spread(**it) && it.kind() != "keyword_argument" && **it != call.list
        });
        let is_optional = || call.is_in(self.table.optional_last) || self.ends_with_own_option(call);
        found.extend(last.filter(|_| is_optional()).map(|last| without(*last)));
        found
    }

    /// Whether the call's last argument goes to an optional parameter of a function in this file.
    fn ends_with_own_option(&self, call: &Invocation<'s>) -> bool {
        if call.arguments.len() < 2 || call.receiver.is_some() && !is_in("self this cls", &call.owner) {
            return false;
        }
        let items = self.items.get_or_init(|| self.source.items());
        let own = items.iter().find(|it| it.name == call.name).and_then(|it| it.parameters.as_ref());
        let mut parameters = own.into_iter().flatten().filter(|it| !is_in("self this cls", &it.name));
        parameters.nth(call.arguments.len() - 1).is_some_and(|it| it.is_optional)
    }

    /// Leaves out a small part that has no value of its own: a `?.`, a spread, a format, a bound of a slice,
    /// one of the errors that are caught, or a field that has a fallback.
    pub(super) fn without_part(&self, Site { node, parent, is_wording, .. }: Site<'s>) -> Vec<Rewrite> {
        match node.kind() {
            "member_expression" | "subscript_expression" | "call_expression" => {
                let mark = children(node).into_iter().find(|it| is_in("optional_chain ?.", it.kind()));
                let to = if node.kind() == "member_expression" { "." } else { "" };
                mark.map(|mark| replace(mark, to)).unwrap_or_default()
            }
            "format_specifier" if !is_wording && !is_in(":s :d", &self.source.text(node)) => {
                replace(node, "")
            }
            _ if is_spread(node) && self.is_collection(parent) && parts(parent).len() > 1 => {
                vec![without(node)]
            }
            "dictionary_splat" if parent.kind() == "argument_list" => vec![without(node)],
            "field_initializer" | "shorthand_field_initializer"
                if parts(parent).pop().is_some_and(|it| it.kind() == "base_field_initializer") =>
            {
                vec![without(node)]
            }
            _ if parent.kind() == "slice" && !is_literal(node) && node.kind() != "unary_operator" => {
                replace(node, "")
            }
            _ if is_caught_types(parent) => vec![without(node)],
            _ => Vec::new(),
        }
    }
}

fn has_verb(name: &str) -> bool {
    let name = name.to_snake_case();
    let (first, last) = (name.split('_').next().unwrap_or(""), name.rsplit('_').next().unwrap_or(""));
    !is_in(QUESTIONS, first) && !is_in("key order index", last) && (is_in(VERBS, first) || is_in(VERBS, last))
}

/// Whether `node` lists several errors for a Python `except`.
fn is_caught_types(node: Node<'_>) -> bool {
    node.kind() == "tuple"
        && parts(node).len() > 1
        && ancestors(node).find(|it| it.kind() != "as_pattern").is_some_and(|it| it.kind() == "except_clause")
}

fn is_spread(node: Node<'_>) -> bool {
    is_in("spread_element list_splat dictionary_splat variadic_argument", node.kind())
}

/// Takes a member out of a list, with a comma.
fn without(member: Node<'_>) -> Rewrite {
    let before = member.prev_sibling().filter(|it| it.kind() == "," && line_of(*it) == line_of(member));
    let after = std::iter::successors(member.next_sibling(), Node::next_sibling).find(|it| !it.is_extra());
    let range = match (before, after.filter(|it| it.kind() == ",")) {
        (Some(comma), _) => comma.start_byte()..member.end_byte(),
        (None, Some(comma)) => member.start_byte()..comma.end_byte(),
        (None, None) => member.byte_range(),
    };
    (range, String::new())
}
