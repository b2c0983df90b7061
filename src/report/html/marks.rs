//! What the results say of each changed line of production code.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;

use crate::change::Changed;
use crate::gates::history::Entry;
use crate::gates::mutate::{MutantOutcome, Tried};
use crate::gates::prove::{Piece, Verdict};
use crate::git::Repo;
use crate::memo::grouped;
use crate::report::run::{Run, Trees};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Protection {
    Survivor,
    Unguarded,
    Guarded,
    /// It is exempt from proof, or its proof was inconclusive.
    #[default]
    Unproven,
}

impl Protection {
    pub(super) const ALL: [Self; 4] = [Self::Survivor, Self::Unguarded, Self::Guarded, Self::Unproven];

    pub(super) fn name(self) -> &'static str {
        ["survivor", "unguarded", "guarded", "unproven"][self as usize]
    }
}

#[derive(Default)]
pub(super) struct Mark<'e> {
    pub(super) protection: Protection,
    /// What was taken away or changed to find that out.
    pub(super) grain: String,
    /// Those that guard it.
    pub(super) tests: Vec<&'e String>,
    pub(super) survivors: Vec<&'e Tried>,
}

#[derive(Default)]
pub(super) struct Evidence {
    commits: Vec<Entry>,
    /// The commit that the range starts from.
    base: Option<String>,
    /// Of the change as a whole.
    proof: Option<(Verdict, Vec<String>)>,
    pieces: Vec<Piece>,
    mutants: Vec<Tried>,
}

fn by_verdict<'e>(verdict: Option<Verdict>, tests: &'e [String], grain: String) -> Mark<'e> {
    let protection = match verdict {
        Some(Verdict::Proven) => Protection::Guarded,
        Some(Verdict::Unguarded) => Protection::Unguarded,
        _ => Protection::Unproven,
    };
    Mark { protection, grain, tests: tests.iter().collect(), survivors: Vec::new() }
}

impl Evidence {
    /// Collects the evidence in `runs`. A proof of another change than the one shown is left out.
    pub(super) fn gather(runs: &[Run], shown: &Trees) -> Result<Self> {
        let mut evidence = Self::default();
        for run in runs {
            match run.command.as_str() {
                "check" => (evidence.commits, evidence.base) = (run.commits()?, run.key("base")?),
                "mutate" => evidence.mutants = run.key("mutants")?,
                "prove" => {
                    evidence.pieces = run.key("pieces")?;
                    let is_whole = evidence.pieces.is_empty()
                        && run.key::<Option<Trees>>("trees")?.as_ref() == Some(shown);
                    let verdict: Option<Verdict> = run.key("verdict")?;
                    evidence.proof = verdict.zip(Some(run.key("tests")?)).filter(|_| is_whole);
                }
                _ => {}
            }
        }
        Ok(evidence)
    }

    /// Marks each changed line. The finest proof that settles a line counts, and then its mutants.
    pub(super) fn marks(&self, repo: &Repo, file: &Changed) -> Result<BTreeMap<usize, Mark<'_>>> {
        let path = &file.delta.path;
        let authors = self.authors(repo, path)?;
        let pieces: Vec<&Piece> = self.pieces.iter().filter(|it| Path::new(&it.path) == path).collect();
        let mutants =
            grouped(self.mutants.iter().filter(|it| Path::new(&it.path) == path).map(|it| (it.line, it)));
        let mark = |line: usize| {
            let piece = pieces.iter().find(|piece| piece.lines.iter().any(|lines| lines.contains(&line)));
            let commit =
                if let [only] = &self.commits[..] { Some(only) } else { authors.get(&line).copied() };
            let proofs = [
                piece.map(|it| by_verdict(Some(it.verdict), &it.tests, "hunk".to_owned())),
                commit.map(|it| by_verdict(it.verdict, &it.tests, format!("commit {:.8}", it.commit))),
                self.proof
                    .as_ref()
                    .map(|(verdict, tests)| by_verdict(Some(*verdict), tests, "whole change".to_owned())),
            ];
            let settled = proofs.into_iter().flatten().find(|mark| mark.protection != Protection::Unproven);
            let mark = settled.unwrap_or_default();
            let tried = |outcomes: &[MutantOutcome]| -> Vec<&Tried> {
                let on_line = mutants.get(&line).into_iter().flatten();
                on_line.filter(|it| outcomes.contains(&it.result)).copied().collect()
            };
            let (survivors, killed) =
                (tried(&[MutantOutcome::Survived]), tried(&[MutantOutcome::Killed, MutantOutcome::Timeout]));
            if !survivors.is_empty() {
                return Mark { protection: Protection::Survivor, survivors, ..Mark::default() };
            } else if !tried(&[MutantOutcome::Unrun]).is_empty() {
                return Mark { protection: Protection::Unguarded, ..Mark::default() };
            } else if killed.is_empty() || mark.protection == Protection::Unguarded {
                return mark;
            }
            let mut tests: Vec<&String> = killed.iter().filter_map(|mutant| mutant.test.as_ref()).collect();
            tests.sort();
            tests.dedup();
            Mark { protection: Protection::Guarded, grain: "line".to_owned(), tests, survivors }
        };
        Ok(file.production_lines(repo)?.into_iter().flatten().map(|line| (line, mark(line))).collect())
    }

    /// The commit of the range that last wrote each line.
    fn authors(&self, repo: &Repo, path: &Path) -> Result<HashMap<usize, &Entry>> {
        let [_, .., tip] = &self.commits[..] else { return Ok(HashMap::new()) };
        let base = self.base.as_deref().map(|id| repo.oid(id.as_bytes())).transpose()?;
        let by_id: HashMap<&str, &Entry> =
            self.commits.iter().map(|entry| (entry.commit.as_str(), entry)).collect();
        let blamed = repo.blame(base, repo.oid(tip.commit.as_bytes())?, path)?.into_iter();
        Ok(blamed.filter_map(|(line, commit)| Some((line, *by_id.get(commit.as_str())?))).collect())
    }
}
