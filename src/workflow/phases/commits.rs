//! Committing a task's files, or the planning documents, and nothing else.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;

use super::folder::TOP;
use super::{Folder, Reply, TaskId, one_line};
use crate::config::Planning;
use crate::finding::and_more;
use crate::git::Repo;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Step {
    Red,
    Green,
    Refactor,
}

fn nothing(why: &str) -> Reply {
    Reply::new(format!("nothing was committed: {why}"), json!({"commit": null, "committed": []}))
}

fn commit(repo: &Repo, paths: &[PathBuf], subject: &str) -> Result<Reply> {
    let (is_made, said) = repo.commit_only(paths, subject)?;
    ensure!(is_made, "git or one of its hooks refused the commit, so nothing was changed:\n{said}");
    let made = repo.resolve("HEAD")?;
    let names: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
    let text = format!("committed {} {}\n  {}\n{said}", made.short_id(), made.subject(), names.join("\n  "));
    Ok(Reply::new(text, json!({"commit": made.id.to_string(), "committed": names})))
}

impl Folder {
    pub(crate) fn commit_task(
        &self,
        repo: &Repo,
        id: TaskId,
        step: Option<Step>,
        description: &str,
    ) -> Result<Reply> {
        let (name, scope) = self.task(id)?;
        ensure!(!scope.is_empty(), "{id} lists no <files>; list them, or commit with git");
        let (own, mut left): (Vec<PathBuf>, Vec<PathBuf>) =
            repo.uncommitted()?.into_iter().partition(|it| scope.holds(it));
        let kind = match step {
            None => "feat",
            Some(Step::Red) => "red",
            Some(Step::Green) => "green",
            Some(Step::Refactor) => "refactor",
        };
        let title = [description, &name].map(one_line).into_iter().find(|it| !it.is_empty());
        let title = title.unwrap_or(format!("task {}", id.task));
        let subject = format!("{kind}({:02}-{:02}): {title}", id.phase, id.plan);
        let mut reply = if own.is_empty() {
            nothing("none of the task's files has changed")
        } else {
            commit(repo, &own, &subject)?
        };
        left.retain(|path| !path.starts_with(TOP));
        if let Some(first) = left.first() {
            let more = and_more(left.len());
            reply.lines.push(format!("left out, as not in the task's <files>: {}{more}", first.display()));
        }
        reply.facts["left"] = left.iter().map(|path| path.to_string_lossy()).collect();
        Ok(reply)
    }

    pub(crate) fn commit_docs(&self, repo: &Repo, message: &str) -> Result<Reply> {
        if Planning::load(&self.root)?.git.commit_docs == Some(false) {
            return Ok(nothing(&format!("git.commit_docs is false in {}", Planning::FILE)));
        }
        let paths: Vec<PathBuf> =
            repo.uncommitted()?.into_iter().filter(|path| path.starts_with(TOP)).collect();
        if paths.is_empty() {
            let why = if repo.is_ignored(Path::new(TOP))? { "is ignored by git" } else { "has not changed" };
            return Ok(nothing(&format!("{TOP} {why}")));
        }
        let message =
            Some(message.trim()).filter(|it| !it.is_empty()).unwrap_or("update the planning documents");
        commit(repo, &paths, &format!("docs: {message}"))
    }
}
