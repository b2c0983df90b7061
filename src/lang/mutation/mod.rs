//! Small changes to what code does, each of which a test should notice. Each language has a [`Table`] of the
//! library calls that it knows.

mod calls;
mod conditions;
mod dull;
mod literals;
mod operators;
#[cfg(test)]
mod properties;
mod statements;
mod table;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};
use std::ops::{Range, RangeInclusive};

pub(super) use self::literals::{is_literal, is_number};
pub(super) use self::table::Table;
use super::item::is_function;
use super::{Item, Node, Ranges, Source, line_of, parts};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mutation {
    pub(crate) range: Range<usize>,
    /// The line on which `range` starts.
    pub(crate) line: usize,
    pub(crate) to: String,
    /// It runs when a function is called, and not when its file is loaded or built.
    pub(crate) in_function: bool,
    /// It puts the code from before the change back, which no worker can do.
    pub(crate) is_undoing: bool,
}

/// Some code, and the text that takes its place.
pub(super) type Rewrite = (Range<usize>, String);

/// A node, with what is known of its surroundings.
#[derive(Clone, Copy)]
struct Site<'t> {
    node: Node<'t>,
    parent: Node<'t>,
    /// The function that must be called for it to run.
    function: Option<Node<'t>>,
    /// It is part of a message for people, whose words no test should have to repeat.
    is_wording: bool,
    listing: Option<Listing>,
}

/// A run of like entries, such as the rows of a table or the short arms of a `match`. A sample speaks for all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Listing {
    id: usize,
    most_mutants: usize,
}

impl Listing {
    fn of_data(holder: Node<'_>) -> Self {
        Self { id: holder.id(), most_mutants: 6 }
    }

    fn of_arms(holder: Node<'_>) -> Self {
        Self { id: holder.id(), most_mutants: 16 }
    }

    /// Keeps the first and the last of `all`, and others evenly between them.
    fn sample(self, all: Vec<Mutation>) -> impl Iterator<Item = Mutation> {
        let (last, steps) = (all.len().saturating_sub(1), self.most_mutants - 1);
        let is_kept = move |at: usize| (0..=steps).any(|step| step * last / steps == at);
        all.into_iter().enumerate().filter(move |(at, _)| is_kept(*at)).map(|(_, it)| it)
    }
}

struct Mutator<'s> {
    source: &'s Source,
    table: &'static Table,
    items: OnceCell<Vec<Item>>,
}

impl Source {
    /// The mutations that start on `lines`, in source order.
    pub(crate) fn mutations(&self, lines: &[RangeInclusive<usize>]) -> Vec<Mutation> {
        self.briefly(|source| {
            let table = source.language.facts().mutation;
            let opened = (table.with_macros_as_calls)(source);
            let mutator =
                Mutator { source: opened.as_ref().unwrap_or(source), table, items: OnceCell::new() };
            mutator.mutations(lines, &Ranges::new(source.inline_test_code()))
        })
    }
}

impl Source {
    /// Those of these places that are in code which no test should have to pin down, such as an import or a log.
    pub(crate) fn dull_places(&self, places: impl Iterator<Item = usize>) -> HashSet<usize> {
        self.briefly(|source| {
            let mutator = Mutator { source, table: source.language.facts().mutation, items: OnceCell::new() };
            let is_dull = |place: &usize| {
                let node = source.root().descendant_for_byte_range(*place, place + 1);
                let mut around = std::iter::successors(node, Node::parent).filter(Node::is_named);
                around.any(|node| {
                    let is_import =
                        || source.text(node).contains("require(") && node.kind().ends_with("declaration");
                    let is_left_alone = node.parent().is_some_and(|it| mutator.is_left_alone(node, it));
                    is_left_alone && node.kind() != "decorator"
                        || node.parent() == Some(source.root())
                            && line_of(node) == node.end_position().row + 1
                            && is_import()
                })
            };
            places.filter(is_dull).collect()
        })
    }
}

impl<'s> Mutator<'s> {
    fn mutations(&self, lines: &[RangeInclusive<usize>], tests: &Ranges) -> Vec<Mutation> {
        let lines = Ranges::new(lines.iter().map(|lines| *lines.start()..lines.end() + 1));
        let is_wanted = |first: usize, last: usize| {
            lines.cover(&(first..first + 1)) || lines.starting_in(&(first..last + 1)).next().is_some()
        };
        let (source, root) = (self.source, self.source.root());
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let mut listed: BTreeMap<Listing, Vec<Mutation>> = BTreeMap::new();
        let mut pending =
            vec![Site { node: root, parent: root, function: None, is_wording: false, listing: None }];
        while let Some(site) = pending.pop() {
            let node = site.node;
            if !is_wanted(line_of(node), node.end_position().row + 1)
                || tests.cover(&node.byte_range())
                || self.is_left_alone(node, site.parent)
            {
                continue;
            }
            for (rewrite, listing) in self.rewrites(site) {
                let line = source.line_at(rewrite.0.start);
                if !is_wanted(line, line) || !self.difference(&rewrite).is_some_and(|it| seen.insert(it)) {
                    continue;
                }
                let (range, to) = self.set_apart((self.table.made_to_compile)(source, rewrite));
                let mutation =
                    Mutation { range, line, to, in_function: site.function.is_some(), is_undoing: false };
                listing.map_or(&mut found, |it| listed.entry(it).or_default()).push(mutation);
            }
            pending.extend(self.sites_in(site).into_iter().rev());
        }
        found.extend(listed.into_iter().flat_map(|(listing, all)| listing.sample(all)));
        found.sort_by(|a, b| (a.range.start, a.range.end, &a.to).cmp(&(b.range.start, b.range.end, &b.to)));
        found
    }

    /// The rewrites of one node, each with the listing whose share it counts against.
    fn rewrites(&self, site: Site<'s>) -> Vec<(Rewrite, Option<Listing>)> {
        let is_named_text = site.function.is_none() && literals::is_string(site.node);
        let listing = site.listing.or(is_named_text.then(|| Listing::of_data(self.source.root())));
        let data = [
            self.of_literal(site),
            self.blanked(site),
            self.other_result(site),
            self.without_arm(site),
            self.unsigned(site),
            self.of_condition(site),
        ];
        let logic = [
            self.of_operators(site),
            self.of_operand(site),
            self.of_call(site),
            self.of_pattern(site),
            self.without_part(site),
            self.deletion(site),
            self.other_jump(site),
            (self.table.own_rewrites)(self.source, site.node, site.parent, site.function),
        ];
        let data = data.into_iter().flatten().map(|it| (it, listing));
        data.chain(logic.into_iter().flatten().map(|it| (it, None))).collect()
    }

    fn sites_in(&self, site: Site<'s>) -> Vec<Site<'s>> {
        let Site { node: parent, .. } = site;
        let is_wording = site.is_wording || self.holds_wording(parent);
        let is_constant =
            ["const_item", "static_item", "const_block", "const_declaration"].contains(&parent.kind());
        let listing = site.listing.or_else(|| self.is_collection(parent).then(|| Listing::of_data(parent)));
        let inner = |node: Node<'s>| {
            let is = |field| parent.child_by_field_name(field) == Some(node);
            if is_function(parent) && (is("body") || is("parameters") && self.table.defaults_run_on_call) {
                return Site { node, parent, function: Some(parent), is_wording, listing: None };
            }
            let is_short_arm = statements::is_arm(node) && node.end_position().row < line_of(node) + 2;
            let listing = listing.or(is_short_arm.then(|| Listing::of_arms(parent)));
            Site { node, parent, function: site.function.filter(|_| !is_constant), is_wording, listing }
        };
        parts(parent).into_iter().map(inner).collect()
    }

    /// What a rewrite really changes, so that two ways to the same text count once. `None` if that is nothing.
    fn difference(&self, (range, to): &Rewrite) -> Option<(Range<usize>, Vec<u8>)> {
        let (from, to) = (&self.source.bytes[range.clone()], to.as_bytes());
        let start = from.iter().zip(to).take_while(|(old, new)| old == new).count();
        let ends = from[start..].iter().rev().zip(to[start..].iter().rev());
        let end = ends.take_while(|(old, new)| old == new).count();
        (from != to).then(|| (range.start + start..range.end - end, to[start..to.len() - end].to_vec()))
    }

    /// Adds a space where the new text would join its neighbour in one token, as in `a--b` or `returnx`.
    fn set_apart(&self, (range, mut to): Rewrite) -> Rewrite {
        let joins = |left: Option<&u8>, right: Option<&u8>| {
            let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            left.zip(right).is_some_and(|(left, right)| {
                is_in_word(left) && is_in_word(right)
                    || [b"--", b"++", b"/*", b"//", b"**", b"<-", b"&&", b"&^"].contains(&&[*left, *right])
            })
        };
        let bytes = self.source.bytes();
        if joins(to.as_bytes().last(), bytes.get(range.end)) {
            to.push(' ');
        }
        if joins(bytes[..range.start].last(), to.as_bytes().first()) {
            to.insert(0, ' ');
        }
        (range, to)
    }
}

fn replace(node: Node<'_>, to: impl Into<String>) -> Vec<Rewrite> {
    vec![(node.byte_range(), to.into())]
}

fn is_field(node: Node<'_>, parent: Node<'_>, field: &str) -> bool {
    parent.child_by_field_name(field) == Some(node)
}

/// Whether `word` is in a list that spaces divide.
fn is_in(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// The statements of a block, or the one statement that stands in for a block.
fn statements_of(body: Node<'_>) -> Vec<Node<'_>> {
    match body.kind() {
        "block" | "statement_block" | "statement_list" | "else_clause" => {
            parts(body).into_iter().flat_map(statements_of).collect()
        }
        _ => vec![body],
    }
}

fn without_parentheses(mut node: Node<'_>) -> Node<'_> {
    while let ("parenthesized_expression", [inner]) = (node.kind(), &parts(node)[..]) {
        node = *inner;
    }
    node
}
