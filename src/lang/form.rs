//! A digest that also stays the same for what formatters respell, and for a new version number.
//! Locks store the stricter digest, which therefore cannot learn these.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::item::is_function;
use super::mutation::is_number;
use super::{Node, Ranges, Role, Source, among, ancestors, parts};

/// Whether this is a version such as `1.2.3` or `v2.0-rc1`.
pub(crate) fn is_version(text: &str) -> bool {
    static VERSION: LazyLock<Regex> = crate::pattern!(r"^v?\d+(\.\d+)+[-+.\w]*$");
    VERSION.is_match(text)
}

impl Source {
    /// Changes with what the production code does, and with nothing else.
    pub(crate) fn production_form(&self) -> String {
        let form = || self.form_outside(&self.whole(), &Ranges::new(self.inline_test_code()));
        self.memo.production_form.get_or_init(form).clone()
    }

    /// Changes with what the code in `range` does.
    pub(crate) fn form(&self, range: &Range<usize>) -> String {
        self.form_outside(range, &Ranges::new([]))
    }

    fn form_outside(&self, range: &Range<usize>, left_out: &Ranges) -> String {
        self.digest_by(self.root(), range, left_out, &|node, parent| match (node.kind(), parent.kind()) {
            ("arguments", "new_expression") | ("argument_list", "class_definition")
                if parts(node).is_empty() =>
            {
                Role::Ignored
            }
            // No string has this first byte, so no number is taken for one.
            _ if is_number(node) => Role::Text(format!("\0{}", self.number(node))),
            (kind, _) if kind.contains("string") && self.is_own_version(node) => {
                Role::Text("\0version".to_owned())
            }
            _ => self.language.role(self, node, parent),
        })
    }

    /// One spelling for each number.
    fn number(&self, node: Node<'_>) -> String {
        let text = self.text(node).to_lowercase().replace('_', "");
        let is_float = node.kind() == "number" || node.kind().starts_with("float");
        text.parse::<f64>().ok().filter(|_| is_float).map_or(text, |value| format!("{value:?}"))
    }

    /// Whether a string is the version of the program itself.
    fn is_own_version(&self, string: Node<'_>) -> bool {
        let is_named = || {
            let holder = ancestors(string).find(|it| it.kind() != "expression_list");
            let name =
                holder.filter(|it| it.kind() != "pair").map(|it| self.own_name(it)).unwrap_or_default();
            among(name.rsplit('.').next().unwrap_or_default(), "__version__ version VERSION Version")
        };
        is_version(&self.unquoted(string)) && is_named() && !ancestors(string).any(is_function)
    }
}
