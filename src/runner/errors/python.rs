//! Python's errors, as our helpers record them and as tracebacks show them.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::runner::contract::Run;
use crate::runner::failure::{self, ErrorKind, Failure, Missing};
use crate::runner::output::broken_line;

#[derive(Default, Deserialize)]
pub(in crate::runner) struct Raised {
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
    r"(?x)^(?:(?:argument\ of\ |object\ of\ )?type\ |unsupported\ operand\ type\(s\)\ for\ \S+:\ |'\S+'\ not\ supported\ between\ instances\ of\ )?
        '([\w.]+)'\ (?:object\ (?:has\ no|is\ not|does\ not|cannot\ be)|is\ not|has\ no|and\ ')"
);

const BUILT_IN: &str = "NoneType str bytes int float bool list tuple dict set frozenset generator coroutine range \
    datetime.date datetime.datetime datetime.timedelta decimal.Decimal PosixPath";

impl Raised {
    pub(in crate::runner) fn facts(&self, run: &Run<'_>) -> Failure {
        let name = self.types.first().map_or("Error", String::as_str);
        // unittest makes an assertion of whatever a doctest raised.
        let is_doctest = self.message.starts_with("Failed doctest test for ");
        let in_examples = if is_doctest { printed(run, &self.message) } else { Vec::new() };
        let are_broken = in_examples.iter().all(|error| failure::decide(error) == failure::Verdict::Broken);
        let child = printed(run, &self.printed).pop().or(in_examples.into_iter().find(|_| are_broken));
        Failure {
            frames: self.production_frames(run),
            caught: self.caught.as_ref().map(|caught| caught.facts(run).into()),
            child: child.or_else(|| broken_line(&self.printed).map(Failure::to_load)).map(Box::new),
            ..Failure::new(self.kind(), &format!("{name}: {}", self.message))
        }
    }

    fn kind(&self) -> ErrorKind {
        let is = |name: &str| self.types.iter().any(|known| known == name);
        let lacks_built_in = LACKS
            .captures(&self.message)
            .map(|found| BUILT_IN.split_whitespace().any(|name| name == &found[1]));
        // A file that does not compile names itself; text that the code parses has no such file.
        let is_bad_source = is("SyntaxError") && self.message.contains(".py, line ");
        if is("Failed") && self.message.starts_with("Timeout") {
            ErrorKind::Timeout
        } else if is("ImportError")
            || is("ModuleNotFoundError")
            || is("FixtureLookupError")
            || is("StepNotImplementedError")
            || is_bad_source
        {
            ErrorKind::Missing(Missing::Module)
        } else if is("AttributeError") && lacks_built_in != Some(true) {
            // `None.total` only means that the code returned the wrong thing.
            ErrorKind::Missing(Missing::Attribute)
        } else if is("TypeError") && WRONG_CALL.is_match(&self.message) {
            ErrorKind::Missing(Missing::Signature)
        } else if is("NameError") || is("TypeError") && lacks_built_in == Some(false) {
            ErrorKind::Missing(Missing::Name)
        } else if is("AssertionError") || is("Failed") {
            ErrorKind::Assertion
        } else {
            ErrorKind::Raised
        }
    }

    fn production_frames(&self, run: &Run<'_>) -> Vec<failure::Frame> {
        let mut inside = Vec::new();
        for frame in &self.frames {
            match run.in_tree(&frame.file).filter(|_| !frame.file.starts_with('<')) {
                Some(path) if (run.is_production)(&path) => inside.push(match frame.function.as_str() {
                    "<module>" => failure::Frame::Module,
                    name if name.starts_with("__getattr") => failure::Frame::AttributeHook,
                    _ if frame.forwards => failure::Frame::Forwarder,
                    _ => failure::Frame::Function,
                }),
                Some(_) => inside.clear(),
                None if frame.file.starts_with("<doctest ") => inside.clear(),
                None => {}
            }
        }
        inside
    }
}

/// Finds the errors in tracebacks, as Python or pytest prints them.
pub(super) fn printed(run: &Run<'_>, output: &str) -> Vec<Failure> {
    static FRAME: LazyLock<Regex> = crate::pattern!(
        r#"^(?:(?:E)?\s+File "(?<file>.+)", line \d+(?:, in (?<function>.+))?|(?<short>\S+\.py):\d+: ?(?:in (?<name>\S+)|(?<last>\w+))?)$"#
    );
    static ERROR: LazyLock<Regex> = crate::pattern!(r"^(?:E\s+)?(?:\w+\.)*([A-Z]\w*|assert)(?::? (.*))?$");
    static DEFINITION: LazyLock<Regex> = crate::pattern!(r"^>?\s+(?:async )?def (\w+)\(");
    // pytest's long form shows a function's source in place of its name.
    let mut shown = None;
    let (mut errors, mut raised) = (Vec::new(), Raised::default());
    let mut finish = |raised: &mut Raised| errors.push(std::mem::take(raised).facts(run));
    let (mut lines, mut is_in_doctest) = (output.lines().peekable(), false);
    while let Some(line) = lines.next() {
        // doctest indents a traceback, and shows a wrong result where there is none.
        let shows_traceback = lines.peek().is_some_and(|next| next.trim_start().starts_with("Traceback"));
        if ["Exception raised:", "Got:", "Got nothing"].contains(&line) {
            is_in_doctest = shows_traceback;
            raised = Raised::default();
            if !shows_traceback {
                let message = format!(
                    "a doctest got {}",
                    lines.peek().filter(|_| line == "Got:").unwrap_or(&"nothing").trim()
                );
                finish(&mut Raised {
                    types: vec!["AssertionError".to_owned()],
                    message,
                    ..Raised::default()
                });
            }
        }
        let line = line.strip_prefix("    ").filter(|_| is_in_doctest).unwrap_or(line);
        is_in_doctest &= !line.starts_with("*****");
        shown = shown.or(DEFINITION.captures(line).and_then(|found| found.get(1)));
        if let Some(found) = FRAME.captures(line) {
            let text = |names: [&str; 2]| {
                names.iter().find_map(|name| found.name(name)).map_or("", |it| it.as_str())
            };
            let function = if found.name("file").is_some() && found.name("function").is_none() {
                "<module>"
            } else {
                let shown = shown.take().filter(|_| found.name("short").is_some());
                shown.map_or(text(["function", "name"]), |it| it.as_str())
            };
            let file = text(["file", "short"]).to_owned();
            raised.frames.push(Frame { file, function: function.to_owned(), forwards: false });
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
