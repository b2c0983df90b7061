//! Bytes as text, and the byte order mark that some editors put at the start of a file.

use std::path::Path;

use anyhow::{Result, ensure};

const MARK: &str = "\u{feff}";

pub(crate) fn strip(text: &str) -> &str {
    text.trim_start_matches(MARK)
}

/// The mark that `content` starts with, or nothing, for whoever must write it back or count past it.
pub(crate) fn of(content: impl AsRef<[u8]>) -> &'static str {
    if content.as_ref().starts_with(MARK.as_bytes()) { MARK } else { "" }
}

/// Bytes as text, without the mark.
pub(crate) fn decode(bytes: &[u8]) -> String {
    strip(&String::from_utf8_lossy(bytes)).to_owned()
}

/// The text of a workflow's document. A lone CR becomes LF, which moves no offset. UTF-16 is refused by name.
pub(crate) fn document(bytes: &[u8], path: &Path) -> Result<String> {
    let is_wide = bytes.contains(&0) || bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff");
    ensure!(!is_wide, "{} is not UTF-8; save it as that", path.display());
    Ok(Vec::from_iter(decode(bytes).split("\r\n").map(|part| part.replace('\r', "\n"))).join("\r\n"))
}
