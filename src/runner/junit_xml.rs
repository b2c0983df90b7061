//! Reading JUnit XML.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use regex::Regex;
use roxmltree::{Document, Node, ParsingOptions};

use super::report::TestResult;

#[derive(Clone)]
pub(super) struct Case {
    pub(super) file: String,
    /// The suites around it, outermost first.
    pub(super) groups: Vec<String>,
    pub(super) name: String,
    pub(super) class: String,
    pub(super) is_skipped: bool,
    pub(super) problem: Option<Problem>,
    /// How it failed before it passed on a retry.
    pub(super) flicker: Option<Problem>,
    /// What it wrote to standard error.
    pub(super) errors: String,
}

impl Case {
    /// A test that a JVM ran, with its stack trace if it failed.
    pub(super) fn of_jvm(class: String, name: String, trace: Option<String>) -> Self {
        let problem = trace.map(|trace| {
            let (kind, message) = trace.lines().next().and_then(|it| it.split_once(": ")).unwrap_or_default();
            Problem {
                is_error: true,
                kind: kind.to_owned(),
                message: message.to_owned(),
                trace: trace.clone(),
            }
        });
        let (file, groups, errors) = Default::default();
        Self { file, groups, name, class, is_skipped: false, problem, flicker: None, errors }
    }

    /// The result of a case that has no problem.
    pub(super) fn without_problem(&self) -> TestResult {
        if self.is_skipped { TestResult::skipped() } else { TestResult::passed() }
    }
}

#[derive(Clone)]
pub(super) struct Problem {
    /// `<error>`, as opposed to `<failure>`.
    pub(super) is_error: bool,
    pub(super) kind: String,
    pub(super) message: String,
    pub(super) trace: String,
}

/// Reads XML in the encoding that its byte order mark or its declaration gives.
pub(super) fn decode(bytes: &[u8]) -> String {
    static DECLARED: LazyLock<regex::bytes::Regex> =
        crate::pattern!(bytes r#"^\s*<\?xml[^>]*encoding\s*=\s*["']([^"']+)"#);
    let encoding = match bytes {
        [b'<', 0, ..] => UTF_16LE,
        [0, b'<', ..] => UTF_16BE,
        // Text that we can read this far is not in UTF-16, whatever it says.
        _ => DECLARED
            .captures(bytes)
            .and_then(|it| Encoding::for_label(&it[1]))
            .map_or(UTF_8, Encoding::output_encoding),
    };
    encoding.decode(bytes).0.into_owned()
}

pub(super) fn cases(xml: &[u8]) -> Result<Vec<Case>, roxmltree::Error> {
    /// Runners copy into their reports what tests print, though XML has no place for most control characters.
    static CONTROL: LazyLock<Regex> = crate::pattern!(
        r"[\x00-\x08\x0B\x0C\x0E-\x1F]|&#(0*([0-8]|1[124-9]|2\d|3[01])|x0*(?i:[0-8bcef]|1[\da-f]));"
    );
    let xml = decode(xml);
    let xml = CONTROL.replace_all(xml.trim_start(), "");
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(&xml, options)?;
    Ok(document.descendants().filter(|node| node.has_tag_name("testcase")).map(case).collect())
}

fn case(node: Node<'_, '_>) -> Case {
    let child = |names: &[&str]| node.children().find(|it| names.contains(&it.tag_name().name()));
    let problem = |names: &[&str]| {
        child(names).map(|problem| Problem {
            is_error: problem.tag_name().name().ends_with("rror"),
            kind: attribute(problem, "type"),
            message: attribute(problem, "message"),
            trace: problem.text().unwrap_or_default().to_owned(),
        })
    };
    let suites = node.ancestors().filter(|it| it.has_tag_name("testsuite"));
    let mut groups: Vec<String> = suites.map(|suite| attribute(suite, "name")).collect();
    groups.reverse();
    Case {
        file: attribute(node, "file"),
        groups,
        name: attribute(node, "name"),
        class: attribute(node, "classname"),
        is_skipped: child(&["skipped"]).is_some()
            || matches!(node.attribute("status"), Some("notrun" | "disabled" | "skipped")),
        problem: problem(&["failure", "error"]).or_else(|| problem(&["rerunFailure", "rerunError"])),
        flicker: problem(&["flakyFailure", "flakyError"]),
        errors: child(&["system-err"]).and_then(|it| it.text()).unwrap_or_default().to_owned(),
    }
}

/// The value of an attribute, with the line breaks and tabs that XML would turn into spaces.
fn attribute(node: Node<'_, '_>, name: &str) -> String {
    let Some(attribute) = node.attribute_node(name) else { return String::new() };
    let written = node.document().input_text().get(attribute.range()).filter(|it| it.contains(['\n', '\t']));
    let kept = written.and_then(|written| {
        let escaped = written.replace("\r\n", "\n").replace('\n', "&#10;").replace('\t', "&#9;");
        let element = format!("<a {escaped}/>");
        Document::parse(&element).ok()?.root_element().attribute(name).map(str::to_owned)
    });
    kept.unwrap_or_else(|| attribute.value().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_survives_its_encoding_and_its_line_breaks() {
        let xml = |encoding: &str| {
            format!(
                "<?xml version='1.0' encoding='{encoding}'?><testsuite><testcase name='grö\r\nße&#10;&lt;'>\
                 <system-out>\u{1b}[0m&#27;</system-out></testcase></testsuite>"
            )
        };
        let wide =
            |text: String, bytes: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(bytes));
        for bytes in [
            wide(format!("\u{feff}{}", xml("UTF-16")), u16::to_le_bytes),
            wide(xml("UTF-16"), u16::to_be_bytes),
            xml("ISO-8859-1").chars().map(|character| character as u8).collect(),
            xml("utf-16").into_bytes(),
        ] {
            assert_eq!(cases(&bytes).unwrap()[0].name, "grö\nße\n<");
        }
    }
}
