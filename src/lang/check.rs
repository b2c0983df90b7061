//! Everything by which test code can fail its test, and what each such check demands.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::mutation::is_number;
use super::{Node, Source, ancestors, children, line_of, parts};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Demand {
    Behaviour,
    /// Only that a mock was called.
    Mock,
    Snapshot,
    /// It holds whatever the code does.
    Nothing,
}

#[derive(Clone, Debug)]
pub(crate) struct Check {
    pub(crate) demand: Demand,
    pub(crate) line: usize,
    /// On one line.
    pub(crate) text: String,
}

/// How a piece of test code can fail its test. Smells and weakening both go by this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CheckKind {
    /// It says what must hold.
    Assertion,
    /// It fails the test outright, as `pytest.fail` does. What is checked is the condition around it.
    Failure,
    /// The same by a panic or an ordinary error, which a mock may also raise as part of its act.
    Crash,
    /// It stops the test if a step goes wrong, as `unwrap` does, and has nothing to compare.
    Incidental,
    /// It is only named like a check, as `check_total(…)` is. What it demands is in its definition.
    Presumed,
}

static MOCK: LazyLock<Regex> = crate::pattern!(
    r"(?x)\bassert_(not_)?(called|awaited|any_call|any_await|has_calls|has_awaits) | \.(call|await)_(count|args) | \.(called|mock_calls)\b
      | \.(toHaveBeen\w*Called|toBeCalled|lastCalledWith|calledOnce|calledWith|callCount\b|mock\.call) | \bsinon\.assert\.
      | ^(Mockito\.)?verify(No\w+)?\( | \.Assert(Expectations|Called|NotCalled|NumberOfCalls)\("
);
static SNAPSHOT: LazyLock<Regex> = crate::pattern!(
    r"\.to\w*Snapshot\(|^(insta::)?assert_\w*snapshot!|== ?snapshot\b|\bsnapshot ?==|\bsnapshot\.assert_match|\.(Match)?[sS]napshotT?\("
);

impl Source {
    /// The checks in `range`, less the presumed ones.
    /// `in_test` is false for helpers, where giving up with an error is no check of the code.
    pub(crate) fn checks(&self, range: &Range<usize>, in_test: bool) -> Vec<Check> {
        let (mut checks, mut done) = (Vec::new(), 0);
        for node in self.nodes_in(range, &[]) {
            if node.start_byte() >= done
                && self.check_kind(node, in_test).is_some_and(|it| it != CheckKind::Presumed)
            {
                let text = self.text(node).split_whitespace().collect::<Vec<_>>().join(" ");
                let demand = if let Some(own) = self.language.demand(self, node) {
                    own
                } else if self.is_always_true(node) {
                    Demand::Nothing
                } else if MOCK.is_match(&text) {
                    Demand::Mock
                } else if SNAPSHOT.is_match(&text) {
                    Demand::Snapshot
                } else {
                    Demand::Behaviour
                };
                // A chain such as `expect(a).toBe(b)` is one check.
                done = node.end_byte();
                checks.push(Check { demand, line: line_of(node), text });
            }
        }
        checks
    }

    pub(super) fn check_kind(&self, node: Node<'_>, in_test: bool) -> Option<CheckKind> {
        let is_presumed = || self.callee(node).is_some_and(|callee| is_named_as_check(&callee));
        self.language.check(self, node, in_test).or_else(|| is_presumed().then_some(CheckKind::Presumed))
    }

    /// The kind of a call, by the names that all languages use and by a language's `own`.
    pub(super) fn check_by_name(&self, call: Node<'_>, own: Option<&Regex>) -> Option<CheckKind> {
        static ASSERTS: LazyLock<Regex> =
            crate::pattern!(r"(^|[.:_$])(assert|Assert|expect[A-Z_]|verify|should)|\.expect$");
        let callee = self.callee(call)?;
        let name = outside_brackets(&callee);
        if ["fail", "Fail", "FailNow"].contains(&name.rsplit('.').next()?) {
            Some(if stands_alone(call) { CheckKind::Failure } else { CheckKind::Incidental })
        } else if callee == "assertThat" {
            // Without a matcher it checks nothing.
            None
        } else if ASSERTS.is_match(&name) || own.is_some_and(|own| own.is_match(&name)) {
            // `allowed = should_retry(3)` is there for its value.
            let is_assertion = is_named_as_check(&callee) || stands_alone(call);
            Some(if is_assertion { CheckKind::Assertion } else { CheckKind::Incidental })
        } else {
            None
        }
    }

    /// The kind of a statement that raises an error.
    pub(super) fn check_by_raising(&self, statement: Node<'_>, in_test: bool) -> Option<CheckKind> {
        let is_condition = |outer: Node<'_>| ["if_statement", "try_statement"].contains(&outer.kind());
        if self.text(statement).contains("Assertion") {
            Some(CheckKind::Failure)
        } else {
            (in_test && ancestors(statement).any(is_condition)).then_some(CheckKind::Crash)
        }
    }

    fn is_always_true(&self, check: Node<'_>) -> bool {
        static EQUAL: LazyLock<Regex> = crate::pattern!(
            r"^((debug_|prop_)?assert_eq|assert(Equals?|Same|Is|AlmostEqual)|to(Be|Equal|StrictEqual)|is(EqualTo)?|(deep|strict|deepStrict)?[eE]qual(Values)?|eql)$"
        );
        static TRUE: LazyLock<Regex> =
            crate::pattern!(r"^((debug_|prop_)?assert|assertTrue|ok|True|toBeTruthy|isTrue)$");
        let (name, mut arguments) = self.call_parts(check);
        if self.language.facts().test_handle.is_some() && !arguments.is_empty() {
            arguments.remove(0);
        }
        // `expect(subject).toBe(…)`
        let receiver = check.child_by_field_name("function").unwrap_or(check).child_by_field_name("object");
        if let Some((opener, subject)) = receiver.map(|receiver| self.call_parts(receiver))
            && ["expect", "assertThat"].contains(&opener.as_str())
        {
            arguments.splice(0..0, subject.into_iter().take(1));
        }
        match &arguments[..] {
            [left, right, ..] if EQUAL.is_match(&name) => self.are_the_same(left, right, &name),
            [only, ..] if TRUE.is_match(&name) => self.holds_by_itself(only),
            [only, ..] if ["assertFalse", "False", "toBeFalsy", "isFalse"].contains(&name.as_str()) => {
                self.text(only[0]).eq_ignore_ascii_case("false")
            }
            _ => false,
        }
    }

    /// The last name of what is called, and each argument as its nodes. A macro's are only tokens.
    pub(super) fn call_parts<'t>(&self, node: Node<'t>) -> (String, Vec<Vec<Node<'t>>>) {
        if node.kind() == "assert_statement" {
            return ("assert".to_owned(), vec![parts(node).into_iter().take(1).collect()]);
        }
        let list = node
            .child_by_field_name("arguments")
            .or(parts(node).pop().filter(|it| it.kind() == "token_tree"));
        let Some(list) = list else { return Default::default() };
        let callee = self.text_at(&(node.start_byte()..list.start_byte()));
        let name =
            callee.trim_end_matches('!').rsplit(['.', ':']).next().unwrap_or_default().trim().to_owned();
        let mut tokens = children(list);
        tokens.retain(|token| !token.is_extra());
        let brackets = usize::from(tokens.first().is_some_and(|it| !it.is_named()));
        let inside = tokens.get(brackets..tokens.len().saturating_sub(brackets)).unwrap_or_default();
        let arguments = inside.split(|token| token.kind() == ",").filter(|it| !it.is_empty());
        (name, arguments.map(<[_]>::to_vec).collect())
    }

    pub(super) fn holds_by_itself(&self, condition: &[Node<'_>]) -> bool {
        if let [only] = condition {
            let text = self.text(*only);
            return match only.kind() {
                "comparison_operator" | "binary_expression" | "boolean_operator" => {
                    self.holds_by_itself(&children(*only))
                }
                "parenthesized_expression" => self.holds_by_itself(&parts(*only)),
                // Python's `assert (a == b, "why")`.
                "tuple" => !parts(*only).is_empty(),
                kind => {
                    text.eq_ignore_ascii_case("true")
                        || is_number(*only) && text != "0"
                        || kind == "string" && text.len() > 2
                }
            };
        }
        let sides = |operators: &[&str]| {
            let at = condition.iter().position(|token| operators.contains(&token.kind()))?;
            Some((&condition[..at], condition[at].kind(), &condition[at + 1..]))
        };
        match sides(&["or", "||"]).or(sides(&["and", "&&"])).or(sides(&["==", "===", "is", ">=", "<="])) {
            Some((left, "or" | "||", right)) => self.holds_by_itself(left) || self.holds_by_itself(right),
            Some((left, "and" | "&&", right)) => self.holds_by_itself(left) && self.holds_by_itself(right),
            Some((left, operator, right)) => {
                let text = self.spelled(left);
                let is_length = text.ends_with(".length")
                    || text.ends_with(".len()")
                    || matches!(left, [call] if self.field(*call, "function") == "len");
                self.are_the_same(left, right, operator)
                    || is_length && operator == ">=" && self.spelled(right) == "0"
            }
            None => false,
        }
    }

    /// Whether `matcher` compares something with itself.
    /// Two calls that give the very same object show a cache, and two that build a value show its equality.
    pub(super) fn are_the_same(&self, left: &[Node<'_>], right: &[Node<'_>], matcher: &str) -> bool {
        static BUILDS: LazyLock<Regex> =
            crate::pattern!(r"^(new )?([\w:.]*[.:])?[A-Z]\w*(::\w+)?[({]|^hash\(|\.hashCode\(|next\(");
        let text = self.spelled(left);
        let is_call = text.contains('(');
        let by_identity = matcher.ends_with("Is") || ["toBe", "assertSame", "is"].contains(&matcher);
        let is_value = matcher == "toBe" && text.ends_with(')') && !text.ends_with("()");
        !text.is_empty()
            && text == self.spelled(right)
            && !BUILDS.is_match(&text)
            && (!is_call || !by_identity || is_value)
    }

    fn spelled(&self, nodes: &[Node<'_>]) -> String {
        let span = nodes.first().zip(nodes.last()).map(|(first, last)| first.start_byte()..last.end_byte());
        span.map(|span| self.text_at(&span).into_owned()).unwrap_or_default()
    }
}

fn is_named_as_check(callee: &str) -> bool {
    static NAME: LazyLock<Regex> = crate::pattern!(
        r"^(\w+(\.|::))*((\w+_)?assert\w*|expect|(check|verify|expect)[_A-Z]\w*|raises|warns)\b|^require\.[A-Z]|\.should\."
    );
    NAME.is_match(callee)
}

/// Whether nothing uses the value of `call`.
pub(super) fn stands_alone(call: Node<'_>) -> bool {
    let holders = ["expression_statement", "return_statement", "arrow_function", "block", "with_item"];
    ancestors(call)
        .find(|outer| !outer.kind().starts_with("await"))
        .is_some_and(|it| holders.contains(&it.kind()))
}

/// `a(b).c[d].e` as `a.c.e`.
fn outside_brackets(text: &str) -> String {
    let mut depth = 0;
    let is_outside = |letter: &char| {
        let was = depth;
        depth += i32::from("([{".contains(*letter)) - i32::from(")]}".contains(*letter));
        was == 0 && depth == 0
    };
    text.chars().filter(is_outside).collect()
}
