//! JavaScript and TypeScript.

mod modules;
mod mutation;
mod neutral;
mod outline;
mod probe;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use super::check::CheckKind;
use super::graft::{Content, Slot};
use super::outline::Outline;
use super::project::first;
use super::region::ProbePlace;
use super::resolver::{Alias, Import, Targets};
use super::smell::{Caught, Sighting};
use super::{
    ANY_TEXT, Edit, Facts, LanguageSupport, Neutral, Node, Project, Resolver, Role, Source, Surroundings,
    Test,
};
use super::{ancestors, children, is_trailing_comma, parts, walk};

pub(super) struct JavaScript;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Declares {
    Group,
    Test,
}

impl LanguageSupport for JavaScript {
    fn facts(&self) -> &'static Facts {
        &Facts {
            extensions: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
            manifest: "package.json",
            settings_files: &["package.json"],
            is_interpreted: true,
            tests_have_titles: true,
            ignores_empty_files: true,
            missing_names_are_undefined: true,
            can_be_minified: true,
            can_negate_for: false,
            sequence: ["(", ", ", ")"],
            empty_statement: ";",
            mutation: &mutation::TABLE,
            ..Facts::USUAL
        }
    }

    fn grammar(&self, path: &Path) -> tree_sitter::Language {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("tsx") => tree_sitter_typescript::LANGUAGE_TSX.into(),
            Some("ts" | "mts" | "cts") => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
            _ => tree_sitter_javascript::LANGUAGE.into(),
        }
    }

    fn role(&self, source: &Source, node: Node<'_>, parent: Node<'_>) -> Role {
        match (node.kind(), parent.kind()) {
            ("comment", _) => Role::Ignored,
            (";" | "empty_statement", holder) if holder != "for_statement" => Role::Ignored,
            (",", _) if is_trailing_comma(node) => Role::Ignored,
            ("string", _) => {
                let inside = node.start_byte() + 1..node.end_byte().max(node.start_byte() + 2) - 1;
                Role::Text(source.literal(inside))
            }
            ("property_identifier", "pair") => Role::Text(source.literal(node.byte_range())),
            ("string_fragment", _) => Role::Text(source.literal(node.byte_range())),
            ("jsx_text", _) => jsx_text(&source.text(node)),
            // `(a?.b).c` throws where `a?.b.c` does not.
            ("parenthesized_expression", "member_expression") if source.text(node).contains("?.") => {
                Role::Code
            }
            ("parenthesized_expression" | "formal_parameters", _) => Role::Wrapper,
            ("(" | ")", "parenthesized_expression" | "formal_parameters") => Role::Ignored,
            _ => type_role(source, node, parent),
        }
    }

    fn tests(&self, source: &Source) -> Vec<Test> {
        let test = |call: Node<'_>| {
            let (Declares::Test, title) = declaration(source, call)? else { return None };
            let mut names = vec![title];
            for outer in ancestors(call) {
                match declaration(source, outer) {
                    // A subtest is part of the test around it.
                    Some((Declares::Test, _)) => return None,
                    Some((Declares::Group, title)) => names.insert(0, title),
                    None => {}
                }
            }
            let statement = call.parent().filter(|outer| outer.kind() == "expression_statement");
            Some(Test::new(names, statement.unwrap_or(call).byte_range(), call))
        };
        walk(source.root()).filter_map(test).collect()
    }

    /// Vitest's in-source tests.
    fn slots(&self, source: &Source) -> Vec<Slot> {
        let end = source.bytes.len()..source.bytes.len();
        let blocks = parts(source.root()).into_iter().filter(|node| {
            node.kind() == "if_statement" && source.field(*node, "condition") == "(import.meta.vitest)"
        });
        let slot = |node: Node<'_>| Slot {
            key: "vitest".to_owned(),
            range: node.byte_range(),
            content: Content::TestCode { block: String::new() },
        };
        let file = Slot { key: String::new(), range: end, content: Content::BlockEnd };
        blocks.map(slot).chain([file]).collect()
    }

    fn outline(&self, source: &Source, outline: &mut Outline<'_>) {
        outline::outline(source, outline);
    }

    fn probe_place(
        &self,
        source: &Source,
        node: Node<'_>,
        parent: Node<'_>,
        usual: ProbePlace,
    ) -> Option<ProbePlace> {
        probe::place(source, node, parent, usual)
    }

    fn could_resolve(&self, _source: &Source, name: &str) -> bool {
        let globals = "expect assert it test describe jest vi require JSON Math Object Array Number String Date Promise Error";
        globals.split(' ').any(|known| known == name)
    }

    fn failing_when_run(&self, text: &str, why: &str) -> Option<String> {
        let (first, rest) = text.split_at(super::shebang(text).len());
        Some(format!("{first}if (Date.now()) throw new Error(\"{why}\");\n{rest}"))
    }

    fn neutralise(
        &self,
        source: &Source,
        function: Node<'_>,
        neutral: Neutral,
        _around: &Surroundings,
    ) -> Option<Edit> {
        neutral::neutralise(source, function, neutral)
    }

    fn neutral_result(&self, _source: &Source, _function: Node<'_>) -> Option<String> {
        Some("undefined".to_owned())
    }

    fn check(&self, source: &Source, node: Node<'_>, in_test: bool) -> Option<CheckKind> {
        static ASSERTS: LazyLock<Regex> = crate::pattern!(
            r"(?x)(^|\.)(get|find)(All)?By[A-Z]\w*$
              | ^t\.(is|not|true|false|truthy|falsy|ok|notOk|like|regex|match|same|snapshot|\w*[eE]qual|\w*[tT]hrows\w*)$"
        );
        if node.kind() == "throw_statement" {
            return source.check_by_raising(node, in_test);
        }
        // Chai's `expect(a).to.be.true` calls nothing.
        if node.kind() == "member_expression" && node.parent()?.kind() == "expression_statement" {
            let text = source.text(node);
            let is_chai = text.starts_with("expect(") && text.contains(").to.") || text.contains(".should.");
            return is_chai.then_some(CheckKind::Assertion);
        }
        let callee = source.callee(node)?;
        if callee.starts_with("expect(") || callee.starts_with("expect.soft(") {
            Some(CheckKind::Assertion)
        } else if matches!(callee.rsplit('.').next(), Some("done" | "reject")) {
            node.child_by_field_name("arguments").map(parts)?.first().map(|_| CheckKind::Incidental)
        } else {
            source.check_by_name(node, Some(&ASSERTS))
        }
    }

    fn skip(&self, source: &Source, test: &Test) -> Option<Sighting> {
        static MARK: LazyLock<Regex> = crate::pattern!(
            r#"(?x)^((x(it|test|describe|context) | (it|test|describe|suite|context)(\.\w+)*\.(skip|todo))\b
                | (it|test|describe)\(\s*("[^"]*"|'[^']*'),\s*\{\s*(skip|todo):\s*(true|["']))"#
        );
        static CALL: LazyLock<Regex> = crate::pattern!(r"^(t|this|ctx|context)\.(skip|todo)\(");
        marked(source, test, &MARK).or_else(|| source.skip_inside(test, &CALL))
    }

    fn focus(&self, source: &Source, test: &Test) -> Option<Sighting> {
        static MARK: LazyLock<Regex> = crate::pattern!(
            r#"^(f(it|describe)\b|(it|test|describe|suite|context)(\.\w+)*\.only\b|(it|test|describe)\(\s*("[^"]*"|'[^']*'),\s*\{\s*only:\s*true)"#
        );
        marked(source, test, &MARK)
    }

    fn caught(&self, _head: &str) -> Caught {
        Caught::All
    }

    fn is_public_type(&self, _source: &Source, node: Node<'_>) -> bool {
        let holder = || node.parent().map_or("", |parent| parent.kind());
        match node.kind() {
            // A class at the top may be exported further down.
            "class_declaration" => ["export_statement", "program"].contains(&holder()),
            "abstract_class_declaration"
            | "interface_declaration"
            | "enum_declaration"
            | "type_alias_declaration" => holder() == "export_statement",
            _ => false,
        }
    }

    fn runner_question<'l>(&self, line: &'l str, _next_line: &str) -> Option<&'l str> {
        static QUESTION: LazyLock<Regex> = crate::pattern!(
            r#"(JEST_WORKER_ID|env\.VITEST\w*|NODE_TEST_CONTEXT|(?:NODE_ENV|env\.MODE)\s*[!=]==?\s*["'`]test["'`]|typeof\s+(?:global(?:This)?\.)?(?:jest|vi|describe|it|expect)\b)"#
        );
        Some(QUESTION.captures(line)?.get(1)?.as_str())
    }

    fn imports(&self, source: &Source, node: Node<'_>) -> Vec<String> {
        let module = match node.kind() {
            "import_statement" | "export_statement" => node.child_by_field_name("source"),
            "call_expression" if ["require", "import"].contains(&&*source.field(node, "function")) => {
                node.child_by_field_name("arguments").and_then(|it| parts(it).into_iter().next())
            }
            _ => None,
        };
        Vec::from_iter(module.filter(|it| it.kind() == "string").map(|it| source.unquoted(it)))
    }

    fn module_files(&self, stem: &Path) -> Vec<PathBuf> {
        modules::files(stem)
    }

    fn aliases(&self, path: &Path, read: &dyn Fn(&Path) -> Option<String>) -> Vec<Alias> {
        modules::aliases(path, read).unwrap_or_default()
    }

    fn resolve(&self, resolver: &Resolver, import: &Import<'_>) -> Targets {
        modules::resolve(resolver, import)
    }

    fn harness_files(&self) -> Vec<String> {
        let stems = "jest.config vitest.config vite.config vitest.workspace .mocharc jest.setup vitest.setup setupTests";
        let endings = ["js", "cjs", "mjs", "ts", "cts", "mts", "json", "yml", "yaml"];
        let names = stems.split(' ').flat_map(|stem| endings.map(|ending| format!("{stem}.{ending}")));
        names.chain(["bunfig.toml".to_owned()]).collect()
    }

    fn usual_test(&self, path: &Path, _feature: &str) -> PathBuf {
        super::test_beside(path, ".test")
    }

    fn linter(&self, project: &Project<'_>) -> Option<String> {
        script(project, &["lint"]).or(first(&[
            (project.has(&["biome.json"]), "biome check ."),
            (project.has(&["eslint.config.", ".eslintrc"]), "eslint ."),
            (project.has(&[".oxlintrc"]), "oxlint"),
        ]))
    }

    fn type_checker(&self, project: &Project<'_>) -> Option<String> {
        script(project, &["typecheck", "type-check", "check-types", "check:types", "test:types"])
            .or(first(&[(project.has(&["tsconfig.json"]), "tsc --noEmit")]))
    }
}

/// The call that declares the test, or a group around it, if it matches `mark`.
fn marked(source: &Source, test: &Test, mark: &Regex) -> Option<Sighting> {
    // A group may hold thousands of tests, so only its start is read, which is where a mark stands.
    let start = |node: Node<'_>| node.start_byte()..node.end_byte().min(node.start_byte() + 2000);
    let mut holders = source.around(test).filter(|node| node.kind().contains("expression"));
    holders.find(|node| mark.is_match(&source.text_at(&start(*node)))).map(|node| source.sighting(node))
}

/// The command that runs the first of these scripts that `package.json` has.
fn script(project: &Project<'_>, names: &[&str]) -> Option<String> {
    let manifest: serde_json::Value =
        serde_json::from_str(&project.read(&project.dir.join("package.json"))?).ok()?;
    let name = names.iter().find(|name| manifest["scripts"][**name].is_string())?;
    Some(format!("npm run --silent {name}"))
}

/// JSX drops the white space that touches a line break.
fn jsx_text(text: &str) -> Role {
    static BREAK: LazyLock<Regex> = crate::pattern!(r"\s*\n\s*");
    let lines: Vec<&str> = BREAK.split(text).filter(|line| !line.is_empty()).collect();
    if lines.is_empty() { Role::Ignored } else { Role::Text(lines.join(" ")) }
}

/// What TypeScript's compiler erases.
fn type_role(source: &Source, node: Node<'_>, parent: Node<'_>) -> Role {
    let is_declaration = |kind: &str| {
        matches!(
            kind,
            "interface_declaration" | "type_alias_declaration" | "ambient_declaration" | "function_signature"
        )
    };
    let only_types = |node: Node<'_>| {
        children(node).iter().any(|part| part.kind() == "type" || is_declaration(part.kind()))
    };
    match (node.kind(), parent.kind()) {
        (kind, _) if is_declaration(kind) => Role::Ignored,
        (
            "type_annotation"
            | "type_arguments"
            | "type_parameters"
            | "type_predicate_annotation"
            | "asserts_annotation"
            | "implements_clause"
            | "method_signature"
            | "abstract_method_signature"
            | "index_signature"
            | "override_modifier",
            _,
        )
        | ("?" | "!", "optional_parameter" | "public_field_definition" | "non_null_expression")
        | ("accessibility_modifier" | "readonly", "public_field_definition" | "method_definition") => {
            Role::Ignored
        }
        ("import_statement" | "export_statement" | "import_specifier" | "export_specifier", _)
            if only_types(node) =>
        {
            Role::Ignored
        }
        (",", "named_imports" | "export_clause") => Role::Ignored,
        (
            "required_parameter"
            | "optional_parameter"
            | "as_expression"
            | "satisfies_expression"
            | "non_null_expression"
            | "type_assertion"
            | "class_heritage",
            _,
        ) => Role::Wrapper,
        (_, "as_expression" | "satisfies_expression") if node.start_byte() > parent.start_byte() => {
            Role::Ignored
        }
        ("hash_bang_line", _) => Role::Text(source.text(node).trim_end().to_owned()),
        _ => Role::Code,
    }
}

/// What a call such as `describe.each(rows)("adds %i", …)` declares, and its title.
fn declaration(source: &Source, call: Node<'_>) -> Option<(Declares, String)> {
    static PLACEHOLDER: LazyLock<Regex> = crate::pattern!(r"%[a-zA-Z#$]|\$[\w.#]+");
    if call.kind() != "call_expression" {
        return None;
    }
    let arguments = parts(call.child_by_field_name("arguments").filter(|it| it.kind() == "arguments")?);
    let mut callee = call.child_by_field_name("function")?;
    let mut modifiers = Vec::new();
    while callee.kind() != "identifier" {
        modifiers.push(source.field(callee, "property"));
        callee = callee.child_by_field_name("object").or(callee.child_by_field_name("function"))?;
    }
    let has = |names: &[&str]| modifiers.iter().any(|modifier| names.contains(&modifier.as_ref()));
    let is_curried = call.parent().is_some_and(|outer| outer.child_by_field_name("function") == Some(call));
    let not_tests =
        ["extend", "use", "step", "before", "after", "beforeEach", "afterEach", "beforeAll", "afterAll"];
    let has_title_and_body = matches!(arguments[..], [title, _] if title.kind().contains("string"));
    let declares = match source.text(callee).as_ref() {
        _ if is_curried || has(&not_tests) => return None,
        "describe" | "xdescribe" | "fdescribe" | "suite" | "context" | "xcontext" => Declares::Group,
        "test" | "it" if has(&["describe"]) => Declares::Group,
        "test" | "it" | "xit" | "fit" | "xtest" | "specify" => Declares::Test,
        // `const whenSupported = supported ? it : it.skip`
        alias if has_title_and_body && is_alias_of_test(source, alias) => Declares::Test,
        _ => return None,
    };
    let title = title(source, *arguments.first()?);
    let any = ANY_TEXT.to_string();
    Some((declares, if has(&["each", "for"]) { PLACEHOLDER.replace_all(&title, any).into() } else { title }))
}

fn is_alias_of_test(source: &Source, name: &str) -> bool {
    static ALIAS: LazyLock<Regex> = crate::pattern!(r"^ = [^;=]*\?\s*(it|test)(\.skip)?\s*:\s*(it|test)\b");
    let rest = |at: usize| source.text_at(&(at + name.len()..source.bytes.len().min(at + 300)));
    // Few files have such a choice, and the others need not be searched for each call.
    let has_choice = || {
        let mut choices = source.bytes.split(|&byte| byte == b'?').skip(1).map(|rest| rest.trim_start());
        choices.any(|rest| rest.starts_with(b"it") || rest.starts_with(b"test"))
    };
    name.len() < 100
        && *source.memo.may_alias_tests.get_or_init(has_choice)
        && source.bytes.find_iter(&format!("{name} = ")).take(3).any(|at| ALIAS.is_match(&rest(at)))
}

fn title(source: &Source, node: Node<'_>) -> String {
    if !matches!(node.kind(), "string" | "template_string") {
        return ANY_TEXT.to_string();
    }
    let piece = |piece: Node<'_>| match (piece.kind(), source.text(piece)) {
        ("string_fragment", text) => text.into_owned(),
        (_, text) if ["\\'", "\\\"", "\\\\", "\\`"].contains(&text.as_ref()) => text[1..].to_owned(),
        _ => ANY_TEXT.to_string(),
    };
    parts(node).into_iter().map(piece).collect()
}
