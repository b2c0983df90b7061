//! Which scenarios are bound, with the tags and streams that Damascus uses.

use std::path::PathBuf;

use crate::gates::bdd::{Bindings, DEFAULT_PLACES, State, Verdict};

/// Why the check fails, if it does.
pub(crate) fn failure(bindings: &Bindings, places: &[PathBuf]) -> Option<String> {
    let failing = bindings.features.iter().filter(|feature| feature.state != State::Bound).count();
    if bindings.features.is_empty() {
        let named: Vec<_> = places.iter().map(|place| place.to_string_lossy()).collect();
        let searched = if places.is_empty() { DEFAULT_PLACES.join(", ") } else { named.join(", ") };
        Some(format!("no .feature files in {searched}; name their folder with --feature-dir"))
    } else if failing > 0 {
        Some(format!("{failing} of {} feature file(s) empty or unbound", bindings.features.len()))
    } else {
        bindings.findings.first().map(|it| format!("{}{}", it.place(), it.message))
    }
}

/// A line of the report, by the stream that it goes to.
pub(crate) enum Line {
    Out(String),
    Err(String),
}

/// A line for each feature file, and one for each scenario that is only assumed to be bound.
pub(crate) fn lines(bindings: &Bindings) -> Vec<Line> {
    let mut lines = Vec::new();
    for feature in &bindings.features {
        let (path, count) = (feature.path.to_string_lossy(), feature.scenarios.len());
        let unbound = feature.scenarios.iter().filter(|it| it.verdict == Verdict::Unbound).count();
        lines.push(match feature.state {
            State::Bound => Line::Out(format!("[BOUND]   {path} ({count} scenario(s))")),
            State::Empty => Line::Err(format!("[EMPTY]   {path}: no scenarios")),
            State::Invalid => Line::Err(format!("[UNBOUND] {path} (does not parse)")),
            State::Unbound => Line::Err(format!("[UNBOUND] {path} ({unbound} of {count} scenario(s))")),
        });
        for assumed in feature.scenarios.iter().filter(|it| it.verdict == Verdict::Assumed) {
            let (line, name) = (assumed.line, &assumed.name);
            lines.push(Line::Err(format!(
                "[WARN]    {path}:{line}: `{name}` is assumed bound, by a path or step that we cannot read"
            )));
        }
    }
    lines
}

/// The last line of the report.
pub(crate) fn verdict(bindings: &Bindings, failure: Option<&str>) -> Line {
    let files = bindings.features.len();
    let scenarios: usize = bindings.features.iter().map(|feature| feature.scenarios.len()).sum();
    match failure {
        Some(failure) => Line::Err(format!("FAIL: {failure}")),
        None => Line::Out(format!("OK: {files} feature file(s) bound, with {scenarios} scenario(s)")),
    }
}
