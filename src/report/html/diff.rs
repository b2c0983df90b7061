//! The change, file by file, and the tests that its lines link to.

use std::collections::BTreeMap;

use anyhow::Result;
use maud::{Markup, html};
use similar::{ChangeTag, TextDiff};

use super::marks::Marks;
use crate::change::{Change, Changed, Part, is_lock_file};
use crate::cycle::TestIndex;
use crate::gates::review::{Evidence, Line};
use crate::git::Oid;
use crate::redact;
use crate::report::text::{plain, shortened};
use crate::test_id::TestId;

const CONTEXT: usize = 3;
/// Of files that hold no production code, longer diffs are left out.
const LONGEST_OTHER: usize = 2000;
const LINKS_PER_LINE: usize = 2;
const WIDEST: usize = 500;

pub(super) struct Diff<'d> {
    test_index: &'d TestIndex<'d>,
    marks: &'d Marks,
    /// The tests that have been linked to; a test's place here makes its anchor.
    linked: Vec<&'d String>,
    /// What to call each run of lines that needs a look. Its place here makes its anchor.
    pub(super) to_look_at: Vec<String>,
}

fn shown(line: &str) -> String {
    shortened(&line.trim_end_matches(['\r', '\n']).replace('\t', "    "), WIDEST)
}

/// Sets what stands between backticks as code.
pub(super) fn with_code(text: &str) -> Markup {
    let text = plain(text);
    if text.matches('`').count() % 2 == 1 || text.contains("``") {
        return html! { (text) };
    }
    html! { @for (at, piece) in text.split('`').enumerate() { @if at % 2 == 1 { code { (piece) } } @else { (piece) } } }
}

impl<'d> Diff<'d> {
    pub(super) fn new(test_index: &'d TestIndex<'d>, marks: &'d Marks) -> Self {
        Self { test_index, marks, linked: Vec::new(), to_look_at: Vec::new() }
    }

    pub(super) fn files(&mut self, change: &Change) -> Result<Markup> {
        let mut files: Vec<&Changed> = change.files.iter().collect();
        files.sort_by_key(|file| file.parts.iter().min());
        let files = files.into_iter().map(|file| self.file(file));
        let files: Vec<Markup> = files.collect::<Result<_>>()?;
        Ok(html! { @for file in files { (file) } })
    }

    fn file(&mut self, file: &Changed) -> Result<Markup> {
        let (repo, delta) = (self.test_index.classifier.repo, &file.delta);
        let is_production = file.parts.contains(&Part::Production);
        let [old, new] = [repo.content(delta.old)?, repo.content(delta.new)?]
            .map(|bytes| String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned());
        let withheld = redact::code(&delta.path, "");
        let table = if !withheld.is_empty() {
            html! { p { (withheld) } }
        } else if old.contains('\0') || new.contains('\0') || is_lock_file(&delta.path) || old == new {
            html! { p { "No text is shown: it is binary, a lock file, or the same as before." } }
        } else {
            self.table([&old, &new], self.marks.get(&*delta.path.to_string_lossy()))
        };
        let part = match file.parts.iter().min() {
            Some(Part::Production) => "production",
            Some(Part::Test) => "test",
            Some(Part::Harness) => "harness",
            _ => "other",
        };
        Ok(html! {
            details.file open[is_production] {
                summary {
                    @if delta.is_rename() { code { (plain(&delta.old_path.to_string_lossy())) } " → " }
                    code { (plain(&delta.path.to_string_lossy())) } " "
                    span.quiet { (part) @if delta.new.is_none() { ", deleted" } }
                }
                (table)
            }
        })
    }

    fn table(&mut self, [old, new]: [&str; 2], marks: Option<&'d BTreeMap<usize, Line>>) -> Markup {
        let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
        let (mut hunks, mut count) = (Vec::new(), 0);
        for hunk in diff.grouped_ops(CONTEXT) {
            let (mut rows, mut last) = (Vec::new(), None);
            for edit in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
                let [before, after] =
                    [edit.old_index(), edit.new_index()].map(|index| index.map(|it| it + 1));
                let (mark, mut stop) = (after.and_then(|line| marks?.get(&line)), None);
                if let Some(Line { path, line, evidence, .. }) = mark
                    && (last.replace(*evidence) != Some(*evidence) || *evidence == Evidence::Weak)
                    && *evidence > Evidence::Run
                {
                    stop = Some(self.to_look_at.len());
                    self.to_look_at.push(plain(&format!("{path}:{line} {}", evidence.name())));
                }
                let (class, sign) = match edit.tag() {
                    ChangeTag::Insert => ("added", "+"),
                    ChangeTag::Delete => ("removed", "−"),
                    ChangeTag::Equal => ("same", ""),
                };
                rows.push(html! {
                    tr class=(mark.map_or(class, |it| it.evidence.name())) id=[stop.map(|at| format!("look{at}"))] {
                        td.number { @if let Some(line) = before { (line) } }
                        td.number { @if let Some(line) = after { (line) } }
                        td.sign { (sign) }
                        td.code { (shown(edit.value())) }
                        td.mark {
                            @if let Some(at) = stop { a.next href={ "#look" (at + 1) } { "next ↓" } }
                            @if let Some(mark) = mark { (self.mark(mark)) }
                        }
                    }
                });
            }
            count += rows.len();
            hunks.push(html! { tbody { @for row in rows { (row) } } });
        }
        if marks.is_none() && count > LONGEST_OTHER {
            return html! { p { "Its " (count) " lines of diff are not shown." } };
        }
        html! {
            table {
                thead.unseen { tr { @for name in ["Line before", "Line after", "Edit", "Code", "Evidence"] { th { (name) } } } }
                @for hunk in hunks { (hunk) }
            }
        }
    }

    fn mark(&mut self, mark: &'d Line) -> Markup {
        let mut anchor = |test: &'d String| {
            self.linked.iter().position(|known| *known == test).unwrap_or_else(|| {
                self.linked.push(test);
                self.linked.len() - 1
            })
        };
        html! {
            b { (mark.evidence.name()) }
            @for test in mark.tests.iter().take(LINKS_PER_LINE) {
                " " a href={ "#t" (anchor(test)) } title=(plain(test)) { (shortened(test.rsplit("::").next().unwrap_or(test), 40)) }
            }
            @if mark.tests.len() > LINKS_PER_LINE { " and " (mark.tests.len() - LINKS_PER_LINE) " more" }
            @for mistake in &mark.survivors { div { "No test fails when " (with_code(mistake)) } }
        }
    }

    /// Renders each linked test, with its text at the tip where we can find it.
    pub(super) fn tests(&self, tip: Oid) -> Result<Vec<Markup>> {
        let mut tests = Vec::new();
        for (anchor, name) in self.linked.iter().enumerate() {
            let mut parts = name.split("::");
            // The unit of a Go package at the root is left out of a name.
            let ids =
                [TestId::new(parts.next().unwrap_or_default(), parts), TestId::new(".", name.split("::"))];
            let mut written = None;
            for id in &ids {
                let Some(test) = self.test_index.locate(tip, id)? else { continue };
                let found = self.test_index.line_of(tip, &test)?.zip(self.test_index.text_of(tip, &test)?);
                written = written.or(found.map(|it| (test, it)));
            }
            tests.push(html! {
                article id={ "t" (anchor) } tabindex="-1" {
                    h3 { code { (plain(name)) } }
                    @if let Some((test, (line, text))) = &written {
                        p.quiet { (plain(&test.path.to_string_lossy())) ":" (line) }
                        pre { @for line in redact::code(&test.path, text).lines() { (shown(line)) "\n" } }
                    }
                }
            });
        }
        Ok(tests)
    }
}
