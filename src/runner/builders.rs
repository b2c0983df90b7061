//! The commands with which a project may make an ignored file or folder.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use super::shell::quote;
use crate::git::{Oid, Repo};
use crate::lang::Language;

/// Folders that hold what a compiler or a bundler wrote.
const OUTPUTS: [&str; 11] =
    ["dist", "build", "out", "lib", "es", "esm", "cjs", "bin", ".next", ".output", "_build"];
const MOST_TRIED: usize = 3;

/// Whether an ignored path is named like a build of the project's code, which is never borrowed unasked.
pub(crate) fn is_build_output(path: &Path) -> bool {
    path.iter().any(|name| OUTPUTS.iter().any(|it| name == *it))
}

/// Lists the tree's commands that may make `output`, likeliest first. They run at the root.
pub(crate) fn builders(repo: &Repo, tree: Oid, output: &Path) -> Result<Vec<String>> {
    static GENERATES: LazyLock<Regex> = crate::pattern!(
        r"(^|[:_-])(generate|gen|codegen|protos?|protobuf|sqlc|templ|mocks)($|[:_-])|^(prepare|postinstall)$"
    );
    static BUILDS: LazyLock<Regex> = crate::pattern!(r"^(build|compile|bundle|dist)($|[:_-])");
    static REACHES_OUT: LazyLock<Regex> = crate::pattern!(
        r"\b(deploy|publish|push|upload|release|docker|podman|install|curl|wget|ssh|sudo|migrate|watch|serve|dev|docs?)\b"
    );
    let (name, is_built) =
        (output.file_name().unwrap_or_default().to_string_lossy(), is_build_output(output));
    let below = walkdir::WalkDir::new(repo.root.join(output)).max_depth(3).into_iter().flatten();
    let code = below.take(200).find_map(|entry| Language::of(entry.path()));
    let mut found = Vec::new();
    for (height, dir) in output.ancestors().skip(1).filter(|_| !output.starts_with("..")).enumerate() {
        let own = output.strip_prefix(dir).unwrap_or(output).to_string_lossy();
        for Task { title, text, command } in tasks(repo, tree, dir)? {
            let (generates, builds) = (GENERATES.is_match(&title), BUILDS.is_match(&title));
            let rank = match () {
                () if REACHES_OUT.is_match(&text) || REACHES_OUT.is_match(&title) => continue,
                () if title == own => 0,
                () if is_built && title == "build" => 1,
                () if (generates || builds) && text.contains(&*name) => 2,
                () if is_built && builds || !is_built && code.is_some() && generates => 3,
                () => continue,
            };
            let place = if dir == Path::new("") { String::new() } else { format!("cd {} && ", quote(dir)) };
            found.push(((height, rank), place + &command));
        }
        if code == Some(Language::GO)
            && repo.entry(tree, &dir.join("go.mod"))?.is_some()
            && repo.mentions(tree, "^//go:generate ")?
        {
            found.push(((height, 4), format!("go generate -C {} ./...", quote(Path::new(".").join(dir)))));
        }
    }
    found.sort();
    Ok(found.into_iter().take(MOST_TRIED).map(|(_, command)| command).collect())
}

/// A script of `package.json`, or a rule of a Makefile.
struct Task {
    title: String,
    text: String,
    command: String,
}

fn tasks(repo: &Repo, tree: Oid, dir: &Path) -> Result<Vec<Task>> {
    let read = |name: &str| repo.read_text(tree, dir.join(name)).map(Option::unwrap_or_default);
    let manifest: Value = serde_json::from_str(&read("package.json")?).unwrap_or_default();
    let scripts = manifest["scripts"].as_object().into_iter().flatten().map(|(title, text)| Task {
        title: title.clone(),
        text: text.as_str().unwrap_or_default().to_owned(),
        command: format!("npm run {}", quote(title)),
    });
    Ok(scripts.collect())
}
