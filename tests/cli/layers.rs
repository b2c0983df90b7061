//! The source keeps to the layers in docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use petgraph::graph::DiGraph;
use regex::Regex;
use tree_sitter::{Node, Parser};

/// The files of the library, by their paths below `src/`. Property tests may ask the real git.
fn sources() -> BTreeMap<String, String> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let paths = walkdir::WalkDir::new(&top).into_iter().map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "rs"))
        .map(|path| (path.strip_prefix(&top).unwrap().display().to_string(), path))
        .filter(|(name, _)| name != "lib.rs" && !name.starts_with("bin/") && !name.ends_with("properties.rs"))
        .map(|(name, path)| (name, std::fs::read_to_string(path).unwrap()))
        .collect()
}

/// Each module's row in the table, counted from the top.
fn layers() -> BTreeMap<String, usize> {
    let page = include_str!("../../docs/architecture.md").split("## Layers").nth(1).unwrap();
    let rows = page.lines().take_while(|line| !line.starts_with("## ")).filter(|it| it.starts_with("| `"));
    let mut layers = BTreeMap::new();
    for (layer, row) in rows.enumerate() {
        let names = row.split('|').nth(1).unwrap().split(',');
        layers.extend(names.map(|name| (name.trim_matches([' ', '`', '/']).to_owned(), layer)));
    }
    layers
}

fn module_of(file: &str) -> &str {
    file.split(['/', '.']).next().unwrap()
}

/// Its tokens with a space after each, without comments. A string is one token.
fn code(text: &str) -> String {
    fn add(node: Node<'_>, text: &str, code: &mut String) {
        match node.kind() {
            "line_comment" | "block_comment" => {}
            "string_literal" | "raw_string_literal" => {
                *code += &(text[node.byte_range()].replace(' ', "_") + " ")
            }
            _ if node.child_count() == 0 => code.extend([&text[node.byte_range()], " "]),
            _ => node.children(&mut node.walk()).for_each(|child| add(child, text, code)),
        }
    }
    let (mut parser, mut code) = (Parser::new(), String::new());
    parser.set_language(&tree_sitter_rust::LANGUAGE.into()).unwrap();
    add(parser.parse(text, None).unwrap().root_node(), text, &mut code);
    code
}

/// The names that a file takes from the root of the crate.
fn used_by(file: &str, code: &str) -> BTreeSet<String> {
    let depth = file.trim_end_matches("/mod.rs").split('/').count();
    let (mut used, upwards) = (BTreeSet::new(), "super :: ".repeat(depth));
    for rest in code.split("crate :: ").skip(1).chain(code.split(&upwards).skip(1)) {
        let (mut open, mut is_first) = (0, true);
        for token in rest.split(' ') {
            match token {
                "{" => open += 1,
                "}" => open -= 1,
                "," => is_first = open == 1,
                name if std::mem::take(&mut is_first) => drop(used.insert(name.to_owned())),
                _ => {}
            }
            if open == 0 {
                break;
            }
        }
    }
    used
}

fn breaches(sources: &BTreeMap<String, String>) -> Vec<String> {
    let uses_git = Regex::new(r#"\bgit2 |\b(new|command|which) \( "git" \)"#).unwrap();
    let spawns = Regex::new(r"\. (spawn|output|exec) \( \)|\. args? \( [^;]* \. status \( \)").unwrap();
    let makes_trials = Regex::new(r"\b(Worktree :: in_slot|SandboxRepository) |\. runner \. run \(").unwrap();
    let (layers, mut graph, mut found) = (layers(), DiGraph::new(), Vec::new());
    let nodes: BTreeMap<_, _> = layers.keys().map(|name| (name, graph.add_node(name.as_str()))).collect();
    for (file, text) in sources {
        let Some((module, layer)) = layers.get_key_value(module_of(file)) else {
            found.push(format!("{file} is in no layer"));
            continue;
        };
        let code = code(text);
        for (other, theirs) in used_by(file, &code).iter().filter_map(|name| layers.get_key_value(name)) {
            found.extend((theirs < layer).then(|| format!("{file} uses {other}, which is above it")));
            graph.add_edge(nodes[module], nodes[other], ());
        }
        found.extend((module != "git" && uses_git.is_match(&code)).then(|| format!("{file} uses git")));
        let may_make_trials = ["engine", "runner", "git"].contains(&module.as_str());
        found.extend(
            (!may_make_trials && makes_trials.is_match(&code)).then(|| format!("{file} makes a trial")),
        );
        found.extend((module != "process" && spawns.is_match(&code)).then(|| format!("{file} spawns")));
    }
    for cycle in petgraph::algo::tarjan_scc(&graph).into_iter().filter(|cycle| cycle.len() > 1) {
        let cycle: BTreeSet<&str> = cycle.into_iter().map(|node| graph[node]).collect();
        found.push(format!("a cycle joins {}", Vec::from_iter(cycle).join(", ")));
    }
    found
}

/// The paths in some tokens, with the braces of a `use` written out.
fn paths(code: &str) -> Vec<Vec<&str>> {
    let (mut all, mut path, mut prefixes, mut previous) = (Vec::new(), Vec::new(), Vec::new(), "");
    for token in code.split(' ') {
        match (previous, token) {
            (_, "::") => {}
            ("::", "{") => prefixes.push(path.clone()),
            ("::", name) => path.push(name),
            (_, name) => {
                all.extend((path.len() > 1 && !["{", ",", "}"].contains(&previous)).then_some(path));
                if name == "}" {
                    prefixes.pop();
                }
                path = prefixes.last().cloned().unwrap_or_default();
                path.push(name);
            }
        }
        previous = token;
    }
    all
}

/// The import circles among the files and subfolders of each folder in `top`.
fn circles(sources: &BTreeMap<String, String>, top: &str) -> Vec<String> {
    let not_imports = Regex::new(r"(?s)pub \( in [^)]*\)|# \[ cfg \( test \) \] mod tests \{.*").unwrap();
    let module = |file: &str| file.trim_end_matches(".rs").trim_end_matches("/mod").to_owned();
    let modules: BTreeSet<String> = sources.keys().map(|file| module(file)).collect();
    let mut edges = Vec::new();
    for (file, text) in sources.iter().filter(|(file, _)| module_of(file) == top) {
        let (own, code) = (module(file), not_imports.replace_all(&code(text), "").into_owned());
        let from = Vec::from_iter(own.split('/'));
        for path in paths(&code) {
            let mut to = from.clone();
            for name in path {
                match name {
                    "crate" => to.clear(),
                    "super" => drop(to.pop()),
                    "self" => {}
                    _ if modules.contains(&[&to[..], &[name]].concat().join("/")) => to.push(name),
                    _ => break,
                }
            }
            let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
            let node =
                |it: &[&str]| format!("{}/{}", it[..shared].join("/"), it.get(shared).unwrap_or(&"mod"));
            edges.extend((shared > 0).then(|| (node(&from), node(&to))));
        }
    }
    let (mut graph, mut nodes) = (DiGraph::new(), BTreeMap::new());
    for (from, to) in &edges {
        let [from, to] =
            [from, to].map(|name| *nodes.entry(name).or_insert_with(|| graph.add_node(name.as_str())));
        graph.add_edge(from, to, ());
    }
    let circles = petgraph::algo::tarjan_scc(&graph).into_iter().filter(|circle| circle.len() > 1);
    circles
        .map(|circle| Vec::from_iter(BTreeSet::from_iter(circle.iter().map(|it| graph[*it]))).join(", "))
        .collect()
}

#[test]
fn the_files_of_runner_form_no_circle() {
    assert_eq!(circles(&sources(), "runner"), [""; 0]);
}

#[test]
fn a_circle_is_seen_however_its_imports_are_written() {
    for (file, text, expected) in [
        ("a/c.rs", "use super::{b::{B, D}};", &["a/b, a/c"][..]),
        ("a/c.rs", "use super::Shared;", &["a/b, a/c, a/mod"]),
        ("a/c/d.rs", "fn f() { crate::a::b::g(); }", &["a/b, a/c"]),
        ("a/c.rs", "pub(in crate::a) fn f() {} #[cfg(test)] mod tests { use super::*; }", &[]),
    ] {
        let sources = [
            ("a/mod.rs", "fn f() { b::g(); }"),
            ("a/b.rs", "use super::c::C;"),
            ("a/c.rs", ""),
            (file, text),
        ];
        let sources = sources.iter().map(|(file, text)| (file.to_string(), text.to_string())).collect();
        assert_eq!(circles(&sources, "a"), expected, "{text}");
    }
}

#[test]
fn the_source_keeps_to_its_layers() {
    assert_eq!(breaches(&sources()), [""; 0]);
}

#[test]
fn each_kind_of_breach_is_seen() {
    let cases = [
        ("redact.rs", "use crate::{store::{self, Lock}, gates};", "redact.rs uses gates, which is above it"),
        (
            "git/mod.rs",
            "fn a() { format!(\"{}\", super::cli::b()); }",
            "git/mod.rs uses cli, which is above it",
        ),
        ("process.rs", "use crate::store;", "a cycle joins process, store"),
        ("cli/a.rs", "use git2::Oid;", "cli/a.rs uses git"),
        ("cli/a.rs", "fn a() { process::command(\"git\"); }", "cli/a.rs uses git"),
        ("git/a.rs", "fn a() { b.arg(c).status(); }", "git/a.rs spawns"),
        ("git/a.rs", "fn a() { b.spawn(); }", "git/a.rs spawns"),
        ("gates/a.rs", "fn a() { suite.runner.run(b); }", "gates/a.rs makes a trial"),
        ("gates/a.rs", "fn a() { Worktree::in_slot(b); }", "gates/a.rs makes a trial"),
        ("extra.rs", "", "extra.rs is in no layer"),
    ];
    for (file, text, breach) in cases {
        let sources = [("store.rs", "use crate::process; // not crate::cli"), (file, text)];
        assert_eq!(
            breaches(&sources.map(|(file, text)| (file.to_owned(), text.to_owned())).into()),
            [breach]
        );
    }
}

#[test]
fn the_modules_of_agent_form_no_circle() {
    // Within one module, such as `host/`, the files may use what its `mod.rs` declares.
    let mut found = circles(&sources(), "agent");
    found.retain(|circle| circle.split(", ").all(|name| name.matches('/').count() == 1));
    assert_eq!(found, [""; 0]);
}

/// Where a file names a language or a bare ending of one, other than in its tests.
fn named_languages(text: &str) -> Vec<String> {
    let naming = Regex::new(r#"Language :: [A-Z]\w*|"\*?\.?(py|rs|go|java|[cm]?[jt]sx?)" [^,:]"#).unwrap();
    let code = code(text);
    let code = code.split("# [ cfg ( test ) ] mod tests").next().unwrap();
    naming.find_iter(code).map(|it| it.as_str().to_owned()).filter(|it| it != "Language :: ALL").collect()
}

#[test]
fn only_languages_and_runners_name_a_language() {
    for text in ["const A: B = Language::GO;", "fn a() { b == \"py\"; }", "fn a() { b.ends_with(\".ts\") }"] {
        assert_eq!(named_languages(text).len(), 1, "{text}");
    }
    for (file, text) in sources() {
        // Even in `lang/`, one language's name belongs in its folder.
        let is_table = ["lang/language.rs", "lang/paths.rs", "lang/platform.rs"].contains(&file.as_str());
        let is_languages_own = file.starts_with("lang/") && file.matches('/').count() > 1;
        if !is_table && !is_languages_own && !file.starts_with("runner/") {
            assert_eq!(named_languages(&text), [""; 0], "{file}");
        }
    }
}
