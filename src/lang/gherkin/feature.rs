//! A feature file, as its scenarios and the steps that each would run.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use gherkin::{Background, GherkinEnv, StepType};
use heck::ToTitleCase;
use regex::{Captures, Regex};

use crate::bom;

static STEP_KEYWORD: LazyLock<Regex> = crate::pattern!(r"(?im)^[ \t]*(given|when|then|and|but) ");
static LANGUAGE: LazyLock<Regex> = crate::pattern!(r"(?i)^#\s*language\s*:\s*(\S+)$");
static PLACEHOLDER: LazyLock<Regex> = crate::pattern!(r"<([^<>]+)>");
static ESCAPE: LazyLock<Regex> = crate::pattern!(r"(\\[n|\\])|(\\)");

/// The parser stops at a shorter keyword that these begin with, so each language's get a stand-in.
const SHADOWED: [(&str, &[&str], &str); 8] = [
    ("en-old", &["Tha the ", "Þa þe ", "Ða ðe "], "* "),
    ("es", &["Regla de negocio:"], "Regla:"),
    ("ht", &["Sipoze ke ", "Sipoze Ke "], "Sipoze "),
    ("ht", &["Lè sa a ", "Le sa a "], "* "),
    ("jv", &["Contone:"], "Conto:"),
    ("mn", &["Функционал:"], "Функц:"),
    ("ne", &["उदाहरणहरु:"], "उदाहरण:"),
    ("sk", &["A tiež ", "A taktiež ", "A zároveň "], "A "),
];

#[derive(Default)]
pub(crate) struct Feature {
    pub(crate) name: String,
    pub(crate) scenarios: Vec<Scenario>,
    /// The lines of each background and of the tags of the feature and its rules, with the lines that they act on.
    pub(super) shared: Vec<(RangeInclusive<usize>, RangeInclusive<usize>)>,
    /// One for each line.
    pub(super) kinds: Vec<LineKind>,
}

/// The first line that is no Gherkin.
pub(crate) struct Invalid {
    pub(crate) line: usize,
    pub(crate) text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LineKind {
    /// A comment, a description or a blank line.
    Prose,
    /// A `Then` step, or one that goes on from it.
    Outcome,
    Other,
}

pub(crate) struct Scenario {
    pub(crate) name: String,
    pub(crate) line: usize,
    /// With its tags and examples.
    pub(super) lines: RangeInclusive<usize>,
    /// Its own and those of its rule and feature, each with its line.
    pub(crate) tags: Vec<(usize, String)>,
    /// Each time that it runs. Empty if it runs nothing of its own.
    pub(crate) rows: Vec<Row>,
}

pub(crate) struct Row {
    /// The cells of its examples, as a test's name has them.
    pub(crate) values: Option<String>,
    /// The scenario's name, with those filled in.
    pub(crate) title: String,
    /// With the backgrounds.
    pub(crate) steps: Vec<Step>,
}

#[derive(Clone)]
pub(crate) struct Step {
    keyword: String,
    /// `None` where runners disagree, as they do after `*`.
    pub(super) kind: Option<StepType>,
    pub(crate) text: String,
    pub(crate) line: usize,
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.keyword, self.text)
    }
}

impl Scenario {
    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.rows.iter().flat_map(|row| &row.steps)
    }
}

impl Feature {
    /// Where plain Gherkin fails, it tries what a runner may allow: keywords in any case, and a language that only
    /// its settings name.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        let text = bom::decode(bytes).replace("\r\n", "\n").replace('\r', "\n");
        let is_whole = |it: &Self| it.scenarios.iter().all(|scenario| !scenario.rows.is_empty());
        let plain = parse(&text, "en");
        if plain.as_ref().is_ok_and(is_whole) {
            return plain;
        }
        let titled = STEP_KEYWORD.replace_all(&text, |it: &Captures<'_>| it[1].to_title_case() + " ");
        let first_line =
            text.lines().position(|it| !it.trim().is_empty() && !it.trim().starts_with(['#', '@']));
        let is_foreign = plain.as_ref().is_err_and(|it| Some(it.line - 1) == first_line);
        let codes = ('a'..='z').flat_map(|first| ('a'..='z').map(move |second| format!("{first}{second}")));
        let languages = codes.chain(["zh-CN", "zh-TW"].map(str::to_owned));
        let foreign = languages.filter(|it| is_foreign && gherkin::is_language_supported(it));
        let mut others =
            std::iter::once(parse(&titled, "en")).chain(foreign.map(|it| parse(&text, &it))).flatten();
        others.find(|it| is_whole(it) && !it.scenarios.is_empty()).map_or(plain, Ok)
    }
}

/// `language` is for a file that names none.
fn parse(text: &str, language: &str) -> Result<Feature, Invalid> {
    let written: Vec<&str> = text.lines().map(str::trim).collect();
    let invalid = |index: usize| {
        Err(Invalid { line: index + 1, text: written.get(index).copied().unwrap_or_default().to_owned() })
    };
    let header = written.iter().take_while(|line| line.is_empty() || line.starts_with('#'));
    let named =
        header.enumerate().find_map(|(at, line)| Some((at, LANGUAGE.captures(line)?.get(1)?.as_str())));
    let language = match named {
        Some((at, name)) if !gherkin::is_language_supported(name) => return invalid(at),
        Some((_, name)) => name,
        None => language,
    };
    let (mut lines, kinds) = match essentials(&written, language) {
        Ok((lines, kinds)) if lines.iter().all(String::is_empty) => {
            return Ok(Feature { kinds, ..Feature::default() });
        }
        Ok(found) => found,
        Err(open) => return invalid(open),
    };
    let read = |lines: &[String]| {
        gherkin::Feature::parse(lines.join("\n"), GherkinEnv::new(language).unwrap_or_default()).ok()
    };
    loop {
        if let Some(feature) = read(&lines) {
            return Ok(Layout { written: &written, kinds, starts: Vec::new() }.feature(&feature));
        }
        // The parser's own position can be lines away: find the first line that it cannot get past.
        let indexes: Vec<usize> = (0..lines.len()).collect();
        let is_fine = |part: &[String]| part.iter().all(String::is_empty) || read(part).is_some();
        let at = indexes.partition_point(|&index| is_fine(&lines[..=index])).min(lines.len() - 1);
        // Unlike the runners, it refuses a description that opens like a keyword: "Rules of the game".
        let was = std::mem::replace(&mut lines[at], "-".to_owned());
        if was == "-" || read(&lines[..=at]).is_none() {
            return invalid(at);
        }
    }
}

/// Blanks tags, comments and doc strings for the parser. Only tags, doc strings and tables are known to be no prose
/// yet. `Err` is where a doc string is left open.
fn essentials(written: &[&str], language: &str) -> Result<(Vec<String>, Vec<LineKind>), usize> {
    let (mut lines, mut kinds, mut open) = (Vec::new(), Vec::new(), None);
    for (index, line) in written.iter().enumerate() {
        let fence = ["\"\"\"", "```"].into_iter().find(|fence| line.starts_with(fence));
        let is_quoted = open.is_some() || fence.is_some();
        match (open, fence) {
            (None, Some(fence)) => open = Some((index, fence)),
            (Some((_, opening)), Some(fence)) if opening == fence => open = None,
            _ => {}
        }
        kinds.push(if is_quoted || line.starts_with(['@', '|']) { LineKind::Other } else { LineKind::Prose });
        lines.push(if is_quoted || line.starts_with(['#', '@']) {
            String::new()
        } else if line.starts_with('|') {
            // The parser wants a lone backslash doubled.
            ESCAPE.replace_all(line, "$1$2$2").into_owned()
        } else {
            unshadowed(line, language).unwrap_or_else(|| (*line).to_owned())
        });
    }
    open.map_or(Ok((lines, kinds)), |(index, _)| Err(index))
}

fn unshadowed(line: &str, language: &str) -> Option<String> {
    SHADOWED.iter().filter(|(name, ..)| *name == language).find_map(|(_, keywords, stand_in)| {
        Some(format!("{stand_in}{}", keywords.iter().find_map(|keyword| line.strip_prefix(keyword))?))
    })
}

/// Finds the lines of each part of a feature. Lines count from 1.
struct Layout<'t> {
    written: &'t [&'t str],
    kinds: Vec<LineKind>,
    /// The headings of the backgrounds, rules and scenarios, in order.
    starts: Vec<usize>,
}

impl Layout<'_> {
    fn feature(mut self, feature: &gherkin::Feature) -> Feature {
        let rules = feature.rules.iter().map(|it| (it.position.line, it.background.as_ref(), &it.scenarios));
        let top = (feature.position.line, feature.background.as_ref(), &feature.scenarios);
        let groups = Vec::from_iter(std::iter::once(top).chain(rules));
        for (line, background, scenarios) in &groups {
            let own = scenarios.iter().map(|it| (it.position.line, &it.steps));
            for (line, steps) in background.map(|it| (it.position.line, &it.steps)).into_iter().chain(own) {
                self.starts.push(line);
                self.mark(line, LineKind::Other);
                for step in steps {
                    let kind = if step.ty == StepType::Then { LineKind::Outcome } else { LineKind::Other };
                    self.mark(step.position.line, kind);
                }
            }
            self.starts.push(*line);
        }
        feature.rules.iter().for_each(|rule| self.mark(rule.position.line, LineKind::Other));
        self.starts.sort_unstable();
        let mut found = Feature { name: feature.name.clone(), ..Feature::default() };
        for (index, (line, background, scenarios)) in groups.iter().enumerate() {
            let next = groups.get(index + 1).filter(|_| index > 0);
            let scope = *line..=next.map_or(self.written.len(), |it| self.first_line(it.0) - 1);
            let tags = self.first_line(*line)..=line - 1;
            let shared = Some(tags).filter(|it| !it.is_empty()).into_iter();
            let shared = shared.chain(background.map(|it| self.lines(it.position.line)));
            found.shared.extend(shared.map(|lines| (lines, scope.clone())));
            let backgrounds = Vec::from_iter(top.1.into_iter().chain(background.filter(|_| index > 0)));
            found
                .scenarios
                .extend(scenarios.iter().map(|it| self.scenario(it, &backgrounds, [top.0, *line])));
        }
        Feature { kinds: self.kinds, ..found }
    }

    fn mark(&mut self, line: usize, kind: LineKind) {
        self.kinds.iter_mut().skip(line - 1).take(1).for_each(|it| *it = kind);
    }

    fn text(&self, line: usize) -> &str {
        self.written.get(line - 1).copied().unwrap_or_default()
    }

    /// The line of the first tag above a heading, or else the heading's own.
    fn first_line(&self, heading: usize) -> usize {
        let is_between = |line: &usize| self.text(*line).chars().next().is_none_or(|it| "@#".contains(it));
        (1..heading)
            .rev()
            .take_while(is_between)
            .filter(|it| self.text(*it).starts_with('@'))
            .last()
            .unwrap_or(heading)
    }

    fn lines(&self, heading: usize) -> RangeInclusive<usize> {
        let next = self.starts.get(self.starts.partition_point(|it| *it <= heading));
        let limit = next.map_or(self.written.len(), |it| self.first_line(*it) - 1);
        let last = (heading..=limit).rfind(|it| self.kinds.get(it - 1) != Some(&LineKind::Prose));
        self.first_line(heading)..=last.unwrap_or(heading)
    }

    /// `groups` are the headings of its feature and its rule.
    fn scenario(
        &self,
        scenario: &gherkin::Scenario,
        backgrounds: &[&Background],
        groups: [usize; 2],
    ) -> Scenario {
        let line = scenario.position.line;
        let tagged = groups.into_iter().chain([line]).flat_map(|it| self.first_line(it)..it);
        let words = tagged.filter(|it| self.text(*it).starts_with('@'));
        let words =
            words.flat_map(|it| self.text(it).split_whitespace().map(move |word| (it, word.to_owned())));
        let row = |cells: Vec<(&String, &String)>| Row {
            values: (!cells.is_empty()).then(|| Vec::from_iter(cells.iter().map(|it| &**it.1)).join(" | ")),
            title: filled(&scenario.name, &cells),
            steps: backgrounds
                .iter()
                .flat_map(|it| steps(&it.steps, &[]))
                .chain(steps(&scenario.steps, &cells))
                .collect(),
        };
        Scenario {
            name: scenario.name.clone(),
            line,
            lines: self.lines(line),
            tags: words.filter(|(_, word)| word.starts_with('@')).collect(),
            rows: rows(scenario).into_iter().filter(|_| !scenario.steps.is_empty()).map(row).collect(),
        }
    }
}

fn filled(text: &str, row: &[(&String, &String)]) -> String {
    row.iter().fold(text.to_owned(), |text, (name, value)| text.replace(&format!("<{name}>"), value))
}

/// The names and values for each time that a scenario runs.
fn rows(scenario: &gherkin::Scenario) -> Vec<Vec<(&String, &String)>> {
    // The parser does not say which of a language's keywords mean an outline.
    let is_outline = match scenario.keyword.as_str() {
        "Scenario" | "Example" => false,
        "Scenario Outline" | "Scenario Template" => true,
        _ => scenario.steps.iter().any(|step| PLACEHOLDER.is_match(&step.value)),
    };
    if scenario.examples.is_empty() && !is_outline {
        return vec![Vec::new()];
    }
    let tables = scenario.examples.iter().filter_map(|it| it.table.as_ref()?.rows.split_first());
    tables.flat_map(|(names, rows)| rows.iter().map(|row| names.iter().zip(row).collect())).collect()
}

fn steps(written: &[gherkin::Step], row: &[(&String, &String)]) -> Vec<Step> {
    // An opening `And` goes on from the background, which the parser does not know.
    let mut is_open = written.first().is_some_and(|first| matches!(first.keyword.trim(), "And" | "But"));
    let step = |step: &gherkin::Step| {
        is_open = step.keyword.trim() == "*" || is_open && step.ty == StepType::Given;
        Step {
            keyword: step.keyword.trim().to_owned(),
            kind: (!is_open).then_some(step.ty),
            text: filled(&step.value, row),
            line: step.position.line,
        }
    };
    written.iter().map(step).collect()
}
