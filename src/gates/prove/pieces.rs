//! A proof for each file or hunk, since one good test can carry a change full of untested lines.

use std::ops::RangeInclusive;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Options, Proof, Verdict, prove, prove_with};
use crate::change::{Change, Changed, Hunks, Part};
use crate::engine::Engine;
use crate::finding::{Finding, Rule};
use crate::git::{Oid, Repo};
use crate::lang::Source;
use crate::redact;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Grain {
    File,
    Hunk,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Piece {
    pub(crate) path: String,
    line: Option<usize>,
    pub(crate) lines: Vec<RangeInclusive<usize>>,
    pub(crate) verdict: Verdict,
    pub(crate) tests: Vec<String>,
}

/// The proof of the whole change, unguarded if any piece is.
pub(crate) fn by_pieces(
    engine: &mut Engine<'_>,
    change: &Change,
    grain: Grain,
    options: Options,
) -> Result<(Proof, Vec<Piece>)> {
    let mut whole = prove(engine, change, options)?;
    let own = change.own_tests();
    let (mut renames, tests) = (Vec::new(), change.test_text(engine.repo, change.tip)?);
    for rename in change.names(engine.repo)?.renames {
        let is_behaviour =
            super::names::is_data(&rename, &tests) || rename.is_a_fix(&engine.classifier(), change)?;
        renames.extend((!is_behaviour).then_some(rename));
    }
    let (mut pieces, mut unguarded, mut doubts) = (Vec::new(), Vec::new(), Vec::new());
    for file in change.edits(Part::Production) {
        for tree in trees(engine.repo, change, file, grain)? {
            let piece = Change::new(&engine.classifier(), tree, change.tip)?;
            let Some(edited) = piece.edits(Part::Production).next() else { continue };
            let lines = edited.production_lines(engine.repo)?;
            let line = lines.first().map(|lines| *lines.start());
            // Without one end of a rename, the other end fails on a missing name.
            let only_renames =
                !renames.is_empty() && piece.renamed(engine.repo, tree, &renames)? == change.tip;
            let mut proof = prove_with(engine, &piece, &own, options)?;
            if only_renames && proof.verdict == Verdict::Proven {
                let reason = Finding::new(Rule::Inconclusive, "it only renames something", "");
                proof = Proof::new(Verdict::Inconclusive, vec![reason]);
            }
            let (path, verdict) = (&file.delta.path, proof.verdict);
            let noun = if grain == Grain::File { "the change to this file" } else { "this hunk" };
            match (verdict, proof.findings.first()) {
                (Verdict::Unguarded, _) => {
                    let (message, next) = match removed_names(edited) {
                        Some(names) => (
                            format!("no test notices the removal of {}", redact::code(path, &names)),
                            "if that code was dead, say so with `Stdd-Allow: unguarded PATH: REASON`",
                        ),
                        None => (
                            format!("no test notices when {noun} is taken away"),
                            "add a test that fails without it, or take it out",
                        ),
                    };
                    unguarded.push(Finding::new(Rule::Unguarded, message, next).at(path, line));
                }
                (Verdict::Inconclusive, Some(reason)) if whole.findings.first() != Some(reason) => {
                    let message = format!("{noun} cannot be tried alone: {}", reason.message);
                    let next = "`git stdd mutate` tries single lines";
                    doubts.push(Finding::new(Rule::Inconclusive, message, next).at(path, line));
                }
                _ => {}
            }
            let path = path.to_string_lossy().into();
            pieces.push(Piece { path, line, lines, verdict, tests: proof.tests() });
        }
    }
    if !unguarded.is_empty() {
        whole.findings.retain(|finding| finding.rule != Rule::Unguarded);
        whole.verdict = Verdict::Unguarded;
    }
    whole.findings = [unguarded, whole.findings, doubts].concat();
    Ok((whole, pieces))
}

/// The functions and constants that a piece takes away, if it brings none.
fn removed_names(piece: &Changed) -> Option<String> {
    let [old, new] =
        [&piece.old, &piece.new].map(|side| side.as_ref().map(Source::items).unwrap_or_default());
    let gone = old.iter().filter(|item| !new.iter().any(|it| it.key == item.key));
    let names: Vec<String> = gone.map(|item| format!("`{}`", item.name)).collect();
    (!names.is_empty() && old.len() == new.len() + names.len()).then(|| names.join(", "))
}

/// The tip, with each piece of one file taken away in turn.
fn trees(repo: &Repo, change: &Change, file: &Changed, grain: Grain) -> Result<Vec<Oid>> {
    let path = &file.delta.path;
    let whole = change.reverted_where(repo, |other| other.delta.path == *path)?;
    // A manifest's entry points are one piece.
    let (Grain::Hunk, Part::Production, Some(new)) = (grain, file.kind, repo.read(change.tip, path)?) else {
        return Ok(vec![whole]);
    };
    let old = match (&file.new, repo.read(whole, &file.delta.old_path)?) {
        (_, Some(old)) => old,
        // A new file's inline tests stay.
        (Some(source), None) => {
            source.inline_test_code().into_iter().flat_map(|code| [&new[code], b"\n"].concat()).collect()
        }
        (None, None) => Vec::new(),
    };
    let hunks = Hunks::new(path, &old, &new);
    if hunks.list.is_empty() || new.contains(&0) {
        return Ok(vec![whole]);
    }
    let without = |left_out: usize| {
        repo.with_files(change.tip, &[(path, Some(&hunks.applying(|index| index != left_out)))])
    };
    (0..hunks.list.len()).map(without).collect()
}
