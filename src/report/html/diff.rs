//! The change, file by file, and the tests that its lines link to.

use std::collections::BTreeMap;

use anyhow::Result;
use maud::{Markup, html};
use similar::{ChangeTag, TextDiff};

use super::marks::{Evidence, Mark, Protection};
use crate::change::{Change, Changed, Part, is_lock_file};
use crate::cycle::TestIndex;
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
    evidence: &'d Evidence,
    /// The tests that have been linked to; a test's place here makes its anchor.
    linked: Vec<&'d String>,
    pub(super) counts: BTreeMap<Protection, usize>,
    /// Where each run of lines starts that needs a look: its anchor, and what to call it.
    pub(super) weak: Vec<(String, String)>,
}

fn shown(line: &str) -> String {
    shortened(&line.trim_end_matches(['\r', '\n']).replace('\t', "    "), WIDEST)
}

impl<'d> Diff<'d> {
    pub(super) fn new(test_index: &'d TestIndex<'d>, evidence: &'d Evidence) -> Self {
        Self { test_index, evidence, linked: Vec::new(), counts: BTreeMap::new(), weak: Vec::new() }
    }

    pub(super) fn files(&mut self, change: &Change) -> Result<Markup> {
        let mut files: Vec<&Changed> = change.files.iter().collect();
        files.sort_by_key(|file| file.parts.iter().min());
        let files = files.into_iter().enumerate().map(|(number, file)| self.file(number, file));
        let files: Vec<Markup> = files.collect::<Result<_>>()?;
        Ok(html! { @for file in files { (file) } })
    }

    fn file(&mut self, number: usize, file: &Changed) -> Result<Markup> {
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
            let has_marks = is_production && !new.is_empty();
            let marks = if has_marks { self.evidence.marks(repo, file)? } else { BTreeMap::new() };
            self.table(number, file, [&old, &new], &marks)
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

    fn table(
        &mut self,
        number: usize,
        file: &Changed,
        [old, new]: [&str; 2],
        marks: &BTreeMap<usize, Mark<'d>>,
    ) -> Markup {
        let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
        let (mut hunks, mut count) = (Vec::new(), 0);
        for hunk in diff.grouped_ops(CONTEXT) {
            let (mut rows, mut last) = (Vec::new(), None);
            for edit in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
                let [before, after] =
                    [edit.old_index(), edit.new_index()].map(|index| index.map(|it| it + 1));
                let mark =
                    after.and_then(|line| marks.get(&line)).filter(|_| !edit.value().trim().is_empty());
                let line = after.unwrap_or_default();
                let anchor = format!("f{number}-{line}");
                if let Some(Mark { protection, .. }) = mark {
                    *self.counts.entry(*protection).or_default() += 1;
                    if last.replace(*protection) != Some(*protection) && *protection < Protection::Guarded {
                        let place = format!("{}:{line} {}", file.delta.path.display(), protection.name());
                        self.weak.push((anchor.clone(), plain(&place)));
                    }
                }
                let (class, sign) = match edit.tag() {
                    ChangeTag::Insert => ("added", "+"),
                    ChangeTag::Delete => ("removed", "−"),
                    ChangeTag::Equal => ("same", ""),
                };
                rows.push(html! {
                    tr class=(mark.map_or(class, |it| it.protection.name())) id=[mark.map(|_| anchor)] {
                        td.number { @if let Some(line) = before { (line) } }
                        td.number { @if let Some(line) = after { (line) } }
                        td.sign { (sign) }
                        td.code { (shown(edit.value())) }
                        td.mark { @if let Some(mark) = mark { (self.mark(mark)) } }
                    }
                });
            }
            count += rows.len();
            hunks.push(html! { tbody { @for row in rows { (row) } } });
        }
        if marks.is_empty() && count > LONGEST_OTHER {
            return html! { p { "Its " (count) " lines of diff are not shown." } };
        }
        html! {
            table {
                thead.unseen { tr { @for name in ["Line before", "Line after", "Edit", "Code", "Evidence"] { th { (name) } } } }
                @for hunk in hunks { (hunk) }
            }
        }
    }

    fn mark(&mut self, mark: &Mark<'d>) -> Markup {
        let mut anchor = |test: &'d String| {
            self.linked.iter().position(|known| *known == test).unwrap_or_else(|| {
                self.linked.push(test);
                self.linked.len() - 1
            })
        };
        html! {
            b { (mark.protection.name()) }
            @if !mark.grain.is_empty() { " " span.quiet { "(" (mark.grain) ")" } }
            @for test in mark.tests.iter().take(LINKS_PER_LINE) {
                " " a href={ "#t" (anchor(test)) } title=(plain(test)) { (shortened(test.rsplit("::").next().unwrap_or(test), 40)) }
            }
            @if mark.tests.len() > LINKS_PER_LINE { " and " (mark.tests.len() - LINKS_PER_LINE) " more" }
            @for mutant in &mark.survivors {
                div { code { (shortened(&mutant.from, 60)) } " → " @if mutant.to.is_empty() { "nothing" } @else { code { (shortened(&mutant.to, 60)) } } }
            }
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
