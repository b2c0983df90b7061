//! Which scenarios are bound, with the tags and streams that Damascus uses.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::Tagged;
use crate::engine::Engine;
use crate::gates::bdd::{self, Bindings, DEFAULT_PLACES, State, Verdict};
use crate::git::Oid;

/// Says why the check fails, if it does.
fn failure(bindings: &Bindings, places: &[PathBuf]) -> Option<String> {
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

pub(crate) fn check(
    root: &Path,
    places: &[PathBuf],
    engine: Option<(&mut Engine<'_>, Oid)>,
) -> Result<Tagged> {
    let bindings = bdd::check(root, places, engine)?;
    let (failure, mut stdout, mut stderr) = (failure(&bindings, places), Vec::new(), Vec::new());
    for feature in &bindings.features {
        let (path, count) = (feature.path.to_string_lossy(), feature.scenarios.len());
        let unbound = feature.scenarios.iter().filter(|it| it.verdict == Verdict::Unbound).count();
        match feature.state {
            State::Bound => stdout.push(format!("[BOUND]   {path} ({count} scenario(s))")),
            State::Empty => stderr.push(format!("[EMPTY]   {path}: no scenarios")),
            State::Invalid => stderr.push(format!("[UNBOUND] {path} (does not parse)")),
            State::Unbound => stderr.push(format!("[UNBOUND] {path} ({unbound} of {count} scenario(s))")),
        }
        for assumed in feature.scenarios.iter().filter(|it| it.verdict == Verdict::Assumed) {
            let (line, name) = (assumed.line, &assumed.name);
            stderr.push(format!(
                "[WARN]    {path}:{line}: `{name}` is assumed bound by its steps, since no runner of it could be asked"
            ));
        }
    }
    if failure.is_none() {
        let files = bindings.features.len();
        let scenarios: usize = bindings.features.iter().map(|feature| feature.scenarios.len()).sum();
        stdout.push(format!("OK: {files} feature file(s) bound, with {scenarios} scenario(s)"));
    }
    Ok(Tagged {
        stdout,
        stderr,
        failure,
        own: json!({"features": bindings.features}),
        findings: bindings.findings,
    })
}
