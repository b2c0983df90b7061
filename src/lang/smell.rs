//! What a test does to keep from failing, or to reach past the interface of its subject.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use super::{Node, Source, Test, children_in, line_of, parts, walk};

/// A line, and the code on it.
pub(crate) type Sighting = (usize, String);

static BROAD: LazyLock<Regex> =
    crate::pattern!(r"\b(BaseException|Exception|Throwable|Assertion(Failed)?Error)\b");

/// Which errors a handler catches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caught {
    Particular,
    AllButAssertions,
    All,
}

impl Caught {
    pub(super) fn by_name(head: &str) -> Self {
        if head.is_empty() || BROAD.is_match(head) { Self::All } else { Self::Particular }
    }
}

impl Source {
    /// A statement of the test's own body that matches `skips`.
    pub(super) fn skip_inside(&self, test: &Test, skips: &Regex) -> Option<Sighting> {
        let is_body = |node: &Node<'_>| node.kind().ends_with("block") || node.kind() == "statement_list";
        let mut body =
            self.nodes_in(&test.range, &[]).into_iter().find(is_body).map(parts).unwrap_or_default();
        if let [list] = body[..]
            && is_body(&list)
        {
            body = parts(list);
        }
        self.first_matching(body, skips)
    }

    pub(super) fn first_matching<'t>(
        &self,
        nodes: impl IntoIterator<Item = Node<'t>>,
        pattern: &Regex,
    ) -> Option<Sighting> {
        nodes.into_iter().find(|node| pattern.is_match(&self.text(*node))).map(|node| self.sighting(node))
    }

    /// The first node of a test, and all that holds it.
    pub(super) fn around(&self, test: &Test) -> impl Iterator<Item = Node<'_>> {
        std::iter::successors(self.nodes_in(&test.range, &[]).first().copied(), Node::parent)
    }

    /// The nearest decorator, annotation or statement that matches `skips`, on the test or
    /// in what holds it. The file is searched once, since a class may hold thousands of tests.
    pub(super) fn skip_beside(&self, test: &Test, skips: &Regex) -> Option<Sighting> {
        let search = || {
            let kinds = ["decorator", "annotation", "marker_annotation", "expression_statement"];
            let of_holder = |holder: Node<'_>| {
                let beside = parts(holder).into_iter();
                let mut beside =
                    beside.flat_map(|it| if it.kind() == "modifiers" { parts(it) } else { vec![it] });
                let mark = beside.find(|it| kinds.contains(&it.kind()) && skips.is_match(&self.text(*it)));
                mark.map(|mark| (holder.id(), self.sighting(mark)))
            };
            walk(self.root()).filter(|it| it.child_count() > 0).filter_map(of_holder).collect()
        };
        let found = Some(self.memo.skips.get_or_init(search)).filter(|found| !found.is_empty())?;
        self.around(test).find_map(|outer| found.get(&outer.id())).cloned()
    }

    /// A handler that lets the test go on whatever went wrong.
    pub(crate) fn swallowing(&self, test: &Test) -> Option<Sighting> {
        let swallows = |node: &Node<'_>| match node.kind() {
            "except_clause" | "catch_clause" => self.handler_swallows(*node),
            "call" | "call_expression" => {
                let (callee, arguments) =
                    (self.field(*node, "function"), node.child_by_field_name("arguments"));
                let text = arguments.map(|it| self.text(it)).unwrap_or_default();
                let is_dropped = node.parent().is_some_and(|outer| {
                    outer.kind() == "expression_statement"
                        || self.field(outer, "pattern") == "_"
                        || self.text(outer).starts_with("_ =")
                });
                callee.ends_with("suppress") && BROAD.is_match(&text)
                    || callee.ends_with(".catch") && text.replace([' ', '\n', '\r'], "").ends_with("{})")
                    || (callee.ends_with("catch_unwind") || callee == "recover") && is_dropped
            }
            _ => false,
        };
        self.nodes_in(&test.range, &[]).into_iter().find(swallows).map(|node| self.sighting(node))
    }

    fn handler_swallows(&self, handler: Node<'_>) -> bool {
        let can_fail = |node: Node<'_>| {
            !self.checks(&node.byte_range(), true).is_empty()
                || walk(node).any(|it| ["raise_statement", "throw_statement"].contains(&it.kind()))
        };
        let mut head = parts(handler);
        let tried = handler.parent().and_then(|outer| outer.child_by_field_name("body"));
        let Some((body, tried)) = head.pop().zip(tried) else { return false };
        let caught = self.language.caught(&head.iter().map(|part| self.text(*part)).collect::<String>());
        let words = self.words(&body.byte_range(), &[]);
        // An error that is kept may be checked further down.
        let is_kept =
            words.iter().any(|word| ["=", "append", "push", "add", "done"].contains(&word.as_str()));
        if caught == Caught::Particular || is_kept || can_fail(body) {
            return false;
        } else if can_fail(tried) {
            return caught == Caught::All;
        }
        let is_explained = walk(handler).any(|it| it.kind().contains("comment"));
        !is_explained && words.iter().all(|word| ["{", "}", "pass", "..."].contains(&word.as_str()))
    }

    /// A use of a member that its owner has marked as private.
    pub(crate) fn intrusion(&self, test: &Test) -> Option<Sighting> {
        static PUBLIC: LazyLock<Regex> = crate::pattern!(
            r"^(_[^A-Za-z].*|_|_(asdict|replace|fields|field_defaults|make|meta|id|source|getframe|exit|links|embedded|tag|type|rev|key|\w+_))$"
        );
        static MUTED: LazyLock<Regex> = crate::pattern!(
            r"(?i)^//\s*@ts-(ignore|expect-error)(.*(private|protected|internal)|.*\n.*\w\.\w+\s*[^\w\s(])"
        );
        let is_private = |name: &str| {
            let is_own = |before: &&str| self.bytes.contains_str(format!("{before}{name}"));
            name.starts_with('_')
                && !PUBLIC.is_match(name)
                && !["self.", "this.", "def ", "class "].iter().any(is_own)
        };
        let intrudes = |node: &Node<'_>| match node.kind() {
            "attribute" | "member_expression" => {
                let name =
                    self.field(*node, if node.kind() == "attribute" { "attribute" } else { "property" });
                is_private(&name)
                    && !["self", "cls", "this", "super()"].contains(&&*self.field(*node, "object"))
            }
            "subscript" | "subscript_expression" => parts(*node).last().is_some_and(|index| {
                // Names in capitals are environment variables.
                let name = self.text(*index);
                index.kind() == "string"
                    && name.contains(char::is_lowercase)
                    && is_private(name.trim_matches(['"', '\'']))
            }),
            "method_invocation" => self.field(*node, "name") == "setAccessible",
            "comment" => MUTED.is_match(&self.text_at(&two_lines(&self.bytes, node.start_byte()))),
            _ => false,
        };
        let outer = self.root().descendant_for_byte_range(test.range.start, test.range.end)?;
        // A Rust test and its attributes have nothing around them but their whole module.
        let inside = children_in(outer, &test.range).into_iter().flat_map(walk);
        let mut nodes =
            std::iter::once(outer).chain(inside).filter(|node| test.range.contains(&node.start_byte()));
        nodes.find(intrudes).map(|node| self.sighting(node))
    }

    pub(super) fn sighting(&self, node: Node<'_>) -> Sighting {
        (line_of(node), self.text(node).lines().next().unwrap_or_default().trim().to_owned())
    }
}

fn two_lines(bytes: &[u8], start: usize) -> Range<usize> {
    let length: usize = bytes[start..].lines_with_terminator().take(2).map(<[u8]>::len).sum();
    start..start + length
}
