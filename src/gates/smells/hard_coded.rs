//! Production code that knows the answers to the tests.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use anyhow::Result;

use super::helpers::Helpers;
use crate::change::{Change, Changed, Part, Reader};
use crate::finding::{Finding, Rule};
use crate::lang::{Ranges, Shortcut, Source};
use crate::memo::grouped;
use crate::redact;

/// Base cases and empty input are special in honest code too.
const TRIVIAL: [&str; 5] = ["0", "1", "\"\"", "true", "false"];

pub(super) fn find(helpers: &Helpers<'_>, reader: &Reader, change: &Change) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for file in change.edits(Part::Production) {
        let Ok(source) = reader.read(file) else { continue };
        let old = file.old.iter().flat_map(|old| old.briefly(Source::shortcuts)).flat_map(|it| it.cases);
        let old = old.collect();
        findings.extend(source.briefly(|source| in_file(helpers, file, source, &old))?);
    }
    Ok(findings)
}

/// `old` has the cases of the shortcuts that the file had before.
fn in_file(
    helpers: &Helpers<'_>,
    file: &Changed,
    source: &Source,
    old: &BTreeSet<(Vec<String>, Vec<String>)>,
) -> Result<Vec<Finding>> {
    let (items, mut findings) = (source.items(), Vec::new());
    let equal_before = LazyCell::new(|| {
        let keys = |old: &Source| {
            Vec::from_iter(old.items().into_iter().filter(|it| old.is_always_equal(it)).map(|it| it.key))
        };
        Vec::from_iter(file.old.iter().flat_map(|old| old.briefly(keys)))
    });
    for item in items.iter().filter(|item| source.is_always_equal(item) && !equal_before.contains(&item.key))
    {
        let message = format!("`{}` is always true", redact::code(&source.path, &item.name));
        let finding = Finding::new(Rule::HardCoded, message, "compare the values");
        findings.push(finding.at(&source.path, Some(source.line_at(item.range.start))));
    }
    let places = Ranges::new(items.iter().map(|item| item.range.clone()));
    let names_in = |body| source.mentions(body).names.into_iter();
    let readers =
        LazyCell::new(|| grouped(items.iter().flat_map(|it| names_in(&it.body).map(move |name| (name, it)))));
    for mut shortcut in source.shortcuts() {
        shortcut.cases.retain(|case| !old.contains(case));
        let is_telling =
            |(inputs, _): &(Vec<String>, _)| inputs.iter().any(|it| !TRIVIAL.contains(&it.as_str()));
        let start = shortcut.range.start;
        let Some(item) = places.around(&(start..start + 1)).min().map(|at| &items[at]) else { continue };
        if !shortcut.cases.iter().any(is_telling) || shortcut.cases.iter().any(|case| case.1.is_empty()) {
            continue;
        }
        // A table is reached through the functions that read it.
        let readers = readers.get(&item.name).into_iter().flatten().copied();
        let names = readers.chain([item]).map(|it| it.name.clone()).collect();
        if let Some(test) = answered_test(helpers, source, &shortcut, &names)? {
            let (inputs, outputs) = &shortcut.cases[0];
            let answer = format!("`{}` answers {} with {}", item.name, inputs.join(", "), outputs.join(", "));
            let message = format!("{}, just as the test {test} expects", redact::code(&source.path, &answer));
            let next = "work the answer out for any input; if it is a special case, say so with `stdd-allow: hard-coded: REASON`";
            findings.push(Finding::new(Rule::HardCoded, message, next).at(&source.path, Some(shortcut.line)));
        }
    }
    Ok(findings)
}

/// A test of `names` with the shortcut's first case, if each of its cases is in one.
fn answered_test(
    helpers: &Helpers<'_>,
    source: &Source,
    shortcut: &Shortcut,
    names: &BTreeSet<String>,
) -> Result<Option<String>> {
    let mut tests = Vec::new();
    for file in helpers.files_naming(source.language, names)? {
        let callers =
            file.tests.iter().filter(|test| !file.source.mentions(&test.range).names.is_disjoint(names));
        tests.extend(callers.map(|test| (test.names.join(" > "), file.source.values(&test.range))));
    }
    let answered = |(inputs, outputs): &(Vec<String>, Vec<String>)| {
        // `assert is_prime(97)` expects a value that it does not spell out.
        let is_implied =
            |output: &String| ["true", "false"].contains(&output.as_str()) && !inputs[0].starts_with('"');
        let has_case = |values: &Vec<String>| {
            inputs.iter().all(|it| values.contains(it))
                && outputs.iter().all(|it| values.contains(it) || is_implied(it))
        };
        tests.iter().find(|(_, values)| has_case(values) && inputs != outputs).map(|(name, _)| name.clone())
    };
    let names: Option<Vec<String>> = shortcut.cases.iter().map(answered).collect();
    Ok(names.and_then(|names| names.into_iter().next()))
}
