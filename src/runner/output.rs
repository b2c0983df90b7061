//! What we can recognise in a command's console output.

use std::sync::LazyLock;

use regex::Regex;

use crate::process::{Exit, Finished, KEPT_BYTES};
use crate::redact::Output;
use crate::secret;

/// What some output says went wrong, on one line: its error if it shows one that we know, or else its end.
pub(crate) fn last_lines(output: &str) -> Output {
    static NOISE: LazyLock<Regex> = crate::pattern!(
        r"(?x)^( at\ \S.*(:[0-9]+\)?|\))(\ \{)? | [\^~|{}\[\]]+ | Node\.js\ v\d.* | Require\ stack: | npm\ (error|ERR!)
          | npm\ (error|ERR!)\ (code|path|workspace|location|command|Lifecycle|A\ complete\ log).* | ELIFECYCLE.* )$"
    );
    static ERROR: LazyLock<Regex> = crate::pattern!(
        r"^(E\s+|Uncaught |Caused by: )?([[:word:]]+\.)*([A-Z][[:word:]]*)?(Error|Exception|Configured)( \[[[:word:]]+\])?: "
    );
    let plain = anstream::adapter::strip_str(output).to_string();
    let lines =
        Vec::from_iter(plain.lines().map(str::trim).filter(|line| !line.is_empty() && !NOISE.is_match(line)));
    // Python prints the error that ended it last. Compilers and Node print the cause first.
    let is_python = lines.iter().any(|line| line.starts_with("Traceback (") || line.starts_with("E  "));
    let raised = match is_python {
        true => lines.iter().rposition(|line| ERROR.is_match(line)),
        false => lines.iter().position(|line| ERROR.is_match(line)),
    };
    let broken =
        || broken_line(&plain).and_then(|found| lines.iter().position(|line| found.starts_with(line)));
    let shown = match raised.or_else(broken) {
        Some(at) => &lines[at..lines.len().min(at + 3)],
        None => &lines[lines.len().saturating_sub(4)..],
    };
    let shown =
        Vec::from_iter(shown.iter().map(|line| secret::mask(line).chars().take(300).collect::<String>()));
    if shown.is_empty() { "it printed nothing".into() } else { shown.join(" | ").into() }
}

/// Whether a command failed because a program that it calls is not installed.
pub(crate) fn lacks_program(finished: &Finished) -> bool {
    static NO_RUNNER: LazyLock<Regex> = crate::pattern!(
        r"(?m)^\S*python[\d.]*: No module named \w+$|^make.*\] Error 127$|^error: no such command"
    );
    matches!(finished.exit, Exit::Code(126 | 127))
        || !finished.exit.succeeded() && NO_RUNNER.is_match(&finished.output)
}

/// Whether a runner says that no test ran, and none says that one did.
pub(super) fn ran_nothing(output: &str) -> bool {
    // A Unicode word boundary would make a search a hundred times slower on output that is not ASCII.
    static NONE: LazyLock<Regex> = crate::pattern!(
        r"(?mx)^(=+\ )?(no\ tests\ ran|\d+\ (skipped|deselected)(,\ \d+\ (deselected|warnings?))*)\ in\ \d
          | ^Ran\ 0\ tests | ^test\ result:\ ok\.\ 0\ passed | ^No\ test(s|\ files)\ found | ^\s*0\ passing
          | \[no\ test(\ files|s\ to\ run)\]$ | ^(\#|ℹ)\ pass\ 0$ | ^1\.\.0(?-u:\b) | \]\ 0\ tests\ run: | Tests\ run:\ 0,"
    );
    static ERRORS: LazyLock<Regex> = crate::pattern!(r"(?-u:\b)[1-9]\d* errors?(?-u:\b)");
    NONE.is_match(output) && !ran_tests(output) && !ERRORS.is_match(output)
}

/// Whether a runner says that a test ran.
pub(super) fn ran_tests(output: &str) -> bool {
    static SOME: LazyLock<Regex> = crate::pattern!(
        r"(?mx)(?-u:\b)[1-9]\d*\ (passed|passing|failed|failing)(?-u:\b) | ^Ran\ [1-9] | ^ok\s[^\[\n]*$ | ^(---\ )?FAIL
          | ^(\#|ℹ)\ (pass|fail)\ [1-9] | Tests\ run:\ [1-9]"
    );
    SOME.is_match(output)
}

/// Whether a runner gives as its reason for failing that it found no test to run.
pub(super) fn found_no_tests(output: &str) -> bool {
    static NONE: LazyLock<Regex> = crate::pattern!(
        r"(?mx)^(Error:\ )?No\ test(s|\ files)\ found | did\ not\ match\ any\ test\ files | 0\ test\ files\ matching
          | No\ tests\ found! | matched\ 0\ tests | no\ packages\ to\ test"
    );
    NONE.is_match(output)
}

/// What a command prints, where its own record keeps only the start and the end. All beyond 64 MiB is lost.
#[derive(Default)]
pub(super) struct Printed(Vec<u8>);

impl Printed {
    pub(super) fn add(&mut self, bytes: &[u8]) {
        self.0.extend(&bytes[..bytes.len().min((64 << 20) - self.0.len())]);
    }

    /// Without its colours.
    pub(super) fn text(&self) -> String {
        anstream::adapter::strip_str(&String::from_utf8_lossy(&self.0)).to_string()
    }
}

/// Watches output that is too long to keep for any sign of an error, which might have told why it failed.
#[derive(Default)]
pub(crate) struct ErrorScanner {
    seen_bytes: usize,
    last_line: Vec<u8>,
    pub(super) saw_error: bool,
}

impl ErrorScanner {
    pub(super) fn see(&mut self, bytes: &[u8]) {
        const LONGEST_LINE: usize = 4 << 10;
        static SIGN: LazyLock<Regex> = crate::pattern!(r#"[Ee]rror|File ".+", line \d|\.py:\d+:"#);
        self.seen_bytes = self.seen_bytes.saturating_add(bytes.len());
        if self.saw_error || self.seen_bytes + LONGEST_LINE < KEPT_BYTES {
            return;
        }
        self.last_line.extend(bytes);
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&self.last_line)).to_string();
        self.saw_error = SIGN.is_match(&text) || broken_line(&text.replace('\r', "")).is_some();
        let unfinished =
            self.last_line.iter().rev().take(LONGEST_LINE).take_while(|byte| **byte != b'\n').count();
        self.last_line.drain(..self.last_line.len() - unfinished);
    }
}

/// Finds the line in which a compiler, a linker, `make` or a shell says that something is not there.
pub(super) fn broken_line(output: &str) -> Option<&str> {
    static BROKEN: LazyLock<Regex> = crate::pattern!(
        r"(?mx)^(
            error\[E\d+\]:.* | error:\ (could\ not\ compile|failed\ to\ (load|parse)\ manifest).*
          | \S+\.go:\d+:\d+:\ .* | FAIL\s+\S+\ \[(build|setup)\ failed\] | go:\ errors\ parsing\ .*\n.*
          | \S+\.(c|cc|cpp|h|hpp|java|swift|m):\d+(:\d+)?:\ (fatal\ )?error:.* | .*:\ undefined\ reference\ to\ .*
          | (cc1|cc1plus|gcc|cc|clang):\ (fatal\ )?error:.* | \[ERROR\]\ \S+\.java:\[\d+,\d+\].* | e:\ \S+\.kt.*
          | \S+(\(\d+,\d+\):|:\d+:\d+\ -)\ error\ (TS|CS)\d+.* | make.*No\ rule\ to\ make\ target.*
          | \S+:\ (line\ )?\d+:\ .*(not\ found|No\ such\ file.*|Permission\ denied)
          | (ba|da)?sh:\ .*No\ such\ file.* | \S+:\ can't\ open\ file\ .* | \S+:\ No\ module\ named\ .*
          | E\s+fixture\ '.*'\ not\ found | .*\((LoadError|NameError)\)
        )$"
    );
    BROKEN.find(output).map(|line| line.as_str())
}
