//! The rounds of a review log, and the grade that their counts earn.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::Feature;
use super::documents::names;
use crate::workflow::markdown::{self, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grade {
    F,
    D,
    C,
    B,
    BPlus,
    A,
    APlus,
    APlusPlus,
}

const GRADES: [(Grade, &str); 8] = [
    (Grade::F, "F"),
    (Grade::D, "D"),
    (Grade::C, "C"),
    (Grade::B, "B"),
    (Grade::BPlus, "B+"),
    (Grade::A, "A"),
    (Grade::APlus, "A+"),
    (Grade::APlusPlus, "A++"),
];

impl std::str::FromStr for Grade {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = GRADES.iter().find(|(_, name)| name.eq_ignore_ascii_case(text));
        found.map(|(grade, _)| *grade).ok_or(format!("the grades are {}", GRADES.map(|it| it.1).join(" ")))
    }
}

impl std::fmt::Display for Grade {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(GRADES[*self as usize].1)
    }
}

/// One round, as the review log records it.
#[derive(Clone, Default)]
pub(super) struct Logged {
    /// `None` where the log does not say, which is never clean.
    pub(super) blocking: Option<usize>,
    /// How many blocking findings two or more critics raised.
    pub(super) shared: usize,
    pub(super) carried: usize,
    pub(super) rating: Option<Grade>,
    /// Its heading, if that names a spec amendment.
    pub(super) amendment: Option<String>,
    /// The amendments that the spec had.
    pub(super) covers: String,
    /// The number and the digest of the one unit that was reviewed, and the commits that it was cut from.
    pub(super) unit: Option<(usize, String)>,
    pub(super) range: Option<(String, String)>,
}

impl Logged {
    /// Returns the digest of the unit that was reviewed.
    pub(super) fn digest(&self) -> Option<&String> {
        self.unit.as_ref().map(|(_, digest)| digest)
    }

    pub(super) fn is_clean(&self) -> bool {
        self.blocking == Some(0) && self.carried == 0
    }

    /// Whether the critics raised many findings and shared few, which suggests more that all of them missed.
    pub(super) fn lacks_overlap(&self) -> bool {
        self.blocking.is_some_and(|blocking| blocking >= 4 && self.shared.saturating_mul(4) < blocking)
    }
}

pub(super) fn rounds(feature: &Feature, log: &str) -> Result<Vec<Logged>> {
    static HEADING: LazyLock<Regex> = crate::pattern!(r"(?i)\bround\s*#?[0-9]|\bSCR\p{Pd}?[0-9]");
    static FIELD: LazyLock<Regex> = crate::pattern!(
        r"(?xi)^\W*(?: blocking\s*:\s*(?<blocking>[0-9]+) | carried\s*:\s*(?<carried>[0-9]+)
          | (?<of_blocking>blocking\s+)?overlap[^:]*:\s*(?<shared>[0-9]+)\s*/\s*(?<distinct>[0-9]+)
          | rating\s*:\s*(?<rating>[A-F]\+{0,2})(?:[^\w+]|$) | amendments\s*:(?<covers>.*)
          | unit\s*:\s*(?<unit>[0-9]+)\ of\ [0-9]+,\ content\ (?<content>\w+),\ (?<base>\w+)\.\.(?<tip>\w+) )"
    );
    static AMENDMENT: LazyLock<Regex> = crate::pattern!(r"(?i)\bSCR\p{Pd}?[0-9]");
    static CARRIED: LazyLock<Regex> =
        crate::pattern!(r"(?i)^\W*(blocking\s*:.*)?unconfirmed\s*:\s*[1-9][0-9]*\W*carried");
    let lines = feature.read(log)?.unwrap_or_default();
    let mut rounds = Vec::new();
    for (heading, body) in markdown::sections(&lines, |text| HEADING.is_match(text)) {
        let fields: Vec<_> = body
            .iter()
            .filter(|line| line.role != Role::Code)
            .filter_map(|it| FIELD.captures(&it.text))
            .collect();
        let all = |name| fields.iter().filter_map(move |found| Some(found.name(name)?.as_str()));
        let text = |name| all(name).next().map(str::to_owned);
        // A round may list several units, and the worst counts.
        let count = |name| all(name).map(|digits| digits.parse().unwrap_or(usize::MAX)).max();
        let rating = all("rating").filter_map(|grade| grade.parse().ok()).min();
        if rating.is_none() && count("blocking").is_none() {
            continue;
        }
        let is_carried = body.iter().any(|line| CARRIED.is_match(&line.text));
        rounds.push(Logged {
            blocking: count("blocking").max(
                count("distinct").filter(|_| text("of_blocking").is_some() || count("blocking").is_none()),
            ),
            shared: count("shared").unwrap_or_default(),
            carried: count("carried").unwrap_or(is_carried.into()),
            rating,
            amendment: AMENDMENT.is_match(&heading.text).then(|| heading.text.clone()),
            covers: text("covers").unwrap_or_default(),
            unit: count("unit").zip(text("content")),
            range: text("base").zip(text("tip")),
        });
    }
    Ok(rounds)
}

/// Drops the clean rounds on an amendment, which leave the grade as it was.
pub(super) fn full_rounds(rounds: &[Logged]) -> Vec<Logged> {
    rounds.iter().filter(|round| round.amendment.is_none() || round.blocking != Some(0)).cloned().collect()
}

/// Returns the best grade that the last of these rounds can have.
pub(super) fn earned(rounds: &[Logged]) -> Option<Grade> {
    let last = rounds.last()?;
    let clean = rounds.iter().rev().take_while(|round| round.is_clean() && round.digest() == last.digest());
    Some(match clean.count() {
        0 if last.lacks_overlap() => Grade::BPlus,
        0 => Grade::A,
        1 => Grade::APlus,
        _ => Grade::APlusPlus,
    })
}

/// How many rounds have been spent since the review last stood at A++.
pub(super) fn spent(rounds: &[Logged]) -> usize {
    (1..=rounds.len()).rev().take_while(|end| earned(&rounds[..*end]) != Some(Grade::APlusPlus)).count()
}

pub(super) fn is_ratified(rounds: &[Logged], id: &str) -> bool {
    let own =
        rounds.iter().position(|round| round.amendment.as_ref().is_some_and(|heading| names(heading, id)));
    let is_passed = |end: usize| earned(&full_rounds(&rounds[..=end])) == Some(Grade::APlusPlus);
    let is_covered = |end: usize| names(&rounds[end].covers, id) || own.is_some_and(|own| own < end);
    own.is_some_and(|own| rounds[own].blocking == Some(0))
        || (0..rounds.len()).any(|end| rounds[end].amendment.is_none() && is_covered(end) && is_passed(end))
}
