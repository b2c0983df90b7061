//! Everything by which test code can fail its test, and what each such check demands.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::mutation::is_number;
use super::{Language, Source, ancestors, children, parts};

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

static ASSERTS: LazyLock<Regex> = crate::pattern!(
    r"(?x)(^|[.:_$])(assert|Assert|expect[A-Z_]|verify|should)
      | (^|\.)(fail|Fail(Now)?|raises|warns|deprecated_call|RaisesGroup|check_(call|output|returncode)|raise_for_status
               | (no_)?(fnmatch|re_match)_lines?|(get|find)(All)?By[A-Z]\w*|andExpect|expect)$
      | ^(require|is|qt|gomega)\.[A-Z] | ^(Expect|Eventually|Consistently|So|then|panic)\b
      | ^t\.(is|not|true|false|truthy|falsy|ok|notOk|like|regex|match|same|snapshot|\w*[eE]qual|\w*[tT]hrows\w*)$"
);
static MOCK: LazyLock<Regex> = crate::pattern!(
    r"(?x)\bassert_(not_)?(called|awaited|any_call|any_await|has_calls|has_awaits) | \.(call|await)_(count|args) | \.(called|mock_calls)\b
      | \.(toHaveBeen\w*Called|toBeCalled|lastCalledWith|calledOnce|calledWith|callCount\b|mock\.call) | \bsinon\.assert\.
      | ^(Mockito\.)?verify(No\w+)?\( | \.Assert(Expectations|Called|NotCalled|NumberOfCalls)\("
);
static SNAPSHOT: LazyLock<Regex> = crate::pattern!(
    r"\.to\w*Snapshot\(|^(insta::)?assert_\w*snapshot!|== ?snapshot\b|\bsnapshot ?==|\bsnapshot\.assert_match|\.(Match)?[sS]napshotT?\("
);

impl Source {
    /// `in_test` is false for helpers, where giving up with an error is no check of the code.
    pub(crate) fn checks(&self, range: &Range<usize>, in_test: bool) -> Vec<Check> {
        let (mut checks, mut done) = (Vec::new(), 0);
        for node in self.nodes_in(range, &[]) {
            if node.start_byte() >= done && self.is_check(node, in_test) {
                let text = self.text(node).split_whitespace().collect::<Vec<_>>().join(" ");
                let demand = if self.is_always_true(node) {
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
                checks.push(Check { demand, line: node.start_position().row + 1, text });
            }
        }
        checks
    }

    fn is_check(&self, node: Node<'_>, in_test: bool) -> bool {
        static RUST: LazyLock<Regex> =
            crate::pattern!(r"assert|^(panic|unreachable|check|expect|bail|ensure)(_\w+)?$");
        match node.kind() {
            "assert_statement" => true,
            "raise_statement" | "throw_statement" => {
                in_test && is_conditional(node) || self.text(node).contains("Assertion")
            }
            "try_expression" => in_test,
            "attribute_item" => self.text(node).contains("should_panic"),
            "element_value_pair" => self.field(node, "key").starts_with("expected"),
            "keyword_argument" => self.text(node).replace(' ', "") == "check=True",
            "macro_invocation" => {
                RUST.is_match(self.field(node, "macro").rsplit(':').next().unwrap_or_default())
            }
            "identifier" => {
                node.parent().is_some_and(|outer| outer.kind() == "token_tree")
                    && ["assert", "prop_assert", "unwrap"].iter().any(|it| self.text(node).starts_with(it))
            }
            // Chai's `expect(a).to.be.true` calls nothing.
            "member_expression"
                if node.parent().is_some_and(|outer| outer.kind() == "expression_statement") =>
            {
                self.text(node).starts_with("expect(") && self.text(node).contains(").to.")
                    || self.text(node).contains(".should.")
            }
            "call" | "call_expression" | "method_invocation" => {
                let Some(arguments) = node.child_by_field_name("arguments") else { return false };
                let callee: String =
                    self.text_at(&(node.start_byte()..arguments.start_byte())).split_whitespace().collect();
                let last = callee.rsplit(['.', ':']).next().unwrap_or_default();
                let has_arguments = !parts(arguments).is_empty();
                match self.kind {
                    Language::Rust
                        if callee.contains('.')
                            && (last.starts_with("unwrap") || last.starts_with("expect")) =>
                    {
                        in_test && !last.starts_with("unwrap_or")
                    }
                    Language::Rust if callee.contains('.') => {
                        last.starts_with("assert")
                            || ["success", "failure"].contains(&last) && callee.contains("assert")
                    }
                    Language::Go if ["Error", "Errorf", "Fatal", "Fatalf"].contains(&last) => {
                        // `err.Error()` is there for its value, and `t.Error()` stands alone.
                        let stands_alone =
                            node.parent().is_some_and(|it| it.kind() == "expression_statement");
                        (has_arguments || stands_alone) && !callee.starts_with("fmt.")
                    }
                    // Without a matcher, these check nothing.
                    _ if ["expect", "assertThat"].contains(&callee.as_str()) => false,
                    Language::JavaScript
                        if callee.starts_with("expect(") || callee.starts_with("expect.soft(") =>
                    {
                        true
                    }
                    Language::JavaScript if last == "done" || last == "reject" => has_arguments,
                    _ => ASSERTS.is_match(&outside_brackets(&callee)) || callee.starts_with("assertThat("),
                }
            }
            _ => false,
        }
    }

    fn is_always_true(&self, check: Node<'_>) -> bool {
        static EQUAL: LazyLock<Regex> = crate::pattern!(
            r"^((debug_|prop_)?assert_eq|assert(Equals?|Same|Is|AlmostEqual)|to(Be|Equal|StrictEqual)|is(EqualTo)?|(deep|strict|deepStrict)?[eE]qual(Values)?|eql)$"
        );
        static TRUE: LazyLock<Regex> =
            crate::pattern!(r"^((debug_|prop_)?assert|assertTrue|ok|True|toBeTruthy|isTrue)$");
        let (name, mut arguments) = self.call_parts(check);
        if self.kind == Language::Go && !arguments.is_empty() {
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
            [left, right, ..] if EQUAL.is_match(&name) => {
                self.are_the_same(left, right, name.ends_with("Is") || name == "toBe" || name == "assertSame")
            }
            [only, ..] if TRUE.is_match(&name) => self.holds_by_itself(only),
            [only, ..] if ["assertFalse", "False", "toBeFalsy", "isFalse"].contains(&name.as_str()) => {
                self.text(only[0]).eq_ignore_ascii_case("false")
            }
            _ => false,
        }
    }

    /// The last name of what is called, and each argument as its nodes. A macro's are only tokens.
    fn call_parts<'t>(&self, node: Node<'t>) -> (String, Vec<Vec<Node<'t>>>) {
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
        let inside = tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default();
        (
            name,
            inside
                .split(|token| token.kind() == ",")
                .filter(|it| !it.is_empty())
                .map(<[_]>::to_vec)
                .collect(),
        )
    }

    fn holds_by_itself(&self, condition: &[Node<'_>]) -> bool {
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
                self.are_the_same(left, right, operator == "is")
                    || is_length && operator == ">=" && self.spelled(right) == "0"
            }
            None => false,
        }
    }

    /// Two calls that give the very same object show a cache, and two that build a value show its equality.
    fn are_the_same(&self, left: &[Node<'_>], right: &[Node<'_>], by_identity: bool) -> bool {
        static BUILDS: LazyLock<Regex> =
            crate::pattern!(r"^(new )?([\w:.]*[.:])?[A-Z]\w*(::\w+)?[({]|^hash\(|\.hashCode\(|next\(");
        let text = self.spelled(left);
        let is_call = text.contains('(');
        let is_value =
            by_identity && self.kind == Language::JavaScript && text.ends_with(')') && !text.ends_with("()");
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

fn is_conditional(node: Node<'_>) -> bool {
    ancestors(node).any(|outer| ["if_statement", "try_statement"].contains(&outer.kind()))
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
