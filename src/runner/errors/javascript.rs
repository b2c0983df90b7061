//! JavaScript's errors, as Node and Bun print them.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use crate::runner::contract::Run;
use crate::runner::failure::{ErrorKind, Failure, Frame, Missing};

static FRAME: LazyLock<Regex> = crate::pattern!(
    r"(?m)^\s+at (?:.*? \()?(?:async )?(?:file://)?([^\n]+?)(?:\?[^:\n]*)?:(\d+):\d+\)?(?: \{)?$"
);

static CANNOT_LOAD: LazyLock<Regex> = crate::pattern!(
    r#"(?x)^(\w*Error(\ \[\w+\])?|error|ResolveMessage):\ (
        Cannot\ find\ (module|package) | Failed\ to\ (load\ url|resolve\ (import|entry)) | Could\ not\ locate\ module
      | The\ requested\ module\ .*\ does\ not\ provide | (Named\ e|E)xport\ (named\ )?'.*'\ not\ found
      | The\ argument\ 'methodName'\ must\ be\ a\ method | The\ instanceof\ assertion\ needs | Package\ subpath | Transform\ failed | Property\ `.*`\ does\ not\ exist | Cannot\ spy\ on
      | The\ property\ ".*"\ is\ not\ defined\ on | \S+\ does\ not\ exist$
    ) | ^(TypeCheckError|TSError|BuildMessage)\b"#
);

static TOO_SLOW: LazyLock<Regex> = crate::pattern!(
    r#"^(TimeoutError: test timed out|Error: (thrown: "Exceeded timeout of|(Test|Hook) timed out in|Timeout of \d+ms exceeded))"#
);

static CRASH: LazyLock<Regex> = crate::pattern!(r"^(Type|Range|Reference|Syntax|URI)Error\b");

/// What engines say of a call to something that cannot be called.
static NOT_CALLABLE: LazyLock<Regex> = crate::pattern!(
    r"(?:\(0 ?, ?)?([\w$.#?]+(?:\(\.\.\.\)[\w$.]*)*)\)? is not a (?:function|constructor)(?: \(evaluating 'new ([\w$.]+))?"
);

/// The innermost frame in the project's own files.
struct Place {
    path: PathBuf,
    line: usize,
}

/// Reads an error as Node prints it: a name, a message, then frames.
pub(in crate::runner) fn facts(run: &Run<'_>, text: &str) -> Failure {
    let text = anstream::adapter::strip_str(text).to_string();
    let text = text.trim_start();
    let message = FRAME.find(text).map_or(text, |frame| &text[..frame.start()]);
    let headline = message.lines().next().unwrap_or_default();
    let place = FRAME.captures_iter(text).find_map(|frame| {
        let path = run.in_tree(&frame[1].replace("%20", " ")).filter(|path| run.root.join(path).is_file())?;
        Some(Place { line: frame[2].parse().ok()?, path })
    });
    let in_production = place.as_ref().is_some_and(|place| (run.is_production)(&place.path));
    let kind = if text.is_empty() {
        ErrorKind::Unrecognised
    } else if TOO_SLOW.is_match(headline) {
        ErrorKind::Timeout
    } else if CANNOT_LOAD.is_match(headline) {
        ErrorKind::Missing(Missing::Module)
    } else if is_missing(run, headline, text, place.as_ref()) {
        ErrorKind::Missing(Missing::Name)
    } else if CRASH.is_match(headline) {
        ErrorKind::Raised
    } else {
        // Assertion libraries throw errors of any name.
        ErrorKind::Assertion
    };
    Failure {
        frames: Vec::from_iter(in_production.then_some(Frame::Function)),
        ..Failure::new(kind, message)
    }
}

/// Whether the code at `place` reached for a name that is not there.
fn is_missing(run: &Run<'_>, headline: &str, text: &str, place: Option<&Place>) -> bool {
    static ABOUT_THROWING: LazyLock<Regex> = crate::pattern!(
        r"(?x)^(Assertion)?Error(\ \[\w+\])?:\ (expect\(received\)\.(\w+\.)*(toThrow|resolves|rejects)
            | expected\ (\[Function.*\]|promise|error)\ (to\ (not\ )?throw|to\ be\ (an\ instance|fulfilled|rejected))
            | promise\ rejected | Got\ unwanted\ (exception|rejection) | The\ input\ did\ not\ match
            | The\ (\S+\ )?validation\ function | The\ error\ is\ expected\ to\ be | Expected\ values\ to\ be\ strictly\ deep-equal)
          | ^(assert\.(doesNotThrow|throws)|expect\(received\)\.(\w+\.)*toThrow)"
    );
    let source = place.map(|place| run.read(&place.path)).unwrap_or_default();
    let line = place.map_or(0, |place| place.line);
    let near = |reach: usize| {
        let lines = source.lines().skip(line.saturating_sub(reach + 1)).take(2 * reach + 1);
        lines.collect::<Vec<_>>().join("\n")
    };
    if ABOUT_THROWING.is_match(headline) {
        // The assertion caught the error. It was the test's own reach if the call is written there.
        return NOT_CALLABLE.captures_iter(text).any(|found| {
            let callee = found.get(2).or(found.get(1)).map_or("", |it| it.as_str());
            let written = match callee.split_once('.') {
                Some((module, name)) if module.starts_with('_') || module.contains('_') => name,
                _ => callee.rsplit(')').next().unwrap_or(callee),
            };
            near(6).contains(&format!("{written}("))
        });
    }
    // A matcher that is handed an undefined class refuses it before it compares anything.
    if headline.contains("toBeInstanceOf") && text.contains("Expected has value: undefined") {
        return true;
    }
    let Some((name, detail)) = headline.split_once(": ") else { return false };
    match name.split(' ').next().unwrap_or(name) {
        "ReferenceError" => true,
        "TypeError" if NOT_CALLABLE.is_match(detail) => !WRONG_KIND_OF_RESULT.is_match(detail),
        "TypeError" => {
            detail.starts_with("Class extends value undefined")
                || uses_missing_export(detail, &near(0), &source)
        }
        _ => false,
    }
}

/// `rates().map(…)` where the old code returns no array.
static WRONG_KIND_OF_RESULT: LazyLock<Regex> = crate::pattern!(
    r"\)\.(map|filter|join|includes|forEach|slice|split|trim|startsWith|toFixed|to(Upper|Lower)Case|then|getTime) is not a"
);

/// Whether the line uses an import that is undefined, as `RATES.books` does and `rates().books` does not.
fn uses_missing_export(detail: &str, line: &str, source: &str) -> bool {
    static ABOUT_UNDEFINED: LazyLock<Regex> =
        crate::pattern!(r"undefined|is not iterable|side of 'instanceof'|of instanceof");
    static READ: LazyLock<Regex> = crate::pattern!(
        r"\(reading '([\w$]+)'\)|^undefined is not an object \(evaluating '[\w$.]+\.([\w$]+)'\)"
    );
    static CHAIN: LazyLock<Regex> = crate::pattern!(r"(\.?)([\w$]+)((?:\.[\w$]+)*)(\(?)");
    static IMPORT: LazyLock<Regex> = crate::pattern!(
        r"\bimport\s([^;'\x22]+)\sfrom\b|\b(?:const|let|var)\s([^=;]+)=\s*(?:require\(|await import\()"
    );
    let is_imported = |name: &str| {
        let lists = IMPORT.captures_iter(source).filter_map(|found| found.get(1).or(found.get(2)));
        lists.flat_map(|list| list.as_str().split([' ', ',', '{', '}', '\n', '\r'])).any(|word| word == name)
    };
    let property = READ.captures(detail).and_then(|found| found.get(1).or(found.get(2)));
    let mut chains = CHAIN.captures_iter(line).filter(|chain| chain[1].is_empty() && is_imported(&chain[2]));
    ABOUT_UNDEFINED.is_match(detail)
        && chains.any(|chain| match property {
            Some(property) => chain[3].split('.').any(|it| it == property.as_str()),
            None => chain[4].is_empty(),
        })
}

/// Finds the errors that Node printed.
pub(in crate::runner) fn printed(run: &Run<'_>, output: &str) -> Vec<Failure> {
    static HEADLINE: LazyLock<Regex> = crate::pattern!(r"(?m)^[ \t]*\w*Error( \[\w+\])?: ");
    let starts: Vec<usize> =
        HEADLINE.find_iter(output).map(|found| found.start()).chain([output.len()]).collect();
    let errors = starts.windows(2).map(|span| &output[span[0]..span[1]]).filter(|text| FRAME.is_match(text));
    let read = |text: &str| {
        // With no frame in the project, a syntax error is that of a file being loaded.
        let is_loading = text.starts_with("SyntaxError")
            && !text.contains("JSON")
            && text.contains("node:internal/modules");
        if is_loading { facts(run, text).while_loading() } else { facts(run, text) }
    };
    errors.take(200).map(read).collect()
}
