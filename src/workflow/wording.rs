//! Users' text, made fit for a line of a document that we write.

pub(super) fn one_line(text: &str) -> String {
    let words = text.split(|letter: char| letter.is_whitespace() || letter.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Escapes a text so that it can end no table cell, and start no link or HTML.
pub(super) fn inert(text: &str) -> String {
    one_line(text).replace('\\', "\\\\").replace('|', "\\|").replace('<', "\\<").replace("](", "]\\(")
}

/// The line end that a file uses.
pub(super) fn line_end(bytes: &[u8]) -> &'static str {
    ["\r\n", "\n", "\r"].into_iter().find(|end| bstr::ByteSlice::contains_str(bytes, end)).unwrap_or("\n")
}

/// Gives "1 test" or "2 tests".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
