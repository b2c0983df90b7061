//! Rust's modules: how they are declared, what a `use` takes from them, and which files they are in.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::cfg::{is_for_other_platform, needs_test_build};
use super::{inner_attributes, items};
use crate::lang::language::Parse;
use crate::lang::resolver::{Alias, Import, Resolver, Targets};
use crate::lang::{ModuleUse, Node, Source, parts};

/// One path of a `use` declaration.
pub(super) struct Used {
    pub(super) path: String,
    /// What follows `as`; empty if nothing does.
    pub(super) alias: String,
}

pub(super) fn used_by(source: &Source, node: Node<'_>) -> Vec<Used> {
    let tree = (node.kind() == "use_declaration").then(|| node.child_by_field_name("argument")).flatten();
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(tree.map(|tree| (tree, String::new()))));
    while let Some((node, prefix)) = pending.pop() {
        let joined = |text: &str| format!("{prefix}{}", text.split_whitespace().collect::<String>());
        match node.kind() {
            "scoped_use_list" => {
                let prefix = joined(&source.field(node, "path")) + "::";
                pending.extend(node.child_by_field_name("list").map(|list| (list, prefix)));
            }
            "use_list" => pending.extend(parts(node).into_iter().rev().map(|item| (item, prefix.clone()))),
            kind => {
                let own =
                    if kind == "use_as_clause" { source.field(node, "path") } else { source.text(node) };
                let path = joined(&own).trim_end_matches("::self").to_owned();
                found.push(Used { path, alias: source.field(node, "alias").into_owned() });
            }
        }
    }
    found
}

pub(super) fn aliases(path: &Path, read: &dyn Fn(&Path) -> Option<String>) -> Option<[Alias; 2]> {
    let manifest: serde_json::Value =
        toml::from_str(&path.ends_with("Cargo.toml").then(|| read(path))??).ok()?;
    let name = manifest["lib"]["name"].as_str().or(manifest["package"]["name"].as_str())?;
    Some(Alias::of_package(&name.replace('-', "_"), &path.with_file_name("src")))
}

pub(super) fn resolve(resolver: &Resolver, import: &Import<'_>) -> Targets {
    let (own, names) = (import.importer.with_extension(""), Vec::from_iter(import.module.split("::")));
    // Any name of the path may be a module kept beside the file, below it or further up.
    let stems = names.iter().flat_map(|name| own.ancestors().map(move |folder| folder.join(name)));
    let nearby = stems.flat_map(|stem| [stem.with_extension("rs"), stem.join("mod.rs")]).collect();

    let ups = names.iter().take_while(|name| **name == "super").count();
    let rest = &names[ups.max(1)..];
    let below = |root: Option<&Path>| Vec::from_iter(root.map(|root| root.join(PathBuf::from_iter(rest))));
    let stems = match names[0] {
        "crate" => below(import.folder.ancestors().find(|it| it.ends_with("src"))),
        "super" => below(own.ancestors().nth(ups + usize::from(own.ends_with("mod")))),
        _ => resolver.aliased(import, &names.join("/")),
    };
    Targets { nearby, resolved: resolver.find(import, &stems, rest.len()) }
}

pub(super) fn declared_uses(path: &Path, parse: Parse<'_>) -> Result<Vec<ModuleUse>> {
    let is_marked =
        parse(path)?.is_some_and(|it| inner_attributes(&it).iter().any(|it| needs_test_build(it)));
    let mut uses = Vec::from_iter(is_marked.then_some(ModuleUse::TestsOnly));
    let mut module = path.with_extension("");
    if module.ends_with("mod") {
        module.pop();
    }
    while let (Some(name), Some(folder)) = (module.file_name(), module.parent()) {
        let owners = ["mod.rs", "lib.rs", "main.rs"].map(|file| folder.join(file));
        for owner in owners.into_iter().chain([folder.with_extension("rs")]) {
            if let Some(usage) = parse(&owner)?.and_then(|it| declared_use(&it, &name.to_string_lossy())) {
                uses.push(usage);
                break;
            }
        }
        if folder.ends_with("src") {
            break;
        }
        module.pop();
    }
    Ok(uses)
}

/// How a file declares `mod name;`, or a module with `#[path = "name.rs"]`.
fn declared_use(source: &Source, name: &str) -> Option<ModuleUse> {
    let by_path = format!("path=\"{name}.rs\"");
    let declarations = items(source, source.root()).into_iter().filter(|item| {
        item.node.kind() == "mod_item"
            && item.node.child_by_field_name("body").is_none()
            && (source.field(item.node, "name") == name || item.attributes.contains(&by_path))
    });
    let uses = declarations.map(|item| {
        if item.is_for_tests() {
            ModuleUse::TestsOnly
        } else if item.attributes.iter().any(|it| is_for_other_platform(it)) {
            ModuleUse::OtherPlatform
        } else {
            ModuleUse::Always
        }
    });
    uses.min_by_key(|usage| *usage != ModuleUse::Always)
}
