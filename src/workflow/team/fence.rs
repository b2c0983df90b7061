//! What each role may write and read. Paths start at the project's root.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use globset::{Glob, GlobSet};

use super::{FOLDER, Role, Team};
use crate::finding::Finding;
use crate::redact::Redaction;
use crate::store;

pub(crate) const TESTS: &str = ".hats/qa";
pub(crate) const ROLE_FILE: &str = ".hats/role";
const READ_ALLOW: &str = ".hats/qa/read-allow";
/// What we write ourselves, in whichever role.
const RECORDS: [&str; 4] = [".hats/role-history", ".hats/sessions", ".hats/bash-audit.jsonl", ".hats/logs"];

/// QA may read files of these names at any depth, and those that start like the next.
const MANIFESTS: &str = "package.json package-lock.json pnpm-lock.yaml yarn.lock package.swift requirements.txt \
    pyproject.toml poetry.lock go.mod go.sum gemfile gemfile.lock cargo.toml composer.json makefile justfile \
    docker-compose.yml docker-compose.yaml dockerfile tsconfig.json .env.example readme.md pytest.ini tox.ini";
const RUNNER_SETTINGS: &str =
    "playwright.config. jest.config. vitest.config. cypress.config. .mocharc. karma.conf.";
/// QA has to read its own instructions.
const PROMPTS: &str = "agents.md claude.md gemini.md .stdd.toml .agents/skills .claude/agents .claude/commands \
    .claude/plans .claude/rules .claude/skills .cursor/commands .cursor/rules .gemini/commands .github/skills \
    .opencode/commands";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    /// QA's folder.
    Tests,
    /// Everything outside the team's folder.
    Source,
}

struct Fence {
    /// What it writes in `shared/`.
    folders: &'static [&'static str],
    documents: &'static [&'static str],
    channels: &'static [&'static str],
    cannot_read: Option<Side>,
}

impl Role {
    fn fence(self) -> Fence {
        let fence =
            |folders, documents, channels, cannot_read| Fence { folders, documents, channels, cannot_read };
        match self {
            Self::Manager => fence(&["specs"], &[], &["manager2team"], Some(Side::Tests)),
            Self::Designer => fence(&["designs"], &[], &["designer2team"], Some(Side::Tests)),
            Self::Cto => fence(&[], &["stack.md", "setup.md", "api.md"], &["cto2team"], None),
            Self::Qa => fence(
                &[],
                &["qa-report.md", "test-contract.md"],
                &["qa2dev", "qa2designer"],
                Some(Side::Source),
            ),
            Self::Developer => {
                fence(&[], &["setup.md", "api.md"], &["dev2qa", "dev2designer"], Some(Side::Tests))
            }
        }
    }

    pub(crate) fn cannot_read(self) -> Option<Side> {
        self.fence().cannot_read
    }

    /// Tells the role how to ask for what it was refused.
    pub(crate) fn way_to_ask(self) -> String {
        format!("ask with `git stdd channel append {} {self}`", self.fence().channels[0])
    }

    /// Why it may not write this file.
    pub(crate) fn against_writing(self, path: &Path) -> Option<String> {
        let name = lowered(path);
        let parts: Vec<&str> = name.iter().filter_map(OsStr::to_str).collect();
        let ends = |ending: &str| name.extension().is_some_and(|it| it == ending);
        match parts[..] {
            _ if is_plan(path) => None,
            _ if name == Path::new(READ_ALLOW) => Some("only the user says what QA may read".to_owned()),
            _ if is_record(path) => Some("it is a record that git-stdd keeps".to_owned()),
            _ if ends("feature") && self != Self::Manager => {
                Some("only the manager writes .feature files".to_owned())
            }
            [FOLDER, "shared", "threads", ..] => (!ends("md")).then(|| "threads are .md files".to_owned()),
            [FOLDER, "shared", ref below @ ..] => (!self.shares(below)).then(|| self.share()),
            [FOLDER, folder, ..] => {
                let owner = Self::ALL.into_iter().find(|owner| *owner != self && owner.name() == folder)?;
                Some(format!("{FOLDER}/{owner}/ is the {owner} role's own folder"))
            }
            [FOLDER] => None,
            _ => (self != Self::Developer).then(|| format!("only the developer writes outside {FOLDER}/")),
        }
    }

    fn shares(self, below: &[&str]) -> bool {
        let Fence { folders, documents, channels, .. } = self.fence();
        let is_taken = |folder: &&str| {
            Self::ALL
                .map(Self::fence)
                .iter()
                .any(|it| it.folders.contains(folder) || it.channels.contains(folder))
        };
        match below {
            [folder, ..] if folders.contains(folder) => true,
            [channel, entry] if channels.contains(channel) => entry.ends_with(".md"),
            [flat] if flat.strip_suffix(".md").is_some_and(|channel| channels.contains(&channel)) => true,
            [first, ..] => !is_taken(first) && below.last().is_some_and(|name| documents.contains(name)),
            [] => false,
        }
    }

    fn share(self) -> String {
        let Fence { folders, documents, channels, .. } = self.fence();
        let folders = folders.iter().chain(channels).chain(&["threads"]).map(|folder| format!("{folder}/"));
        let own: Vec<String> = documents.iter().map(|name| (*name).to_owned()).chain(folders).collect();
        format!("in {FOLDER}/shared/ it writes only {}", own.join(", "))
    }
}

/// Puts a path in lower case, since some file systems take any case for the same file.
pub(crate) fn lowered(path: &Path) -> PathBuf {
    crate::git::folded(&path.to_string_lossy()).into()
}

/// Whether a path is among Claude Code's plans, in the project or in the user's home.
pub(crate) fn is_plan(path: &Path) -> bool {
    path.ancestors().skip(1).any(|folder| folder.ends_with(".claude/plans"))
}

pub(super) fn is_record(path: &Path) -> bool {
    RECORDS.iter().any(|record| lowered(path).starts_with(record))
}

/// What one role may read of one project.
pub(crate) struct ReadAccess {
    pub(crate) role: Role,
    root: PathBuf,
    /// From `read-allow`.
    granted: OnceLock<GlobSet>,
}

impl ReadAccess {
    pub(crate) fn new(team: &Team, role: Role) -> Self {
        Self { role, root: team.root.clone(), granted: OnceLock::new() }
    }

    pub(crate) fn may_read(&self, path: &Path) -> bool {
        let whole = lowered(path);
        let name = whole.file_name().unwrap_or_default().to_string_lossy();
        match self.role.cannot_read() {
            None => true,
            Some(Side::Tests) => !whole.starts_with(TESTS),
            Some(Side::Source) => {
                whole.starts_with(FOLDER)
                    || MANIFESTS.split_whitespace().any(|known| known == name)
                    || RUNNER_SETTINGS.split_whitespace().any(|start| name.starts_with(start))
                    || PROMPTS.split_whitespace().any(|known| whole.starts_with(known))
                    || self.granted().is_match(self.root.join(path))
                    || self.granted().is_match(path)
            }
        }
    }

    /// Reads the patterns of `read-allow`. A line that is no pattern grants nothing.
    fn granted(&self) -> &GlobSet {
        self.granted.get_or_init(|| {
            let text = store::read_text(&self.root.join(READ_ALLOW)).ok().flatten().unwrap_or_default();
            let lines = text.lines().map(|line| line.split(" #").next().unwrap_or(line).trim());
            let patterns = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
            let patterns = patterns.map(|line| line.trim_start_matches("./").trim_end_matches('/'));
            let globs = patterns.flat_map(|line| [Glob::new(line), Glob::new(&format!("{line}/*"))]);
            GlobSet::new(globs.flatten()).unwrap_or_default()
        })
    }
}

impl Team {
    /// Fits this process's output to the conversation's role. It shows nothing that the role may not read, and advises
    /// nothing that it may not do. An unknown role sees no code.
    pub(crate) fn address(&self, conversation: Option<&str>) {
        match self.role(conversation) {
            Ok(Some(role)) => {
                Finding::advise_with(move |finding| role.advice(finding));
                if role.cannot_read().is_some() {
                    let access = ReadAccess::new(self, role);
                    Redaction::start(&format!("the {role} role"), move |path| !access.may_read(path));
                }
            }
            Ok(None) => {}
            Err(_) => Redaction::start("an unknown role", |_| true),
        }
    }
}
