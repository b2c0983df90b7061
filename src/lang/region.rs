//! The pieces of a file that run or do not run as a whole: its functions, statements and match arms.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bstr::ByteSlice;

use super::item::is_function;
use super::{Edit, Node, Ranges, Source, line_of, parts};

/// The nodes whose children are statements.
const LISTS: [&str; 13] = [
    "block",
    "statement_block",
    "statement_list",
    "constructor_body",
    "module",
    "program",
    "switch_case",
    "switch_default",
    "switch_block_statement_group",
    "expression_case",
    "type_case",
    "default_case",
    "communication_case",
];

#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub(crate) range: Range<usize>,
    /// It runs when the function is entered, and not when it is defined.
    pub(crate) is_function: bool,
    pub(super) place: ProbePlace,
    /// The number of the region around it.
    pub(crate) outer: Option<usize>,
    pub(crate) line: usize,
}

/// Where a probe goes, so that it runs whenever a region does.
#[derive(Clone, Debug)]
pub(crate) enum ProbePlace {
    /// At this offset in a list of statements.
    At(usize),
    /// With this statement, which has no braces of its own.
    WithStatement(Range<usize>),
    WithExpression(Range<usize>),
}

impl ProbePlace {
    fn of(node: Node<'_>, parent: Node<'_>, is_function: bool) -> Self {
        match node.child_by_field_name("body").filter(|_| is_function) {
            Some(body) if LISTS.contains(&body.kind()) => Self::At(body.start_byte() + 1),
            Some(body) => Self::WithExpression(body.byte_range()),
            None if LISTS.contains(&parent.kind()) => Self::At(node.start_byte()),
            None if parent.kind() == "match_arm" => Self::WithExpression(node.byte_range()),
            None => Self::WithStatement(node.byte_range()),
        }
    }
}

impl Source {
    /// The edits that make each region start with an expression, which `probe` gives for its number. Lines keep
    /// their numbers. A region for which there is none stays as it is.
    pub(crate) fn probes(&self, probe: &dyn Fn(usize, &Region) -> Option<String>) -> Vec<Edit> {
        let (mut openings, mut closings) = (Vec::new(), Vec::new());
        let text_at = |offset: usize, text: String| (offset..offset, text.into_bytes());
        for (number, region) in self.regions().iter().enumerate() {
            let Some(call) = probe(number, region) else { continue };
            let (range, [open, then, close]) = match &region.place {
                ProbePlace::At(offset) => (&(*offset..*offset), ["", "; ", ""]),
                ProbePlace::WithStatement(range) => (range, ["{ ", "; ", " }"]),
                ProbePlace::WithExpression(range) => (range, self.language.facts().sequence),
            };
            openings.push(text_at(range.start, format!("{open}{call}{then}")));
            closings.push(text_at(range.end, close.to_owned()));
        }
        // At one offset, inner regions end before outer ones, and both before the next starts.
        closings.into_iter().rev().chain(openings).collect()
    }

    /// Lists the regions of the production code, each before those inside it. A region's number is its place here.
    pub(crate) fn regions(&self) -> Vec<Region> {
        let tests = Ranges::new(self.inline_test_code());
        let (mut found, mut pending) = (Vec::new(), vec![(self.root(), self.root(), None)]);
        while let Some((node, parent, mut outer)) = pending.pop() {
            if tests.cover(&node.byte_range()) {
                continue;
            }
            // Python reports lines, and a lambda has none of its own.
            let is_function = is_function(node) && node.kind() != "lambda";
            if (is_function || node != parent && is_step(node, parent) && !self.language.is_inert(node))
                && let Some(place) =
                    self.language.probe_place(self, node, parent, ProbePlace::of(node, parent, is_function))
            {
                found.push(Region {
                    range: node.byte_range(),
                    is_function,
                    place,
                    outer,
                    line: line_of(node),
                });
                outer = Some(found.len() - 1);
            }
            pending.extend(parts(node).into_iter().rev().map(|part| (part, node, outer)));
        }
        found
    }

    /// For a runtime that reports lines: the numbers of the regions that have run once a line has.
    pub(crate) fn regions_by_line(&self) -> BTreeMap<usize, BTreeSet<usize>> {
        let regions = self.regions();
        let mut starts = Vec::from_iter(regions.iter().enumerate().map(|(number, it)| (it.line, number)));
        let mut offset = 0;
        for (line, text) in (1..).zip(self.bytes.lines_with_terminator()) {
            let first = offset + text.len() - text.trim_ascii_start().len();
            let last = regions.partition_point(|it| it.range.start <= first).checked_sub(1);
            let mut around = std::iter::successors(last, |number| regions[*number].outer);
            starts.extend(around.find(|number| regions[*number].range.contains(&first)).map(|it| (line, it)));
            offset += text.len();
        }
        let mut lines: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
        // The head of a function runs where it is defined, which says nothing of its being entered.
        for (line, number) in starts.into_iter().filter(|(_, number)| !regions[*number].is_function) {
            let outer = |number: &usize| regions[*number].outer.filter(|_| !regions[*number].is_function);
            lines.entry(line).or_default().extend(std::iter::successors(Some(number), outer));
        }
        lines
    }

    /// The code that is written for another operating system.
    pub(crate) fn for_other_platforms(&self) -> Vec<Range<usize>> {
        self.briefly(|source| source.language.other_platforms(source))
    }
}

/// Whether control comes to `node` as a step of its own.
fn is_step(node: Node<'_>, parent: Node<'_>) -> bool {
    let (kind, is) = (node.kind(), |field| parent.child_by_field_name(field) == Some(node));
    match parent.kind() {
        "match_arm" => is("value") && kind != "block",
        // These are the bodies without braces.
        "if_statement" | "for_statement" | "for_in_statement" | "while_statement" | "do_statement" => {
            (is("consequence") || is("body")) && kind.ends_with("_statement")
        }
        "else_clause" => kind.ends_with("_statement"),
        list if list.ends_with("_case") && kind != "statement_list" => {
            LISTS.contains(&list) && !is("communication") && super::node::is_statement(node)
        }
        // An item of Rust's is seen from all of its block.
        list => {
            LISTS.contains(&list)
                && !kind.ends_with("_item")
                && !["statement_list", "hash_bang_line", "label", "use_declaration", "macro_definition"]
                    .contains(&kind)
        }
    }
}
