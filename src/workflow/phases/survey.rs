//! `map-codebase`: the facts that can be read from the files, with room for what a reader finds.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use heck::ToShoutyKebabCase;
use serde_json::json;

use super::folder::TOP;
use super::{Draft, Folder, Reply, row};
use crate::change::{Part, is_code, is_manifest};
use crate::config::Config;
use crate::git::Repo;
use crate::lang::{Language, Source};
use crate::runner;

const MOST_ROWS: usize = 100;

fn table(head: [&str; 2], rows: impl IntoIterator<Item = (String, String)>) -> String {
    let mut rows = rows.into_iter().map(|(one, other)| row(&[&one, &other]));
    let shown: String = rows.by_ref().take(MOST_ROWS).collect();
    let more = rows.next().map(|_| format!("\nOnly the first {MOST_ROWS} are listed.\n"));
    format!("{}|---|---|\n{shown}{}", row(&head), more.unwrap_or_default())
}

/// Makes a table of how often each key occurs, the commonest first.
fn tally(what: &str, keys: impl Iterator<Item = String>) -> String {
    let mut counts = BTreeMap::<String, usize>::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    table([what, "Files"], counts.into_iter().map(|(key, count)| (key, count.to_string())))
}

impl Folder {
    pub(crate) fn map_codebase(&self, repo: &Repo, only: Option<&Path>, draft: &Draft) -> Result<Reply> {
        let only = only.map(fs_err::canonicalize).transpose()?.unwrap_or(self.root.clone());
        ensure!(only.starts_with(&self.root), "{} is outside the repository", only.display());
        let (config, tree) = (Config::load(&self.root)?, repo.working_tree()?);
        let files = repo.files(tree)?;
        let all: Vec<&Path> = files
            .paths()
            .filter(|path| !path.starts_with(TOP) && self.root.join(path).starts_with(&only))
            .collect();
        let code = |part| {
            let settings = &config.paths;
            all.iter().copied().filter(move |path| is_code(path) && settings.part_of(path) == part)
        };
        let folder = |path: &Path| {
            let parent = path.parent().filter(|it| *it != Path::new(""));
            format!("{}/", parent.unwrap_or(Path::new(".")).display())
        };
        let extension = |path: &Path| Some(format!(".{}", path.extension()?.to_string_lossy()));

        let suites = runner::suites(repo, tree, &config.suites)?;
        let manifests = all
            .iter()
            .filter(|path| is_manifest(path))
            .map(|it| ("manifest".to_owned(), it.display().to_string()));
        let tools = suites.iter().map(|suite| ("tests".to_owned(), suite.to_string())).chain(manifests);
        let mut types = Vec::new();
        for path in code(Part::Production).filter(|path| Language::of(path).is_some()) {
            let source = repo.read(tree, path)?.and_then(|bytes| Source::parse(path, bytes));
            let found = source.iter().flat_map(Source::public_types);
            types.extend(found.map(|it| (it.name, format!("{}:{}", path.display(), it.line))));
            if types.len() > MOST_ROWS {
                break;
            }
        }
        let languages = tally("Kind", code(Part::Production).filter_map(extension))
            + "\n"
            + &table(["Found", "What"], tools);
        let sources = tally("Folder", code(Part::Production).map(folder));
        let tests = tally("Tests in", code(Part::Test).map(folder));
        let types = table(["Type", "Place"], types);
        let documents = [
            ("Stack", languages, "Versions, frameworks, and how to build it"),
            ("Architecture", sources, "Each folder's job, and how data flows"),
            ("Conventions", tests, "How code, errors and tests are written here"),
            ("Concerns", String::new(), "What is fragile, unsafe or untested, with its place"),
            ("Domain Hints", types, "Which types are domain terms, and which folders are bounded contexts"),
        ];
        let (folder, mut lines, mut files) = (self.top("codebase"), Vec::new(), Vec::new());
        for (title, facts, hint) in documents {
            let path = self.document(&folder, &format!("{}.md", title.to_shouty_kebab_case()));
            let mut reply = self.write(&path, &format!("# {title}\n\n[{hint}]\n\n{facts}"), draft)?;
            lines.append(&mut reply.lines);
            files.push(reply.facts["files"][0].take());
        }
        Ok(Reply::of_lines(lines, json!({"files": files})))
    }
}
