//! Tracing a feature's requirements. Every feature has an FR-001, so history says whose a test is.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;

use super::Feature;
use super::tasks::{LOG, Task, tasks};
use crate::change::PathClassifier;
use crate::cycle::TestIndex;
use crate::engine::{Engine, Reuse};
use crate::finding::Finding;
use crate::gates::trace::{self, Criterion, Speaker, Traced, words, written_on};
use crate::git::Oid;
use crate::test_id::{SourceTest, stem};

pub(crate) fn trace(
    engine: &mut Engine<'_>,
    feature: &Feature,
    tree: Oid,
    required: Vec<Criterion>,
) -> Result<(Vec<Traced>, Vec<Finding>)> {
    let origins = Origins::new(engine.classifier(), feature, tree)?;
    trace::trace(engine, tree, required, &|criterion, speaker| origins.is_own(criterion, speaker), Reuse::Any)
}

/// A stretch of history that was not this feature's work.
struct OtherWork {
    before: Oid,
    after: Oid,
    /// It holds this feature's work too, as a squashed history does.
    is_mixed: bool,
}

struct Origins<'o> {
    feature: &'o Feature,
    index: TestIndex<'o>,
    tree: Oid,
    other_work: Vec<OtherWork>,
    /// Where the files that have moved were when the feature began.
    old_paths: HashMap<PathBuf, PathBuf>,
    own_tasks: Vec<Task>,
    other_tasks: Vec<Task>,
}

impl<'o> Origins<'o> {
    fn new(classifier: PathClassifier<'o>, feature: &'o Feature, tree: Oid) -> Result<Self> {
        let (repo, mut others) = (classifier.repo, Feature::all(&feature.root));
        others.retain(|other| other.name != feature.name);
        let (base, head) = (feature.base(repo, None)?, repo.resolve("HEAD")?);
        let is_mixed = repo.entry(base.tree, &feature.path("spec.md"))?.is_some();
        let mut other_work = vec![OtherWork { before: repo.empty_tree()?, after: base.tree, is_mixed }];
        let touching = |paths: Vec<PathBuf>| {
            let commits = if paths.is_empty() { Vec::new() } else { repo.commits_touching(&head, &paths)? };
            anyhow::Ok(HashSet::<Oid>::from_iter(commits.iter().map(|commit| commit.id)))
        };
        let own = touching(vec![feature.folder.clone()])?;
        let theirs = touching(others.iter().map(|other| other.folder.clone()).collect())?;
        // Red, amber and green write to the log, so it marks the commits that build a feature.
        let building = touching(others.iter().map(|other| other.path(LOG)).collect())?;
        for commit in repo.commits_between(Some(&base), &head)?.iter().filter(|it| it.parents.len() == 1) {
            let is_mixed = own.contains(&commit.id);
            if building.contains(&commit.id) || theirs.contains(&commit.id) && !is_mixed {
                other_work.push(OtherWork {
                    before: repo.parent_tree(commit)?,
                    after: commit.tree,
                    is_mixed,
                });
            }
        }
        let old_paths = repo.diff(base.tree, tree)?.into_iter().map(|it| (it.path, it.old_path)).collect();
        let mut other_tasks = Vec::new();
        for other in &others {
            other_tasks.extend(tasks(other)?);
        }
        let (index, own_tasks) = (TestIndex::new(classifier), tasks(feature)?);
        Ok(Self { feature, index, tree, other_work, old_paths, own_tasks, other_tasks })
    }

    /// A test is this feature's if it says so, or if no other feature claims it and no other work made it name the criterion.
    fn is_own(&self, criterion: &Criterion, speaker: &Speaker<'_>) -> Result<bool> {
        let (id, name) = (words(&criterion.id), SourceTest::covering(speaker.id).to_string());
        // The number in `fr_002_fees` is not that of `002-fees`.
        if speaker.said.replace(&id, " and ").contains(&words(&self.feature.name)) {
            return Ok(true);
        }
        let names_file = |task: &Task| task.names_file(speaker.path());
        let (is_planned, is_logged) =
            (self.own_tasks.iter().any(names_file), self.own_tasks.iter().any(|it| it.logged(&name)));
        let claims =
            |other: &Task| other.logged(&name) || !other.is_ticked && !is_planned && names_file(other);
        if !is_logged && self.other_tasks.iter().any(claims) {
            return Ok(false);
        }
        let looks_own = is_logged
            || !self.other_tasks.iter().any(names_file)
                && (is_planned || speaker.said.contains(&words(&self.feature.slug)));
        for work in self.other_work.iter().filter(|work| !(work.is_mixed && looks_own)) {
            if self.named_in(work.after, &id, speaker)? && !self.named_in(work.before, &id, speaker)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the test was there in an older tree, and named `id` there.
    fn named_in(&self, tree: Oid, id: &str, speaker: &Speaker<'_>) -> Result<bool> {
        let Some(test) = &speaker.test else {
            let name = speaker.id.names.last().map_or("", |name| stem(name));
            return Ok(!self.index.classifier.repo.mentioned(tree, &[name])?.is_empty());
        };
        let moved =
            self.old_paths.get(&test.path).map(|path| SourceTest { path: path.clone(), ..test.clone() });
        let mut then = written_on(&self.index, tree, test)?;
        if let (None, Some(moved)) = (&then, &moved) {
            then = written_on(&self.index, tree, moved)?;
        }
        // A case may take its name from data, and is then as old as its test.
        let is_written = written_on(&self.index, self.tree, test)?.is_some_and(|now| now.contains(id));
        Ok(then.is_some_and(|then| then.contains(id) || !is_written))
    }
}
