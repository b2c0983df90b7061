//! Neutral results for Rust functions, made from their types.

use tree_sitter::Node;

use super::EARLY_RETURN;
use crate::lang::{Edit, Neutral, Source, ancestors, parts, walk};

/// Types may contain themselves.
const DEEPEST: usize = 4;

pub(super) fn neutralise(source: &Source, function: Node<'_>, neutral: Neutral) -> Option<Edit> {
    let body = source.body_of(function);
    let returned = source.field(function, "return_type");
    let text = if returned.starts_with("impl") {
        // Two branches cannot return different types, so the body has to go.
        let empty = returned.contains("Iterator").then_some("::core::iter::empty()")?;
        format!("{{ #![allow(warnings, unused)] {empty} }}")
    } else {
        format!("{EARLY_RETURN}{}; }} {} }}", result(source, function, neutral)?, source.text_at(&body))
    };
    Some((body, text.into_bytes()))
}

pub(super) fn result(source: &Source, function: Node<'_>, neutral: Neutral) -> Option<String> {
    match function.child_by_field_name("return_type") {
        Some(returned) => Maker { source, function, neutral }.value(returned, 0),
        None => Some("()".to_owned()),
    }
}

struct Maker<'s> {
    source: &'s Source,
    function: Node<'s>,
    neutral: Neutral,
}

impl<'s> Maker<'s> {
    fn value(&self, written: Node<'s>, depth: usize) -> Option<String> {
        let Self { source, neutral, .. } = self;
        let text = source.text(written);
        let name = text.split('<').next()?.rsplit("::").next()?.trim();
        let arguments = written.child_by_field_name("type_arguments").map(parts).unwrap_or_default();
        let inner = || self.value(*arguments.iter().find(|it| it.kind() != "lifetime")?, depth + 1);
        let is_filled = *neutral == Neutral::Filled;
        Some(match (written.kind(), name) {
            _ if depth > DEEPEST => return None,
            ("never_type", _) => return None,
            ("unit_type", _) => "()".to_owned(),
            ("tuple_type", _) => format!("({},)", self.values(&parts(written), depth)?.join(", ")),
            ("reference_type", _) if source.field(written, "type") == "str" => {
                neutral.pick("\"\"", "\"hollow\"")
            }
            (_, "bool") => neutral.pick("false", "true"),
            (_, "char") => neutral.pick("' '", "'h'"),
            (_, "f32" | "f64") => neutral.pick("0.0", "1.0"),
            ("primitive_type", _) => neutral.pick("0", "1"),
            (_, "String" | "Cow" | "PathBuf") if name != "Cow" || text.ends_with("str>") => {
                neutral.pick("\"\".into()", "\"hollow\".into()")
            }
            (_, "Ordering") => neutral.pick("::core::cmp::Ordering::Equal", "::core::cmp::Ordering::Less"),
            (_, "Result") if arguments.is_empty() => "Ok(())".to_owned(),
            (_, "Result") => format!("Ok({})", inner()?),
            (_, "Option") => {
                inner().filter(|_| is_filled).map_or("None".to_owned(), |it| format!("Some({it})"))
            }
            (_, "Vec") => format!("vec![{}]", inner().filter(|_| is_filled).unwrap_or_default()),
            (_, "Box" | "Rc" | "Arc") => format!("{}::new({})", text.split('<').next()?, inner()?),
            _ => {
                let given = || self.given(written).filter(|_| depth == 0);
                let built = || self.built(name, depth);
                let made = if is_filled { built().or_else(given) } else { given().or_else(built) };
                made.unwrap_or_else(|| "Default::default()".to_owned())
            }
        })
    }

    fn values(&self, types: &[Node<'s>], depth: usize) -> Option<Vec<String>> {
        types.iter().map(|written| self.value(*written, depth + 1)).collect()
    }

    fn own_type(&self) -> String {
        let block = ancestors(self.function).find(|outer| outer.kind() == "impl_item");
        block.map(|block| self.source.field(block, "type").into()).unwrap_or_default()
    }

    /// A parameter of the same type, such as `self` in a builder.
    fn given(&self, written: Node<'s>) -> Option<String> {
        let plain = |text: &str| text.replace("Self", &self.own_type()).replace(' ', "");
        let wanted = plain(&self.source.text(written));
        parts(self.function.child_by_field_name("parameters")?).into_iter().find_map(|parameter| {
            let text = self.source.text(parameter);
            let (name, kind) = match parameter.kind() {
                "self_parameter" => ("self".into(), text.trim_start_matches("mut ").replace("self", "Self")),
                _ => (self.source.field(parameter, "pattern"), self.source.field(parameter, "type").into()),
            };
            (plain(&kind) == wanted && !name.contains(['(', '_'])).then(|| name.into_owned())
        })
    }

    /// A struct or an enum that this file defines.
    fn built(&self, name: &str, depth: usize) -> Option<String> {
        let own = self.own_type();
        let name = if name == "Self" { own.split('<').next()? } else { name };
        let source = self.source;
        let is_it = |node: &Node<'_>| {
            matches!(node.kind(), "struct_item" | "enum_item") && source.field(*node, "name") == name
        };
        let definition = walk(source.root()).find(is_it)?;
        if definition.kind() == "struct_item" {
            return Some(format!("{name}{}", self.fields(definition, depth)?));
        }
        let mut variants = parts(definition.child_by_field_name("body")?);
        variants.retain(|part| part.kind() == "enum_variant");
        let variant = *if self.neutral == Neutral::Empty { variants.first() } else { variants.last() }?;
        Some(format!("{name}::{}{}", source.field(variant, "name"), self.fields(variant, depth)?))
    }

    fn fields(&self, holder: Node<'s>, depth: usize) -> Option<String> {
        let Some(list) = holder.child_by_field_name("body") else { return Some(String::new()) };
        if list.kind() == "ordered_field_declaration_list" {
            let types: Vec<Node<'s>> = list.children_by_field_name("type", &mut list.walk()).collect();
            return Some(format!("({})", self.values(&types, depth)?.join(", ")));
        }
        let field = |field: Node<'s>| {
            let value = self.value(field.child_by_field_name("type")?, depth + 1)?;
            Some(format!("{}: {value}, ", self.source.field(field, "name")))
        };
        let fields = parts(list).into_iter().filter(|part| part.kind() == "field_declaration");
        Some(format!(" {{ {}}}", fields.map(field).collect::<Option<String>>()?))
    }
}
