//! The judge's findings. What might be a blocking one and cannot be read is an error, never a clean round.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::{Error, Result, ensure};
use clap::ValueEnum;
use regex::Regex;

use crate::workflow::damascus::pipeline::Grade;
use crate::workflow::damascus::pipeline::feature::inline;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Tag {
    Blocking,
    Nit,
    Unconfirmed,
    Rejected,
    Carried,
}

pub(super) struct Raised {
    pub(super) tag: Tag,
    pub(super) critics: usize,
    pub(super) text: String,
}

pub(super) fn raised(text: &str) -> Result<Vec<Raised>> {
    static LINE: LazyLock<Regex> = crate::pattern!(
        r"(?i)^[\W0-9_]*?\[\W*(blocking|nit|unconfirmed|rejected|carried)\W*?\][*_`:\s]*(.*)"
    );
    static NEARLY: LazyLock<Regex> = crate::pattern!(r"(?i)\[block|^[^#\pL]*block(ing|er)\b\W+(?<rest>\w.*)");
    static ITEM: LazyLock<Regex> = crate::pattern!(r"^(?:[-*+]|\d+[.)])\s(.*)");
    static TAG_WORD: LazyLock<Regex> =
        crate::pattern!(r"(?<denial>(?i)\b(?:no|not|non|0)\W+)?\b(?:BLOCKING|CARRIED)\b(?<rest>.*)");
    static SECTION: LazyLock<Regex> = crate::pattern!(r"(?i)^[\W0-9_]*block(ing|ers?)\b");
    static NONE: LazyLock<Regex> = crate::pattern!(r"(?i)^\W*(no findings|none|0|findings)\W*$");
    // Further on in a heading, the word may be the verdict on the work.
    static DROPPED: LazyLock<Regex> = crate::pattern!(r"(?i)^[\W0-9_]*(findings\W+)?rejected\b");
    ensure!(
        !text.contains("rule-auditor fallback"),
        "these findings come from the fallback's pattern checks, which are no review"
    );
    let (mut all, mut says_none, mut is_rejected) = (Vec::new(), false, false);
    let mut lists_blocking = false;
    for (number, line) in (1..).zip(text.lines()) {
        if line.starts_with('#') {
            is_rejected = DROPPED.is_match(line) && !LINE.is_match(line);
            lists_blocking = SECTION.is_match(line);
        }
        match LINE.captures(line) {
            Some(found) if NONE.is_match(&found[2]) => says_none = true,
            Some(found) => {
                let tag = if is_rejected {
                    Tag::Rejected
                } else {
                    Tag::from_str(&found[1], true).map_err(Error::msg)?
                };
                all.push(Raised { tag, critics: critics(&found[2]), text: inline(&found[2]) });
            }
            None => {
                let is_unread = NEARLY
                    .captures(line)
                    .is_some_and(|it| it.name("rest").is_none_or(|rest| !NONE.is_match(rest.as_str())));
                let is_untagged = ITEM.captures(line).is_some_and(|item| {
                    let has_tag_word = TAG_WORD
                        .captures(&item[1])
                        .is_some_and(|it| it.name("denial").is_none() && !NONE.is_match(&it["rest"]));
                    !is_rejected && (has_tag_word || lists_blocking && !NONE.is_match(&item[1]))
                });
                ensure!(
                    !is_unread && !is_untagged,
                    "line {number} of the findings must start with its tag, as in `- [BLOCKING] (a, c) …`"
                );
                says_none |=
                    line.to_lowercase().trim_matches(|it: char| !it.is_alphabetic()) == "no findings";
            }
        }
    }
    ensure!(
        !all.is_empty() || says_none,
        "no finding could be read; write `- [BLOCKING] (a, c) PLACE — ISSUE`, or `No findings.`"
    );
    Ok(all)
}

/// The grade on a line of its own, as the judge's prompt asks for it.
pub(super) fn graded(text: &str) -> Option<Grade> {
    static LINE: LazyLock<Regex> = crate::pattern!(r"(?im)^\W*grade\W*:[\s*_`]*([A-F]\+{0,2})(?:[^\w+]|$)");
    LINE.captures(text)?[1].parse().ok()
}

/// How many critics a list in brackets, or after "raised by", names by letter or by subject.
fn critics(text: &str) -> usize {
    static LIST: LazyLock<Regex> = crate::pattern!(
        r"(?xi)(?:(?:^|\s)[(\[]|raised\ by)((?:[\s,:+&/-]|\b(?:critics?|and|[a-d]|completeness|feasibility|testability
            |conformance|security|simplicity)\b)+)(?:[)\].;—]|$)"
    );
    let list = LIST.captures(text).map_or(String::new(), |found| found[1].to_lowercase());
    let names = list
        .split(|it: char| !it.is_alphabetic())
        .filter(|word| !["", "and", "critic", "critics"].contains(word));
    names.collect::<BTreeSet<_>>().len()
}
