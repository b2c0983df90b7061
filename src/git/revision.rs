//! Commits, and the names that users give them.

use anyhow::{Context, Result, bail};
use git2::Oid;

use super::{Repo, Run};

#[derive(Clone, Debug)]
pub(crate) struct Commit {
    pub(crate) id: Oid,
    pub(crate) tree: Oid,
    /// As the commit records them, even where a shallow clone has cut them off.
    pub(crate) parents: Vec<Oid>,
    pub(crate) message: String,
    /// When it was committed, in seconds since 1970.
    pub(crate) time: i64,
}

#[derive(Clone)]
pub(crate) struct Author {
    pub(crate) name: String,
    pub(crate) email: String,
    /// Seconds since 1970, and a time zone.
    pub(super) date: String,
}

impl Commit {
    pub(crate) fn subject(&self) -> &str {
        self.message.trim_start().lines().next().unwrap_or_default()
    }

    pub(crate) fn short_id(&self) -> String {
        format!("{:.8}", self.id.to_string())
    }
}

impl Repo {
    pub(crate) fn try_resolve(&self, name: &str) -> Result<Option<Commit>> {
        let mut git = self.git();
        git.args(["rev-parse", "--verify", "--quiet", "--end-of-options", name]);
        // `^NAME` is answered with a caret, and names no commit.
        let Some(Ok(oid)) = git.answer()?.map(|hex| self.oid(&hex)) else {
            return Ok(None);
        };
        let peeled = self.objects().find_object(oid, None).and_then(|it| Ok(it.peel_to_commit()?.id()));
        peeled.ok().map(|id| self.commit(id)).transpose()
    }

    pub(crate) fn resolve(&self, name: &str) -> Result<Commit> {
        if let Some(commit) = self.try_resolve(name)? {
            return Ok(commit);
        }
        if self.is_shallow() {
            bail!("`{name}` is not a commit in this shallow clone; run `git fetch --unshallow`");
        } else if name == "HEAD" {
            bail!("this branch has no commits yet; add some code and a test first");
        }
        bail!("unknown commit `{name}`; `git log --oneline --all` lists the ones that exist")
    }

    /// `None` on a branch with no commits.
    pub(crate) fn head(&self) -> Result<Option<Commit>> {
        self.try_resolve("HEAD")
    }

    pub(crate) fn commit(&self, id: Oid) -> Result<Commit> {
        let objects = self.objects();
        let odb = objects.odb()?;
        let raw = odb.read(id).with_context(|| format!("commit {id} is not in this clone"))?;
        // libgit2 hides the parents of a shallow boundary, which would pass for a root commit.
        let text = String::from_utf8_lossy(raw.data());
        let (header, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let ids = |key: &str| -> Result<Vec<Oid>> {
            let values = header.lines().filter_map(|line| line.strip_prefix(key));
            values.map(|hex| self.oid(hex.as_bytes())).collect()
        };
        let tree = *ids("tree ")?.first().with_context(|| format!("{id} is not a commit"))?;
        let committer = header.lines().find(|line| line.starts_with("committer "));
        let time = committer.and_then(|line| line.rsplit(' ').nth(1)?.parse().ok()).unwrap_or_default();
        Ok(Commit { id, tree, parents: ids("parent ")?, message: message.to_owned(), time })
    }

    pub(crate) fn parents(&self, commit: &Commit) -> Result<Vec<Commit>> {
        let parents: Result<_> = commit.parents.iter().map(|&id| self.commit(id)).collect();
        if parents.is_err() && self.is_shallow() {
            bail!("this shallow clone lacks the parent of {}; run `git fetch --deepen=1`", commit.short_id());
        }
        parents
    }

    /// The tree of the first parent; the empty tree for a root commit.
    pub(crate) fn parent_tree(&self, commit: &Commit) -> Result<Oid> {
        self.tree_of(self.parents(commit)?.first())
    }

    pub(crate) fn tree_of(&self, commit: Option<&Commit>) -> Result<Oid> {
        commit.map_or_else(|| self.empty_tree(), |commit| Ok(commit.tree))
    }

    /// The tree of `HEAD`, or the empty one before the first commit.
    pub(crate) fn head_tree(&self) -> Result<Oid> {
        self.tree_of(self.head()?.as_ref())
    }

    pub(crate) fn merge_base(&self, one: &Commit, other: &Commit) -> Result<Commit> {
        let ids = [one.id.to_string(), other.id.to_string()];
        let names = format!("{} and {}", one.short_id(), other.short_id());
        match self.git().arg("merge-base").args(ids).answer()? {
            Some(hex) => self.commit(self.oid(&hex)?),
            None if self.is_shallow() => bail!(
                "this shallow clone does not reach the commit where {names} part; \
                 run `git fetch --unshallow` (with actions/checkout, set `fetch-depth: 0`)"
            ),
            None => bail!("{names} share no history; name two commits that do"),
        }
    }

    pub(crate) fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }
}
