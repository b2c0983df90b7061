//! The ids of requirements, however they are spelled.

use std::borrow::Cow;
use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex::{Captures, Regex};

/// A longer range is taken for a slip, and names only its ends.
const LONGEST_RANGE: u64 = 500;

/// Lower-case words and numbers, so that `AC-01`, `ac_1` and `TestAC1` all hold `ac 1`, and `AC-1a` does not.
pub(crate) fn words(text: &str) -> String {
    static WORD: LazyLock<Regex> = crate::pattern!(r"0*([0-9]+(?:[a-z]\b)?)|([^ 0-9]+)");
    let spaced = text.to_snake_case().replace('_', " ");
    let all = WORD.captures_iter(&spaced).map(|found| found.extract::<1>().1[0]);
    all.fold(" ".to_owned(), |all, word| all + word + " ")
}

/// Writes out each range, such as `FR-001..FR-004`, `FR-001–004` or `AC-1 through AC-3`, as a list of its ids.
pub(crate) fn spelled_out(text: &str) -> Cow<'_, str> {
    static RANGE: LazyLock<Regex> = crate::pattern!(
        r"(?xi) \b(?<start>(?<kind>AC|FR|INV|SCR|T)[\p{Pd}_\ ]?) (?<first>[0-9]+)
          (?<link>\ ?(?:\.{2,3}|…|\p{Pd}{1,2})\ ?|\ (?:through|thru|to)\ )
          (?:(?<again>AC|FR|INV|SCR|T)[\p{Pd}_\ ]?)? (?<last>[0-9]+)\b"
    );
    RANGE.replace_all(text, |found: &Captures<'_>| listed(found).unwrap_or_else(|| found[0].to_owned()))
}

fn listed(range: &Captures<'_>) -> Option<String> {
    let (link, width) = (&range["link"], range["first"].len());
    // A dash may also lead from an id to its text, as in `AC-1 - 7 is due`.
    let is_range = match range.name("again") {
        Some(kind) => kind.as_str().eq_ignore_ascii_case(&range["kind"]) && link != " — ",
        None if range["last"].starts_with('0') => range["last"].len() == width,
        None => link != "-" && !link.contains(' ') || link.to_lowercase().contains("thr"),
    };
    let (first, last) = (range["first"].parse::<u64>().ok()?, range["last"].parse::<u64>().ok()?);
    let ids =
        (first..=last).map(|number| format!("{}{number:0>width$}", &range["start"], width = width.min(9)));
    (is_range && first < last && last - first <= LONGEST_RANGE).then(|| Vec::from_iter(ids).join(", "))
}
