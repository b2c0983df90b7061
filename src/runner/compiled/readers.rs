//! Finding the tests that read a watched file as text, by the path in their source.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::lang::{Language, Source, has_word};
use crate::runner::contract::Run;
use crate::runner::reach::{Reach, Visitor};
use crate::test_id::SourceTest;

pub(super) fn add(run: &Run<'_>, watched: &[Source], reach: &mut Reach) {
    /// A path, and the name of the constant or variable that is given its text, if there is one.
    static MENTION: LazyLock<Regex> = crate::pattern!(
        r#"(?:\b(?:const|static|var)\s+(?<holder>\w+)[^;\n"`]*)?["`](?<path>[^"`\n]+\.(?:rs|go))["`]"#
    );
    static EMBEDDING: LazyLock<Regex> =
        crate::pattern!(r"//go:embed (?<path>\S+\.go)\s+(?:var\s+)?(?<holder>\w+)");
    let names = Vec::from_iter(watched.iter().filter_map(|source| source.path.file_name()?.to_str()));
    for file in run.files.paths().filter(|path| Language::of(path) == run.suite.runner.language()) {
        let text = run.read(file);
        let Some(own) = names.iter().any(|name| text.contains(name)).then(|| run.source(file)).flatten()
        else {
            continue;
        };
        let text = String::from_utf8_lossy(own.bytes());
        for found in MENTION.captures_iter(&text).chain(EMBEDDING.captures_iter(&text)) {
            let Some(source) = watched.iter().find(|it| leads_to(file, &found["path"], &it.path)) else {
                continue;
            };
            for test in own.tests() {
                let code = text.get(test.range.clone()).unwrap_or_default();
                let is_reader = test.range.contains(&found.get_match().start())
                    || found.name("holder").is_some_and(|holder| {
                        let is_local = own.test_ranges().around(&holder.range()).next().is_some();
                        !is_local && has_word(code, holder.as_str())
                    });
                let test = SourceTest { path: file.to_owned(), names: test.names };
                let numbers =
                    (0..reach.tests.len()).filter(|at| is_reader && test.matches(&reach.tests[*at].0));
                Vec::from_iter(numbers)
                    .into_iter()
                    .for_each(|it| reach.add_reader(&source.path, Visitor::Test(it)));
            }
        }
    }
}

/// Whether a path in `file` leads to `target`, from its folder or one above it, where its package may be.
fn leads_to(file: &Path, written: &str, target: &Path) -> bool {
    let folders = file.ancestors().skip(1).take(if written.contains('/') { usize::MAX } else { 1 });
    folders
        .map(|folder| path_clean::clean(folder.join(written.trim_start_matches('/'))))
        .any(|it| it == target)
}
