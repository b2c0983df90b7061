//! Keeping code out of what we say to somebody who may not read it.
//!
//! What a test or a tool printed is held as an [`Output`], which withholds itself when it is formatted.
//! A quoted piece of a file passes through [`code`]. Verdicts never depend on either.

use std::path::Path;
use std::sync::OnceLock;

static ACTIVE: OnceLock<Redaction> = OnceLock::new();

pub(crate) struct Redaction {
    /// What stands in place of the text.
    notice: String,
    hides: Box<dyn Fn(&Path) -> bool + Send + Sync>,
}

impl Redaction {
    /// Withholds all output, and the files that `hides` picks, for the rest of this process.
    pub(crate) fn start(reader: &str, hides: impl Fn(&Path) -> bool + Send + Sync + 'static) {
        ACTIVE.get_or_init(|| Self { notice: format!("[withheld from {reader}]"), hides: Box::new(hides) });
    }
}

/// Returns a piece of the file at `path`, or the notice if that file is hidden.
pub(crate) fn code<'t>(path: &Path, text: &'t str) -> &'t str {
    ACTIVE.get().filter(|redact| (redact.hides)(path)).map_or(text, |redact| &redact.notice)
}

/// What a test or a tool printed, which may quote any file. It is stored whole, so put it in a report only as text.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Output(String);

impl Output {
    /// Returns the text for reaching a verdict. It must not be shown.
    pub(crate) fn unredacted(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for Output {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl std::fmt::Display for Output {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(ACTIVE.get().filter(|_| !self.0.is_empty()).map_or(&self.0, |redaction| &redaction.notice))
    }
}
