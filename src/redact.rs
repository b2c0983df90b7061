//! Keeping code out of what we say to somebody who may not read it.
//!
//! Whatever quotes a file or a run in a message passes the text through here. Verdicts never depend on it.

use std::path::Path;
use std::sync::OnceLock;

static DRAWN: OnceLock<Redaction> = OnceLock::new();

pub(crate) struct Redaction {
    /// What stands in place of the text.
    notice: String,
    hides: Box<dyn Fn(&Path) -> bool + Send + Sync>,
}

impl Redaction {
    /// For the rest of this process.
    pub(crate) fn draw(reader: &str, hides: impl Fn(&Path) -> bool + Send + Sync + 'static) {
        DRAWN.get_or_init(|| Self { notice: format!("[withheld from {reader}]"), hides: Box::new(hides) });
    }
}

/// A piece of the file at `path`.
pub(crate) fn code<'t>(path: &Path, text: &'t str) -> &'t str {
    DRAWN.get().filter(|redact| (redact.hides)(path)).map_or(text, |redact| &redact.notice)
}

/// What a test or a tool printed, which may quote any file.
pub(crate) fn output(text: &str) -> &str {
    DRAWN.get().filter(|_| !text.is_empty()).map_or(text, |redact| &redact.notice)
}
