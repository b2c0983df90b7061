//! Bringing the skills and agents of several projects up to date with this binary.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::files::{CLAUDE, HARNESSES};
use super::ownership::{self, Found, VENDOR};
use super::{Harnesses, Plan, places};
use crate::finding::Finding;
use crate::git::Repo;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Check,
    DryRun,
    Upgrade,
}

pub(crate) struct UpgradeOptions {
    pub(crate) mode: Mode,
    pub(crate) harnesses: Harnesses,
    /// Also install where the pipeline has never been used.
    pub(crate) adopt: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Outcome {
    Upgraded,
    DryRunOk,
    SkippedMissing,
    SkippedReadonlyMount,
    SkippedNoVendor,
    Writable,
    ReadonlyMount,
    Failed,
    VerifyFailed,
}

/// The result for one project, with the keys that Damascus prints.
#[derive(Serialize)]
pub(crate) struct Consumer {
    pub(crate) path: String,
    name: String,
    exists: bool,
    writable: bool,
    harnesses: Vec<&'static str>,
    has_v02_hone_skill: bool,
    vendor_damascus_sha: Option<String>,
    pub(crate) status: Outcome,
    /// Why it failed.
    #[serde(skip)]
    pub(crate) problems: Vec<String>,
}

/// The projects directly in a folder. A link there may lead anywhere, so it is not one.
pub(crate) fn scan(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut projects = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() && [".git", CLAUDE].iter().any(|it| entry.path().join(it).exists()) {
            projects.push(entry.path());
        }
    }
    projects.sort();
    Ok(projects)
}

pub(crate) fn upgrade(path: &Path, options: &UpgradeOptions) -> Consumer {
    let root = soft_canonicalize::soft_canonicalize(path).unwrap_or(path.to_owned());
    let exists = root.is_dir();
    let writable = exists && rustix::fs::access(&root, rustix::fs::Access::WRITE_OK).is_ok();
    let (status, problems) = match options.mode {
        _ if !exists => (Outcome::SkippedMissing, Vec::new()),
        Mode::Check => (if writable { Outcome::Writable } else { Outcome::ReadonlyMount }, Vec::new()),
        _ if !writable => (Outcome::SkippedReadonlyMount, Vec::new()),
        _ if !options.adopt && !uses_the_pipeline(&root) => (Outcome::SkippedNoVendor, Vec::new()),
        mode => match install(&root, options) {
            Err(error) => (Outcome::Failed, vec![format!("{error:#}")]),
            Ok(problems) if !problems.is_empty() => (Outcome::VerifyFailed, problems),
            Ok(none) => (if mode == Mode::DryRun { Outcome::DryRunOk } else { Outcome::Upgraded }, none),
        },
    };
    let harnesses: Vec<&str> = HARNESSES.into_iter().filter(|it| root.join(it).is_dir()).collect();
    Consumer {
        path: root.to_string_lossy().into_owned(),
        name: root.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        exists,
        writable,
        has_v02_hone_skill: harnesses.iter().any(|it| root.join(it).join("skills/hone/SKILL.md").is_file()),
        harnesses,
        vendor_damascus_sha: pin(&root),
        status,
        problems,
    }
}

fn uses_the_pipeline(root: &Path) -> bool {
    let is_a_sign = |path: &PathBuf| {
        matches!(ownership::look(root, path), Ok(Found::Ours(_) | Found::Edited | Found::Vendored(_)))
    };
    root.join(VENDOR).is_dir() || places(root, &HARNESSES).iter().any(is_a_sign)
}

/// Returns what is still wrong afterwards, or would be.
fn install(root: &Path, options: &UpgradeOptions) -> Result<Vec<String>> {
    let plan = Plan::install(root, options.harnesses)?;
    let findings = if options.mode == Mode::DryRun {
        plan.findings
    } else {
        plan.apply()?;
        Plan::install(root, options.harnesses)?.differences()
    };
    let errors = findings.into_iter().filter(Finding::is_error);
    Ok(errors.map(|it| format!("{}; {}", it.message, it.next)).collect())
}

/// The commit of the submodule, if `HEAD` still has one. A consumer need not be a repository.
fn pin(root: &Path) -> Option<String> {
    let repo = Repo::open(root).ok().filter(|repo| repo.root == root)?;
    let entry = repo.entry(repo.head_tree().ok()?, Path::new(VENDOR)).ok()??;
    entry.is_submodule().then(|| entry.oid.to_string())
}
