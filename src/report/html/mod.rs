//! One self-contained page: the findings, the timeline, and the diff with what guards each line. It has no script.

mod diff;
mod marks;

use anyhow::{Context, Result};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::diff::Diff;
use self::marks::{Evidence, Protection};
use super::history::{mark, outcome};
use super::run::{Run, Trees};
use super::text::{self, counted, plain};
use crate::change::{Change, PathClassifier};
use crate::cycle::{Label, TestIndex};
use crate::finding::{Finding, Severity};
use crate::gates::history::Entry;

const STYLE: &str = include_str!("style.css");

pub(crate) fn render(runs: &[Run], classifier: PathClassifier<'_>) -> Result<String> {
    let (mut headlines, mut commits, mut trees) = (Vec::new(), Vec::new(), None);
    for run in runs {
        headlines.push((run, run.headline()?));
        commits.extend(run.commits()?);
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
                        p { b class=(if run.ok { "ok" } else { "error" }) { (plain(&run.command)) " " (run.word()) } ": " (plain(headline)) }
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

fn finding(finding: &Finding) -> Markup {
    html! {
        li {
            b class=(finding.severity.name()) { (finding.severity.name()) " " (finding.rule.name()) } " "
            @if let Some(commit) = &finding.commit { code { (plain(&format!("{commit:.8}"))) } " " }
            (text::plain(&finding.place())) (plain(&finding.message))
            @if finding.severity != Severity::Note { div.quiet { "Next: " (plain(&finding.next)) } }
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
    let (test_index, evidence) = (TestIndex::new(classifier), Evidence::gather(runs, trees)?);
    let mut diff = Diff::new(&test_index, &evidence);
    let (files, tests) = (diff.files(&Change::new(&classifier, base, tip)?)?, diff.tests(tip)?);
    let meaning = |protection| match protection {
        Protection::Survivor => "a small mistake on the line passes every test",
        Protection::Unguarded => "no test fails when its commit or hunk is taken away",
        Protection::Guarded => {
            "the linked test fails without its commit or hunk, or on a mistake in the line; the brackets say which"
        }
        Protection::Unproven => "it was not tried, as in a refactor, or nothing could be shown",
    };
    Ok(html! {
        section #changes {
            h2 { "Changes" }
            ul.legend {
                @for protection in Protection::ALL {
                    li class=(protection.name()) {
                        b { (protection.name()) } ", " (counted(diff.counts.get(&protection).copied().unwrap_or_default(), "line")) ": " (meaning(protection))
                    }
                }
            }
            @if !diff.weak.is_empty() {
                nav aria-label="Lines to look at" { @for (anchor, place) in &diff.weak { a href={ "#" (anchor) } { (place) } } }
            }
            (files)
        }
        @if !tests.is_empty() { section #tests { h2 { "Tests" } @for test in tests { (test) } } }
    })
}
