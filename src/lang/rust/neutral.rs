//! Neutral results for Rust functions, made from their types.

use super::EARLY_RETURN;
use crate::lang::{Edit, Neutral, Node, Source, Surroundings, ancestors, parts, walk};

/// Types may contain themselves.
const DEEPEST: usize = 4;

pub(super) fn neutralise(
    source: &Source,
    function: Node<'_>,
    neutral: Neutral,
    around: &Surroundings,
) -> Option<Edit> {
    let body = source.body_of(function);
    let returned = source.field(function, "return_type");
    let text = if returned.starts_with("impl") {
        // Two branches cannot return different types, so the body has to go.
        let mut bindings =
            walk(function.child_by_field_name("return_type")?).filter(|it| it.kind() == "type_binding");
        let item = bindings.next().and_then(|it| {
            Maker { source, function, neutral, around }.members(it.child_by_field_name("type")?, 0)
        });
        let items =
            returned.contains("Iterator").then(|| item.unwrap_or("::core::iter::empty()".to_owned()))?;
        format!("{{ #![allow(warnings, unused)] {items} }}")
    } else {
        format!(
            "{EARLY_RETURN}{}; }} {} }}",
            result(source, function, neutral, around)?,
            source.text_at(&body)
        )
    };
    Some((body, text.into_bytes()))
}

pub(super) fn result(
    source: &Source,
    function: Node<'_>,
    neutral: Neutral,
    around: &Surroundings,
) -> Option<String> {
    match function.child_by_field_name("return_type") {
        Some(returned) => Maker { source, function, neutral, around }.value(returned, 0),
        None => Some("()".to_owned()),
    }
}

struct Maker<'s> {
    source: &'s Source,
    function: Node<'s>,
    neutral: Neutral,
    around: &'s Surroundings,
}

impl<'s> Maker<'s> {
    fn value(&self, written: Node<'s>, depth: usize) -> Option<String> {
        let Self { source, neutral, .. } = self;
        let text = source.text(written);
        let name = text.split('<').next()?.rsplit("::").next()?.trim();
        let arguments = written.child_by_field_name("type_arguments").map(parts).unwrap_or_default();
        let first = arguments.iter().find(|it| it.kind() != "lifetime").copied();
        let inner = || self.value(first?, depth + 1);
        let is_filled = *neutral != Neutral::Empty;
        Some(match (written.kind(), name) {
            _ if depth > DEEPEST => return None,
            ("never_type", _) => return None,
            ("unit_type", _) => "()".to_owned(),
            ("tuple_type", _) => format!("({},)", self.values(&parts(written), depth)?.join(", ")),
            ("reference_type", _) => self.reference(written, depth)?,
            ("array_type", _) => format!(
                "::core::array::from_fn(|_| {})",
                self.value(written.child_by_field_name("element")?, depth + 1)?
            ),
            ("dynamic_type", _) => self.implementer(written, depth)?,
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
            (_, "Vec") => self.vector(first?, depth),
            (_, "VecDeque" | "HashSet" | "BTreeSet") if is_filled => {
                format!("{}.into_iter().collect()", self.vector(first?, depth))
            }
            (_, "HashMap" | "BTreeMap") if is_filled => {
                self.map(&arguments, depth).unwrap_or("Default::default()".to_owned())
            }
            (_, "Box" | "Rc" | "Arc") if source.text(first?) == "str" => {
                neutral.pick("\"\".into()", "\"hollow\".into()")
            }
            (_, "Box" | "Rc" | "Arc") if slice_member(first?).is_some() => {
                format!("{}.into()", self.vector(slice_member(first?)?, depth))
            }
            (_, "Box" | "Rc" | "Arc") => format!("{}::new({})", text.split('<').next()?, inner()?),
            _ => {
                let given = || self.given(written).filter(|_| depth == 0);
                let built = || self.built(name, depth);
                let made = if is_filled { built().or_else(given) } else { given().or_else(built) };
                made.unwrap_or_else(|| "Default::default()".to_owned())
            }
        })
    }

    /// An iterator over the members of a filled collection.
    fn members(&self, written: Node<'s>, depth: usize) -> Option<String> {
        let value = (self.neutral != Neutral::Empty).then(|| self.value(written, depth + 1))??;
        Some(format!("(0..{}).map(|_| {value})", Neutral::MEMBERS))
    }

    fn vector(&self, member: Node<'s>, depth: usize) -> String {
        self.members(member, depth).map_or("vec![]".to_owned(), |it| format!("{it}.collect::<Vec<_>>()"))
    }

    /// A map with the keys that the tests ask for.
    fn map(&self, arguments: &[Node<'s>], depth: usize) -> Option<String> {
        let (key, value) =
            (self.source.text(*arguments.first()?), self.value(*arguments.get(1)?, depth + 1)?);
        let keys = self.around.keys_of(key == "String" || key.ends_with("str"), key.starts_with(['u', 'i']));
        let into = if key == "String" { ".into()" } else { "" };
        let entries = String::from_iter(keys.map(|key| format!("({key}{into}, {value}), ")));
        (!entries.is_empty()).then(|| format!("vec![{entries}].into_iter().collect()"))
    }

    /// A value that is leaked lives as long as any reference must.
    fn reference(&self, written: Node<'s>, depth: usize) -> Option<String> {
        let target = written.child_by_field_name("type")?;
        let is_shared = !parts(written).iter().any(|it| it.kind() == "mutable_specifier");
        Some(match (&*self.source.text(target), slice_member(target)) {
            ("str", _) => self.neutral.pick("\"\"", "\"hollow\""),
            ("Path", _) => format!("Path::new({})", self.neutral.pick("\"\"", "\"hollow\"")),
            (_, Some(_)) if is_shared && self.neutral == Neutral::Empty => "&[]".to_owned(),
            (_, Some(member)) => {
                format!("&{}*{}.leak()", if is_shared { "" } else { "mut " }, self.vector(member, depth))
            }
            _ => self.given(written).filter(|_| depth == 0).or_else(|| {
                let value = self.value(target, depth + 1)?;
                Some(format!("&{}*Box::leak(Box::new({value}))", if is_shared { "" } else { "mut " }))
            })?,
        })
    }

    /// A type of this file that implements the trait of a `dyn`.
    fn implementer(&self, written: Node<'s>, depth: usize) -> Option<String> {
        let (source, name) = (self.source, self.source.field(written, "trait"));
        let mut blocks =
            walk(source.root()).filter(|it| it.kind() == "impl_item" && source.field(*it, "trait") == name);
        blocks.find_map(|block| self.built(&source.field(block, "type"), depth))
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
        let variant = *if self.neutral == Neutral::Filled { variants.last() } else { variants.first() }?;
        Some(format!("{name}::{}{}", source.field(variant, "name"), self.fields(variant, depth)?))
    }

    fn fields(&self, holder: Node<'s>, depth: usize) -> Option<String> {
        let Some(list) = holder.child_by_field_name("body") else { return Some(String::new()) };
        if list.kind() == "ordered_field_declaration_list" {
            let types: Vec<Node<'s>> = list.children_by_field_name("type").collect();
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

/// The `T` of `[T]`.
fn slice_member(written: Node<'_>) -> Option<Node<'_>> {
    written.child_by_field_name("element").filter(|_| written.child_by_field_name("length").is_none())
}
