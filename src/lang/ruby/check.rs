//! The assertions of Minitest and test-unit, and the expectations of RSpec.

use std::sync::LazyLock;

use regex::Regex;

use super::arguments;
use crate::lang::assertion::Matcher;
use crate::lang::check::{CheckKind, Demand};
use crate::lang::{Node, Source, among};

const EQUALITIES: &str = "assert_equal assert_same must_equal must_be_same_as eq eql equal";

pub(super) fn kind(source: &Source, node: Node<'_>, in_test: bool) -> Option<CheckKind> {
    let name = match node.kind() {
        "raise_statement" => return source.check_by_raising(node, in_test),
        "method_invocation" => source.field(node, "name"),
        "identifier" if source.text(node) == "flunk" => return Some(CheckKind::Failure),
        _ => return None,
    };
    let receiver = source.field(node, "object");
    let is_expectation = ["expect", "is_expected"].iter().any(|start| receiver.starts_with(start));
    let is_assertion = ["assert", "refute", "must_", "wont_"].iter().any(|start| name.starts_with(start))
        || is_expectation && among(&name, "to not_to to_not")
        || among(&name, "should should_not") && node.child_by_field_name("block").is_none()
        || among(&name, "verify expects") && !receiver.is_empty();
    if name == "flunk" { Some(CheckKind::Failure) } else { is_assertion.then_some(CheckKind::Assertion) }
}

pub(super) fn demand(source: &Source, check: Node<'_>) -> Option<Demand> {
    static MOCK: LazyLock<Regex> = crate::pattern!(
        r"\.(to|not_to|to_not)[ (]+(receive|have_received)|^assert_(mock|called|not_called)|\.verify$|\.expects\("
    );
    if MOCK.is_match(&source.text(check)) {
        return Some(Demand::Mock);
    }
    let (mut name, mut values) = (source.field(check, "name"), arguments(check));
    // `expect(subject).to eq(value)` says what `assert_equal subject, value` does.
    if name == "to" {
        let matcher = *values.first()?;
        name =
            if matcher.kind() == "identifier" { source.text(matcher) } else { source.field(matcher, "name") };
        values = arguments(matcher);
    }
    values.splice(..0, check.child_by_field_name("object").map(arguments).unwrap_or_default());
    let is_always_true = match &values[..] {
        [left, right, ..] if among(&name, EQUALITIES) || name == "be" => {
            // A method that is called twice need not give the same result.
            source.are_the_same(&[*left], &[*right], "is") && left.kind() != "method_invocation"
        }
        [only, ..] if among(&name, "assert assert_true be_truthy") => source.holds_by_itself(&[*only]),
        [only, ..] if among(&name, "refute assert_false assert_nil be_nil be_falsey") => {
            among(only.kind(), "false null")
        }
        _ => false,
    };
    is_always_true.then_some(Demand::Nothing)
}

pub(super) fn matcher(word: &str) -> Option<Matcher> {
    let others = "not_to to_not be include match match_array contain_exactly raise_error start_with end_with change \
        satisfy respond_to receive output";
    match word {
        "to" | "_" => Some(Matcher::Joint),
        _ if among(word, EQUALITIES) => Some(Matcher::Equality),
        _ if among(word, others) => Some(Matcher::Other),
        _ => ["refute", "be_", "have_", "must_", "wont_"]
            .iter()
            .any(|it| word.starts_with(it))
            .then_some(Matcher::Other),
    }
}
