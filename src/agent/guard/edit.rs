//! The last write to each file of a project, sorted as cheaply as it can be.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use crate::agent::effects::{Content, ToolEffects, Write, on_disk};
use crate::agent::project::Project;
use crate::change::Part;
use crate::git::{Checkout, Oid, Repo};
use crate::lang::{Language, Source};

pub(crate) struct Edit<'d> {
    /// From the root.
    pub(crate) path: &'d Path,
    pub(crate) write: &'d Write,
    pub(crate) part: Part,
    old: OnceCell<Content>,
    sources: OnceCell<Option<[Source; 2]>>,
}

/// Groups the writes by project, leaving out the projects that have not opted in or are suspended.
pub(crate) fn by_project(effects: &ToolEffects, mut home: Option<Project>) -> Vec<(Project, Vec<Edit<'_>>)> {
    let (mut groups, mut done): (Vec<(Project, Vec<Edit<'_>>)>, _) = (Vec::new(), HashSet::new());
    for write in effects.writes.iter().rev().filter(|write| !write.is_folder && done.insert(&write.path)) {
        // To remove a whole checkout is no edit of it.
        let Some(checkout) = write.path.parent().and_then(Checkout::around) else { continue };
        if !groups.iter().any(|(project, _)| project.root() == checkout.root) {
            let project =
                home.take_if(|home| home.root() == checkout.root).or_else(|| Project::of(checkout.clone()));
            groups.extend(project.filter(|it| !it.is_suspended()).map(|it| (it, Vec::new())));
        }
        if let Some((project, edits)) = groups.iter_mut().find(|(project, _)| project.root() == checkout.root)
            && let Ok(path) = write.path.strip_prefix(&checkout.root)
            && !path.starts_with(".git")
        {
            let part = project.config.paths.part_of(path);
            edits.insert(0, Edit { path, write, part, old: OnceCell::new(), sources: OnceCell::new() });
        }
    }
    groups
}

/// `tree` after the edits whose result is known.
pub(super) fn applied(repo: &Repo, tree: Oid, edits: &[Edit<'_>]) -> Result<Oid> {
    let known = edits.iter().filter(|edit| matches!(edit.content(), Content::Known(_) | Content::Gone));
    repo.with_files(tree, &known.map(|edit| (edit.path, edit.content().bytes())).collect::<Vec<_>>())
}

impl Edit<'_> {
    pub(crate) fn content(&self) -> &Content {
        &self.write.content
    }

    pub(crate) fn old(&self) -> &Content {
        self.old.get_or_init(|| on_disk(&self.write.path))
    }

    /// Before and after, where both are known and in a language that we read.
    pub(super) fn sources(&self) -> Option<&[Source; 2]> {
        let parse = || {
            let old = Source::parse(self.path, self.old().text()?.into_bytes())?;
            let new = old.edited_to(self.content().text()?.into_bytes())?;
            Some([old, new])
        };
        self.sources.get_or_init(parse).as_ref()
    }

    /// Whether it may add or change a test.
    pub(crate) fn may_edit_tests(&self) -> bool {
        match self.part {
            Part::Test => *self.content() != Content::Gone,
            Part::Production => self.may_edit_inline_tests(),
            Part::Harness | Part::Other => false,
        }
    }

    pub(super) fn may_edit_inline_tests(&self) -> bool {
        let language = Language::of(self.path).filter(|it| it.facts().keeps_tests_inline);
        language.is_some_and(|it| {
            it.may_edit_inline_tests(self.old().bytes().unwrap_or_default(), self.content().bytes())
        })
    }
}
