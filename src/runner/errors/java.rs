//! Errors on the JVM, as their stack traces show them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::runner::contract::Run;
use crate::runner::failure::{ErrorKind, Failure, Frame, Missing, Phase};
use crate::runner::jvm_classes::Classes;

/// Reads the failure of the test `method` from a trace; `None` if that is not one of the JVM's.
pub(in crate::runner) fn traced(
    run: &Run<'_>,
    classes: &Classes,
    method: &str,
    trace: &str,
) -> Option<Failure> {
    static FRAME: LazyLock<Regex> = crate::pattern!(
        r"(?m)^\s+at (?:[^\s(]*/)?(?<class>[^\s(/]+)\.(?<method>[^.(\n]+)\((?<file>[^:)\n]*)"
    );
    let (own, cause) = trace.split_once("\nCaused by: ").map_or((trace, None), |(own, it)| (own, Some(it)));
    let own = own.split("\n\tSuppressed: ").next()?.trim_start();
    let message = &own[..FRAME.find(own)?.start()];
    let kind = kind(message.split([':', '\n']).next()?.trim());
    let in_tree = FRAME.captures_iter(own).filter_map(|frame| {
        let path: PathBuf = classes.file_in_package(&frame["class"], &frame["file"])?;
        Some(((run.is_production)(Path::new(&path)), frame.name("method")?.as_str()))
    });
    let in_tree = Vec::from_iter(in_tree);
    let inside = in_tree.iter().take_while(|(is_production, _)| *is_production);
    let frames = Vec::from_iter(
        inside.map(|(_, name)| if *name == "<clinit>" { Frame::Module } else { Frame::Function }),
    );
    // A lambda is named after its method, and a test that makes others is no frame of theirs.
    let is_in_test = in_tree.iter().any(|(_, name)| *name == method || name.starts_with("lambda$"));
    let is_in_fixture = !is_in_test && in_tree.iter().any(|(is_production, _)| !is_production);
    Some(Failure {
        phase: if is_in_fixture { Phase::Fixture } else { Phase::Test },
        frames,
        caught: cause.and_then(|it| traced(run, classes, method, it)).filter(is_about_a_name).map(Box::new),
        ..Failure::new(kind, message)
    })
}

/// The trace of a cause leaves out the frames that it shares, so only its kind can be relied on.
fn is_about_a_name(cause: &Failure) -> bool {
    matches!(cause.kind, ErrorKind::Missing(_))
}

fn kind(class: &str) -> ErrorKind {
    static NOT_THERE: LazyLock<Regex> = crate::pattern!(
        r"\b(NoSuch(Method|Field)Error|NoClassDefFoundError|AbstractMethodError|ExceptionInInitializerError|ParameterResolutionException|InvalidTestClassError|PreconditionViolationException)$"
    );
    static LOOKED_UP: LazyLock<Regex> =
        crate::pattern!(r"\b(NoSuch(Method|Field)|ClassNotFound|Missing(Method|Property))Exception$");
    static ASSERTION: LazyLock<Regex> = crate::pattern!(
        r"Assertion|ComparisonFailure|MultipleFailuresError|ConditionNotSatisfied|^org\.mockito\.exceptions\.verification\."
    );
    match class {
        _ if NOT_THERE.is_match(class) => ErrorKind::Missing(Missing::Module),
        _ if LOOKED_UP.is_match(class) => ErrorKind::Missing(Missing::Name),
        _ if ASSERTION.is_match(class) => ErrorKind::Assertion,
        "java.util.concurrent.TimeoutException" | "org.junit.runners.model.TestTimedOutException" => {
            ErrorKind::Timeout
        }
        // The message alone has replaced the name of the class, as Mockito's and Truth's do.
        _ if class.contains(' ') || !class.contains('.') => ErrorKind::Unexplained,
        _ => ErrorKind::Raised,
    }
}
