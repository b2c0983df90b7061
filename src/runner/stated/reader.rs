//! Following shell text without running it, to keep the parts that the tests need.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::{Node, Parser};

use super::kept::{Kept, Role};
use super::scope::{LATER, Scope, parts, text};
use super::task::{Goal, Step, among, word};
use super::test_step::TestStep;

/// Limits on how deep text may nest, and on how much of it is followed.
const DEEPEST: usize = 80;
const MOST_STATEMENTS: usize = 5000;

const STATEMENTS: &str = "command list pipeline redirected_statement subshell compound_statement if_statement \
    for_statement c_style_for_statement while_statement case_statement function_definition variable_assignment \
    variable_assignments declaration_command unset_command test_command negated_command";

pub(super) struct Reader<'a> {
    pub(super) goal: Goal<'a>,
    pub(super) scope: Scope,
    pub(super) tests: Vec<TestStep>,
    /// The names of the test steps that start no runner of ours.
    pub(super) other_tests: Vec<String>,
    /// A test step cannot be run here, so what is left would test too little.
    pub(super) is_refused: bool,
    /// How many commands were left out or rewritten, and how many of those were unsafe or unknown.
    pub(super) left_out: usize,
    pub(super) unsafe_left_out: usize,
    /// The tests may expect a database or a container that we do not start.
    pub(super) lacks_services: bool,
    /// The text of each shell function's body.
    pub(super) functions: BTreeMap<String, String>,
    /// The tasks that have been called. As in `make`, each runs once.
    pub(super) called: BTreeSet<String>,
    depth: usize,
    statements: usize,
    parser: Parser,
}

impl<'a> Reader<'a> {
    pub(super) fn new(goal: Goal<'a>, is_ci: bool) -> Self {
        Self {
            goal,
            scope: Scope { dir: Some(goal.dir.to_owned()), is_ci, ..Scope::default() },
            tests: Vec::new(),
            other_tests: Vec::new(),
            is_refused: false,
            left_out: 0,
            unsafe_left_out: 0,
            lacks_services: false,
            functions: BTreeMap::new(),
            called: BTreeSet::new(),
            depth: 0,
            statements: 0,
            parser: Parser::new(),
        }
    }

    /// Reads steps, and gives text that starts in the present folder.
    pub(super) fn steps(&mut self, steps: &[Step]) -> Option<Kept> {
        let here = self.scope.dir.clone()?;
        let mut kept = Vec::new();
        for step in steps {
            let own = self.in_own_shell(|reader| {
                reader.scope.dir = Some(step.dir.clone());
                let assignments = step.variables.iter().map(|(name, value)| format!("{name}={value}"));
                let assignments = Vec::from_iter(
                    assignments
                        .filter_map(|it| reader.script(&it))
                        .filter_map(|it| (it.role == Role::Setting).then_some(it.text)),
                );
                Some(reader.in_bash(&step.text)?.with_variables(&assignments))
            });
            kept.extend(own.map(|own| own.moved(&here, &step.dir)));
        }
        Some(Kept::sequence(Kept::up_to_last_test(kept), self.goal.language.is_some()).in_own_shell())
    }

    /// Reads text that may need Bash, or its `$0` and arguments.
    pub(super) fn in_bash(&mut self, script: &str) -> Option<Kept> {
        const SIGNS: &str = "[[ <( =( [@] += &> <<< $' == pushd shopt declare $0 ${0 $1 ${1 $@ ${@ $* $#";
        let script = script.replace("BASH_SOURCE[0]", "0").replace("BASH_SOURCE", "0");
        let kept = self.script(&script)?;
        let has_arguments =
            self.scope.arguments.len() > 1 || kept.text.contains("set --") || kept.text.contains("step()");
        let text =
            if has_arguments { kept.text } else { kept.text.replace(" \"$@\"", "").replace(" $@", "") };
        // Text that was taken in from another script or task has been given its own Bash already.
        let is_own = |sign: &str| script.contains(sign) || script.contains("source ");
        if !SIGNS.split(' ').any(|sign| text.contains(sign) && is_own(sign)) {
            return Some(Kept { text, ..kept });
        }
        let arguments = String::from_iter(self.scope.arguments.iter().map(|it| format!(" {}", word(it))));
        Some(Kept { text: format!("bash -c {}{arguments}", word(&text)), ..kept })
    }

    pub(super) fn in_own_shell(&mut self, work: impl FnOnce(&mut Self) -> Option<Kept>) -> Option<Kept> {
        let outer = self.scope.clone();
        let kept = work(self);
        self.scope = outer;
        kept.map(Kept::in_own_shell)
    }

    pub(super) fn script(&mut self, script: &str) -> Option<Kept> {
        self.parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
        let script = format!("{}\n", script.replace("\\\n", ""));
        let tree = self.parser.parse(&script, None)?;
        match tree.root_node().has_error() {
            true => self.unknown(script.trim()),
            false => self.statement(tree.root_node(), &script, &[]),
        }
    }

    /// Decides on text that we cannot follow.
    pub(super) fn unknown(&mut self, text: &str) -> Option<Kept> {
        match self.goal.language {
            None if !super::programs::looks_unsafe(text) => Some(Kept::new(text, Role::Test)),
            language => {
                let mut runners = self.goal.runners.all.iter().filter(|runner| runner.language() == language);
                self.is_refused |= language.is_some() && runners.any(|runner| runner.call.is_match(text));
                self.leave_out_unsafe()
            }
        }
    }

    pub(super) fn leave_out(&mut self) -> Option<Kept> {
        self.left_out += 1;
        None
    }

    pub(super) fn leave_out_unsafe(&mut self) -> Option<Kept> {
        self.unsafe_left_out += 1;
        self.leave_out()
    }

    /// `redirects` belong to the statement's last command.
    fn statement(&mut self, node: Node<'_>, script: &str, redirects: &[Node<'_>]) -> Option<Kept> {
        self.statements += 1;
        if self.depth > DEEPEST || self.statements > MOST_STATEMENTS {
            self.is_refused = self.goal.language.is_some();
            return self.unknown(text(node, script));
        }
        self.depth += 1;
        let kept = self.statement_of_kind(node, script, redirects);
        self.depth -= 1;
        kept
    }

    fn statement_of_kind(&mut self, node: Node<'_>, script: &str, redirects: &[Node<'_>]) -> Option<Kept> {
        let (inner, written) = (parts(node), text(node, script));
        match node.kind() {
            "program" | "compound_statement" | "do_group" if !written.starts_with("((") => {
                Some(self.each(node, script))
            }
            "subshell" => self.in_own_shell(|reader| Some(reader.each(node, script))),
            "redirected_statement" => self.statement(node.child_by_field_name("body")?, script, &inner[1..]),
            "command" => self.command(node, script, redirects),
            "list" => self.list(node, script, redirects),
            "pipeline" => self.pipeline(&inner, script, redirects),
            "variable_assignment" => self.assignment(node, script).map(|text| Kept::new(text, Role::Setting)),
            "declaration_command" | "variable_assignments" => {
                let mut own = |part: Node<'_>| match part.kind() {
                    "variable_assignment" => self.assignment(part, script),
                    _ => self.is_harmless(part, script).then(|| text(part, script).to_owned()),
                };
                let list = Vec::from_iter(inner.iter().filter_map(|part| own(*part))).join(" ");
                // Functions are written out, and `local` is an error outside one.
                let verb = if written.starts_with("export") { "export " } else { "" };
                let list = Vec::from_iter(list.split(' ').skip_while(|it| it.starts_with('-'))).join(" ");
                let is_useful = list.contains('=') || !verb.is_empty() && !list.is_empty();
                Some(if is_useful {
                    Kept::new(format!("{verb}{list}"), Role::Setting)
                } else {
                    Kept::nothing()
                })
            }
            "unset_command" => self.is_harmless(node, script).then(|| Kept::new(written, Role::Setting)),
            "test_command" => self.is_harmless(node, script).then(|| Kept::new(written, Role::Neutral)),
            "function_definition" => {
                let [name, body] = ["name", "body"].map(|field| node.child_by_field_name(field));
                self.functions.insert(text(name?, script).to_owned(), text(body?, script).to_owned());
                Some(Kept::nothing())
            }
            "for_statement" => self.for_loop(node, script),
            "if_statement" | "case_statement" | "negated_command" => self.branches(node, script),
            _ => self.unknown(written),
        }
    }

    fn each(&mut self, block: Node<'_>, script: &str) -> Kept {
        let mut kept = Vec::new();
        for node in &parts(block) {
            let is_in_background = node.next_sibling().is_some_and(|next| next.kind() == "&");
            self.lacks_services |= is_in_background;
            kept.extend(match is_in_background {
                true => self.unknown(&format!("{{ {} & }}", text(*node, script))),
                false => self.statement(*node, script, &[]),
            });
        }
        let kept = if among(block.kind(), "program subshell") { Kept::up_to_last_test(kept) } else { kept };
        Kept::sequence(kept, self.goal.language.is_some())
    }

    fn list(&mut self, node: Node<'_>, script: &str, redirects: &[Node<'_>]) -> Option<Kept> {
        let [left, right] = parts(node)[..] else { return self.unknown(text(node, script)) };
        let is_or = node.children(&mut node.walk()).any(|child| child.kind() == "||");
        let first = self.statement(left, script, &[]);
        // What follows a failing test step could only hide its status.
        if is_or && first.as_ref().is_some_and(|it| it.role == Role::Test) && self.goal.language.is_some() {
            self.left_out += 1;
            return first;
        }
        let is_question = |kept: &Kept| kept.role == Role::Neutral && kept.text != "true";
        match (first, self.statement(right, script, redirects)) {
            (None, _) if is_or => None,
            (None, second) => second.filter(|it| it.role != Role::Neutral),
            (Some(first), None) => Some(first).filter(|it| it.role != Role::Neutral),
            (Some(first), Some(second)) if is_or || is_question(&first) && is_question(&second) => {
                let operator = if is_or { "||" } else { "&&" };
                let text = format!("{{ {} {operator} {}; }}", first.enclosed(), second.enclosed());
                Some(Kept::new(text, first.role.max(second.role)))
            }
            (Some(first), Some(second)) if is_question(&first) => {
                Some(Kept::new(format!("if {}; then {}; fi", first.text, second.enclosed()), second.role))
            }
            (Some(first), Some(second)) => {
                Some(Kept::sequence(vec![first, second], self.goal.language.is_some()))
            }
        }
    }

    fn pipeline(&mut self, stages: &[Node<'_>], script: &str, redirects: &[Node<'_>]) -> Option<Kept> {
        let (mut kept, known_tests) = (Vec::<Option<Kept>>::new(), self.tests.len());
        for (index, stage) in stages.iter().enumerate() {
            let own = self.statement(*stage, script, if index + 1 == stages.len() { redirects } else { &[] });
            kept.push(own);
            // A formatter after the tests would take their output and their status.
            if self.tests.len() > known_tests {
                self.left_out += stages.len() - index - 1;
                break;
            }
        }
        self.is_refused |= self.tests.len() > known_tests && kept.iter().any(Option::is_none);
        let kept = kept.into_iter().collect::<Option<Vec<Kept>>>()?;
        let role = kept.iter().map(|stage| stage.role).max()?;
        Some(Kept::new(Vec::from_iter(kept.iter().map(Kept::enclosed)).join(" | "), role))
    }

    /// Writes a loop out where its values are known, since each round may be for another suite.
    fn for_loop(&mut self, node: Node<'_>, script: &str) -> Option<Kept> {
        let name = text(node.child_by_field_name("variable")?, script);
        let given = Vec::from_iter(node.children_by_field_name("value", &mut node.walk()));
        let values = Vec::from_iter(given.iter().flat_map(|value| self.scope.words(*value, script)));
        if values.iter().any(|value| value.contains([LATER, '*'])) {
            self.scope.variables.insert(name.to_owned(), LATER.into());
            return self.branches(node, script);
        }
        let mut rounds = Vec::new();
        for value in values {
            self.scope.variables.insert(name.to_owned(), value.clone());
            let body = self.statement(node.child_by_field_name("body")?, script, &[]);
            if let Some(body) = body.filter(|it| it.role != Role::Neutral) {
                let assignment = Kept::new(format!("{name}={}", word(&value)), Role::Setting);
                rounds.extend(body.text.contains('$').then_some(assignment).into_iter().chain([body]));
            }
        }
        Some(Kept::sequence(rounds, self.goal.language.is_some()))
    }

    /// Keeps the frame of an `if`, a `case` or a loop, and what is kept of each statement in it.
    fn branches(&mut self, node: Node<'_>, script: &str) -> Option<Kept> {
        let (mut kept, mut at, known_tests) =
            (Kept::new("", Role::Neutral), node.start_byte(), self.tests.len());
        let (mut is_condition, mut is_whole) = (node.kind() == "negated_command", true);
        for child in node.children(&mut node.walk()) {
            let own = match child.kind() {
                "if" | "elif" | "then" => {
                    is_condition = child.kind() != "then";
                    continue;
                }
                "elif_clause" | "else_clause" | "case_item" | "do_group" => self.branches(child, script),
                kind if among(kind, STATEMENTS) => match self.statement(child, script, &[]) {
                    own if is_condition => own,
                    Some(own) if own.role != Role::Neutral => Some(Kept { text: own.enclosed(), ..own }),
                    _ => Some(Kept::nothing()),
                },
                _ => {
                    is_whole &= self.is_harmless(child, script);
                    continue;
                }
            };
            is_whole &= own.is_some();
            let own = own.unwrap_or_else(Kept::nothing);
            kept.text.extend([&script[at..child.start_byte()], &own.text]);
            // A clause takes in the line break or the `;` after its last statement.
            (kept.role, at) = (kept.role.max(own.role), child.end_byte());
        }
        kept.text += &script[at..node.end_byte()];
        self.is_refused |= !is_whole && self.tests.len() > known_tests;
        is_whole.then_some(kept)
    }

    /// Whether each command inside a word, as in `$(go list ./...)`, only reads.
    pub(super) fn is_harmless(&mut self, node: Node<'_>, script: &str) -> bool {
        let mut waiting = vec![node];
        while let Some(node) = waiting.pop() {
            if !node.kind().ends_with("_substitution") {
                waiting.extend(parts(node));
                continue;
            }
            let (before, outer) = ((self.unsafe_left_out, self.left_out), self.scope.clone());
            let roles = Vec::from_iter(parts(node).into_iter().map(|it| self.statement(it, script, &[])));
            self.scope = outer;
            let only_reads = roles.iter().flatten().all(|kept| kept.role <= Role::Setting);
            if before != (self.unsafe_left_out, self.left_out) || self.goal.language.is_some() && !only_reads
            {
                return false;
            }
        }
        true
    }
}
