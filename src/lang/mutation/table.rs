//! What a language tells the mutator, and how its lists name a call.

use super::Rewrite;
use crate::lang::{Node, Source, parts};

/// A list of calls has spaces between its entries. `sorted` is a plain function, `html.escape` a function of that
/// module or class, and `.trim` a method of anything. `.replace/2` must have two arguments.
pub(crate) type Calls = &'static str;

pub(crate) struct Table {
    /// False, then true.
    pub(crate) booleans: [&'static str; 2],
    /// The value that stands for a missing one.
    pub(crate) nothing: &'static str,
    /// A parameter's default is worked out at each call, and not where the function is defined.
    pub(crate) defaults_run_on_call: bool,
    /// Calls that adjust a value, and what is left without them: `$0` to `$2` are arguments, and `$r` the receiver.
    pub(crate) adjusters: &'static [(Calls, &'static str)],
    /// What is left without an adjuster of the project's own, which is known by a verb in its name.
    pub(crate) unadjusted: &'static str,
    /// What takes the place of a call that starts a line of a chain, where an empty line would end the expression.
    pub(crate) idle_call: &'static str,
    /// Calls that give the lesser or the greater of two arguments.
    pub(crate) limits: Calls,
    /// Each call, followed by its opposite.
    pub(crate) opposites: Calls,
    /// Calls whose last argument may be left out.
    pub(crate) optional_last: Calls,
    /// Calls that list the members of a collection.
    pub(crate) collections: Calls,
    /// Calls whose first argument is a regular expression.
    pub(crate) patterns: Calls,
    /// Calls that only bear on time, memory or types.
    pub(crate) tuning: Calls,
    /// Calls whose last argument only bears on time or memory.
    pub(crate) tuned_by_last: Calls,
    /// Calls whose first argument is a key or a hint, if it is a string.
    pub(crate) keyed: Calls,
    /// Calls whose strings are all names, modes or formats.
    pub(crate) naming: Calls,
    /// Calls that take the words of an error or of help.
    pub(crate) wording: Calls,
    /// The file with its macros read as calls, where their arguments are plain code.
    pub(crate) with_macros_as_calls: fn(&Source) -> Option<Source>,
    /// The rewrites of a node that only this language has, given its parent and the function around it.
    pub(crate) own_rewrites: fn(&Source, Node<'_>, Node<'_>, Option<Node<'_>>) -> Vec<Rewrite>,
    /// Respells a rewrite that the compiler would refuse. It stays on its first line.
    pub(crate) made_to_compile: fn(&Source, Rewrite) -> Rewrite,
}

impl Table {
    pub(crate) const USUAL: Self = Self {
        booleans: ["false", "true"],
        nothing: "null",
        defaults_run_on_call: true,
        adjusters: &[],
        unadjusted: "$0",
        idle_call: "",
        limits: "",
        opposites: "",
        optional_last: "",
        collections: "",
        patterns: "",
        tuning: "",
        tuned_by_last: "",
        keyed: "",
        naming: "",
        wording: "",
        with_macros_as_calls: |_| None,
        own_rewrites: |_, _, _, _| Vec::new(),
        made_to_compile: |_, rewrite| rewrite,
    };
}

/// A call of a function, a method or a constructor.
pub(super) struct Invocation<'t> {
    pub(super) node: Node<'t>,
    pub(super) name_node: Node<'t>,
    pub(super) name: String,
    pub(super) receiver: Option<Node<'t>>,
    /// The last name of the receiver, if that is a path and no computed value.
    pub(super) owner: String,
    /// The arguments with their brackets.
    pub(super) list: Node<'t>,
    pub(super) arguments: Vec<Node<'t>>,
}

impl<'t> Invocation<'t> {
    pub(super) fn of(source: &Source, node: Node<'t>) -> Option<Self> {
        let first =
            |node: Node<'t>, fields: &[&str]| fields.iter().find_map(|it| node.child_by_field_name(it));
        let last_name = |path: Node<'t>| match path.kind() {
            "attribute"
            | "member_expression"
            | "field_expression"
            | "selector_expression"
            | "field_access"
            | "scoped_identifier"
            | "method_invocation" => first(path, &["attribute", "property", "field", "name"]),
            _ => None,
        };
        let mut callee = match node.kind() {
            "method_invocation" => node,
            "call" | "call_expression" | "new_expression" | "object_creation_expression" => {
                first(node, &["function", "constructor", "type"])?
            }
            _ => return None,
        };
        if callee.kind().starts_with("generic_") {
            callee = callee.named_child(0)?;
        }
        let name_node = last_name(callee).unwrap_or(callee);
        let receiver = last_name(callee).and_then(|_| first(callee, &["object", "value", "operand", "path"]));
        let owner =
            receiver.filter(|it| it.kind() != "method_invocation").map(|it| last_name(it).unwrap_or(it));
        let word =
            |node: Node<'t>| if node.child_count() == 0 { source.text(node).into() } else { String::new() };
        // In some languages a method is called by its name alone.
        let list = node
            .child_by_field_name("arguments")
            .or(receiver.map(|_| name_node).filter(|_| callee == node))?;
        let arguments =
            if list.kind().starts_with("argument") || list == name_node { parts(list) } else { vec![list] };
        let (name, owner) = (word(name_node), owner.map(word).unwrap_or_default());
        Some(Self { node, name_node, name, receiver, owner, list, arguments })
    }

    /// The call of which `node` is an argument. `parent` is the node around it.
    pub(super) fn around(source: &Source, parent: Node<'t>) -> Option<Self> {
        Self::of(source, parent.kind().starts_with("argument").then(|| parent.parent())??)
    }

    pub(super) fn is_in(&self, calls: Calls) -> bool {
        calls.split_ascii_whitespace().any(|entry| self.is(entry))
    }

    pub(super) fn is(&self, entry: &str) -> bool {
        let (path, count) = entry.split_once('/').map_or((entry, None), |(path, it)| (path, it.parse().ok()));
        let is_named = match path.split_once('.') {
            Some((owner, name)) => {
                name == self.name && self.receiver.is_some() && (owner.is_empty() || owner == self.owner)
            }
            None => path == self.name && self.receiver.is_none(),
        };
        is_named && count.is_none_or(|count: usize| count == self.arguments.len())
    }
}
