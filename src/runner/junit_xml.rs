//! Reading JUnit XML.

use roxmltree::{Document, Node};

use super::report::TestResult;

pub(super) struct Case {
    pub(super) file: String,
    /// The suites around it, outermost first.
    pub(super) groups: Vec<String>,
    pub(super) name: String,
    pub(super) class: String,
    pub(super) is_skipped: bool,
    pub(super) problem: Option<Problem>,
}

impl Case {
    /// The result of a case that has no problem.
    pub(super) fn without_problem(&self) -> TestResult {
        if self.is_skipped { TestResult::skipped() } else { TestResult::passed() }
    }
}

pub(super) struct Problem {
    /// `<error>`, as opposed to `<failure>`.
    pub(super) is_error: bool,
    pub(super) kind: String,
    pub(super) message: String,
    pub(super) trace: String,
}

pub(super) fn cases(xml: &str) -> Result<Vec<Case>, roxmltree::Error> {
    let attribute = |node: Node<'_, '_>, name| node.attribute(name).unwrap_or_default().to_owned();
    let case = |node: Node<'_, '_>| {
        let child = |names: &[&str]| node.children().find(|it| names.contains(&it.tag_name().name()));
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
            problem: child(&["failure", "error"]).map(|problem| Problem {
                is_error: problem.has_tag_name("error"),
                kind: attribute(problem, "type"),
                message: attribute(problem, "message"),
                trace: problem.text().unwrap_or_default().to_owned(),
            }),
        }
    };
    let document = Document::parse(xml.trim_start())?;
    Ok(document.descendants().filter(|node| node.has_tag_name("testcase")).map(case).collect())
}
