//! Neutral results for Go functions, made from their types.

use crate::lang::item::own_nodes;
use crate::lang::{Edit, Neutral, Node, Source, Surroundings, has_word, parts, walk};

/// Types may contain themselves.
const DEEPEST: usize = 4;

pub(super) fn neutralise(
    source: &Source,
    function: Node<'_>,
    neutral: Neutral,
    around: &Surroundings,
) -> Edit {
    let start = source.body_of(function).start + 1;
    let values = result(source, function, neutral, around);
    (start..start, format!(" if true {{ return {values} }}; ").into_bytes())
}

pub(super) fn result(source: &Source, function: Node<'_>, neutral: Neutral, around: &Surroundings) -> String {
    let (types, filler) = (result_types(source, function), Filler { source, neutral, around });
    let value = |(place, written): (usize, &String)| {
        let filled =
            || (neutral != Neutral::Empty).then(|| filler.result(function, place, written)).flatten();
        match written.as_str() {
            // Beside a value, an error would end the test before it looks at that value.
            "error" if types.len() == 1 => neutral.pick("nil", "struct{ error }{}"),
            "error" => "nil".to_owned(),
            _ => plain(written, neutral).or_else(filled).unwrap_or_else(|| {
                let can_be_nil =
                    ["*", "[]", "map[", "interface{", "func("].iter().any(|it| written.starts_with(it));
                if can_be_nil { "nil".to_owned() } else { format!("*new({written})") }
            }),
        }
    };
    types.iter().enumerate().map(value).collect::<Vec<_>>().join(", ")
}

fn plain(written: &str, neutral: Neutral) -> Option<String> {
    Some(match written.trim_end_matches(char::is_numeric) {
        "bool" => neutral.pick("false", "true"),
        "string" => neutral.pick("\"\"", "\"hollow\""),
        "int" | "uint" | "float" | "byte" | "rune" | "time.Duration" => neutral.pick("0", "1"),
        _ => return None,
    })
}

fn result_types(source: &Source, function: Node<'_>) -> Vec<String> {
    let declared = |declaration: Node<'_>| {
        let names = declaration.children_by_field_name("name").count();
        vec![source.field(declaration, "type").into_owned(); names.max(1)]
    };
    match function.child_by_field_name("result") {
        Some(list) if list.kind() == "parameter_list" => parts(list).into_iter().flat_map(declared).collect(),
        only => only.map(|only| source.text(only).into_owned()).into_iter().collect(),
    }
}

/// Makes values that a test can look into without a panic, for types whose zero value has nothing in it.
struct Filler<'s> {
    source: &'s Source,
    neutral: Neutral,
    around: &'s Surroundings,
}

impl<'s> Filler<'s> {
    /// An interface gets a value of the type that the function really returns there.
    fn result(&self, function: Node<'s>, place: usize, written: &str) -> Option<String> {
        self.value(written, 0).or_else(|| {
            let nodes = own_nodes(function);
            let returns = nodes.iter().filter(|it| it.kind() == "return_statement");
            let mut values = returns.filter_map(|it| parts(it.named_child(0)?).get(place).copied());
            let real = values.find_map(|value| self.type_of(value, &nodes))?;
            Some(self.value(&real, 0).unwrap_or_else(|| format!("*new({real})")))
        })
    }

    /// The type of an expression, where the code spells it out. `nodes` are those of its function.
    fn type_of(&self, value: Node<'s>, nodes: &[Node<'s>]) -> Option<String> {
        let source = self.source;
        match value.kind() {
            "composite_literal" => Some(source.field(value, "type").into()),
            "interpreted_string_literal" => Some("string".to_owned()),
            "unary_expression" if source.field(value, "operator") == "&" => {
                Some(format!("*{}", self.type_of(value.child_by_field_name("operand")?, nodes)?))
            }
            "identifier" => {
                let mut declarations = nodes.iter().filter(|it| it.kind() == "short_var_declaration");
                let declaration = declarations.find(|it| source.field(**it, "left") == source.text(value))?;
                self.type_of(declaration.child_by_field_name("right")?.named_child(0)?, &[])
            }
            "call_expression" => match &*source.field(value, "function") {
                "make" => Some(source.text(value.child_by_field_name("arguments")?.named_child(0)?).into()),
                name => {
                    let (file, callee) = self.declaration("function_declaration", name)?;
                    result_types(file, callee).into_iter().next()
                }
            },
            _ => None,
        }
    }

    /// A type or a function of this package, with its file.
    fn declaration(&self, kind: &str, name: &str) -> Option<(&'s Source, Node<'s>)> {
        std::iter::once(self.source).chain(&self.around.neighbours).find_map(|file| {
            let members = |it: Node<'s>| if it.kind() == "type_declaration" { parts(it) } else { vec![it] };
            let mut all = parts(file.root()).into_iter().flat_map(members);
            Some((file, all.find(|it| it.kind() == kind && file.field(*it, "name") == name)?))
        })
    }

    fn value(&self, written: &str, depth: usize) -> Option<String> {
        let inner = |written: &str| self.value(written, depth + 1);
        if depth > DEEPEST {
            None
        } else if let Some(item) = written.strip_prefix("[]") {
            let blank = format!("make({written}, {})", Neutral::MEMBERS);
            Some(inner(item).map_or(blank.clone(), |value| {
                format!("func() {written} {{ all := {blank}; for at := range all {{ all[at] = {value} }}; return all }}()")
            }))
        } else if let Some(target) = written.strip_prefix('*') {
            let value = inner(target).map(|it| format!("&[]{target}{{{it}}}[0]"));
            Some(value.unwrap_or_else(|| format!("new({target})")))
        } else if let Some((key, item)) = written.strip_prefix("map[").and_then(|it| it.split_once(']')) {
            let keys =
                self.around.keys_of(key == "string", key.starts_with("int") || key.starts_with("uint"));
            let entries =
                inner(item).map(|value| String::from_iter(keys.map(|key| format!("{key}: {value}, "))));
            Some(format!("{written}{{{}}}", entries.unwrap_or_default()))
        } else {
            plain(written, self.neutral).or_else(|| self.named(written, depth))
        }
    }

    fn named(&self, name: &str, depth: usize) -> Option<String> {
        let (file, declaration) = self.declaration("type_spec", name)?;
        // Another file may import a package that this one does not.
        let is_spellable = |written: &Node<'s>| {
            let imports =
                parts(self.source.root()).into_iter().filter(|it| it.kind() == "import_declaration");
            let imports = String::from_iter(imports.map(|it| self.source.text(it)));
            walk(*written).all(|it| it.kind() != "package_identifier" || has_word(&imports, &file.text(it)))
        };
        let value =
            |written: Node<'s>| self.value(&file.text(Some(written).filter(is_spellable)?), depth + 1);
        let definition = declaration.child_by_field_name("type")?;
        if definition.kind() != "struct_type" {
            return Some(format!("{name}({})", value(definition)?));
        }
        let mut fields = String::new();
        for field in parts(definition.named_child(0)?) {
            let Some(value) = field.child_by_field_name("type").and_then(value) else { continue };
            for name in field.children_by_field_name("name").map(|it| file.text(it)) {
                fields.extend((name != "_").then(|| format!("{name}: {value}, ")));
            }
        }
        Some(format!("{name}{{{fields}}}"))
    }
}
