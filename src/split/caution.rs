//! What a user may not expect of committing all the work.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::work::Work;
use crate::finding::{Finding, Rule};
use crate::git::{Oid, Repo};

pub(super) fn cautions(repo: &Repo, work: &Work, staged: Oid) -> Result<Vec<Finding>> {
    static SECRET: LazyLock<Regex> = crate::pattern!(
        r"(^|/)(\.env(\.(local|prod\w*))?|\.netrc|id_(rsa|ed25519)|credentials\.json|[^/]*\.(pem|key|p12))$"
    );
    let in_work: HashSet<&Path> =
        work.files.iter().flat_map(|it| [&*it.delta.old_path, &*it.delta.path]).collect();
    let in_index = repo.diff(work.base, staged)?;
    let mut findings = Vec::new();
    for delta in in_index.iter().filter(|it| it.new.is_some() && !in_work.contains(&*it.path)) {
        let message = "this has staged changes that the working files lack, so no commit holds them";
        let next = "to commit them use --staged; after --apply, --undo brings them back";
        findings.push(Finding::new(Rule::StagedOnly, message, next).at(&delta.path, None));
    }
    for path in work.files.iter().filter(|it| it.delta.old.is_none()).map(|it| &it.delta.path) {
        if SECRET.is_match(&path.to_string_lossy()) && repo.entry(staged, path)?.is_none() {
            let next = "if it does, add it to .gitignore; after --apply, first run `git stdd split --undo`";
            findings.push(
                Finding::new(Rule::SecretFile, "this untracked file may hold secrets", next).at(path, None),
            );
        }
    }
    Ok(findings)
}
