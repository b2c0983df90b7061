//! Ruby, with RSpec, Minitest and test-unit.

mod check;
mod finder;
mod mutation;
mod neutral;
mod outline;
mod vocabulary;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::assertion::Matcher;
use super::check::{CheckKind, Demand};
use super::outline::Outline;
use super::project::first;
use super::region::ProbePlace;
use super::resolver::{Import, Targets};
use super::smell::Sighting;
use super::{Edit, Facts, Item, LanguageSupport, NameKind, Neutral, Node, Project, Resolver, Role, Source};
use super::{Surroundings, Test, among, children, is_trailing_comma, parts};

pub(super) struct Ruby;

/// The files that tests load for their set-up.
const HELPERS: [&str; 4] = ["spec_helper.rb", "rails_helper.rb", "test_helper.rb", "helper.rb"];

impl LanguageSupport for Ruby {
    fn facts(&self) -> &'static Facts {
        &Facts {
            extensions: &["rb"],
            manifest: "Gemfile",
            settings_files: &["Makefile"],
            is_interpreted: true,
            tests_are_told_by_name: true,
            tests_have_titles: true,
            locks_files_as_text: true,
            vocabulary: Some(&vocabulary::VOCABULARY),
            bare_words: "else end begin ensure",
            variable: "",
            empty_statement: "nil",
            last_comment: "\n#",
            mutation: &mutation::TABLE,
            ..Facts::USUAL
        }
    }

    fn grammar(&self, _path: &Path) -> tree_sitter::Language {
        tree_sitter_ruby::LANGUAGE.into()
    }

    fn role(&self, source: &Source, node: Node<'_>, parent: Node<'_>) -> Role {
        let is_plain = || parts(node).iter().all(|it| it.kind() == "string_content");
        match (node.kind(), parent.kind()) {
            ("comment", _) if is_magic(&source.text(node)) => {
                Role::Text(source.text(node).trim_end().to_owned())
            }
            ("comment" | "empty_statement" | ";" | "then", _) => Role::Ignored,
            ("(" | ")", "argument_list" | "method_parameters" | "parenthesized_expression") => Role::Ignored,
            ("{" | "}" | "do" | "end", "closure") => Role::Ignored,
            (",", _) if is_trailing_comma(node) => Role::Ignored,
            ("parenthesized_expression", _) => Role::Wrapper,
            // Without an escape, either kind of quote gives the same string.
            ("string", _) if is_plain() && !source.text(node).contains('\\') => Role::Text(
                source.literal(node.start_byte() + 1..node.end_byte().max(node.start_byte() + 2) - 1),
            ),
            ("string_content", _) => Role::Text(source.literal(node.byte_range())),
            _ => Role::Code,
        }
    }

    /// The text of a heredoc that the last statement starts comes after that statement.
    fn body(&self, function: Node<'_>) -> Range<usize> {
        let body = function.child_by_field_name("body").unwrap_or(function);
        let last = children(function).into_iter().rfind(|it| it.kind() == "heredoc_string");
        body.start_byte()..last.map_or(0, |it| it.end_byte()).max(body.end_byte())
    }

    fn names_given(&self, source: &Source, node: Node<'_>) -> Vec<(NameKind, String)> {
        let name = source.field(node, "name");
        let makes_methods =
            name.starts_with("attr_") || among(&name, "alias_method define_method delegate scope new define");
        match node.own_kind() {
            "call" if makes_methods => {
                let symbols = arguments(node).into_iter().filter(|it| it.kind() == "symbol_literal");
                symbols.map(|it| (NameKind::Declared, source.text(it)[1..].to_owned())).collect()
            }
            "alias" => vec![(NameKind::Declared, name.trim_start_matches(':').to_owned())],
            "keyword_parameter" => vec![(NameKind::Field, name.into_owned())],
            "assignment" | "operator_assignment" => Vec::from_iter(
                source.field(node, "left").strip_prefix('@').map(|it| (NameKind::Field, it.to_owned())),
            ),
            _ => Vec::new(),
        }
    }

    fn is_inert(&self, statement: Node<'_>) -> bool {
        among(
            statement.own_kind(),
            "class module singleton_class rescue else ensure empty_statement uninterpreted",
        )
    }

    /// Ruby counts no line when a method that is written as `def name = value` is entered.
    fn probe_place(&self, _: &Source, _: Node<'_>, _: Node<'_>, usual: ProbePlace) -> Option<ProbePlace> {
        matches!(usual, ProbePlace::At(_)).then_some(usual)
    }

    fn is_public_type(&self, _source: &Source, node: Node<'_>) -> bool {
        node.is_named() && node.own_kind() == "class"
    }

    fn runner_question<'l>(&self, line: &'l str, _next_line: &str) -> Option<&'l str> {
        static QUESTION: LazyLock<Regex> = crate::pattern!(
            r#"(defined\?[( ]\s*(?:::)?(?:RSpec|Minitest|MiniTest|Test::Unit)\b|Rails\.env\.test\?|(?:RACK|RAILS|APP)_ENV["']\]\s*==\s*["']test)"#
        );
        Some(QUESTION.captures(line)?.get(1)?.as_str())
    }

    fn tests(&self, source: &Source) -> Vec<Test> {
        finder::tests(source)
    }

    fn outline(&self, source: &Source, outline: &mut Outline<'_>) {
        outline::outline(source, outline);
    }

    fn could_resolve(&self, _source: &Source, name: &str) -> bool {
        name.starts_with("assert")
            || name.starts_with("refute")
            || name == "expect"
            || check::matcher(name).is_some()
    }

    fn check(&self, source: &Source, node: Node<'_>, in_test: bool) -> Option<CheckKind> {
        check::kind(source, node, in_test)
    }

    fn demand(&self, source: &Source, check: Node<'_>) -> Option<Demand> {
        check::demand(source, check)
    }

    fn matcher(&self, word: &str) -> Option<Matcher> {
        check::matcher(word)
    }

    fn skip(&self, source: &Source, test: &Test) -> Option<Sighting> {
        static MARK: LazyLock<Regex> = crate::pattern!(
            r#"^((RSpec\.)?x(it|specify|example|scenario|describe|context)\b|(RSpec\.)?(it|specify|example|describe|context)\b[^\n]*,\s*(:(skip|pending)\b|(skip|pending):\s*(true|["'])))"#
        );
        static CALL: LazyLock<Regex> =
            crate::pattern!(r#"^(skip|pending|omit|pend)(\(?\s*("[^"]*"|'[^']*')?\)?)$"#);
        let calls = source.around(test).filter(|it| it.kind() == "method_invocation");
        source.first_matching(calls, &MARK).or_else(|| source.skip_inside(test, &CALL))
    }

    fn focus(&self, source: &Source, test: &Test) -> Option<Sighting> {
        static MARK: LazyLock<Regex> = crate::pattern!(
            r"^((RSpec\.)?f(it|specify|example|describe|context)\b|(RSpec\.)?(it|specify|example|describe|context)\b[^\n]*,\s*(:focus\b|focus:\s*true))"
        );
        source.first_matching(source.around(test).filter(|it| it.kind() == "method_invocation"), &MARK)
    }

    fn imports(&self, source: &Source, node: Node<'_>) -> Vec<String> {
        let file = (node.kind() == "import_call").then(|| arguments(node).pop()).flatten();
        let start = if source.field(node, "name") == "require_relative" { "./" } else { "" };
        Vec::from_iter(
            file.filter(|it| it.kind() == "string").map(|it| format!("{start}{}", source.unquoted(it))),
        )
    }

    fn module_files(&self, stem: &Path) -> Vec<PathBuf> {
        vec![format!("{}.rb", stem.display()).into()]
    }

    fn resolve(&self, resolver: &Resolver, import: &Import<'_>) -> Targets {
        let module = import.module.trim_end_matches(".rb");
        let stems = if module.starts_with('.') {
            vec![path_clean::clean(import.folder.join(module))]
        } else {
            let load_paths =
                import.folder.ancestors().flat_map(|it| ["lib", "spec", "test"].map(|name| it.join(name)));
            load_paths.map(|it| it.join(module)).collect()
        };
        let nearby = Vec::from_iter(stems.iter().flat_map(|stem| self.module_files(stem)));
        Targets { resolved: nearby.iter().find(|it| resolver.is_file(it)).cloned(), nearby }
    }

    fn implicit_files(&self, resolver: &Resolver, folder: &Path) -> Vec<PathBuf> {
        let beside = |folder: &Path| {
            let support = resolver.files_in(&folder.join("support")).cloned();
            Vec::from_iter(HELPERS.map(|name| folder.join(name)).into_iter().chain(support))
        };
        folder.ancestors().flat_map(beside).collect()
    }

    fn neutral_result(&self, source: &Source, function: Node<'_>) -> Option<String> {
        Some(if source.field(function, "name").ends_with('?') { "false" } else { "nil" }.to_owned())
    }

    fn neutralise(
        &self,
        source: &Source,
        function: Node<'_>,
        neutral: Neutral,
        _: &Surroundings,
    ) -> Option<Edit> {
        neutral::neutralise(source, function, neutral)
    }

    fn failing_when_run(&self, text: &str, why: &str) -> Option<String> {
        Some(format!("{}abort \"Error: {why}\"\n", super::shebang(text)))
    }

    /// A method that is written as `def name = value` has room for one expression.
    fn restore(&self, source: &Source, function: &Item, _margin: &[u8], body: &[u8]) -> Option<Vec<u8>> {
        let is_endless = source.margin(function.body.start).trim_ascii_end().ends_with(b"=");
        Some(if is_endless { [b"begin; ", body, b"\nend"].concat() } else { body.to_vec() })
    }

    fn harness_files(&self) -> Vec<String> {
        vec![".rspec".to_owned()]
    }

    fn usual_test(&self, _path: &Path, feature: &str) -> PathBuf {
        format!("test/{}_test.rb", feature.replace('-', "_")).into()
    }

    fn linter(&self, project: &Project<'_>) -> Option<String> {
        first(&[
            (project.has(&[".standard.yml"]), "bundle exec standardrb"),
            (project.has(&[".rubocop.yml"]), "bundle exec rubocop"),
        ])
    }
}

/// Whether a comment tells Ruby how to read its file.
fn is_magic(comment: &str) -> bool {
    ["frozen_string_literal:", "encoding:", "coding:"]
        .iter()
        .any(|it| comment.trim_start_matches(['#', ' ']).starts_with(it))
}

fn arguments(call: Node<'_>) -> Vec<Node<'_>> {
    call.child_by_field_name("arguments").map(parts).unwrap_or_default()
}

/// The statements of a class, a method, or the block of a call.
fn body(node: Node<'_>) -> Option<Node<'_>> {
    node.child_by_field_name("block").unwrap_or(node).child_by_field_name("body")
}
