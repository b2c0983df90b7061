//! Putting the pipeline's skills and agents into a project, and taking them out again.
//!
//! This does not go through `Edits`, which follows links and keeps a journal that `git stdd uninstall` undoes.

pub(crate) mod consumers;
mod files;
mod overlap;
mod ownership;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::files::HARNESSES;
pub(crate) use self::overlap::replaced_skills;
use self::ownership::{Found, VENDOR};
use crate::finding::{Finding, Rule, Severity};
use crate::store;

#[derive(Clone, Copy)]
pub(crate) enum Harnesses {
    Claude,
    /// Claude Code's, and the others that the project has a folder for.
    Present,
    All,
}

impl Harnesses {
    fn of(self, root: &Path) -> Vec<&'static str> {
        let is_wanted = |harness: &&str| match self {
            _ if *harness == files::CLAUDE => true,
            Self::Claude => false,
            Self::Present => root.join(harness).is_dir(),
            Self::All => true,
        };
        HARNESSES.into_iter().filter(is_wanted).collect()
    }
}

enum Step {
    Add(String),
    Update(String),
    Remove,
    /// One of Damascus's links, which goes before the file that takes its place is written.
    Unlink,
}

pub(crate) struct Plan {
    root: PathBuf,
    /// By paths from the root.
    steps: Vec<(PathBuf, Step)>,
    /// What is left alone.
    pub(crate) findings: Vec<Finding>,
}

impl Plan {
    fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), steps: Vec::new(), findings: Vec::new() }
    }

    /// Plans an installation. `root` must have no link in it.
    pub(crate) fn install(root: &Path, harnesses: Harnesses) -> Result<Self> {
        let (mut plan, harnesses) = (Self::new(root), harnesses.of(root));
        let wanted: BTreeMap<PathBuf, String> = harnesses.iter().flat_map(|it| files::of(it)).collect();
        // Projects often link one harness's skills to another's.
        let is_shared = |path: &Path, text: &String| {
            soft_canonicalize::soft_canonicalize(root.join(path))
                .is_ok_and(|real| real.strip_prefix(root).is_ok_and(|it| wanted.get(it) == Some(text)))
        };
        for (path, text) in &wanted {
            let fingerprinted = ownership::fingerprinted(path, text);
            match ownership::look(root, path)? {
                Found::Ours(body) if body == text.trim_end() => {}
                Found::Ours(_) => plan.steps.push((path.clone(), Step::Update(fingerprinted))),
                Found::Nothing => plan.steps.push((path.clone(), Step::Add(fingerprinted))),
                Found::Vendored(link) => {
                    plan.steps.extend([(link, Step::Unlink), (path.clone(), Step::Add(fingerprinted))]);
                }
                Found::Link(_) if is_shared(path, text) => {}
                Found::Link(link) => plan.refuse(&link, "is a link, so nothing is written there", MOVE),
                Found::Foreign(other) => plan.refuse(&other, "is not ours, and is kept", MOVE),
                Found::Edited => plan.refuse(path, EDITED, MOVE_EDITS),
            }
        }
        for path in places(root, &harnesses).into_iter().filter(|path| !wanted.contains_key(path)) {
            // Somebody else's file that cannot be read is not in our way.
            match ownership::look(root, &path) {
                Ok(Found::Ours(_)) => plan.steps.push((path, Step::Remove)),
                Ok(Found::Vendored(link)) => {
                    plan.note(&link, &format!("still points into {VENDOR}; delete it with the submodule"));
                }
                _ => {}
            }
        }
        Ok(plan)
    }

    pub(crate) fn uninstall(root: &Path) -> Result<Self> {
        let mut plan = Self::new(root);
        for path in places(root, &HARNESSES) {
            match ownership::look(root, &path)? {
                Found::Ours(_) => plan.steps.push((path, Step::Remove)),
                Found::Edited => plan.note(&path, EDITED),
                _ => {}
            }
        }
        Ok(plan)
    }

    fn refuse(&mut self, path: &Path, state: &str, next: &str) {
        let finding = problem(path, state, next);
        // One link can stand in the way of many files.
        if !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }

    fn note(&mut self, path: &Path, state: &str) {
        self.findings.push(problem(path, state, "").with_severity(Severity::Note));
    }

    pub(crate) fn describe(&self) -> Vec<String> {
        let line = |(path, step): &(PathBuf, Step)| match step {
            Step::Add(_) | Step::Update(_) => format!("write {}", path.display()),
            Step::Remove => format!("remove {}", path.display()),
            Step::Unlink => format!("remove the link {}", path.display()),
        };
        self.steps.iter().map(line).collect()
    }

    /// Lists everything in which the project differs from the plan.
    pub(crate) fn differences(self) -> Vec<Finding> {
        let undone = self.steps.iter().map(|(path, step)| {
            let state = match step {
                Step::Add(_) => "is missing",
                Step::Update(_) | Step::Remove => "is from another version",
                Step::Unlink => "is a link into the submodule",
            };
            problem(path, state, "run `git damascus install`, with --all-harnesses if you gave that here")
        });
        self.findings.into_iter().chain(undone).collect()
    }

    pub(crate) fn apply(&self) -> Result<()> {
        for (name, step) in &self.steps {
            let path = self.root.join(name);
            match step {
                Step::Add(text) | Step::Update(text) => store::write(&path, text.as_bytes())?,
                Step::Unlink => fs_err::remove_file(path)?,
                Step::Remove => {
                    fs_err::remove_file(path)?;
                    // Folders go once they are empty, but the harness's own may have been there before us.
                    let mut folders = name.ancestors().skip(1).take_while(|it| it.iter().count() > 1);
                    let _ = folders.try_for_each(|it| std::fs::remove_dir(self.root.join(it)));
                }
            }
        }
        Ok(())
    }
}

const EDITED: &str = "has been edited, and is kept";
const MOVE: &str = "move it away, and run `git damascus install`";
const MOVE_EDITS: &str =
    "move your words to .damascus/addenda/STAGE.md, delete the file, and run `git damascus install`";

fn problem(path: &Path, state: &str, next: &str) -> Finding {
    Finding::new(Rule::Setup, format!("{} {state}", path.display()), next).at(path, None)
}

/// Lists where any version may have put a file: one for each skill and agent that the project has.
fn places(root: &Path, harnesses: &[&str]) -> Vec<PathBuf> {
    let entries = |folder: PathBuf| store::list_below(root, &folder).into_iter();
    let mut places = Vec::new();
    for harness in harnesses.iter().map(Path::new) {
        places.extend(entries(harness.join("agents")));
        places.extend(entries(harness.join("skills")).map(|skill| skill.join("SKILL.md")));
    }
    places.sort();
    places
}
