//! Letting one build of a Rust function hold several mutants, each as a copy of its body in a file of its own.

use std::ops::Range;

use crate::lang::instrument::{insertion, path_literal};
use crate::lang::item::is_function;
use crate::lang::{Fit, Host, Mutant, Node, Ranges, Rewrite, Source, Variant};
use crate::lang::{among, ancestors, children, covers, has_word, line_of, parts, walk, words_in};

/// No lint misses these names.
const BUILT_IN: &str = "Some None Ok Err Self";

pub(super) fn is_const_fn(source: &Source, function: Node<'_>) -> bool {
    source.has_modifier(function, "function_modifiers", "const")
}

/// Whether a function's body decides its type.
fn is_opaque(function: Node<'_>) -> bool {
    function
        .child_by_field_name("return_type")
        .into_iter()
        .flat_map(walk)
        .any(|it| it.kind() == "abstract_type")
}

pub(super) fn fit(mutant: &Mutant<'_>, denies_unused: bool) -> Option<Fit> {
    let (source, range, to) = (mutant.source, &mutant.mutation.range, &mutant.mutation.to);
    let node = source.root().descendant_for_byte_range(range.start, range.end)?;
    let holds =
        |it: &Node<'_>| it.child_by_field_name("body").is_some_and(|it| covers(&it.byte_range(), range));
    let around = Vec::from_iter(ancestors(node).filter(|it| is_function(*it)).filter(holds));
    let (closures, outer) =
        around.split_at(around.iter().take_while(|it| it.kind() != "function_item").count());
    // Each copy of a closure has a type of its own, and `impl Trait` stands for only one.
    let can_be_copied = |function: &&Node<'_>| {
        !is_opaque(**function)
            || !walk(**function).any(|it| among(it.kind(), "closure_expression async_block"))
    };
    let function = *outer.first().filter(can_be_copied).or(closures.last())?;
    let is_name = |it: &Node<'_>| it.kind().ends_with("identifier") && it.child_count() == 0;
    let names = walk(node).filter(|it| is_name(it) && covers(range, &it.byte_range()));
    let lost = Vec::from_iter(names.filter(|it| !has_word(to, &source.text(*it))));
    let is_constant = is_const_fn(source, function);
    if is_constant {
        // A copy is not held to the rules for constants, which forbid most calls and dropping an unknown type.
        let from = source.text_at(range);
        let adds_call =
            to.contains(['(', '[']) && words_in(to).any(|it| !has_word(&from, it) && !among(it, BUILT_IN));
        let is_generic = ancestors(node).any(|it| it.child_by_field_name("type_parameters").is_some());
        if to.contains("Default::default()") {
            return Some(Fit::Rejected);
        } else if adds_call || is_generic && !lost.is_empty() {
            return None;
        }
    }
    if denies_unused && lost.iter().any(|name| may_become_unused(source, function, *name, range)) {
        return None;
    }
    Some(Fit::In(Host {
        range: function.byte_range(),
        is_typed: function.kind() == "function_item" && !is_opaque(function),
        constant: is_constant.then(|| source.field(function, "name").into_owned()),
    }))
}

/// Whether a lint might miss this use of a name. The function's own body still has it in a shared build, where
/// only the variables of a copy are checked.
fn may_become_unused(source: &Source, function: Node<'_>, name: Node<'_>, range: &Range<usize>) -> bool {
    let text = source.text(name);
    let namesakes =
        |within| walk(within).filter(|it: &Node<'_>| it.kind() == name.kind() && source.text(*it) == text);
    let parameters = function.child_by_field_name("parameters").map(parts).unwrap_or_default();
    let is_checked = |it: &Node<'_>| {
        plain_name(*it).is_some() || it.kind() == "self_parameter" && !source.text(*it).starts_with("mut")
    };
    if function.kind() != "function_item" || !parameters.iter().all(is_checked) {
        return true;
    } else if among(&text, BUILT_IN)
        || text.starts_with(char::is_lowercase) && namesakes(function).any(is_in_pattern)
    {
        return false;
    }
    let path = |it: Node<'_>| {
        let whole = it.parent().filter(|outer| outer.child_by_field_name("name") == Some(it));
        source.text(whole.filter(|outer| outer.kind().starts_with("scoped")).unwrap_or(it))
    };
    let tests = Ranges::new(source.inline_test_code());
    let is_use = |it: Node<'_>| {
        let Some(outer) = it.parent() else { return false };
        let is_written = outer.parent().is_some_and(|it| {
            it.kind().contains("assignment") && it.child_by_field_name("left") == Some(outer)
        });
        let is_declared = outer.kind().ends_with("_item") && outer.child_by_field_name("name") == Some(it)
            || among(outer.kind(), "field_declaration enum_variant field_initializer");
        let is_inside = |around: Node<'_>| {
            around.kind() == "use_declaration"
                || around.kind() == "function_item" && source.field(around, "name") == text
        };
        !(is_written || is_declared || is_in_pattern(it) || ancestors(it).any(is_inside))
    };
    !namesakes(source.root()).any(|it| {
        !covers(range, &it.byte_range())
            && !tests.cover(&it.byte_range())
            && path(it) == path(name)
            && is_use(it)
    })
}

fn is_in_pattern(name: Node<'_>) -> bool {
    let is_in = |outer: Node<'_>, field| {
        outer.child_by_field_name(field).is_some_and(|it| covers(&it.byte_range(), &name.byte_range()))
    };
    let mut around =
        ancestors(name).take_while(|it| !(it.kind() == "match_pattern" && is_in(*it, "condition")));
    around.any(|it| it.kind() == "closure_parameters" || is_in(it, "pattern"))
}

/// The name of a parameter that is no pattern.
fn plain_name(parameter: Node<'_>) -> Option<Node<'_>> {
    parameter.child_by_field_name("pattern").filter(|it| it.kind() == "identifier")
}

pub(super) fn switch(
    source: &Source,
    host: &Host,
    choice: &str,
    variants: &[Variant<'_>],
) -> Option<Rewrite> {
    let function = source.root().descendant_for_byte_range(host.range.start, host.range.end)?;
    let body = function.child_by_field_name("body")?;
    // A copy binds the parameters anew, so that lints see which of them it leaves unused.
    let (mut values, mut patterns) = (String::new(), String::new());
    for parameter in function.child_by_field_name("parameters").map(parts).unwrap_or_default() {
        let Some(name) = plain_name(parameter) else { continue };
        values += &format!("{},", source.text(name));
        patterns += &format!("{},", source.text_at(&(parameter.start_byte()..name.end_byte())));
    }
    let (mut rewrite, mut arms) = (Rewrite::default(), String::new());
    for variant in variants {
        arms += &format!("{} => include!({}), ", variant.number, path_literal(&variant.path));
        let (lines, code) = ("\n".repeat(line_of(body) - 1), variant.text(source, &body.byte_range()));
        rewrite
            .files
            .push((variant.path.clone(), format!("{lines}match ({values}) {{ ({patterns}) => {code} }}")));
    }
    let modifiers =
        parts(function).into_iter().filter(|it| it.kind() == "function_modifiers").flat_map(children);
    rewrite.edits.extend(modifiers.filter(|it| it.kind() == "const").map(|it| (it.byte_range(), Vec::new())));
    rewrite.edits.push(insertion(body.start_byte(), format!("{{ match {choice} {{ {arms}_ => ")));
    rewrite.edits.push(insertion(body.end_byte(), " } }"));
    Some(rewrite)
}
