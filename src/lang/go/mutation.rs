//! The calls of Go's library that mutation knows, and mutants that leave no name unused.

use std::ops::Range;

use crate::lang::mutation::{Rewrite, Table};
use crate::lang::{Node, Source, ancestors, covers, has_word, parts, places_of, walk};

pub(super) const TABLE: Table = Table {
    adjusters: &[
        (
            ".TrimSpace .Trim/2 .TrimLeft .TrimRight .TrimPrefix .TrimSuffix .TrimFunc .ToLower .ToUpper .Title/1 \
             .ReplaceAll/3 .Replace/4 .ReplaceAllString .EscapeString .UnescapeString .HTMLEscapeString \
             .QueryEscape .PathEscape .QuoteMeta strconv.Quote .Clean/1 .ToSlash path.Base filepath.Base math.Abs \
             math.Round math.Floor math.Ceil math.Trunc slices.Compact slices.DeleteFunc",
            "$0",
        ),
        (".UTC/0 .Truncate/1 .Round/1 .Abs/0", "$r"),
    ],
    limits: "min/2 max/2 math.Min math.Max",
    opposites: "min max .Min .Max .Floor .Ceil .HasPrefix .HasSuffix .ToLower .ToUpper .TrimLeft .TrimRight \
        .TrimPrefix .TrimSuffix .CutPrefix .CutSuffix strings.Index strings.LastIndex .Before/1 .After/1 \
        .IsUpper .IsLower",
    patterns: "regexp.MustCompile regexp.Compile regexp.MatchString",
    tuning: "time.Sleep .Grow/1 .SetDeadline .SetReadDeadline .SetWriteDeadline",
    tuned_by_last: "make/3 .WithTimeout time.After time.NewTicker .NewReaderSize .NewWriterSize .ParseFloat \
        .FormatFloat",
    keyed: ".Get .Set/2 .Getenv .LookupEnv .Lookup",
    naming: ".Sprintf .Printf .Fprintf .Sscanf .Appendf",
    wording: "panic errors.New .Errorf .Wrap .Wrapf .Fatal .Fatalf flag.String flag.Bool flag.Int flag.Duration",
    made_to_compile,
    ..Table::USUAL
};

/// Go refuses an import or a variable that nothing uses, so the old code stays where it cannot run.
fn made_to_compile(source: &Source, (range, to): Rewrite) -> Rewrite {
    let node = source.root().named_descendant_for_byte_range(range.start, range.end);
    let Some(node) = node.filter(|node| loses_a_last_use(source, *node, &range, &to)) else {
        return (range, to);
    };
    let old = source.text_at(&range);
    let statement = std::iter::once(node).chain(ancestors(node)).find(|it| it.kind().ends_with("_statement"));
    let returning = statement.filter(|it| {
        it.kind() == "return_statement"
            && it.named_child(0).is_some_and(|values| values.byte_range() == range)
    });
    if let Some(statement) = returning {
        return (statement.byte_range(), format!("if false {{ return {old} }}; return {to}"));
    }
    let result = match source.field(node, "function").split('.').next() {
        Some("bytes") => "[]byte",
        Some("math") => "float64",
        Some("unicode") => "rune",
        _ => "string",
    };
    let to = match &*to {
        "false" => format!("(false && ({old}))"),
        "true" => format!("(true || ({old}))"),
        "" if statement.is_some_and(|it| it.byte_range() == range) => format!("if false {{ {old} }}"),
        _ if node.kind() == "call_expression" && node.byte_range() == range => {
            format!("func() {result} {{ if false {{ return {old} }}; return {to} }}()")
        }
        _ => to,
    };
    (range, to)
}

/// Whether `range` holds the only use of an import or of a local variable, and `to` has none.
fn loses_a_last_use(source: &Source, node: Node<'_>, range: &Range<usize>, to: &str) -> bool {
    let names = walk(node).filter(|it| is_name(*it) && covers(range, &it.byte_range()) && !is_set(*it));
    names.map(|it| source.text(it)).filter(|name| !has_word(to, name)).any(|name| {
        let is_it = |it: &Node<'_>| is_name(*it) && source.text(*it) == name;
        let declares = |scope: &Node<'_>| {
            let mut earlier = parts(*scope).into_iter().take_while(|it| it.end_byte() <= range.start);
            earlier.any(|it| declared_by(it).iter().any(is_it))
        };
        match ancestors(node).find(declares) {
            Some(scope) => {
                !walk(scope).any(|it| is_it(&it) && !covers(range, &it.byte_range()) && !is_set(it))
            }
            None => is_last_use_of_import(source, &name, range),
        }
    })
}

fn is_name(node: Node<'_>) -> bool {
    matches!(node.kind(), "identifier" | "package_identifier")
}

/// The local variables that a statement or a clause declares.
fn declared_by(node: Node<'_>) -> Vec<Node<'_>> {
    match node.kind() {
        "short_var_declaration" | "range_clause" => {
            node.child_by_field_name("left").map(parts).unwrap_or_default()
        }
        "var_declaration" if node.parent().is_some_and(|it| it.kind() != "source_file") => walk(node)
            .filter(|it| it.kind() == "var_spec")
            .flat_map(parts)
            .filter(|it| is_name(*it))
            .collect(),
        _ => Vec::new(),
    }
}

/// Whether a name is declared or assigned to here, which does not count as a use.
fn is_set(name: Node<'_>) -> bool {
    name.parent().is_some_and(|list| {
        let is_left = || list.parent().and_then(|it| it.child_by_field_name("left")) == Some(list);
        list.kind() == "var_spec" || list.kind() == "expression_list" && is_left()
    })
}

fn is_last_use_of_import(source: &Source, name: &str, range: &Range<usize>) -> bool {
    let mut imports = parts(source.root()).into_iter().filter(|it| it.kind() == "import_declaration");
    imports.any(|it| has_word(&source.text(it), name)) && {
        let (text, used) = (source.text_at(&source.whole()), format!("{name}."));
        let is_code = |place: &Range<usize>| {
            source.root().descendant_for_byte_range(place.start, place.start + 1).is_some_and(is_name)
        };
        !places_of(&text, &used).any(|place| !covers(range, &place) && is_code(&place))
    }
}
