//! The calls of Ruby's library that mutation knows, and the mutants that only Ruby has.

use crate::lang::mutation::{Rewrite, Table, is_literal};
use crate::lang::{Node, Source, among, ancestors, children, parts, walk};

pub(super) const TABLE: Table = Table {
    nothing: "nil",
    adjusters: &[
        (
            ".strip .lstrip .rstrip .chomp .chop .downcase .upcase .capitalize .squeeze .squish .gsub .sub .tr \
             .delete_prefix .delete_suffix .ljust .rjust .center .abs .round .floor .ceil .clamp .truncate .sort \
             .sort_by .reverse .uniq .compact .flatten .select .filter .reject .take/1 .drop/1 .take_while .drop_while \
             .first/1 .last/1 .merge .except .dup .clone .utc .where .order .limit .distinct",
            "$r",
        ),
        ("CGI.escape CGI.escapeHTML Regexp.escape Shellwords.escape File.expand_path File.basename", "$0"),
    ],
    opposites: ".min .max .min_by .max_by .first .last .any? .all? .start_with? .end_with? .downcase .upcase \
        .lstrip .rstrip .floor .ceil .select .reject .positive? .negative? .even? .odd? .ljust .rjust .index .rindex \
        .delete_prefix .delete_suffix .push .unshift .pop .shift .present? .blank?",
    optional_last: ".fetch/2 .round/1 .split/2 .join/1 .sum/1",
    tuning: "sleep warn .debug .info .warn private protected public private_constant module_function \
        private_class_method attr_reader attr_writer attr_accessor",
    keyed: ".fetch .key? .dig .delete",
    naming: "send .send .public_send .respond_to? .const_get .instance_variable_get .instance_variable_set \
        File.open .encode .force_encoding .pack .unpack .unpack1 class_eval module_eval",
    wording: "abort",
    idle_call: ".itself",
    own_rewrites,
    ..Table::USUAL
};

fn own_rewrites(
    source: &Source,
    node: Node<'_>,
    parent: Node<'_>,
    function: Option<Node<'_>>,
) -> Vec<Rewrite> {
    let swap = |pairs: &[(&str, &str)]| {
        let other = |token: Node<'_>| {
            let (_, to) = pairs.iter().find(|(from, _)| !token.is_named() && *from == token.kind())?;
            Some((token.byte_range(), (*to).to_owned()))
        };
        Vec::from_iter(children(node).into_iter().filter_map(other))
    };
    let mut found = match node.own_kind() {
        "call" => swap(&[("&.", ".")]),
        "binary" => swap(&[("=~", "!~"), ("!~", "=~")]),
        "range" if parts(node).len() == 2 => swap(&[("..", "..."), ("...", "..")]),
        "next" | "break" if parts(node).is_empty() && is_in_a_loop(source, node) => {
            swap(&[("next", "break"), ("break", "next")])
        }
        // A guard that never holds shows whether any test needs it.
        "unless" | "unless_modifier" if is_guard(node) => Vec::from_iter(
            node.child_by_field_name("condition").map(|it| (it.byte_range(), "true".to_owned())),
        ),
        _ => Vec::new(),
    };
    found.extend(function.and_then(|function| without_value(source, node, parent, function)));
    found
}

fn is_in_a_loop(source: &Source, jump: Node<'_>) -> bool {
    let around = ancestors(jump).find(|it| among(it.kind(), "closure while_statement for_statement"));
    around.is_some_and(|it| {
        let call = it.parent().map(|call| source.field(call, "name")).unwrap_or_default();
        it.kind() != "closure" || call.contains("each") || among(&call, "loop times upto downto step")
    })
}

fn is_guard(branch: Node<'_>) -> bool {
    let taken = branch.child_by_field_name("consequence");
    let last = taken.and_then(|it| if it.kind() == "block" { parts(it).pop() } else { Some(it) });
    last.is_some_and(|it| among(it.own_kind(), "return next break"))
}

/// Takes away a statement that is there for its effect, or the value that a method ends with.
fn without_value(source: &Source, node: Node<'_>, parent: Node<'_>, function: Node<'_>) -> Option<Rewrite> {
    let is_statement = among(parent.kind(), "block statement_block")
        || parent.own_kind().ends_with("_modifier")
            && parent.child_by_field_name("consequence") == Some(node);
    let is_result = is_result(node, function);
    let has_effect = match node.own_kind() {
        "call" => node.kind() == "method_invocation",
        "assignment" => node.child_by_field_name("left").is_some_and(|it| it.own_kind() != "identifier"),
        "operator_assignment" => source.field(node, "operator") != "||=",
        "super" | "yield" | "identifier" => true,
        _ => node.kind() == "operator_call",
    };
    // A literal has a mutant of its own, and so has each branch.
    let is_value = is_result
        && !is_literal(node)
        && (among(
            node.kind(),
            "binary_expression unary_expression ternary_expression subscript symbol_literal",
        ) || node.kind().ends_with("identifier"));
    let leaves_text_behind = || walk(node).any(|it| it.kind() == "heredoc_beginning");
    let to = if is_result { source.language.neutral_result(source, function)? } else { "nil".to_owned() };
    (((is_statement || is_result) && has_effect || is_value) && !leaves_text_behind())
        .then(|| (node.byte_range(), to))
}

/// Whether the value of `node` is that of `function`.
fn is_result(node: Node<'_>, function: Node<'_>) -> bool {
    let passes_on = |inner: Node<'_>| {
        inner.parent().is_some_and(|outer| match outer.kind() {
            "block" => {
                let last = parts(outer).into_iter().rfind(|it| !among(it.own_kind(), "rescue ensure"));
                last == Some(inner) || inner.own_kind() == "rescue"
            }
            "case" => among(inner.own_kind(), "when else"),
            "if_statement" | "unless_statement" | "case_clause" | "catch_clause" | "method_declaration" => {
                ["consequence", "alternative", "body"]
                    .iter()
                    .any(|it| outer.child_by_field_name(it) == Some(inner))
            }
            _ => false,
        })
    };
    std::iter::successors(Some(node), Node::parent).take_while(|it| *it != function).all(passes_on)
}
