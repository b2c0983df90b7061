//! Production code that only pretends to do its job.

use std::sync::LazyLock;

use regex::Regex;

use super::{Item, Node, Source, Unit, among, ancestors, children, has_word, line_of, parts, walk, words_in};

impl Source {
    /// How a function is only a stub, completing "it …".
    pub(crate) fn stubbed(&self, item: &Item) -> Option<&'static str> {
        static REFUSAL: LazyLock<Regex> = crate::pattern!(
            r#"(?xi)^\{?\s*(raise\s+NotImplemented | (todo|unimplemented)!
                | (raise|throw|panic|return)\b[^\n]*\([\s"'`]*(todo|not.(yet.)?implemented|unimplemented))"#
        );
        static PROMISE: LazyLock<Regex> = crate::pattern!(
            r"\b(TODO|FIXME|XXX)\b|(?i:\b(placeholder|stub|for now|in a real|would (call|be|go)|not (yet )?implemented)\b)"
        );
        let (parameters, function) = (item.parameters.as_ref()?, self.function_at(item)?);
        let comments = Vec::from_iter(self.prose().into_iter().filter(|it| item.range.contains(&it.start)));
        let code = String::from_utf8_lossy(&self.without(&comments)[item.body.clone()]).into_owned();
        let is_promised = comments.iter().any(|it| PROMISE.is_match(&self.text_at(it)));
        // A base class leaves a method to its heirs in the same words.
        let is_method =
            ancestors(function).any(|it| it.kind().contains("class") || it.kind() == "trait_item");
        let is_unimplemented = REFUSAL.is_match(code.trim()) && self.statement_count(&item.body) <= 2;
        if is_unimplemented && (is_promised || !is_method) && !self.is_decorated(function) {
            return Some("only says that it is not implemented");
        }
        let reads_input = parameters.iter().any(|it| has_word(&code, &it.name)) || has_word(&code, "this");
        let computes =
            self.calls(&item.body).iter().any(|(name, _)| !among(name, "Ok Some resolve into to_string"));
        (is_promised && !reads_input && !computes)
            .then_some("reads no input, and has a comment that leaves the work for later")
    }

    /// The lines on which a handler of errors gives back invented data, with their code.
    pub(crate) fn canned_fallbacks(&self, item: &Item) -> Vec<(usize, String)> {
        static INVENTED: LazyLock<Regex> = crate::pattern!(
            r"(\b|_)(?i:mock|fake|dummy|sample|canned|demo)(\b|_|[A-Z])|[a-z](Mock|Fake|Dummy)"
        );
        static SUCCESS: LazyLock<Regex> =
            crate::pattern!(r#"(?i)\b(status|state)\W+(ok|success|paid|done)\b|\b(success|ok)\W+true\b"#);
        let is_handler = |node: &Node<'_>| among(node.kind(), "except_clause catch_clause");
        let handlers = self.nodes_in(&item.body, &[]).into_iter().filter(is_handler);
        let returns = handlers.flat_map(walk).filter(|it| it.kind() == "return_statement");
        let is_canned = |exit: &Node<'_>| {
            let text = self.text(*exit);
            let has_records = walk(*exit).any(|it| {
                among(it.kind(), "list array")
                    && parts(it).iter().any(|member| among(member.kind(), "dictionary object"))
            });
            let is_fraction = |it: &Node<'_>| {
                among(it.kind(), "float number")
                    && self.text(*it).trim_end_matches('0').trim_end_matches('.').contains('.')
            };
            let has_figures = walk(*exit).filter(is_fraction).count() > 1;
            let is_fixed = !walk(*exit).any(|it| it.kind() == "identifier");
            let is_about_failure =
                words_in(&text.to_lowercase()).any(|it| it.starts_with("err") || it.starts_with("fail"));
            INVENTED.is_match(&text)
                || is_fixed && !is_about_failure && (has_records || has_figures || SUCCESS.is_match(&text))
        };
        returns.filter(is_canned).map(|it| (line_of(it), self.text(it).lines().take(1).collect())).collect()
    }

    /// Whether only its own project can call this function, and then only by its name.
    pub(crate) fn is_private(&self, item: &Item) -> bool {
        let Some(function) = self.function_at(item).filter(|it| !self.is_decorated(*it)) else {
            return false;
        };
        let inherits = |it: Node<'_>| {
            ["superclasses", "trait"].iter().any(|field| it.child_by_field_name(field).is_some())
                || it.kind() == "trait_item"
                || it.kind().contains("class") && children(it).iter().any(|it| it.kind() == "class_heritage")
        };
        let is_marked = match function.kind() {
            "function_item" => {
                self.text(function).starts_with("pub(") || !self.text(function).starts_with("pub")
            }
            _ if self.language.facts().unit == Unit::Folder => item.name.starts_with(char::is_lowercase),
            _ => item.name.starts_with('_') && !item.name.ends_with('_'),
        };
        is_marked && !among(&item.name, "main init") && !ancestors(function).any(inherits)
    }

    fn is_decorated(&self, function: Node<'_>) -> bool {
        function.prev_named_sibling().is_some_and(|it| among(it.kind(), "decorator attribute_item"))
    }
}
