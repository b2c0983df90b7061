//! The settings that bear on whether and how one test runs.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{Covered, Fingerprint, Fingerprinter};
use crate::change::Part;
use crate::lang::{Language, harness_settings};
use crate::test_id::SourceTest;

impl Fingerprinter<'_> {
    /// The part of a fingerprint that a test shares with the others in its file.
    pub(super) fn harness(&self, test: &SourceTest) -> Result<Fingerprint> {
        let language =
            Language::of(&test.path).filter(|it| !test.names.is_empty() || !it.facts().locks_files_as_text);
        self.known.harnesses.get((test.path.clone(), language), || self.read_harness(&test.path, language))
    }

    fn read_harness(&self, test: &Path, language: Option<Language>) -> Result<Fingerprint> {
        let classifier = self.index.classifier;
        let by_key = language.map_or(&["Makefile"][..], |it| it.facts().settings_files);
        let mut whole = language.map(|it| it.harness_files()).unwrap_or_default();
        whole.push("scripts/run-tests.sh".to_owned());
        let files = self.repo.files(self.tree)?;
        let globs = &classifier.paths.harness;
        let is_declared = |path: &&Path| !globs.patterns().is_empty() && globs.matches(path);
        let declared = || Ok(files.paths().filter(is_declared).map(Path::to_owned).collect());
        let mut paths = self.known.declared_harness.get((), declared)?;
        let mut covered = Covered::default();
        for folder in test.ancestors().skip(1) {
            for path in by_key.iter().map(|name| folder.join(name)) {
                let text = self.repo.read_text(self.tree, &path)?.unwrap_or_default();
                let settings = harness_settings(&path, &text);
                let script = settings.get("scripts.test").map(ToString::to_string).unwrap_or_default();
                for (key, value) in settings.iter().filter(|(key, _)| bears_on(key, test, &script)) {
                    covered.add(format!("the setting {key} in {}", path.display()), value.to_string());
                }
            }
            paths.extend(whole.iter().map(|name| folder.join(name)).filter(|path| files.contains(path)));
        }
        for path in paths.iter().filter(|path| classifier.part_by_path(path) == Part::Harness) {
            let digest = self.file_digest(path)?.unwrap_or_default();
            covered.add(format!("the harness file {}", path.display()), digest);
        }
        Ok(covered.fingerprint())
    }
}

fn bears_on(key: &str, test: &Path, test_script: &str) -> bool {
    static ONLY_REPORTS: LazyLock<Regex> = crate::pattern!(
        r"\.(markers|minversion|log_\w+|console_output_style|junit_\w+|verbose|(collectC|c)overage\w*)(\.|$)"
    );
    let stem = test.file_stem().unwrap_or_default().to_string_lossy();
    match key.split_once('.') {
        Some(("scripts", name)) => matches!(name, "test" | "pretest") || test_script.contains(name),
        Some(("test", target)) => target.split('.').next() == Some(&stem),
        _ => !ONLY_REPORTS.is_match(key),
    }
}
