//! Letting one build of a Go function or variable hold several mutants, each as a function at the end of the file.

use std::ops::Range;

use crate::lang::instrument::insertion;
use crate::lang::item::own_nodes;
use crate::lang::{Fit, Host, Mutant, Node, Rewrite, Source, Variant};
use crate::lang::{among, ancestors, covers, line_of, parts, walk};

/// The name for a receiver that has none.
const RECEIVER: &str = "_stdd_self";

pub(super) fn fit(mutant: &Mutant<'_>) -> Option<Fit> {
    let (source, range) = (mutant.source, &mutant.mutation.range);
    let node = source.root().descendant_for_byte_range(range.start, range.end)?;
    let is_host = |it: &Node<'_>| among(it.kind(), "function_declaration method_declaration var_spec");
    let host = ancestors(node).filter(is_host).last()?;
    let code = code_of(host).filter(|it| covers(&it.byte_range(), range))?;
    let is_variable = host.kind() == "var_spec";
    // A copy runs one call deeper.
    let sees_its_caller =
        own_nodes(host).into_iter().any(|it| source.callee(it).is_some_and(|it| it == "recover"))
            || source.text(code).contains("runtime.Caller");
    if sees_its_caller || is_variable && type_of_variable(source, host).is_none() {
        return None;
    }
    let is_typed = !is_variable || host.child_by_field_name("type").is_some() || code.byte_range() != *range;
    Some(match leaves_import_unused(source, node, range, &mutant.mutation.to)? {
        true => Fit::Rejected,
        false => Fit::In(Host { range: host.byte_range(), is_typed, constant: None }),
    })
}

/// A function's body, or the one value of a variable.
fn code_of(host: Node<'_>) -> Option<Node<'_>> {
    let is_single = host.children_by_field_name("name").count() == 1;
    let value = || host.child_by_field_name("value")?.named_child(0).filter(|_| is_single);
    host.child_by_field_name("body").or_else(value)
}

fn type_of_variable(source: &Source, variable: Node<'_>) -> Option<String> {
    let written = variable.child_by_field_name("type").map(|it| source.text(it).into_owned());
    written.or_else(|| type_of(source, code_of(variable)?))
}

/// The type of a value, where its text alone tells it.
fn type_of(source: &Source, value: Node<'_>) -> Option<String> {
    let of = |field| type_of(source, value.child_by_field_name(field)?);
    let (text, operator) = (source.text(value), source.field(value, "operator"));
    Some(match value.kind() {
        "composite_literal" if !text.starts_with("[...") => source.field(value, "type").into_owned(),
        "func_literal" => source.text_at(&(value.start_byte()..source.body_of(value).start)).into_owned(),
        "unary_expression" if operator == "&" => format!("*{}", of("operand")?),
        "unary_expression" if operator == "-" => of("operand")?,
        "binary_expression" if among(&operator, "+ - * / <<") => match (of("left")?, of("right")?) {
            (left, right) if left == right || right == "int" => left,
            (left, right) => Some(right).filter(|_| left == "int" && operator == "*")?,
        },
        "int_literal" => "int".into(),
        "float_literal" => "float64".into(),
        "true" | "false" => "bool".into(),
        "interpreted_string_literal" | "raw_string_literal" => "string".into(),
        _ if among(&text, "time.Millisecond time.Second time.Minute time.Hour") => "time.Duration".into(),
        _ => match source.callee(value)?.as_str() {
            "errors.New" | "fmt.Errorf" => "error".into(),
            "regexp.MustCompile" => "*regexp.Regexp".into(),
            "make" => source.text(value.child_by_field_name("arguments")?.named_child(0)?).into_owned(),
            conversion => Some(conversion.to_owned()).filter(|it| it.starts_with("[]"))?,
        },
    })
}

/// Whether a mutant takes away the last use of an import; `None` if only the compiler can tell.
fn leaves_import_unused(source: &Source, node: Node<'_>, range: &Range<usize>, to: &str) -> Option<bool> {
    let is_name = |it: &Node<'_>| among(it.kind(), "identifier package_identifier");
    let is_qualifier = |it: &Node<'_>| source.bytes.get(it.end_byte()) == Some(&b'.');
    let lost = Vec::from_iter(walk(node).filter(|it| is_name(it) && covers(range, &it.byte_range())));
    let (imports, declarations): (Vec<_>, Vec<_>) =
        parts(source.root()).into_iter().skip(1).partition(|it| it.kind() == "import_declaration");
    let (mut imported, mut knows_names) = (Vec::new(), true);
    for import in imports.into_iter().flat_map(walk).filter(|it| it.kind() == "import_spec") {
        let (alias, path) =
            (source.field(import, "name"), source.unquoted(import.child_by_field_name("path")?));
        // Outside the standard library, a package need not be named after its folder.
        knows_names &= !alias.is_empty() || !path.contains('.') && !path.contains("/v");
        imported.push(if alias.is_empty() {
            path.rsplit('/').next()?.to_owned()
        } else {
            alias.into_owned()
        });
    }
    if !lost.is_empty() && imported.iter().any(|name| name == ".") {
        return None;
    }
    let mut is_sure = true;
    for name in lost.into_iter().filter(is_qualifier).map(|it| source.text(it)) {
        let is_kept =
            |it: &Node<'_>| is_name(it) && source.text(*it) == name && !covers(range, &it.byte_range());
        let uses = declarations.iter().filter(|it| source.text(**it).contains(&*name));
        let uses = Vec::from_iter(uses.map(|it| Vec::from_iter(walk(*it).filter(is_kept))));
        // Where the name stands alone too, it may be a variable's.
        let is_package = |uses: &Vec<Node<'_>>| {
            !uses.is_empty() && uses.iter().all(is_qualifier)
                || uses.iter().any(|it| it.kind() != "identifier")
        };
        let (is_import, is_gone) = (imported.iter().any(|it| *it == name), uses.iter().all(Vec::is_empty));
        if to.contains(&format!("{name}.")) || uses.iter().any(is_package) {
            continue;
        } else if is_import && is_gone {
            return Some(true);
        }
        is_sure &= !is_import && (knows_names || !is_gone);
    }
    is_sure.then_some(false)
}

/// The names in a list of parameters that can be passed on, each with what follows it.
fn named(source: &Source, list: Option<Node<'_>>) -> Vec<(String, String)> {
    let mut all = Vec::new();
    for declaration in list.map(parts).unwrap_or_default() {
        let dots = if declaration.kind().starts_with("variadic") { "..." } else { "" };
        for name in declaration.children_by_field_name("name") {
            all.push((
                source.text(name).into_owned(),
                format!("{dots}{}", source.field(declaration, "type")),
            ));
        }
    }
    all.retain(|(name, _)| name != "_");
    all
}

pub(super) fn switch(
    source: &Source,
    host: &Host,
    choice: &str,
    variants: &[Variant<'_>],
) -> Option<Rewrite> {
    let host = source.root().descendant_for_byte_range(host.range.start, host.range.end)?;
    let (code, is_variable) = (code_of(host)?, host.kind() == "var_spec");
    let (mut edits, mut receiver, mut selector) = (Vec::new(), String::new(), String::new());
    if let Some(list) = host.child_by_field_name("receiver") {
        let written = source.field(*parts(list).first()?, "type");
        let name = named(source, Some(list)).pop().map_or(RECEIVER.to_owned(), |(name, _)| name);
        (receiver, selector) = (format!("({name} {written})"), format!("{name}."));
        edits.extend((name == RECEIVER).then(|| (list.byte_range(), receiver.clone().into_bytes())));
    }
    let [parameters, types] =
        ["parameters", "type_parameters"].map(|it| named(source, host.child_by_field_name(it)));
    let declared: String = parameters.iter().map(|(name, written)| format!("{name} {written},")).collect();
    let passed = |list: &[(String, String)]| -> String {
        list.iter()
            .map(|(name, it)| format!("{name}{},", if it.starts_with("...") { "..." } else { "" }))
            .collect()
    };
    let type_arguments = if types.is_empty() { String::new() } else { format!("[{}]", passed(&types)) };
    let result =
        if is_variable { type_of_variable(source, host)? } else { source.field(host, "result").into() };
    let (type_parameters, mut cases) = (source.field(host, "type_parameters"), String::new());
    for variant in variants {
        let stem = variant.path.file_stem()?.to_string_lossy();
        let name = stem.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        let call = format!("{selector}{name}{type_arguments}({})", passed(&parameters));
        let statement = if result.is_empty() { format!("{call}; return") } else { format!("return {call}") };
        cases += &format!("case {}: {statement}; ", variant.number);
        let text = variant.text(source, &code.byte_range());
        let body = if is_variable { format!("{{ return {text} }}") } else { text };
        let place = format!("//line {}:{}:1", variant.path.display(), line_of(code));
        let copy =
            format!("\n{place}\nfunc {receiver} {name}{type_parameters}({declared}) {result} {body}\n");
        edits.push(insertion(source.bytes.len(), copy));
    }
    let switch = format!("switch {choice} {{ {cases}}}; ");
    if is_variable {
        // The type may take several lines, which the directive makes up for.
        let (line, column) = (line_of(code), code.start_position().column + 1);
        let start = format!("func() {result} {{ {switch}return /*line :{line}:{column}*/");
        edits.extend([insertion(code.start_byte(), start), insertion(code.end_byte(), " }()")]);
    } else {
        edits.push(insertion(code.start_byte() + 1, switch));
    }
    Some(Rewrite { edits, files: Vec::new() })
}
