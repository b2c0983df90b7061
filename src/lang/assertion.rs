//! The assertions in test code, in a form that survives renaming and reformatting.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::{Language, Source, ancestors, children, covers, parts};

#[derive(Clone, Debug)]
pub(crate) struct Assertion {
    pub(crate) digest: String,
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
}

static MATCHER: LazyLock<Regex> = crate::pattern!(
    r"(?x)^(={2,3} | !==? | [<>]=? | \|\| | && | ! | or | and | not | in | is | (prop_|debug_)?assert\w* | to[A-Z]\w* | raises | warns
        | approx | isclose | any | anything | \w+Containing | (Base)?Exception | is_(ok|err|some|none) | contains | starts_?[wW]ith
        | (deep|not|strict|deepStrict|Deep|Not)?(E|e)qual(Values)? | eql | ok | match | throws | rejects | resolves
        | True | False | Nil | NotNil | NoError | Error | Contains | InDelta | Greater | Less | NotEmpty)$"
);
static EQUALITY: LazyLock<Regex> = crate::pattern!(
    r"(?x)^(={2,3} | is | assert_eq | assert(Equals?|Is|(List|Dict|Set|Tuple|Array)Equals?) | to(Be|Equal|StrictEqual)
        | (deep|strict|deepStrict)?(E|e)qual | eql)$"
);
static REPORTS: LazyLock<Regex> = crate::pattern!(r"^\w+\.(Errorf?|Fatalf?|Fail(Now)?)\(");

impl Source {
    pub(crate) fn assertions(&self, range: &Range<usize>) -> Vec<Assertion> {
        let nodes = self.nodes_in(range, &[]);
        let is_return = |node: &&Node<'_>| node.kind().starts_with("return_");
        let returns: Vec<&Node<'_>> = nodes.iter().filter(is_return).collect();
        let mut found = Vec::new();
        let mut done = 0;
        for &node in &nodes {
            let Some(checked) = self.checked_part(node).filter(|_| node.start_byte() >= done) else {
                continue;
            };
            done = checked.end;
            let function = enclosing_function(node);
            let leaves_first = |exit: &&&Node<'_>| {
                exit.end_byte() <= node.start_byte() && enclosing_function(***exit) == function
            };
            let around = ancestors(node).take_while(|outer| covers(range, &outer.byte_range()));
            let guards = around.filter(|outer| self.is_guard(*outer)).count()
                + returns.iter().filter(leaves_first).count();
            found.push(self.assertion(node, &checked, guards));
        }
        found
    }

    pub(crate) fn statement_count(&self, range: &Range<usize>) -> usize {
        self.nodes_in(range, &[])
            .iter()
            .filter(|node| node.kind().ends_with("statement") || node.kind().ends_with("declaration"))
            .count()
    }

    /// Every number and string.
    pub(crate) fn literals(&self, range: &Range<usize>) -> Vec<String> {
        self.tokens(range).into_iter().filter(|token| token.1).map(|token| token.0).collect()
    }

    /// The literals that are given to something named `expected` or `want`.
    pub(crate) fn expected_values(&self, range: &Range<usize>) -> Vec<String> {
        static NAME: LazyLock<Regex> = crate::pattern!(r"(?i)^(expected|want)\w*$");
        let binds = |node: &Node<'_>| {
            ["assignment", "declarator", "declaration", "keyed_element", "pair"]
                .iter()
                .any(|it| node.kind().ends_with(it))
                && parts(*node).first().is_some_and(|name| NAME.is_match(&self.text(*name)))
        };
        self.nodes_in(range, &[])
            .iter()
            .filter(|node| binds(node))
            .flat_map(|node| self.literals(&node.byte_range()))
            .collect()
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
        // Iterators have a `skip` too.
        let is_mark =
            |mark: &String| self.kind != Language::Rust || mark == "ignore" || mark == "should_panic";
        MARK.captures_iter(&code).map(|found| found[1].to_owned()).filter(is_mark).collect()
    }

    /// If `node` is an assertion: its range, without any message.
    fn checked_part(&self, node: Node<'_>) -> Option<Range<usize>> {
        static CALLEE: LazyLock<Regex> = crate::pattern!(
            r"^(\w+(\.|::))*((\w+_)?assert\w*|expect|(check|verify|expect)[_A-Z]\w*|raises|warns)\b|^require\.[A-Z]|\.should\."
        );
        let up_to = |last: Option<Node<'_>>| node.start_byte()..last.unwrap_or(node).end_byte();
        match node.kind() {
            "assert_statement" => Some(up_to(parts(node).first().copied())),
            "if_statement" if self.kind == Language::Go => {
                let body = self.field(node, "consequence");
                let first = body.trim_start_matches(['{', ' ', '\t', '\r', '\n']);
                REPORTS.is_match(first).then(|| up_to(node.child_by_field_name("condition")))
            }
            "call" | "call_expression" | "method_invocation" | "macro_invocation" => {
                let arguments = children(node).into_iter().next_back()?;
                let callee = self.text_at(&(node.start_byte()..arguments.start_byte()));
                // Rust's `value.expect("why")` is no assertion about a value.
                let is_assertion =
                    CALLEE.is_match(&callee) && (self.kind != Language::Rust || !callee.contains('.'));
                is_assertion.then(|| up_to(self.last_checked_argument(&callee, arguments)))
            }
            _ => None,
        }
    }

    /// The argument before a message, for the assertions whose number of arguments we know.
    fn last_checked_argument<'t>(&self, callee: &str, arguments: Node<'t>) -> Option<Node<'t>> {
        let name = callee.trim_end_matches('!').rsplit(['.', ':']).next()?;
        let count = match name {
            "assert" | "ok" | "assertTrue" | "assertFalse" => 1,
            "assert_ne" => 2,
            _ if EQUALITY.is_match(name) && self.kind != Language::Java => {
                2 + usize::from(self.kind == Language::Go)
            }
            _ => return None,
        };
        let all = children(arguments);
        let ends =
            all.iter().enumerate().filter(|(index, token)| token.kind() == "," || index + 1 == all.len());
        all.get(ends.map(|(index, _)| index).nth(count - 1)?.checked_sub(1)?).copied()
    }

    fn is_guard(&self, node: Node<'_>) -> bool {
        match node.kind() {
            "if_statement" | "if_expression" | "while_statement" => true,
            "try_statement" => {
                parts(node).iter().any(|part| matches!(part.kind(), "except_clause" | "catch_clause"))
            }
            "with_statement" => parts(node).first().is_some_and(|it| {
                ["suppress", "AssertionError"].iter().any(|word| self.text(*it).contains(word))
            }),
            "call_expression" => ["catch_unwind", "setTimeout", ".catch"]
                .iter()
                .any(|it| self.field(node, "function").ends_with(it)),
            _ => false,
        }
    }

    fn assertion(&self, node: Node<'_>, checked: &Range<usize>, guards: usize) -> Assertion {
        let tokens = self.tokens(checked);
        let is_matcher = |(token, is_literal): &&(String, bool)| !is_literal && MATCHER.is_match(token);
        let mut matchers: Vec<String> =
            tokens.iter().filter(is_matcher).map(|token| token.0.clone()).collect();
        if node.kind() == "macro_invocation" && matchers.get(1).is_some_and(|bang| bang == "!") {
            matchers.remove(1);
        }
        matchers.retain(|matcher| matcher != "assert" && matcher != "assertTrue" && matcher != "ok");
        let is_exact = match (node.kind(), &matchers[..]) {
            // Go's condition says when the test fails.
            ("if_statement", [only]) => only == "!=",
            ("if_statement", [not, equal]) => not == "!" && equal.ends_with("Equal"),
            (_, [only]) => EQUALITY.is_match(only),
            _ => false,
        };
        let is_operand = |token: &&(String, bool)| {
            token.1
                || token.0.starts_with(|it: char| it.is_alphanumeric() || it == '_')
                    && !is_matcher(token)
                    && !["if", "expect", "self", "t", "require"].contains(&token.0.as_str())
        };
        let operands: Vec<&(String, bool)> = tokens.iter().filter(is_operand).collect();
        let is_operator = |token: &&(String, bool)| token.0.chars().all(|it| "+-*/%~^".contains(it));
        let terms: Vec<_> = tokens.iter().filter(|token| is_operand(token) || is_operator(token)).collect();
        let (left, right) = terms.split_at(terms.len() / 2);
        Assertion {
            digest: self.digest(checked, &[]),
            text: self.text_at(checked).split_whitespace().collect::<Vec<_>>().join(" "),
            literals: self.literals(checked),
            is_vacuous: is_exact && left == right
                || operands.iter().all(|operand| operand.1) && !operands.is_empty(),
            matchers,
            is_exact,
            guards,
        }
    }

    /// Each token, and whether it is a literal. A string is one token, without its quotes.
    fn tokens(&self, range: &Range<usize>) -> Vec<(String, bool)> {
        let (mut tokens, mut done) = (Vec::<(String, bool)>::new(), 0);
        for node in self.nodes_in(range, &[]).into_iter() {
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

fn enclosing_function(node: Node<'_>) -> Option<Node<'_>> {
    ancestors(node)
        .find(|outer| ["func", "lambda", "closure", "method_de"].iter().any(|it| outer.kind().contains(it)))
}
