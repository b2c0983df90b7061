//! Ranges of commits, merges and notes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use git2::{FileFavor, MergeOptions, Oid};

use super::{Author, Commit, Repo, Run, fields, path};

impl Repo {
    fn rev_list(&self, arguments: &[&str], paths: &[PathBuf]) -> Result<Vec<Commit>> {
        let listed = self.git().arg("rev-list").args(arguments).arg("--").args(paths).stdout_bytes()?;
        listed.lines().map(|hex| self.commit(self.oid(hex)?)).collect()
    }

    /// What `tip` has and `base` lacks, parents before their children.
    pub(crate) fn commits_between(&self, base: Option<&Commit>, tip: &Commit) -> Result<Vec<Commit>> {
        let range = base.map_or(tip.id.to_string(), |base| format!("{}..{}", base.id, tip.id));
        self.rev_list(&["--topo-order", "--reverse", &range], &[])
    }

    /// `tip` and its ancestors with a line in their messages that starts like this, newest first.
    pub(crate) fn commits_saying(&self, tip: &Commit, start: &str) -> Result<Vec<Commit>> {
        let grep = format!("--grep=^{start}");
        self.rev_list(&["--regexp-ignore-case", "--basic-regexp", &grep, &tip.id.to_string()], &[])
    }

    /// `tip` and its ancestors that change one of `paths`, newest first.
    pub(crate) fn commits_touching(&self, tip: &Commit, paths: &[PathBuf]) -> Result<Vec<Commit>> {
        self.rev_list(&["--topo-order", &tip.id.to_string()], paths)
    }

    /// `tip`, its first parent and so on, as far as this clone goes.
    pub(crate) fn first_parents(&self, tip: &Commit) -> impl Iterator<Item = Commit> {
        std::iter::successors(Some(tip.clone()), |commit| self.commit(*commit.parents.first()?).ok())
    }

    /// The subject and the files of each of the latest commits.
    pub(crate) fn recent_edits(&self, tip: &Commit, count: usize) -> Result<Vec<(String, Vec<PathBuf>)>> {
        let mut git = self.git();
        git.args(["log", "-z", "--name-only", "--no-renames", "--no-merges", "--no-show-signature"]);
        git.args(["--format=%x01%s", &format!("--max-count={count}"), &tip.id.to_string(), "--"]);
        let listed = git.stdout_bytes()?;
        let mut edits: Vec<(String, Vec<PathBuf>)> = Vec::new();
        for field in fields(&listed) {
            match (field.strip_prefix(b"\x01"), edits.last_mut()) {
                (Some(subject), _) => edits.push((String::from_utf8_lossy(subject).into_owned(), Vec::new())),
                (None, Some((_, paths))) => paths.push(path(field.strip_prefix(b"\n").unwrap_or(field))),
                (None, None) => {}
            }
        }
        Ok(edits)
    }

    /// The remote's default branch, if there is one that we know.
    pub(crate) fn upstream_default_branch(&self) -> Result<Option<String>> {
        let format = "--format=%(refname) %(symref)";
        let refs = self.git().args(["for-each-ref", format, "refs/remotes"]).stdout_bytes()?;
        let refs = String::from_utf8_lossy(&refs);
        let branches: Vec<(&str, &str)> =
            refs.lines().filter_map(|line| line.strip_prefix("refs/remotes/")?.split_once(' ')).collect();
        let rank = |name: &str| {
            let (remote, branch) = name.split_once('/')?;
            let branch = ["HEAD", "main", "master", "trunk"].iter().position(|known| *known == branch)?;
            Some((remote != "origin", remote != "upstream", branch))
        };
        let best = branches.iter().filter_map(|(name, target)| Some((rank(name)?, *name, *target))).min();
        Ok(best.map(|(_, name, target)| target.strip_prefix("refs/remotes/").unwrap_or(name).to_owned()))
    }

    /// The remote branches that had this commit when they were last fetched or pushed.
    pub(crate) fn remote_branches_with(&self, commit: Oid) -> Result<Vec<String>> {
        let mut git = self.git();
        git.args(["for-each-ref", "--format=%(refname:lstrip=2)", &format!("--contains={commit}")]);
        let listed = git.arg("refs/remotes").stdout_bytes()?;
        let names = listed.lines().filter(|name| !name.ends_with(b"/HEAD"));
        Ok(names.map(|name| name.to_str_lossy().into_owned()).collect())
    }

    /// The commits being merged in, while a merge is under way.
    pub(crate) fn merge_heads(&self) -> Result<Vec<Commit>> {
        let recorded = std::fs::read_to_string(self.git_dir.join("MERGE_HEAD")).unwrap_or_default();
        let mut ids: Vec<String> = recorded.lines().map(str::to_owned).collect();
        if ids.is_empty() && super::in_hook() {
            // `git merge` writes that file only after its first hook.
            let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
            ids.extend(names.filter_map(|name| name.strip_prefix("GITHEAD_").map(str::to_owned)));
        }
        ids.iter().map(|hex| self.commit(self.oid(hex.as_bytes())?)).collect()
    }

    /// `message` with this trailer at its end, in place of one with the same key.
    pub(crate) fn with_trailer(&self, message: &[u8], key: &str, value: &str) -> Result<Vec<u8>> {
        let mut git = self.git();
        git.args(["interpret-trailers", "--no-divider", "--if-exists=replace", "--if-missing=add"]);
        let ending: &[u8] = if message.ends_with(b"\n") { b"" } else { b"\n" };
        git.arg(format!("--trailer={key}={value}")).feed(&[message, ending].concat())
    }

    /// What git would make of these parents by itself, with the first winning any conflict.
    /// A commit's own work is its difference from this tree.
    pub(crate) fn unaided_merge(&self, parents: &[Commit]) -> Result<Oid> {
        let mut merged = self.tree_of(parents.first())?;
        for other in parents.iter().skip(1) {
            let ancestor = self.tree_of(self.merge_base(&parents[0], other).ok().as_ref())?;
            for delta in [self.diff(ancestor, merged)?, self.diff(ancestor, other.tree)?].concat() {
                for entry in delta.old.into_iter().chain(delta.new).filter(|entry| !entry.is_submodule()) {
                    self.fetch_if_missing(entry.oid)?;
                }
            }
            merged = self.merge_trees([ancestor, merged, other.tree]).context("cannot replay a merge")?;
        }
        Ok(merged)
    }

    /// The tree to stage when the branch goes from `old` to `new` by taking over some of the `working` files' edits.
    /// The user's repository gets its files.
    pub(crate) fn staged_after(&self, [old, new]: [Oid; 2], staged: Oid, working: Oid) -> Result<Oid> {
        if staged == old {
            return Ok(new);
        }
        // A file that is staged whole has all those edits already, and a merge could only lose some of the others.
        let (merged, mut whole) = (self.merge_trees([old, new, staged])?, BTreeMap::new());
        for path in self.diff(merged, staged)?.into_iter().flat_map(|it| [it.old_path, it.path]) {
            let entry = self.entry(staged, &path)?;
            if entry == self.entry(working, &path)? {
                whole.insert(path, entry);
            }
        }
        let tree = self.edit_tree(merged, &whole)?;
        self.unpack(&self.pack(tree, &[new])?).map(|()| tree)
    }

    /// Who wrote a commit, and its message, whatever encoding it is stored in.
    pub(crate) fn author_and_message(&self, commit: &Commit) -> Result<(Author, String)> {
        let mut git = self.git();
        git.args(["log", "-1", "--no-show-signature", "--encoding=UTF-8", "--date=raw"]);
        let shown =
            git.args(["--format=%an%x00%ae%x00%ad%x00%B", &commit.id.to_string(), "--"]).stdout_bytes()?;
        let mut parts = shown.splitn_str(4, "\0").map(|part| part.to_str_lossy().into_owned());
        let [name, email, date, message] = [(); 4].map(|()| parts.next().unwrap_or_default());
        Ok((Author { name, email, date }, message))
    }

    fn merge_trees(&self, trees: [Oid; 3]) -> Result<Oid> {
        const STAGE: u16 = 0x3000;
        let objects = self.objects();
        let [ancestor, ours, theirs] = trees.map(|tree| objects.find_tree(tree));
        let mut options = MergeOptions::new();
        let mut index =
            objects.merge_trees(&ancestor?, &ours?, &theirs?, Some(options.file_favor(FileFavor::Ours)))?;
        let conflicts: Vec<git2::IndexConflict> = index.conflicts()?.collect::<Result<_, _>>()?;
        for conflict in conflicts {
            for entry in [&conflict.ancestor, &conflict.our, &conflict.their].into_iter().flatten() {
                let _already_gone = index.conflict_remove(&path(&entry.path));
            }
            if let Some(mut kept) = conflict.our {
                kept.flags &= !STAGE;
                index.add(&kept)?;
            }
        }
        Ok(index.write_tree_to(&objects)?)
    }

    pub(crate) fn write_note(&self, commit: Oid, text: &str) -> Result<()> {
        let mut git = self.git_as_user();
        // CI machines often have no identity.
        if self.git().args(["var", "GIT_COMMITTER_IDENT"]).answer()?.is_none() {
            git.args(["-c", "user.name=git-stdd", "-c", "user.email=git-stdd@localhost"]);
        }
        git.args(["notes", "--ref=stdd", "add", "--force", "--file=-", &commit.to_string()]);
        git.feed(text.as_bytes()).map(drop)
    }
}
