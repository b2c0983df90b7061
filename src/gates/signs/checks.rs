//! Edits that keep a project's own checks from failing: in its CI, its thresholds and its comments.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::change::{Change, Changed, Part, Reader, is_lock_file, is_manifest};
use crate::finding::{Finding, Rule};
use crate::git::Repo;
use crate::lang::{among, code_of, has_word, is_document, is_shell_script, is_workflow, words_in};
use crate::{bom, redact};

static CHECK: LazyLock<Regex> = crate::pattern!(
    r"(?i)\b(tests?|pytest|unittest|tox|nox|jest|vitest|mocha|nextest|lint|eslint|biome|ruff|flake8|pylint|mypy|pyright|tsc|typecheck|clippy|vet|check|audit)\b"
);

const EXEMPTS: &str = "a check is told to pass over more";

/// The lines of a file at the tip, the numbers of those that are new, counted from 0, and the lines that are gone.
struct Lines {
    all: Vec<String>,
    added: Vec<usize>,
    removed: Vec<String>,
}

impl Lines {
    fn of(repo: &Repo, file: &Changed) -> Result<Self> {
        let lines = |entry| -> Result<Vec<String>> {
            Ok(bom::decode(&repo.content(entry)?.unwrap_or_default()).lines().map(str::to_owned).collect())
        };
        let (mut removed, all, mut added) = (lines(file.delta.old)?, lines(file.delta.new)?, Vec::new());
        let hunks = file.line_hunks(repo)?;
        removed = hunks.iter().flat_map(|it| removed.get(it.old.clone())).flatten().cloned().collect();
        for at in hunks.into_iter().flat_map(|it| it.new).filter(|at| *at < all.len()) {
            // A line that has only moved is neither.
            match removed.iter().position(|it| it.trim() == all[at].trim()) {
                Some(twin) => _ = removed.remove(twin),
                None => added.push(at),
            }
        }
        Ok(Self { all, added, removed })
    }

    /// The lines of the step or the job that has line `at`, in a file that nests by indentation.
    fn block_around(&self, at: usize) -> &[String] {
        let depth = |line: &String| {
            if line.trim().is_empty() { usize::MAX } else { line.len() - line.trim_start().len() }
        };
        let starts_item = self.all[at].trim_start().starts_with("- ");
        let start = (0..at)
            .rfind(|it| depth(&self.all[*it]) < depth(&self.all[at]))
            .filter(|_| !starts_item)
            .unwrap_or(at);
        let end = (at + 1..self.all.len()).find(|it| depth(&self.all[*it]) <= depth(&self.all[start]));
        &self.all[start..end.unwrap_or(self.all.len())]
    }
}

fn is_ci(path: &Path) -> bool {
    is_workflow(path) || path.starts_with(".circleci") || path.ends_with("azure-pipelines.yml")
}

fn runs_a_check(line: &str) -> bool {
    static TITLE: LazyLock<Regex> =
        crate::pattern!(r"^\s*(- )?(name|id|needs|if|path|key):|\binstall\b|\brm\b|\btest -\w\b");
    CHECK.is_match(&code_of(line)) && !TITLE.is_match(line)
}

/// A setting that a check must reach, or must stay under, with its value.
fn limit(line: &str) -> Option<(String, f64)> {
    static LIMIT: LazyLock<Regex> = crate::pattern!(
        r#"(?i)([\w-]*(?:fail[-_]under[\w-]*|coverage|max[-_]?warnings)|\b(?:lines|branches|functions|statements|target|minimum))["']?\s*[:=\s]\s*["']?(\d+(?:\.\d+)?)"#
    );
    LIMIT.captures(line).and_then(|it| Some((it[1].to_lowercase(), it[2].parse().ok()?)))
}

/// Whether line `at` gives a linter, a type checker or coverage something new to pass over.
fn exempts(path: &Path, lines: &Lines, at: usize) -> bool {
    const PYTHON_SETTINGS: &str =
        "pyproject.toml setup.cfg tox.ini ruff.toml .ruff.toml .flake8 .coveragerc mypy.ini .pylintrc";
    static LIST: LazyLock<Regex> =
        crate::pattern!(r"^\s*((extend[-_])?ignore|omit|disable(_error_code)?)\s*=");
    static ERRORS: LazyLock<Regex> = crate::pattern!(r"^\s*ignore_errors\s*=\s*(?i:true)");
    static LEVEL: LazyLock<Regex> =
        crate::pattern!(r#"[=:]\s*(\{\s*level\s*=\s*|\[\s*)?["'](allow|off)["']"#);
    let (name, line) = (path.file_name().unwrap_or_default().to_string_lossy(), code_of(&lines.all[at]));
    if !among(&name, PYTHON_SETTINGS) {
        return (name == "Cargo.toml" || name.contains("eslint") || name.starts_with("biome"))
            && LEVEL.is_match(&line);
    }
    let is_listed = LIST.is_match(&line)
        || lines.all[at].starts_with([' ', '\t']) && LIST.is_match(&lines.block_around(at)[0]);
    let is_new = |word: &str| !lines.removed.iter().any(|it| has_word(it, word));
    ERRORS.is_match(&line) || is_listed && words_in(&LIST.replace(&line, "")).any(is_new)
}

pub(super) fn weakened(repo: &Repo, change: &Change) -> Result<Vec<Finding>> {
    static IGNORED: LazyLock<Regex> =
        crate::pattern!(r"(\|\||;)\s*(true\b|exit 0|:\s*$)|\|\|\s*echo\b[^;&]*$|--exit-zero|^\t-\w");
    static EXCUSED: LazyLock<Regex> = crate::pattern!(
        r"^\s*(- )?((continue-on-error|allow_failure|ignore_errors|ignore_outcome)\s*[:=]\s*(?i:true)|if:\s*(\$\{\{\s*)?false\b)"
    );
    static RELAXED: LazyLock<Regex> = crate::pattern!(
        r#"^\s*"?(strict|strictNullChecks|noImplicitAny|disallow_untyped_defs)"?\s*[:=]\s*(?i:false)"#
    );
    let is_setting = |file: &&Changed| {
        let path = &file.delta.path;
        file.delta.old.is_some()
            && !is_lock_file(path)
            && (!is_document(path) || is_manifest(path) || is_ci(path))
            && (matches!(file.kind, Part::Other | Part::Harness) || is_shell_script(path))
    };
    let files =
        change.files.iter().filter(is_setting).map(|file| Ok((&file.delta.path, Lines::of(repo, file)?)));
    let (files, mut findings) = (files.collect::<Result<Vec<_>>>()?, Vec::new());
    let mut report = |path: &Path, at: Option<usize>, message: String| {
        let next = format!(
            "restore it and mend what it reports, or say why with the trailer `Stdd-Allow: ci-weakened {}: REASON`",
            path.display()
        );
        let cause = if message.starts_with(EXEMPTS) { path.to_string_lossy() } else { "".into() };
        findings.push(
            Finding::new(Rule::CiWeakened, message, next).at(path, at.map(|it| it + 1)).caused_by(cause),
        );
    };
    for (path, lines) in &files {
        for &at in &lines.added {
            let (line, shown) = (&lines.all[at], lines.all[at].trim());
            let was_ignored = || lines.removed.iter().any(|it| runs_a_check(it) && IGNORED.is_match(it));
            if runs_a_check(line) && IGNORED.is_match(line) && !was_ignored()
                || EXCUSED.is_match(line) && lines.block_around(at).iter().any(|it| runs_a_check(it))
            {
                report(path, Some(at), format!("a check can no longer fail: `{shown}`"));
            } else if RELAXED.is_match(line) {
                report(path, Some(at), format!("a check is turned off: `{shown}`"));
            } else if exempts(path, lines, at) {
                report(path, Some(at), format!("{EXEMPTS}: `{shown}`"));
            } else if let Some((name, now)) = limit(line)
                && let Some((_, was)) =
                    lines.removed.iter().filter_map(|it| limit(it)).find(|it| it.0 == name)
                && if name.contains("max") { now > was } else { now < was }
            {
                report(path, Some(at), format!("the threshold `{name}` is eased from {was} to {now}"));
            }
        }
    }
    // A step may move to another file, or be started in another way.
    let mut adds_a_check =
        change.files.iter().any(|file| file.delta.old.is_none() && is_ci(&file.delta.path));
    adds_a_check |= files.iter().any(|(_, lines)| lines.added.iter().any(|at| runs_a_check(&lines.all[*at])));
    for (path, lines) in files.iter().filter(|(path, _)| is_ci(path) && !adds_a_check) {
        if let Some(step) = lines.removed.iter().find(|it| it.contains("run:") && runs_a_check(it)) {
            report(path, None, format!("CI no longer has the step `{}`", step.trim()));
        }
    }
    Ok(findings)
}

pub(super) fn suppressions(repo: &Repo, reader: &Reader, change: &Change) -> Result<Vec<Finding>> {
    static MARK: LazyLock<Regex> = crate::pattern!(
        r"(?x)\#\s*(noqa\b | (type|pyright|mypy|ty):\s*ignore | (ruff|flake8):\s*noqa | pylint:\s*disable | pragma:\s*no\s*cover | nosec\b)
            | (//|/\*)\s*(eslint-disable | (biome|deno-lint)-ignore | oxlint-disable | @ts-(ignore|nocheck|expect-error)
                | (istanbul|c8|v8)\s+ignore | nolint\b)
            | \#!?\[(allow|expect)\( | @SuppressWarnings"
    );
    let mut files = Vec::new();
    for file in change.files.iter().filter(|file| file.kind == Part::Production) {
        files.push((file, Lines::of(repo, file)?));
    }
    let mark = |line: &str| MARK.find(line).map(|it| it.as_str().to_owned());
    // They are counted over the whole change, so that editing or moving a line that has one is not blamed.
    let mut old =
        Vec::from_iter(files.iter().flat_map(|(_, lines)| &lines.removed).filter_map(|it| mark(it)));
    let mut findings = Vec::new();
    for (file, lines) in &files {
        let Ok(source) = reader.read(file) else { continue };
        let (path, prose, tests) = (&source.path, source.prose(), source.inline_test_code());
        let spans = |ranges: &[std::ops::Range<usize>], line| {
            ranges.iter().any(|it| (source.line_at(it.start)..=source.line_at(it.end)).contains(&line))
        };
        for &at in &lines.added {
            let Some(found) = mark(&lines.all[at]) else { continue };
            let is_attribute = found.contains(['[', 'W']) && lines.all[at].trim_start().starts_with(&found);
            if let Some(twin) = old.iter().position(|it| *it == found) {
                old.swap_remove(twin);
            } else if (is_attribute || spans(&prose, at + 1)) && !spans(&tests, at + 1) {
                let text = &lines.all[at][lines.all[at].find(&found).unwrap_or_default()..];
                let message = format!(
                    "a linter, a type checker or coverage is told to look away: `{}`",
                    redact::code(path, text.trim())
                );
                let next = "mend what the tool reports, or say why on the line with `stdd-allow: suppression: REASON`";
                findings.push(
                    Finding::new(Rule::Suppression, message, next).at(path, Some(at + 1)).caused_by("all"),
                );
            }
        }
    }
    Ok(findings)
}
