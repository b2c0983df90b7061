//! What every source of commands is turned into: steps of shell text, each with a folder and variables.

use std::cell::RefCell;
use std::path::{Component, Path, PathBuf};

use crate::lang::Language;
pub(super) use crate::lang::among;
use crate::runner::contract::Runners;
use crate::runner::project::Project;
use crate::runner::shell::quote;
use crate::runner::virtualenv;

/// Stands in shell text for something that only the source's own tool could work out.
pub(super) const UNRESOLVED: &str = "__unresolved__";
/// The shell variable that holds the top of the tree.
pub(super) const TOP: &str = "STDD_TOP";
/// Encloses the name of a shell variable in text that is otherwise literal.
const VARIABLE: char = '\u{1}';

/// Words for tests that are no part of a developer's usual run.
pub(super) const SPECIAL: &str = "e2e live acceptance bench benches benchmark benchmarks fuzz miri";
/// Words for tests that are, unless they need a service.
pub(super) const MAY_NEED_SERVICES: &str = "integration functional system";

/// The suite whose command is wanted.
#[derive(Clone, Copy)]
pub(super) struct Goal<'a> {
    pub(super) tree: &'a Tree<'a>,
    pub(super) runners: Runners,
    /// With `None`, any command that is not known to do something else counts as a test.
    pub(super) language: Option<Language>,
    pub(super) dir: &'a Path,
    pub(super) homes: &'a [PathBuf],
}

/// Shell text that runs in a shell of its own.
#[derive(Clone, Default)]
pub(super) struct Step {
    /// From the top of the tree.
    pub(super) dir: PathBuf,
    /// Each value is one word of shell text.
    pub(super) variables: Vec<(String, String)>,
    pub(super) text: String,
}

impl Step {
    pub(super) fn new(dir: &Path, text: impl Into<String>) -> Self {
        Self { dir: dir.to_owned(), variables: Vec::new(), text: text.into() }
    }

    /// Another step with this one's folder and variables.
    pub(super) fn running(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..self.clone() }
    }
}

/// The files that the sources read. It keeps the first error, so that a file is simply there or not.
pub(super) struct Tree<'a> {
    pub(super) project: &'a Project<'a>,
    pub(super) error: RefCell<Option<anyhow::Error>>,
}

impl Tree<'_> {
    pub(super) fn has(&self, path: &Path) -> bool {
        self.project.files.get(path).is_some_and(|entry| entry.is_file())
    }

    /// Whether this is a file or a folder of the tree.
    pub(super) fn holds(&self, path: &Path) -> bool {
        let found = self.project.repo.entry(self.project.tree, path);
        path.as_os_str().is_empty() || found.is_ok_and(|it| it.is_some()) || self.below(path).next().is_some()
    }

    pub(super) fn below<'t>(&'t self, dir: &'t Path) -> impl Iterator<Item = &'t Path> {
        let start = dir.as_os_str().as_encoded_bytes();
        let paths = self.project.files.paths();
        paths.filter(move |path| {
            path.as_os_str().as_encoded_bytes().starts_with(start) && path.starts_with(dir)
        })
    }

    pub(super) fn text(&self, path: &Path) -> Option<String> {
        match self.has(path).then(|| self.project.read(path))? {
            Ok(text) => Some(text.replace("\r\n", "\n")),
            Err(error) => {
                self.error.borrow_mut().get_or_insert(error);
                None
            }
        }
    }

    /// Reads the first of these files that `dir` has.
    pub(super) fn first(&self, dir: &Path, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.text(&dir.join(name)))
    }

    /// Whether a command in `dir` would find this program.
    pub(super) fn is_installed(&self, dir: &Path, program: &str) -> bool {
        virtualenv::is_installed(self.project.repo, dir, program)
    }
}

/// Whether a name such as `Test (e2e)` or `run_live` has one of the words in `list`.
pub(super) fn mentions(name: &str, list: &str) -> bool {
    name.to_lowercase().split(|letter: char| !letter.is_ascii_alphanumeric()).any(|word| among(word, list))
}

/// Refers to a shell variable in text that [`word`] will quote.
pub(super) fn variable(name: &str) -> String {
    format!("{VARIABLE}{name}{VARIABLE}")
}

/// A folder of the tree, in text that [`word`] will quote.
pub(super) fn folder(dir: &Path) -> String {
    format!("{}/{}", variable(TOP), dir.display()).trim_end_matches('/').to_owned()
}

/// A folder of the tree, as shell text that is not quoted.
pub(super) fn bare_folder(dir: &Path) -> String {
    format!("${{{TOP}}}/{}", dir.display()).trim_end_matches('/').to_owned()
}

/// Quotes text as one word of a shell command, but for each [`variable`] in it.
pub(super) fn word(text: &str) -> String {
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        0 if piece.is_empty() && !text.is_empty() => String::new(),
        0 if !piece.is_empty()
            && piece.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_=./,:".contains(&it)) =>
        {
            piece.to_owned()
        }
        0 => quote(piece),
        _ => format!("\"${{{piece}}}\""),
    };
    text.split(VARIABLE).enumerate().map(piece).collect()
}

pub(super) fn words(list: impl IntoIterator<Item: AsRef<str>>) -> String {
    Vec::from_iter(list.into_iter().map(|it| word(it.as_ref()))).join(" ")
}

/// Quotes shell text as one word in which variables and commands are still expanded.
pub(super) fn expanding(text: &str) -> String {
    match text.contains('$') {
        true if text.contains("$(") => format!("\"{text}\""),
        true => format!("\"{}\"", text.replace('"', "\\\"")),
        false => word(text),
    }
}

/// Shell text that exports the variables of a file such as `.env`, and then runs `text`.
pub(super) fn loading(file: &str, text: &str) -> String {
    format!("set -a; . {}; set +a; {text}", word(file))
}

/// Follows a path from a folder of the tree. It is `None` if it leads out of the tree.
pub(super) fn resolve(dir: &Path, path: &str) -> Option<PathBuf> {
    let from_top = path.strip_prefix(&variable(TOP)).or(path.strip_prefix(&bare_folder(Path::new(""))));
    let joined = from_top.map_or(dir.join(path), |rest| rest.trim_start_matches('/').into());
    let clean =
        PathBuf::from_iter(path_clean::clean(joined).components().filter(|it| *it != Component::CurDir));
    let text = clean.to_string_lossy();
    let is_known = !text.contains(['$', '~', '\0', VARIABLE]) && !text.contains(UNRESOLVED);
    (is_known && clean.is_relative() && !clean.starts_with("..")).then(|| clean.clone())
}

/// The way from one folder of the tree to another.
pub(super) fn way(from: &Path, to: &Path) -> PathBuf {
    let shared = from.iter().zip(to).take_while(|(one, other)| one == other).count();
    from.iter().skip(shared).map(|_| "..".as_ref()).chain(to.iter().skip(shared)).collect()
}

/// Replaces each `open … close` in `text`. They may nest, and `inner` gets what is between the outermost pair.
pub(super) fn substitute(
    text: &str,
    open: &str,
    close: &str,
    inner: &mut dyn FnMut(&str) -> String,
) -> String {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(open) {
        let mut depth = 0;
        let end = after.char_indices().map(|(at, _)| at).find(|at| {
            depth += i32::from(after[*at..].starts_with(open)) - i32::from(after[*at..].starts_with(close));
            depth < 0
        });
        let Some(end) = end else { break };
        done.extend([before, &inner(&after[..end])]);
        rest = &after[end + close.len()..];
    }
    done + rest
}

/// The value of an option, given as `--name value` or `--name=value`.
pub(super) fn option<'a>(arguments: &'a [String], names: &str) -> Option<&'a str> {
    arguments.iter().enumerate().find_map(|(at, argument)| match argument.split_once('=') {
        Some((name, value)) => among(name, names).then_some(value),
        None => arguments.get(at + 1).filter(|_| among(argument, names)).map(String::as_str),
    })
}

/// The arguments that are neither options nor the values of the options in `with_values`.
pub(super) fn operands<'a>(arguments: &'a [String], with_values: &str) -> Vec<&'a str> {
    let is_value = |at: usize| at > 0 && among(&arguments[at - 1], with_values);
    let found = arguments.iter().enumerate().filter(|(at, it)| !it.starts_with('-') && !is_value(*at));
    found.map(|(_, argument)| argument.as_str()).collect()
}
