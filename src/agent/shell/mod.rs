//! Following a shell command, without running it, for the writes and calls that can be seen.

mod dialects;
mod files;
mod options;
mod programs;
#[cfg(test)]
mod properties;
mod reads;
mod words;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::{Node, Parser, Tree};

pub(super) use self::options::Grammar;
pub(super) use self::programs::{GIT, SH};
pub(super) use self::reads::{Looking, looking};
use super::effects::ToolEffects;

/// Stands in a word for text that is only known when the command runs.
const UNSEEN: char = '\0';
/// What is nested deeper, or written after this many files, is left to the commit gate.
const DEEPEST: usize = 200;
const MOST_WRITES: usize = 2000;

pub(super) fn read(script: &str, folder: &Path, effects: &mut ToolEffects) {
    Shell { effects, scope: Scope { folder: Some(folder.to_owned()), ..Scope::default() }, depth: 0 }
        .script(script);
    if effects.writes.len() >= MOST_WRITES {
        effects.passed_limit = Some(format!("writes {MOST_WRITES} files or more"));
    }
}

struct Shell<'d> {
    effects: &'d mut ToolEffects,
    scope: Scope,
    depth: usize,
}

/// What a subshell gets a copy of.
#[derive(Clone, Default)]
struct Scope {
    /// `None` after a `cd` that we cannot follow.
    folder: Option<PathBuf>,
    earlier_folders: Vec<Option<PathBuf>>,
    /// A loop's variable has all of its values at once.
    variables: BTreeMap<String, Vec<String>>,
}

/// What a command is given, and the redirections that follow it.
#[derive(Clone, Default)]
struct Streams<'t> {
    input: Option<String>,
    redirects: Vec<Node<'t>>,
}

fn parse(script: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    parser.parse(script, None)
}

fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|part| part.kind() != "comment").collect()
}

fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

fn text<'s>(node: Node<'_>, script: &'s str) -> &'s str {
    script.get(node.byte_range()).unwrap_or_default()
}

fn seen(text: String) -> Option<String> {
    Some(text).filter(|text| !text.contains(UNSEEN))
}

impl Shell<'_> {
    fn script(&mut self, script: &str) {
        static AFTER_HEREDOC: LazyLock<Regex> = crate::pattern!(r"(?m)^(.*[^<]<<[^<;\n][^;\n]*);");
        let mut script = format!("{}\n", script.replace("\r\n", "\n"));
        let mut tree = parse(&script);
        if tree.as_ref().is_some_and(|tree| tree.root_node().has_error()) {
            // The grammar knows `&&` on the line that opens a here-document, and no `;`.
            script = dialects::as_bash(&AFTER_HEREDOC.replace_all(&script, "$1 &&"));
            tree = parse(&script);
        }
        if let Some(tree) = tree {
            self.run(tree.root_node(), &script, Streams::default());
        }
    }

    /// Runs `work` one level deeper, unless that would pass the limit.
    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth >= DEEPEST {
            self.effects.passed_limit = Some(format!("nests more than {DEEPEST} deep"));
            return None;
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn in_subshell<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = work(self);
        self.scope = outer;
        result
    }

    /// Makes a path of a word. Returns `None` for a device, and where the word or the folder is unknown.
    fn path(&self, word: &str) -> Option<PathBuf> {
        let is_usable = !word.is_empty() && !word.contains(UNSEEN) && self.effects.writes.len() < MOST_WRITES;
        let path = if word.starts_with('/') { word.into() } else { self.scope.folder.as_ref()?.join(word) };
        Some(path).filter(|path| is_usable && path.parent() != Some(Path::new("/dev")))
    }

    /// Returns what it prints, where that is plain to see.
    fn run<'t>(&mut self, node: Node<'t>, script: &str, streams: Streams<'t>) -> Option<String> {
        self.nested(|shell| match node.kind() {
            "redirected_statement" => {
                let body = node.child_by_field_name("body");
                let own = parts(node).into_iter().filter(|part| Some(*part) != body);
                let streams = Streams { redirects: own.chain(streams.redirects).collect(), ..streams };
                match body {
                    Some(body) => shell.run(body, script, streams),
                    None => shell.redirected(script, streams, |_, _, _| Some(String::new())),
                }
            }
            // The grammar gives a whole list the redirections of its last command.
            "list" | "pipeline" | "negated_command" => shell.chain(node, script, streams),
            "command" => shell.command(node, script, streams),
            _ => shell.redirected(script, streams, |inner, _, _| inner.block(node, script)),
        })
    }

    fn chain<'t>(&mut self, node: Node<'t>, script: &str, streams: Streams<'t>) -> Option<String> {
        // A long list nests to the left.
        let (mut links, is_pipe) = (parts(node), node.kind() == "pipeline");
        links.reverse();
        let Streams { mut input, mut redirects } = streams;
        while let Some(link) = links.pop() {
            if link.kind() == "list" && !is_pipe {
                links.extend(parts(link).into_iter().rev());
                continue;
            }
            let redirects = if links.is_empty() { std::mem::take(&mut redirects) } else { Vec::new() };
            let streams = Streams { input: input.take(), redirects };
            match is_pipe {
                true => input = self.in_subshell(|shell| shell.run(link, script, streams)),
                false => drop(self.run(link, script, streams)),
            }
        }
        input
    }

    fn block(&mut self, node: Node<'_>, script: &str) -> Option<String> {
        let each = |shell: &mut Self| {
            parts(node).into_iter().for_each(|part| drop(shell.run(part, script, Streams::default())));
        };
        match node.kind() {
            "subshell" | "command_substitution" | "process_substitution" | "function_definition" => {
                self.in_subshell(each)
            }
            "variable_assignment" => self.assign(node, script),
            "unset_command" => {
                parts(node).into_iter().for_each(|name| drop(self.scope.variables.remove(text(name, script))))
            }
            "for_statement" => {
                let values = self.words_in(node, "value", script);
                let name = text(node.child_by_field_name("variable")?, script);
                self.scope.variables.insert(name.to_owned(), values);
                self.run(node.child_by_field_name("body")?, script, Streams::default());
            }
            _ => each(self),
        }
        None
    }

    fn assign(&mut self, node: Node<'_>, script: &str) {
        let Some(name) = node.child_by_field_name("name") else { return };
        let values = node.child_by_field_name("value").map(|value| self.values(value, script));
        let (mut values, name) = (values.unwrap_or(vec![String::new()]), text(name, script));
        if node.child(1).is_some_and(|sign| sign.kind() == "+=") {
            values = words::joined(&self.variable(name), &values);
        }
        self.scope.variables.insert(name.to_owned(), values);
    }

    fn command<'t>(&mut self, node: Node<'t>, script: &str, mut streams: Streams<'t>) -> Option<String> {
        let (mut pieces, mut assignments) = (Vec::new(), Vec::new());
        for part in parts(node) {
            match part.kind() {
                "variable_assignment" => assignments.push(part),
                "file_redirect" | "herestring_redirect" => streams.redirects.insert(0, part),
                _ => pieces.push(part),
            }
        }
        // The grammar starts a new word at a backslash that follows a quote or a variable.
        let together = pieces.chunk_by(|piece, next| piece.end_byte() == next.start_byte());
        let mut words: Vec<String> = together.flat_map(|pieces| self.words(pieces, script)).collect();
        self.redirected(script, streams, |shell, more, input| {
            words.extend(more);
            let variables = shell.scope.variables.clone();
            assignments.iter().for_each(|assignment| shell.assign(*assignment, script));
            let output = shell.call(words, input);
            if !assignments.is_empty() {
                shell.scope.variables = variables;
            }
            output
        })
    }

    /// Runs `work` with these redirections. It gets the arguments that stand after them, and its input.
    fn redirected(
        &mut self,
        script: &str,
        Streams { mut input, mut redirects }: Streams<'_>,
        work: impl FnOnce(&mut Self, Vec<String>, Option<String>) -> Option<String>,
    ) -> Option<String> {
        static FORCED: LazyLock<Regex> = crate::pattern!(r"^[0-9&]*>[>&]*!");
        let (mut more, mut files, mut sequels) =
            (Vec::new(), Vec::<(PathBuf, bool, bool)>::new(), Vec::new());
        let mut is_diverted = false;
        redirects.reverse();
        while let Some(redirect) = redirects.pop() {
            match redirect.kind() {
                "file_redirect" => {
                    let mut targets =
                        fields(redirect, "destination").into_iter().map(|it| self.words(&[it], script));
                    let mut names = targets.next().unwrap_or_default();
                    // In zsh a `!` after the sign is part of it.
                    if FORCED.is_match(text(redirect, script)) {
                        names = match names.concat().get(1..).filter(|name| !name.is_empty()) {
                            Some(name) => vec![name.to_owned()],
                            None => targets.next().unwrap_or_default(),
                        };
                    }
                    more.extend(targets.flatten());
                    let operator = redirect.children(&mut redirect.walk()).find(|it| !it.is_named());
                    let signs = operator.map_or("", |it| it.kind());
                    let is_output =
                        redirect.child_by_field_name("descriptor").is_none_or(|it| text(it, script) == "1");
                    let is_descriptor =
                        |name: &String| signs.ends_with('&') && (name == "-" || name.parse::<u8>().is_ok());
                    if is_output && signs.contains('>') {
                        // Of several, bash prints to the last and zsh to all.
                        files.iter_mut().for_each(|(.., is_output)| *is_output = false);
                        is_diverted = true;
                    }
                    let paths =
                        names.iter().filter(|name| !is_descriptor(name)).filter_map(|name| self.path(name));
                    for path in paths.collect::<Vec<_>>() {
                        match signs.contains('>') {
                            true => files.push((path, signs.ends_with(">>"), is_output)),
                            false => {
                                input = self.effects.content(&path).text();
                                self.effects.inputs.push(path);
                            }
                        }
                    }
                }
                "heredoc_redirect" => {
                    input = seen(self.heredoc(redirect, script));
                    redirects.extend(fields(redirect, "redirect").into_iter().rev());
                    more.extend(self.words_in(redirect, "argument", script));
                    let pipes = parts(redirect)
                        .into_iter()
                        .filter(|part| part.kind() == "pipeline" || part.is_error());
                    sequels.extend(pipes.chain(redirect.child_by_field_name("right")));
                }
                "herestring_redirect" => {
                    let words = parts(redirect).last().map(|word| self.words(&[*word], script));
                    input = words.and_then(|words| seen(words.join(" ") + "\n"));
                }
                _ => sequels.push(redirect),
            }
        }
        let output = work(self, more, input);
        for (path, is_append, is_output) in files {
            let printed = output.clone().filter(|_| is_output);
            match is_append {
                true => self.effects.append(&path, printed.as_deref()),
                false => drop(self.effects.write(&path, printed.into())),
            }
        }
        let output = output.filter(|_| !is_diverted);
        sequels
            .into_iter()
            .fold(output, |input, sequel| self.run(sequel, script, Streams { input, redirects: Vec::new() }))
    }
}
