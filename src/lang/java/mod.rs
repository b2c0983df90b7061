//! Java, with JUnit's and TestNG's annotations.

mod mutation;
mod neutral;
mod probe;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::check::CheckKind;
use super::instrument::Instrumenter;
use super::item::Item;
use super::outline::Outline;
use super::region::ProbePlace;
use super::resolver::{Import, Targets};
use super::smell::{Caught, Sighting};
use super::{Edit, Facts, LanguageSupport, Neutral, Node, Resolver, Role, Source, Surroundings, Test, Unit};
use super::{ancestors, is_trailing_comma, parts, walk};

pub(super) struct Java;

const TEST_ANNOTATIONS: [&str; 5] =
    ["Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate"];

impl LanguageSupport for Java {
    fn facts(&self) -> &'static Facts {
        &Facts {
            extensions: &["java"],
            manifest: "pom.xml",
            settings_files: &["pom.xml"],
            unit: Unit::Class,
            message_comes_first: true,
            imports_bind_last_name: true,
            empty_statement: ";",
            mutation: &mutation::TABLE,
            ..Facts::USUAL
        }
    }

    fn grammar(&self, _path: &Path) -> tree_sitter::Language {
        tree_sitter_java::LANGUAGE.into()
    }

    fn role(&self, source: &Source, node: Node<'_>, parent: Node<'_>) -> Role {
        match node.kind() {
            "line_comment" | "block_comment" => Role::Ignored,
            "annotation" | "marker_annotation"
                if matches!(annotation(source, node).as_str(), "Override" | "SuppressWarnings") =>
            {
                Role::Ignored
            }
            "string_literal" => Role::Text(source.literal(node.byte_range())),
            "parenthesized_expression" | "modifiers" => Role::Wrapper,
            "(" | ")" if parent.kind() == "parenthesized_expression" => Role::Ignored,
            "," if is_trailing_comma(node) => Role::Ignored,
            _ => Role::Code,
        }
    }

    fn outline(&self, source: &Source, outline: &mut Outline<'_>) {
        let mut pending: Vec<_> =
            parts(source.root()).into_iter().map(|node| (node, source.whole())).collect();
        while let Some((node, scope)) = pending.pop() {
            let range = node.byte_range();
            let body = node.child_by_field_name("body").filter(|_| outline.holds_test(&range));
            if outline.tests.contains(&range) {
                continue;
            } else if let Some(body) = body {
                outline.code(None, range.start..body.start_byte(), &range);
                pending.extend(parts(body).into_iter().map(|member| (member, range.clone())));
            } else if node.kind() == "import_declaration" {
                let text = source.text(node);
                let path = text.trim_end_matches(';').rsplit(' ').next().unwrap_or_default();
                let name = path.rsplit('.').next().unwrap_or_default();
                outline.import(Some(name).filter(|name| *name != "*"), path, name, &scope);
            } else {
                let name = source.field(node.child_by_field_name("declarator").unwrap_or(node), "name");
                let is_hook = ["@Before", "@After"].iter().any(|mark| source.text(node).starts_with(mark));
                outline.code(Some(&*name).filter(|name| !name.is_empty() && !is_hook), range, &scope);
            }
        }
    }

    fn could_resolve(&self, _source: &Source, name: &str) -> bool {
        name.starts_with("assert")
    }

    fn neutral_result(&self, source: &Source, function: Node<'_>) -> Option<String> {
        let written = function.child_by_field_name("type")?;
        Some(neutral::value(source, written, Neutral::Empty).unwrap_or("null".to_owned()))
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

    fn restore(&self, source: &Source, function: &Item, _margin: &[u8], body: &[u8]) -> Option<Vec<u8>> {
        Some(neutral::with_new_fields(source, source.function_at(function)?, body))
    }

    fn probe_place(
        &self,
        _: &Source,
        node: Node<'_>,
        parent: Node<'_>,
        usual: ProbePlace,
    ) -> Option<ProbePlace> {
        probe::place(node, parent, usual)
    }

    fn instrumenter(&self) -> Option<&'static dyn Instrumenter> {
        Some(&probe::JavaInstrumenter)
    }

    fn tests(&self, source: &Source) -> Vec<Test> {
        let is_test = |method: &Node<'_>| {
            let modifiers = parts(*method).into_iter().filter(|part| part.kind() == "modifiers");
            method.kind() == "method_declaration"
                && modifiers.flat_map(parts).any(|it| TEST_ANNOTATIONS.contains(&&*annotation(source, it)))
        };
        let test = |method: Node<'_>| {
            let classes = ancestors(method).filter(|outer| outer.kind() == "class_declaration");
            let named = std::iter::once(method).chain(classes);
            let mut names: Vec<String> = named.map(|it| source.field(it, "name").into()).collect();
            names.reverse();
            Test::new(names, method.byte_range(), method)
        };
        walk(source.root()).filter(is_test).map(test).collect()
    }

    fn check(&self, source: &Source, node: Node<'_>, in_test: bool) -> Option<CheckKind> {
        static ASSERTS: LazyLock<Regex> = crate::pattern!(r"(^|\.)(andExpect|getBy[A-Z]\w*)$|^then\b");
        match node.kind() {
            "assert_statement" => Some(CheckKind::Assertion),
            "throw_statement" => source.check_by_raising(node, in_test),
            "element_value_pair" => {
                source.field(node, "key").starts_with("expected").then_some(CheckKind::Incidental)
            }
            _ => source.check_by_name(node, Some(&ASSERTS)),
        }
    }

    fn skip(&self, source: &Source, test: &Test) -> Option<Sighting> {
        static MARK: LazyLock<Regex> = crate::pattern!(r"^@([\w.]+\.)?(Disabled|Ignore)\b");
        source.skip_beside(test, &MARK)
    }

    fn caught(&self, head: &str) -> Caught {
        match Caught::by_name(head) {
            // Assertions throw an `Error`, which `Exception` does not catch.
            Caught::All if head.contains("Exception") => Caught::AllButAssertions,
            caught => caught,
        }
    }

    fn is_public_type(&self, source: &Source, node: Node<'_>) -> bool {
        matches!(
            node.kind(),
            "class_declaration" | "interface_declaration" | "enum_declaration" | "record_declaration"
        ) && source.has_modifier(node, "modifiers", "public")
    }

    fn runner_question<'l>(&self, line: &'l str, _next_line: &str) -> Option<&'l str> {
        static QUESTION: LazyLock<Regex> = crate::pattern!(r#""(org\.junit|surefire\.)"#);
        Some(QUESTION.captures(line)?.get(1)?.as_str())
    }

    fn imports(&self, source: &Source, node: Node<'_>) -> Vec<String> {
        let name = (node.kind() == "import_declaration").then(|| parts(node).into_iter().next()).flatten();
        Vec::from_iter(name.map(|name| source.text(name).into_owned()))
    }

    fn module_files(&self, stem: &Path) -> Vec<PathBuf> {
        vec![stem.with_extension("java")]
    }

    fn resolve(&self, resolver: &Resolver, import: &Import<'_>) -> Targets {
        let below = import.module.replace('.', "/");
        let stems = Vec::from_iter(import.folder.ancestors().map(|root| root.join(&below)));
        let nearby = stems.iter().flat_map(|stem| self.module_files(stem)).collect();
        let stems = [stems, vec![Path::new("src").join(&below)]].concat();
        // The last name may be a member of a class.
        Targets { nearby, resolved: resolver.find(import, &stems, usize::from(below.contains('/'))) }
    }

    fn usual_test(&self, path: &Path, _feature: &str) -> PathBuf {
        format!("src/test/java/{}Test.java", path.file_stem().unwrap_or_default().display()).into()
    }
}

fn annotation(source: &Source, node: Node<'_>) -> String {
    source.field(node, "name").rsplit('.').next().unwrap_or_default().to_owned()
}

/// Where a body's own statements start. Nothing may come before a call of `this(…)` or `super(…)`.
fn after_other_constructor(body: Node<'_>) -> usize {
    let call = parts(body).into_iter().find(|it| it.kind() == "explicit_constructor_invocation");
    call.map_or(body.start_byte() + 1, |it| it.end_byte())
}
