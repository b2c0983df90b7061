//! Ruby's errors, as our helper records them.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::runner::contract::Run;
use crate::runner::failure::{ErrorKind, Failure, Frame, Missing};

#[derive(Default, Deserialize)]
pub(in crate::runner) struct Raised {
    /// The class and its ancestors.
    types: Vec<String>,
    message: String,
    /// Each is a file, a line and a label. The innermost comes first.
    pub(in crate::runner) frames: Vec<(String, usize, String)>,
    /// The class of the object that lacks a method.
    receiver: Option<String>,
    /// The error that a check caught before it failed.
    caught: Option<Box<Raised>>,
}

impl Raised {
    pub(in crate::runner) fn facts(&self, run: &Run<'_>) -> Failure {
        let kind = self.kind();
        // A call that does not fit is reported from the head of the method that was called.
        let frames = self.frames.iter().skip(usize::from(kind == ErrorKind::Missing(Missing::Signature)));
        let in_tree = frames.filter_map(|(file, line, label)| {
            Some((run.in_tree(file).filter(|it| run.has_file(it))?, *line, label))
        });
        let passes_on = |path: &Path, line: usize| {
            let text = run.read(path);
            text.lines()
                .nth(line.saturating_sub(1))
                .is_some_and(|it| ["**", "*args", "...)"].iter().any(|sign| it.contains(sign)))
        };
        let inside =
            in_tree.take_while(|(path, ..)| (run.is_production)(path)).map(
                |(path, line, label)| match label {
                    _ if label.starts_with('<') => Frame::Module,
                    _ if label.ends_with("method_missing") || label.ends_with("const_missing") => {
                        Frame::AttributeHook
                    }
                    _ if kind == ErrorKind::Missing(Missing::Signature) && passes_on(&path, line) => {
                        Frame::Forwarder
                    }
                    _ => Frame::Function,
                },
            );
        let mut frames = Vec::from_iter(inside);
        frames.reverse();
        let name = self.types.first().map_or("Error", String::as_str);
        let message = if kind == ErrorKind::Assertion {
            self.message.clone()
        } else {
            format!("{name}: {}", self.message)
        };
        Failure {
            frames,
            caught: self.caught.as_ref().map(|it| it.facts(run).into()),
            ..Failure::new(kind, &message)
        }
    }

    fn kind(&self) -> ErrorKind {
        static WRONG_CALL: LazyLock<Regex> = crate::pattern!(
            r"^(wrong number of arguments|(unknown|missing) keywords?:|no keywords accepted)"
        );
        /// RSpec's checked doubles and predicates look for a method themselves.
        static NO_METHOD: LazyLock<Regex> = crate::pattern!(
            r"does not implement(:| the \w+ method)|to respond to `\w+\?`|^Wrong number of arguments|^Invalid keyword arguments"
        );
        const BUILT_IN: &str = "NilClass TrueClass FalseClass String Symbol Integer Float Array Hash Range";
        let is = |names: &str| self.types.iter().any(|it| crate::lang::among(it, names));
        // `nil.total` only means that the code returned the wrong thing.
        let is_of_a_value = self.receiver.as_ref().is_some_and(|it| crate::lang::among(it, BUILT_IN));
        if is("LoadError SyntaxError") {
            ErrorKind::Missing(Missing::Module)
        } else if is("NoMethodError") && !is_of_a_value || NO_METHOD.is_match(&self.message) {
            ErrorKind::Missing(Missing::Attribute)
        } else if is("NoMethodError") {
            // The change may have added that very method to a built-in class.
            ErrorKind::Unexplained
        } else if is("NameError") {
            ErrorKind::Missing(Missing::Attribute)
        } else if is("ArgumentError") && WRONG_CALL.is_match(&self.message) {
            ErrorKind::Missing(Missing::Signature)
        } else if is("RSpec::Core::Pending::PendingExampleFixedError") {
            ErrorKind::Unrecognised
        } else if is(
            "Minitest::Assertion Test::Unit::AssertionFailedError RSpec::Expectations::ExpectationNotMetError \
             RSpec::Mocks::MockExpectationError MockExpectationError",
        ) {
            ErrorKind::Assertion
        } else {
            ErrorKind::Raised
        }
    }
}
