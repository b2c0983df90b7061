//! One self-contained page: the findings, the timeline, and the diff with what guards each line. It has no script.

mod diff;
mod marks;

use anyhow::{Context, Result};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::diff::{Diff, with_code};
use super::history::{mark, outcome};
use super::run::{Run, Trees};
use super::text::{self, counted, plain};
use crate::change::{Change, PathClassifier};
use crate::cycle::{Label, TestIndex};
use crate::finding::{Finding, Severity};
use crate::gates::history::Entry;
use crate::gates::review::Evidence;

const STYLE: &str = include_str!("style.css");

pub(crate) fn render(runs: &[Run], classifier: PathClassifier<'_>) -> Result<String> {
    let (mut headlines, mut commits, mut trees) = (Vec::new(), Vec::new(), None);
    for run in runs {
        headlines.push((run, run.headline()?));
        commits.extend(run.commits()?.into_iter().filter(|entry| !entry.summary.is_empty()));
        trees = trees.or(run.key::<Option<Trees>>("trees")?);
    }
    let diff = trees.map(|trees| changes(runs, &trees, classifier)).transpose();
    let diff = diff.context("the page shows the change, so make it in a clone that has those commits")?;
    let mut findings: Vec<&Finding> = runs.iter().flat_map(|run| &run.findings).collect();
    findings.sort_by_key(|finding| finding.severity);
    let (notes, pressing): (Vec<&Finding>, Vec<&Finding>) =
        findings.iter().partition(|it| it.severity == Severity::Note);
    let subject = plain(runs.first().map_or("", Run::subject));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "git stdd: " (subject) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    h1 { "git stdd " span.quiet { (subject) } }
                    @for (run, headline) in &headlines {
                        p { b class=(tone(run)) { (plain(&run.command)) " " (run.word()) } ": " (plain(headline)) }
                    }
                    nav aria-label="Sections" {
                        a href="#findings" { "Findings" }
                        @if !commits.is_empty() { a href="#timeline" { "Timeline" } }
                        @if diff.is_some() { a href="#changes" { "Changes" } }
                    }
                }
                main {
                    section #findings {
                        h2 { "Findings" }
                        @if pressing.is_empty() { p { "There are no errors and no warnings." } }
                        ul { @for it in &pressing { (finding(it)) } }
                        @if !notes.is_empty() {
                            details { summary { (counted(notes.len(), "note")) } ul { @for it in &notes { (finding(it)) } } }
                        }
                    }
                    @if !commits.is_empty() {
                        section #timeline { h2 { "Timeline" } ol { @for entry in &commits { (commit(entry)) } } }
                    }
                    @if let Some(diff) = diff { (diff) }
                }
            }
        }
    };
    Ok(page.into_string() + "\n")
}

fn tone(run: &Run) -> &'static str {
    match run.findings.iter().any(|it| it.severity != Severity::Note) {
        _ if !run.ok => "error",
        true => "warning",
        false => "ok",
    }
}

fn finding(finding: &Finding) -> Markup {
    html! {
        li {
            b class=(finding.severity.name()) { (finding.severity.name()) " " (finding.rule.name()) } " "
            @if let Some(commit) = &finding.commit { code { (plain(&format!("{commit:.8}"))) } " " }
            (text::plain(&finding.place())) (with_code(&finding.message))
            @if finding.severity != Severity::Note { div.quiet { "Next: " (with_code(&finding.next)) } }
        }
    }
}

fn commit(entry: &Entry) -> Markup {
    let class = match entry.label {
        Label::Red => "red",
        Label::Green => "green",
        Label::Refactor => "refactor",
        Label::NoBehaviour | Label::Other => "plain",
    };
    let worst = entry.findings.iter().map(|it| it.severity).min().filter(|it| *it != Severity::Note);
    html! {
        li class=(class) {
            code { (plain(&format!("{:.8}", entry.commit))) } " " span.subject { (plain(&entry.subject)) }
            div { b class=(worst.map_or("ok", Severity::name)) { (mark(&entry.findings).1) } " " span.quiet { (plain(&outcome(entry))) } }
        }
    }
}

fn changes(runs: &[Run], trees: &Trees, classifier: PathClassifier<'_>) -> Result<Markup> {
    let (base, tip) =
        (classifier.repo.oid(trees.base.as_bytes())?, classifier.repo.oid(trees.tip.as_bytes())?);
    let (test_index, marks) = (TestIndex::new(classifier), marks::gather(runs)?);
    let mut diff = Diff::new(&test_index, &marks);
    let (files, tests) = (diff.files(&Change::new(&classifier, base, tip)?)?, diff.tests(tip)?);
    let count =
        |evidence| marks.values().flat_map(|it| it.values()).filter(|it| it.evidence == evidence).count();
    let meaning = |evidence| match evidence {
        Evidence::Guarded => {
            "the linked test fails on a mistake in the line, and no mistake that was tried passes"
        }
        Evidence::Run => "tests run it, and no more is known",
        Evidence::Weak => "tests run it, and a small mistake in it passes them all",
        Evidence::Unrun => "no test runs it",
        Evidence::Unknown => "we cannot see whether a test runs it",
    };
    Ok(html! {
        section #changes {
            h2 { "Changes" }
            @if marks.is_empty() {
                p { "No line has evidence of its own. " code { "git stdd review" } " gives that for each line that can run." }
            } @else {
                ul.legend {
                    @for evidence in Evidence::ALL {
                        li class=(evidence.name()) { b { (evidence.name()) } ", " (counted(count(evidence), "line")) ": " (meaning(evidence)) }
                    }
                }
            }
            nav aria-label="Lines to look at" { @for (at, place) in diff.to_look_at.iter().enumerate() { a href={ "#look" (at) } { (place) } } }
            (files)
            @if !diff.to_look_at.is_empty() {
                p id={ "look" (diff.to_look_at.len()) } { "That was the last line to look at. " a href="#look0" { "Back to the first" } }
            }
        }
        @if !tests.is_empty() { section #tests { h2 { "Tests" } @for test in tests { (test) } } }
    })
}
