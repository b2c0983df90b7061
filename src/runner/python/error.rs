//! Whether a Python error is a failure on behaviour, or a reach for something that is not there.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::runner::{Outcome, Run, TestResult};

#[derive(Default, Deserialize)]
pub(super) struct Raised {
    /// The class and its bases.
    types: Vec<String>,
    message: String,
    /// Outermost first.
    frames: Vec<Frame>,
    /// What a child process that failed wrote to stderr.
    printed: String,
    /// The error that was being handled when this one was raised.
    caught: Option<Box<Raised>>,
}

#[derive(Deserialize)]
struct Frame {
    file: String,
    function: String,
    /// It takes `**kwargs`, and may only be passing on the test's arguments.
    forwards: bool,
}

static WRONG_CALL: LazyLock<Regex> = crate::pattern!(
    r"(?x)^(\S+\(\)\ (got\ an\ unexpected\ keyword\ argument | got\ multiple\ values | got\ some\ positional-only
            | takes\ (no|exactly|at|from|\d) | missing\ \d+\ required)
        | (got\ an\ unexpected\ keyword|missing\ a\ required|too\ many\ positional)\ argument
        | Can't\ instantiate\ abstract\ class)"
);

/// Errors about a type that lacks an attribute or an operator. They quote the type.
static LACKS: LazyLock<Regex> = crate::pattern!(
    r"(?x)^(?:argument\ of\ type\ |object\ of\ type\ |unsupported\ operand\ type\(s\)\ for\ \S+:\ |'\S+'\ not\ supported\ between\ instances\ of\ )?
        '([\w.]+)'\ (?:object\ (?:has\ no|is\ not|does\ not)|is\ not|has\ no|and\ ')"
);

const BUILT_IN: &str = "NoneType str bytes int float bool list tuple dict set frozenset generator coroutine range \
    datetime.date datetime.datetime datetime.timedelta decimal.Decimal PosixPath";

impl Raised {
    pub(super) fn judge(&self, run: &Run<'_>, in_fixture: bool) -> TestResult {
        let name = self.types.first().map_or("Error", String::as_str);
        let is_check = self.is("AssertionError") || self.is("Failed");
        TestResult::new(self.outcome(run, in_fixture), &format!("{name}: {}", self.message))
            .asserted_if(is_check && self.production_frames(run).is_empty())
    }

    fn is(&self, name: &str) -> bool {
        self.types.iter().any(|known| known == name)
    }

    fn outcome(&self, run: &Run<'_>, in_fixture: bool) -> Outcome {
        if self.is("Failed") && self.message.starts_with("Timeout") {
            return Outcome::TimedOut;
        } else if self.is("ImportError") || self.is("ModuleNotFoundError") || self.is("FixtureLookupError") {
            return Outcome::Broken;
        }
        let inside = self.production_frames(run);
        // `raises(…, match=…)`, or the test's own `except`, may have caught a reach for a missing name.
        if inside.is_empty()
            && self.caught.as_ref().is_some_and(|caught| caught.outcome(run, false) == Outcome::Broken)
        {
            return Outcome::Broken;
        } else if let Some(child) = console_errors(run, &self.printed).pop().filter(|_| inside.is_empty()) {
            return child.outcome;
        } else if inside.is_empty() && crate::runner::console::broken_line(&self.printed).is_some() {
            return Outcome::Broken;
        }
        // A file that does not compile names itself; text that the code parses has no such file.
        let is_bad_source = self.is("SyntaxError") && self.message.contains(".py, line ");
        let is_importing = inside.iter().any(|frame| frame.function == "<module>");
        let lacking = LACKS
            .captures(&self.message)
            .map(|found| BUILT_IN.split_whitespace().any(|name| name == &found[1]));
        let is_missing = if self.is("AttributeError") {
            // `None.total` means that the code returned the wrong thing.
            let asked = inside.first().is_none_or(|frame| frame.function.starts_with("__getattr"));
            asked && lacking != Some(true)
        } else if self.is("TypeError") && WRONG_CALL.is_match(&self.message) {
            inside.iter().all(|frame| frame.forwards)
        } else {
            inside.is_empty() && (self.is("NameError") || self.is("TypeError") && lacking == Some(false))
        };
        if is_missing || is_bad_source || is_importing || in_fixture && inside.is_empty() {
            Outcome::Broken
        } else {
            Outcome::Failed
        }
    }

    /// The production frames that the last frame of test code led to.
    fn production_frames(&self, run: &Run<'_>) -> Vec<&Frame> {
        let mut inside = Vec::new();
        for frame in &self.frames {
            match run.in_tree(&frame.file).filter(|_| !frame.file.starts_with('<')) {
                Some(path) if (run.is_production)(&path) => inside.push(frame),
                Some(_) => inside.clear(),
                None if frame.file.starts_with("<doctest ") => inside.clear(),
                None => {}
            }
        }
        inside
    }
}

/// The errors in tracebacks, as Python or pytest prints them.
pub(in crate::runner) fn console_errors(run: &Run<'_>, output: &str) -> Vec<TestResult> {
    static FRAME: LazyLock<Regex> = crate::pattern!(
        r#"^(?:(?:E)?\s+File "(?<file>.+)", line \d+(?:, in (?<function>.+))?|(?<short>\S+\.py):\d+: ?(?:in (?<name>\S+)|(?<last>\w+))?)$"#
    );
    static ERROR: LazyLock<Regex> = crate::pattern!(r"^(?:E\s+)?(?:\w+\.)*([A-Z]\w*|assert)(?::? (.*))?$");
    static DEFINITION: LazyLock<Regex> = crate::pattern!(r"^>?\s+(?:async )?def (\w+)\(");
    // pytest's long form shows a function's source in place of its name.
    let mut shown = None;
    let (mut errors, mut raised) = (Vec::new(), Raised::default());
    let mut finish = |raised: &mut Raised| errors.push(std::mem::take(raised).judge(run, false));
    for line in output.lines() {
        shown = shown.or(DEFINITION.captures(line).and_then(|found| found.get(1)));
        if let Some(found) = FRAME.captures(line) {
            let text = |names: [&str; 2]| {
                names.iter().find_map(|name| found.name(name)).map_or("", |it| it.as_str())
            };
            let function = if found.name("file").is_some() && found.name("function").is_none() {
                "<module>"
            } else {
                shown
                    .take()
                    .filter(|_| found.name("short").is_some())
                    .map_or(text(["function", "name"]), |it| it.as_str())
            };
            raised.frames.push(Frame {
                file: text(["file", "short"]).into(),
                function: function.into(),
                forwards: false,
            });
            // pytest's long form gives the error first, and its place afterwards.
            if found.name("last").is_some() && !raised.types.is_empty() {
                finish(&mut raised);
            }
        } else if let Some(found) = ERROR.captures(line).filter(|_| raised.types.is_empty()) {
            let by_pytest = line.starts_with("E ");
            if by_pytest || !raised.frames.is_empty() && !["Traceback", "Hint"].contains(&&found[1]) {
                raised.types = vec![found[1].replace("assert", "AssertionError")];
                raised.message = found.get(2).map_or("", |it| it.as_str()).to_owned();
                if !by_pytest {
                    finish(&mut raised);
                }
            }
        } else if (line.starts_with("___") || line.starts_with("===")) && !raised.types.is_empty() {
            finish(&mut raised);
        } else if line.starts_with("During handling of the above") || line.starts_with("The above exception")
        {
            raised = Raised::default();
        }
    }
    if !raised.types.is_empty() {
        finish(&mut raised);
    }
    errors
}
