//! New production code that is a stub, or that only tests call.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::change::{Change, Part, Reader};
use crate::cycle::TestIndex;
use crate::finding::{Finding, Rule};
use crate::lang::{Item, Language, Source, has_word, places_of};
use crate::redact;

pub(super) fn find(test_index: &TestIndex<'_>, reader: &Reader, change: &Change) -> Result<Vec<Finding>> {
    // These are taken over the whole change, so that moving code is not blamed.
    let (mut old_names, mut old_stubs, mut old_fallbacks) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for old in change.edits(Part::Production).filter_map(|file| file.old.as_ref()) {
        old.briefly(|old| {
            for item in old.items() {
                old_stubs.extend(old.stubbed(&item).map(|_| item.name.clone()));
                old_fallbacks.extend(old.canned_fallbacks(&item).into_iter().map(|(_, code)| code));
                old_names.insert(item.name);
            }
        });
    }
    let mut findings = Vec::new();
    for source in change.edits(Part::Production).filter_map(|file| reader.read(file).ok()) {
        source.briefly(|source| -> Result<()> {
            let path = &source.path;
            for item in source.items().iter().filter(|it| it.parameters.is_some()) {
                let (name, line) = (redact::code(path, &item.name), Some(source.line_at(item.range.start)));
                if let Some(how) = source.stubbed(item).filter(|_| !old_stubs.contains(&item.name)) {
                    let next = format!("finish it, and add a test of what `{name}` does with its input");
                    findings.push(
                        Finding::new(Rule::Stub, format!("`{name}` is a stub: it {how}"), next)
                            .at(path, line),
                    );
                }
                for (line, code) in
                    source.canned_fallbacks(item).iter().filter(|it| !old_fallbacks.contains(&it.1))
                {
                    let message = format!(
                        "`{name}` answers an error with invented data: `{}`",
                        redact::code(path, code)
                    );
                    let next = "report the error, and add a test in which it happens";
                    findings.push(Finding::new(Rule::Stub, message, next).at(path, Some(*line)));
                }
                if !old_names.contains(&item.name)
                    && source.is_private(item)
                    && only_tests_call(test_index, change, source, item)?
                {
                    let next = "call it from the code that needs it, and test that code; or take it out";
                    findings.push(
                        Finding::new(
                            Rule::Unused,
                            format!("`{name}` is private, and only tests call it"),
                            next,
                        )
                        .at(path, line),
                    );
                }
            }
            Ok(())
        })?;
    }
    Ok(findings.into_iter().map(|it| it.clone().caused_by(it.path.unwrap_or_default())).collect())
}

fn only_tests_call(
    test_index: &TestIndex<'_>,
    change: &Change,
    source: &Source,
    item: &Item,
) -> Result<bool> {
    let (classifier, code) = (test_index.classifier, source.production_text());
    let is_outside = |at: usize| !item.range.contains(&at);
    // A method may be looked up by a name that is put together.
    if places_of(&code, &item.name).any(|it| is_outside(it.start)) || has_word(&code, "getattr") {
        return Ok(false);
    }
    let lines = classifier.repo.lines_with(change.tip, &[&item.name])?;
    let paths =
        BTreeSet::from_iter(lines.iter().filter(|it| has_word(&it.text, &item.name)).map(|it| &it.path));
    let mut is_tested = has_word(&source.test_text(false), &item.name);
    for path in paths.into_iter().filter(|it| **it != source.path) {
        match classifier.part(change.tip, path)? {
            Part::Test => is_tested = true,
            Part::Other if Language::of(path).is_none() => {}
            _ => return Ok(false),
        }
    }
    Ok(is_tested)
}
