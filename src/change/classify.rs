//! What a file is, from its path, from how its module is declared, and from what uses it.

use std::path::Path;

use anyhow::Result;

use crate::config::Paths;
use crate::git::{Delta, Entry, Oid, Repo};
use crate::lang::{
    self, Language, ModuleUse, Settings, Source, is_manifest, is_named_as_test, is_test_support,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Production,
    /// Tests, and the helpers, fixtures and snapshots that they read.
    Test,
    /// What decides which tests run, and how.
    Harness,
    Other,
}

#[derive(Clone, Copy)]
pub(crate) struct PathClassifier<'a> {
    pub(crate) repo: &'a Repo,
    pub(crate) paths: &'a Paths,
}

impl Paths {
    /// What a file is by its path alone.
    pub(crate) fn part_of(&self, path: &Path) -> Part {
        self.set_by_user(path).unwrap_or_else(|| by_path(path))
    }

    /// The part that the user's settings give a file.
    /// Where patterns overlap the narrower kinds win, so `production = ["lib"]` can have holes.
    pub(super) fn set_by_user(&self, path: &Path) -> Option<Part> {
        let Self { production, test, harness, other } = self;
        [(harness, Part::Harness), (test, Part::Test), (other, Part::Other), (production, Part::Production)]
            .into_iter()
            .find_map(|(globs, part)| globs.matches(path).then_some(part))
    }
}

impl PathClassifier<'_> {
    pub(crate) fn part(&self, tree: Oid, path: &Path) -> Result<Part> {
        let part = self.conventional_part(tree, path)?;
        let is_used = self.paths.set_by_user(path).is_none() && self.is_used_by_program(tree, path, part)?;
        Ok(if is_used { Part::Production } else { part })
    }

    /// Whether a file is production by its path or by its use. It never parses a file that its path settles.
    pub(crate) fn is_production(&self, tree: Oid, path: &Path) -> bool {
        self.part_by_path(path) == Part::Production
            || self.part(tree, path).is_ok_and(|it| it == Part::Production)
    }

    /// The part of a file, whatever uses it.
    pub(crate) fn conventional_part(&self, tree: Oid, path: &Path) -> Result<Part> {
        if let Some(part) = self.paths.set_by_user(path) {
            return Ok(part);
        }
        Ok(self.declared_part(tree, path)?.unwrap_or_else(|| by_path(path)))
    }

    /// The part of a file, for callers with no tree at hand. It cannot tell what uses the file.
    pub(crate) fn part_by_path(&self, path: &Path) -> Part {
        self.paths.part_of(path)
    }

    pub(super) fn is_for_other_platform(&self, tree: Oid, path: &Path) -> Result<bool> {
        let is_batch_file = path.extension().is_some_and(|it| it == "bat" || it == "cmd");
        Ok(is_batch_file || self.module_uses(tree, path)?.contains(&ModuleUse::OtherPlatform))
    }

    /// The part of a file in a folder where names decide nothing, and a module is a test if it is declared as one.
    fn declared_part(&self, tree: Oid, path: &Path) -> Result<Option<Part>> {
        let Some(facts) = Language::of(path).map(|it| it.facts()) else { return Ok(None) };
        let Some(sources) = facts.declared_folder else { return Ok(None) };
        let files = self.repo.files(tree)?;
        let Some(package) = path.ancestors().find(|dir| files.contains(dir.join(facts.manifest))) else {
            return Ok(None);
        };
        if facts.example_folders.iter().any(|name| path.starts_with(package.join(name))) {
            return Ok(Some(Part::Other));
        }
        let in_fixture = is_test_support(&package.join(facts.manifest).to_string_lossy());
        if in_fixture || !path.starts_with(package.join(sources)) {
            return Ok(None);
        }
        let uses = self.module_uses(tree, path)?;
        let is_test = uses.contains(&ModuleUse::TestsOnly) || uses.is_empty() && is_named_as_test(path);
        Ok(Some(if is_test { Part::Test } else { Part::Production }))
    }

    fn module_uses(&self, tree: Oid, path: &Path) -> Result<Vec<ModuleUse>> {
        Language::of(path).map_or(Ok(Vec::new()), |it| it.module_uses(path, &|file| self.parse(tree, file)))
    }

    /// Whether an edit of a manifest changes its test settings.
    pub(super) fn harness_differs(&self, delta: &Delta) -> Result<bool> {
        let settings = |path: &Path, entry: Option<Entry>| -> Result<Settings> {
            if !is_manifest(path) && !lang::is_workflow(path) || lang::is_lock_file(path) {
                return Ok(Settings::new());
            }
            let bytes = self.repo.content(entry)?.unwrap_or_default();
            Ok(lang::harness_settings(path, &crate::bom::decode(&bytes)))
        };
        Ok(settings(&delta.old_path, delta.old)? != settings(&delta.path, delta.new)?)
    }

    /// A manifest as it is after an edit, with its entry points as before; `None` if those did not change.
    pub(super) fn with_old_entry_points(&self, delta: &Delta) -> Result<Option<String>> {
        // An example may be a package of its own.
        let is_shipped = self.paths.part_of(&delta.path.with_file_name("main.c")) == Part::Production;
        if !is_manifest(&delta.path) || lang::is_lock_file(&delta.path) || !is_shipped {
            return Ok(None);
        }
        let texts = self.repo.content(delta.new)?.zip(self.repo.content(delta.old)?);
        Ok(texts.and_then(|(new, old)| {
            lang::with_entry_points_of(&delta.path, &crate::bom::decode(&new), &crate::bom::decode(&old))
        }))
    }

    pub(crate) fn parse(&self, tree: Oid, path: &Path) -> Result<Option<Source>> {
        let entry = self.repo.entry(tree, path)?.filter(|_| Language::of(path).is_some());
        Ok(self.repo.content(entry)?.and_then(|bytes| Source::parse_any_layout(path, bytes)))
    }
}

/// The part of a file by convention.
fn by_path(path: &Path) -> Part {
    let text = path.to_string_lossy();
    let is_readme = path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme"));
    let is_document = is_readme && !text.contains("fixtures/") && !text.contains("testdata/")
        || ["docs/", "doc/", "specs/", "spec/"].iter().any(|top| text.starts_with(top))
            && text.ends_with(".md")
        || [".github/", ".planning/", ".claude/", ".cursor/"].iter().any(|top| text.starts_with(top));
    // A numbered feature's folder has reports and bundles beside its documents.
    let is_numbered =
        |rest: &str| rest.starts_with(|first: char| first.is_ascii_digit()) && rest.contains('/');
    let is_record = text.strip_prefix("specs/").is_some_and(is_numbered)
        && [".json", ".tsv"].iter().any(|it| text.ends_with(it));
    if lang::is_harness(&text) {
        Part::Harness
    } else if let Some(below) = text.strip_prefix(".hats/") {
        // All in the team's folder is notes, but for feature files and the tests that QA keeps.
        let is_note = |name: &str| name == "read-allow" || name.ends_with(".md") && !name.contains('/');
        let is_test = below.strip_prefix("qa/").is_some_and(|name| !is_note(name) && !is_manifest(path));
        if is_test || below.ends_with(".feature") { Part::Test } else { Part::Other }
    } else if is_document || is_record {
        Part::Other
    } else if lang::is_main_source_set(&text) || lang::is_found_by_folder(&text) {
        Part::Production
    } else if is_named_as_test(path) || is_test_support(&text) {
        Part::Test
    } else if is_manifest(path) || lang::is_not_code(&text.to_lowercase()) {
        Part::Other
    } else {
        Part::Production
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_sorted_by_convention() {
        let cases = [
            (Part::Production, "src/click/testing.py src/contest.py lib/latest.js column_spec.py"),
            (Part::Production, "src/main/java/test/Fixture.java app/words.txt license.go src/docs/page.ts"),
            (Part::Production, "app/templates/mail.md templates/tests/list.html db/migrations/2_ab_test.sql"),
            (Part::Production, "app/migrations/0002_ab_test.py locales/en/speed-test.json"),
            (Part::Test, "tests/templates/a.html migrations/up_test.go templates/testdata/a.html"),
            (Part::Other, "docs/templates/a.html app/migrations/README.md"),
            (Part::Test, "tests/data/a.md a_test.go src/a.test.tsx test_a.py src/__snapshots__/a.snap"),
            (Part::Test, "src/test/java/TaxTest.java pkg/testdata/go.mod spec/tax_spec.rb app/tests.py"),
            (Part::Test, ".hats/qa/steps.py .hats/qa/data/a.md .hats/shared/specs/cart.feature"),
            (
                Part::Test,
                "features/steps/a.py features/environment.py features/support/world.js a/step_definitions/b.ts",
            ),
            (Part::Production, "src/features/steps/a.ts features/support/Page.tsx features/cart/api.ts"),
            (Part::Other, ".hats/qa/notes.md .hats/qa/package.json .hats/tasks/0001-mend-tests/task.md"),
            (Part::Harness, "tests/conftest.py jest.config.js web/.mocharc.yml scripts/run-tests.sh"),
            (Part::Other, "README.md docs/conf.py .github/workflows/test.yml Cargo.lock types/a.d.ts"),
            (
                Part::Other,
                "docs/specs/tax.md specs/001/spec.md specs/001-a/cases.json requirements-dev.txt LICENSE-MIT tests/README.md",
            ),
        ];
        for (part, paths) in cases {
            for path in paths.split(' ') {
                assert_eq!(by_path(Path::new(path)), part, "{path}");
            }
        }
    }
}
