//! Whether a new source file has the spec and the test that it needs.

use std::path::{Path, PathBuf};

use super::{FOLDER, feature_name, specs};
use crate::change::{Part, is_code};
use crate::config::Config;
use crate::finding::{Finding, Rule};
use crate::lang::{Language, Source, is_package_marker, test_beside};
use crate::store;

/// This file names a feature that may go ahead without a spec or a test.
const IN_PROGRESS: &str = ".tdd-in-progress";

pub(crate) struct NewSource<'n> {
    /// From the root, as are `companions`.
    pub(crate) path: &'n Path,
    pub(crate) content: Option<&'n [u8]>,
    /// The files that are being written with it.
    pub(crate) companions: &'n [&'n Path],
}

impl NewSource<'_> {
    pub(crate) fn objection(&self, root: &Path, config: &Config) -> Option<Finding> {
        let below = config.spec.sources.iter().find_map(|source| self.path.strip_prefix(source).ok())?;
        let is_package_mark =
            is_package_marker(self.path) && self.content.is_some_and(|it| it.trim_ascii().is_empty());
        if !is_code(self.path)
            || is_package_mark
            || is_test(config, self.path)
            || config.paths.part_of(self.path) != Part::Production
        {
            return None;
        }
        let features = features(below);
        let marker = store::read_text(&root.join(IN_PROGRESS)).ok().flatten().unwrap_or_default();
        let mut marked =
            marker.lines().chain(marker.split([' ', '\t', '\r', '\n', ':', '=', ','])).map(subject);
        if marked.any(|name| features.contains(&name)) {
            return None;
        }
        let mut specified: Vec<String> = specs(root).into_iter().map(|(_, feature)| feature).collect();
        let fresh = self
            .companions
            .iter()
            .filter_map(|path| path.strip_prefix(FOLDER).ok()?.to_str()?.strip_suffix(".md"));
        specified.extend(fresh.map(feature_name));
        let spec = features.iter().find(|feature| specified.contains(feature));
        let feature = spec.or(features.first())?;
        let write_spec = format!("write the spec with `git stdd spec new {feature}`");
        let failing_test = |path: PathBuf| format!("write a failing test, such as {}", path.display());
        let write_test = match Language::of(self.path) {
            Some(language) if language.facts().keeps_tests_inline => {
                "put a #[test] in the new file, with a stub that fails it".to_owned()
            }
            Some(language) => failing_test(language.usual_test(self.path, feature)),
            None => failing_test(test_beside(self.path, "_test")),
        };
        let (lacks, next) = match (spec.is_some(), self.has_test(root, config, &features)) {
            (true, true) => return None,
            (true, false) => (format!("no test of `{feature}`"), write_test),
            (false, true) => (format!("no spec ({FOLDER}/{feature}.md)"), write_spec),
            (false, false) => (
                format!("no spec ({FOLDER}/{feature}.md) and no test"),
                format!("{write_spec}, then {write_test}"),
            ),
        };
        let message = format!("{} is a new source file with {lacks}", self.path.display());
        Some(Finding::new(Rule::NoSpec, message, next).at(self.path, None))
    }

    /// Whether it has a test: in the file itself, beside it, or in a folder of tests above it.
    fn has_test(&self, root: &Path, config: &Config, features: &[String]) -> bool {
        let inline = self.content.filter(|_| Language::says(self.path, |it| it.keeps_tests_inline));
        let source = inline.and_then(|it| Source::parse(self.path, it.to_vec()));
        if source.is_some_and(|it| !it.tests().is_empty()) {
            return true;
        }
        let above = self.path.ancestors().skip(1);
        let folders =
            above.flat_map(|folder| ["tests", "test", "__tests__", "spec"].map(|name| folder.join(name)));
        let beside = walkdir::WalkDir::new(root.join(self.path).with_file_name("")).max_depth(1);
        let walks =
            [beside].into_iter().chain(folders.map(|folder| walkdir::WalkDir::new(root.join(folder))));
        let files = walks
            .flatten()
            .flatten()
            .filter_map(|file| Some(file.path().strip_prefix(root).ok()?.to_owned()));
        let own_name = subject(&self.path.to_string_lossy());
        files.chain(self.companions.iter().map(|path| path.to_path_buf())).any(|path| {
            let name = subject(&path.to_string_lossy());
            let folder = subject(&path.with_file_name("").to_string_lossy());
            let is_about =
                [format!("{folder}-{name}"), folder].iter().chain([&name]).any(|it| features.contains(it))
                    || name == own_name && path.parent() == self.path.parent();
            is_about && is_code(&path) && is_test(config, &path)
        })
    }
}

fn is_test(config: &Config, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    [".test.", ".spec.", "_test.", "_spec."].iter().any(|mark| name.contains(mark))
        || config.paths.part_of(path) == Part::Test
}

/// The feature that a file is named after, be it the code, its test or its spec.
fn subject(path: &str) -> String {
    let name = Path::new(path.trim()).file_name().unwrap_or_default().to_string_lossy();
    let name = feature_name(name.split('.').next().unwrap_or_default());
    let bare = name.strip_prefix("test-").unwrap_or(&name);
    ["-test", "-tests", "-spec"].iter().find_map(|mark| bare.strip_suffix(mark)).unwrap_or(bare).to_owned()
}

/// What the feature of `tax/rate.ts` may be called: `rate` or `tax-rate`. That of `tax/index.ts` is `tax`.
fn features(below: &Path) -> Vec<String> {
    let stem =
        |name: &std::ffi::OsStr| feature_name(name.to_string_lossy().split('.').next().unwrap_or_default());
    let mut names: Vec<String> = below.iter().map(stem).collect();
    if names.len() > 1
        && names.last().is_some_and(|name| ["index", "mod", "init", "main"].contains(&name.as_str()))
    {
        names.pop();
    }
    (0..names.len()).rev().map(|start| names[start..].join("-")).collect()
}
