//! The checks that say what must hold, in a form that survives renaming and reformatting.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::check::CheckKind;
use super::item::is_function;
use super::node::is_statement;
use super::{Node, Ranges, Source, ancestors, covers, parts};

#[derive(Clone, Debug, Default)]
pub(crate) struct Assertion {
    pub(crate) digest: String,
    /// With its message.
    pub(crate) range: Range<usize>,
    /// On one line, without its message.
    pub(crate) text: String,
    /// Its operators, and names such as `toBeCloseTo`, in order.
    pub(crate) matchers: Vec<String>,
    pub(crate) literals: Vec<String>,
    /// It demands equality and nothing less.
    pub(crate) is_exact: bool,
    /// It compares something with itself, or asserts a constant.
    pub(crate) is_vacuous: bool,
    /// How many conditions, handlers and early returns can keep it from failing the test.
    pub(crate) guards: usize,
    /// It fails the test wherever it is reached, with no condition that we can compare.
    pub(crate) is_bare: bool,
    /// It may be no check at all: a mock's error, or the report of one that fails the test anyway.
    pub(crate) is_doubtful: bool,
}

/// What a word of an assertion does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Matcher {
    Equality,
    Other,
    /// It only joins the subject to what is expected of it.
    Joint,
}

static MATCHER: LazyLock<Regex> = crate::pattern!(
    r"(?x)^(={2,3} | !==? | [<>]=? | \|\| | && | ! | or | and | not | in | is | (prop_|debug_)?assert\w* | to[A-Z]\w* | raises | warns
        | approx | isclose | any | anything | \w+Containing | (Base)?Exception | is_(ok|err|some|none) | contains | starts_?[wW]ith
        | (deep|not|strict|deepStrict|Deep|Not)?(E|e)qual(Values)? | eql | ok | match | throws | rejects | resolves
        | True | False | Nil | NotNil | NoError | Error | Contains | InDelta | Greater | Less | NotEmpty)$"
);
static EQUALITY: LazyLock<Regex> = crate::pattern!(
    r"(?x)^(={2,3} | is | assert_eq | assert(Equals?|Is|(List|Dict|Set|Tuple|Array)Equals?) | to(Be|Equal|StrictEqual)
        | (deep|Deep|strict|deepStrict)?(E|e)qual | eql)$"
);

impl Source {
    /// `in_test` is false if `range` is a helper.
    pub(crate) fn assertions(&self, range: &Range<usize>, in_test: bool) -> Vec<Assertion> {
        let nodes = self.nodes_in(range, &[]);
        let is_return = |node: &&Node<'_>| node.kind().starts_with("return_");
        let returns: Vec<&Node<'_>> = nodes.iter().filter(is_return).collect();
        let (mut found, mut done, mut last) = (Vec::new(), 0, None);
        for &check in &nodes {
            let kind = if check.start_byte() < done { None } else { self.check_kind(check, true) };
            let Some(kind) = kind.filter(|kind| *kind != CheckKind::Incidental) else { continue };
            let is_failure = matches!(kind, CheckKind::Failure | CheckKind::Crash);
            let (node, end) = match deciding_branch(check) {
                Some((branch, condition)) if is_failure => (branch, condition.end_byte()),
                _ if is_failure => (check, check.child(0).unwrap_or(check).end_byte()),
                _ => (check, self.last_checked_argument(check).unwrap_or(check).end_byte()),
            };
            done = if is_failure { check.end_byte() } else { end };
            // One branch may report twice, as with `t.Error` and `t.FailNow`.
            if last.replace(node) == Some(node) {
                continue;
            }
            let function = enclosing_function(node);
            let leaves_first = |exit: &&&Node<'_>| {
                exit.end_byte() <= node.start_byte() && enclosing_function(***exit) == function
            };
            let around = || ancestors(node).take_while(|outer| covers(range, &outer.byte_range()));
            let guards = around().filter(|outer| self.is_guard(*outer)).count()
                + returns.iter().filter(leaves_first).count();
            let is_in_own_body = || in_test && around().filter(|outer| is_function(*outer)).count() <= 1;
            let is_in_handler = || around().any(is_handler);
            let is_bare = is_failure && node == check;
            let is_doubtful = kind == CheckKind::Crash && !is_in_own_body() || is_bare && is_in_handler();
            found.push(Assertion { guards, is_bare, is_doubtful, ..self.assertion(node, end) });
        }
        found
    }

    pub(crate) fn statement_count(&self, range: &Range<usize>) -> usize {
        self.nodes_in(range, &[]).into_iter().filter(|node| is_statement(*node)).count()
    }

    /// Every number and string.
    pub(crate) fn literals(&self, range: &Range<usize>) -> Vec<String> {
        self.tokens(range).into_iter().filter(|token| token.1).map(|token| token.0).collect()
    }

    /// The numbers and strings, less the messages of checks.
    pub(crate) fn data(&self, range: &Range<usize>, assertions: &[Assertion]) -> Vec<String> {
        let mut data = self.literals(range);
        for assertion in assertions {
            for literal in self.literals(&assertion.range).into_iter().skip(assertion.literals.len()) {
                data.iter().position(|it| *it == literal).map(|at| data.swap_remove(at));
            }
        }
        data
    }

    /// The literals that are given to something named `expected` or `want`.
    pub(crate) fn expected_values(&self, range: &Range<usize>) -> Vec<String> {
        static NAME: LazyLock<Regex> = crate::pattern!(r"(?i)^(expected|want)\w*$");
        let kinds = ["assignment", "declarator", "declaration", "keyed_element", "pair"];
        let binds = |node: &Node<'_>| {
            kinds.iter().any(|it| node.kind().ends_with(it))
                && parts(*node).first().is_some_and(|name| NAME.is_match(&self.text(*name)))
        };
        let bindings = self.nodes_in(range, &[]).into_iter().filter(binds);
        bindings.flat_map(|node| self.literals(&node.byte_range())).collect()
    }

    /// The marks that skip a test, or turn its failure into a pass.
    pub(crate) fn skip_marks(&self, range: &Range<usize>) -> Vec<String> {
        static MARK: LazyLock<Regex> = crate::pattern!(
            r"(?x)(?:\.|@|\#\[\s*|,\s*|\{\s*|^)
                (skip(?:[iI]f|Unless|Test)? | Skip(?:f|Now|Test)? | runIf | importorskip | xfail | expectedFailure | ignore | should_panic
                | xit | xtest | todo | fails | failing | Disabled | Ignore)\b"
        );
        let mut code = String::new();
        for (token, is_literal) in self.tokens(range) {
            code += if is_literal { "0" } else { &token };
            code += if token.ends_with(char::is_alphanumeric) { " " } else { "" };
        }
        let marks = MARK.captures_iter(&code).map(|found| found[1].to_owned());
        marks.filter(|mark| self.language.is_skip_mark(mark)).collect()
    }

    /// The argument before a message, for the assertions whose number of arguments we know.
    fn last_checked_argument<'t>(&self, assertion: Node<'t>) -> Option<Node<'t>> {
        let ((name, arguments), facts) = (self.call_parts(assertion), self.language.facts());
        let count = match name.as_str() {
            "assert" | "ok" | "assertTrue" | "assertFalse" => 1,
            "assert_ne" => 2,
            name if self.is_equality(name) && !facts.message_comes_first => {
                2 + usize::from(facts.test_handle.is_some())
            }
            _ => return None,
        };
        arguments.get(count - 1)?.last().copied()
    }

    fn is_equality(&self, word: &str) -> bool {
        EQUALITY.is_match(word) || self.language.matcher(word) == Some(Matcher::Equality)
    }

    fn is_guard(&self, node: Node<'_>) -> bool {
        match node.kind() {
            "if_statement" | "unless_statement" | "if_expression" | "while_statement" => true,
            "try_statement" | "block" | "statement_block" => parts(node).into_iter().any(is_handler),
            "with_statement" => parts(node).first().is_some_and(|it| {
                ["suppress", "AssertionError"].iter().any(|word| self.text(*it).contains(word))
            }),
            "call_expression" => ["catch_unwind", "setTimeout", ".catch"]
                .iter()
                .any(|it| self.field(node, "function").ends_with(it)),
            _ => false,
        }
    }

    fn assertion(&self, node: Node<'_>, end: usize) -> Assertion {
        let checked = &(node.start_byte()..end);
        let tokens = self.tokens(checked);
        let is_matcher = |(token, is_literal): &&(String, bool)| {
            !is_literal && (MATCHER.is_match(token) || self.language.matcher(token).is_some())
        };
        let mut matchers: Vec<String> =
            tokens.iter().filter(is_matcher).map(|token| token.0.clone()).collect();
        if node.kind() == "macro_invocation" && matchers.get(1).is_some_and(|bang| bang == "!") {
            matchers.remove(1);
        }
        matchers.retain(|matcher| matcher != "assert" && matcher != "assertTrue" && matcher != "ok");
        matchers.retain(|matcher| self.language.matcher(matcher) != Some(Matcher::Joint));
        if node.child_by_field_name("condition").is_some() {
            matchers = opposite(matchers, self.language.facts().negation.trim());
        }
        let is_exact = matches!(&matchers[..], [only] if self.is_equality(only));
        let is_operand = |token: &&(String, bool)| {
            token.1
                || token.0.starts_with(|it: char| it.is_alphanumeric() || it == '_')
                    && !is_matcher(token)
                    && !["if", "elif", "expect", "self", "t", "require"].contains(&token.0.as_str())
        };
        let operands: Vec<&(String, bool)> = tokens.iter().filter(is_operand).collect();
        let is_operator = |token: &&(String, bool)| token.0.chars().all(|it| "+-*/%~^".contains(it));
        let terms: Vec<_> = tokens.iter().filter(|token| is_operand(token) || is_operator(token)).collect();
        let (left, right) = terms.split_at(terms.len() / 2);
        let count = |bracket: &str| tokens.iter().filter(|token| !token.1 && token.0 == bracket).count();
        let closing = ")".repeat(count("(").saturating_sub(count(")")));
        Assertion {
            range: node.byte_range(),
            digest: self.digest_below(node, checked, &Ranges::new([])),
            text: self.text_at(checked).split_whitespace().collect::<Vec<_>>().join(" ") + &closing,
            literals: self.literals(checked),
            is_vacuous: is_exact && left == right
                || operands.iter().all(|operand| operand.1) && !operands.is_empty(),
            matchers,
            is_exact,
            ..Assertion::default()
        }
    }

    /// Each token, and whether it is a literal. A string is one token, without its quotes.
    fn tokens(&self, range: &Range<usize>) -> Vec<(String, bool)> {
        let (mut tokens, mut done) = (Vec::<(String, bool)>::new(), 0);
        for node in self.nodes_in(range, &[]) {
            let kind = node.kind();
            let is_literal = matches!(
                kind,
                "string" | "template_string" | "regex" | "number" | "integer" | "float" | "true" | "false"
            ) || kind.ends_with("_literal")
                && !matches!(kind, "composite_literal" | "func_literal" | "class_literal");
            if node.start_byte() >= done && (is_literal || node.child_count() == 0) {
                done = node.end_byte();
                let text = self.literal(node.byte_range()).replace("\\'", "'").replace("\\\"", "'");
                let is_negative = is_literal
                    && matches!(&tokens[..], [.., (before, false), (minus, false)] if minus == "-" && !before.ends_with(|it: char| it.is_alphanumeric() || it == ')'));
                tokens.push((format!("{}{text}", if is_negative { "-" } else { "" }), is_literal));
            }
        }
        tokens
    }
}

/// The `if` that has `failure` among its own statements, and its condition, unless that is a pattern.
fn deciding_branch(failure: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let holders = ["expression_statement", "return_statement", "statement_list", "block", "statement_block"];
    let branch = ancestors(failure).find(|outer| !holders.contains(&outer.kind()))?;
    let condition = branch.child_by_field_name("condition").filter(|it| !it.kind().starts_with("let_"))?;
    let taken = branch.child_by_field_name("consequence")?;
    covers(&taken.byte_range(), &failure.byte_range()).then_some((branch, condition))
}

/// Turns the matchers of a condition that fails a test into those of the assertion that says the same.
fn opposite(mut matchers: Vec<String>, negation: &str) -> Vec<String> {
    let pairs = [("==", "!="), ("===", "!=="), ("<", ">="), (">", "<="), ("is", "is not")];
    let mut pairs = pairs.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
    let spelled = matchers.join(" ");
    if let Some((_, other)) = pairs.find(|(one, _)| *one == spelled) {
        return other.split(' ').map(str::to_owned).collect();
    }
    if matchers.first().is_some_and(|first| first == negation) {
        matchers.remove(0);
    } else {
        matchers.insert(0, negation.to_owned());
    }
    matchers
}

fn is_handler(node: Node<'_>) -> bool {
    matches!(node.kind(), "except_clause" | "catch_clause")
}

fn enclosing_function(node: Node<'_>) -> Option<Node<'_>> {
    ancestors(node)
        .find(|outer| ["func", "lambda", "closure", "method_de"].iter().any(|it| outer.kind().contains(it)))
}
