//! Finding Ruby's suites, and the usual way to run each.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::git::Files;
use crate::lang::{Language, has_word};
use crate::runner::contract::{Runner, Runners, Suite};
use crate::runner::project::{Project, ending};
use crate::runner::stated;

/// The helpers and the first few tests of a folder show its runner.
const MOST_READ: usize = 12;

/// Whether a file of Ruby is named like one with tests, as `test_tax.rb`, `tax_spec.rb` and `spec_tax.rb` are.
pub(super) fn holds_tests(path: &Path) -> bool {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let words = [name.split('_').next(), name.rsplit('_').next()];
    words.iter().flatten().any(|word| ["test", "spec"].contains(word)) && !name.ends_with("helper")
}

/// A suite is a `spec` or `test` folder with tests for a runner that we know.
pub(super) fn detect(project: &Project<'_>, runners: Runners) -> Result<Vec<Suite>> {
    let is_for_tests = |folder: &&Path| folder.ends_with("spec") || folder.ends_with("test");
    let tests = ending(&project.files, ".rb").filter(|path| holds_tests(path));
    let folders = BTreeSet::from_iter(tests.filter_map(|path| path.ancestors().filter(is_for_tests).last()));
    let mut suites: Vec<Suite> = Vec::new();
    for folder in &folders {
        let (dir, mut text) = (folder.parent().unwrap_or(folder), String::new());
        let mut files = Vec::from_iter(ending(&project.files, ".rb").filter(|path| path.starts_with(folder)));
        files.sort_by_key(|path| !path.to_string_lossy().ends_with("helper.rb"));
        for path in files.into_iter().take(MOST_READ) {
            text += &project.read(path)?.to_lowercase();
        }
        let name = match () {
            () if has_word(&text, "minitest") && !has_word(&text, "rspec")
                || text.contains("rails/test_help") =>
            {
                "minitest"
            }
            () if text.contains("test/unit") || text.contains("test::unit") => "test-unit",
            () if has_word(&text, "rspec") || has_word(&text, "describe") => "rspec",
            () => continue,
        };
        let Some(runner) = runners.named(name) else { continue };
        if !suites.iter().any(|it| it.dir() == dir && it.runner.name() == runner.name()) {
            suites.push(Suite::new(runner, dir, None));
        }
    }
    let homes = Vec::from_iter(suites.iter().map(|suite| suite.dir().to_owned()));
    // A stated command may be that of either suite of a folder that has two.
    for suite in
        suites.iter_mut().filter(|suite| homes.iter().filter(|home| *home == suite.dir()).count() == 1)
    {
        if let Some(stated) = stated::suite(project, runners, Language::RUBY, suite.dir(), &homes)? {
            *suite = Suite { runner: suite.runner, ..stated };
        }
    }
    Ok(suites)
}

pub(super) fn usual_command(
    files: &Files,
    dir: &Path,
    runner: &Runner,
    read: &dyn Fn(&Path) -> String,
) -> String {
    const EVERY_FILE: &str = r#"ruby -Ilib -Itest -Ispec -e 'Dir["{test,spec}/**/{test_*,spec_*,*_test,*_spec}.rb"].grep_v(/helper[.]rb$/).sort.each { |file| require "./#{file}" }'"#;
    let rakefile = read(&dir.join("Rakefile"));
    let has_task =
        ["TestTask.new do", "TestTask.new {", "TestTask.create", ":test", "test:", "\"test\"", "'test'"];
    let command = match () {
        () if runner.name() == "rspec" => "rspec",
        () if files.contains(dir.join("bin/rails")) => "ruby bin/rails test",
        () if has_task.iter().any(|it| rakefile.contains(it)) => "rake test",
        // These specs are RSpec's.
        () if files.contains(dir.join(".rspec")) => &EVERY_FILE.replace("{test,spec}", "test"),
        () => EVERY_FILE,
    };
    let has_bundle = dir.ancestors().any(|it| files.contains(it.join("Gemfile")));
    format!("{}{command}", if has_bundle { "bundle exec " } else { "" })
}
