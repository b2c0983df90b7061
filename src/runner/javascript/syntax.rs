//! The little that we read of a script's shell text: where its commands part, and their words.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::{Node, Parser};

/// One command of a sequence.
pub(super) struct Part<'t> {
    pub(super) text: &'t str,
    /// Its failure ends the script, as it does before `&&` and not before `;`.
    pub(super) is_required: bool,
}

/// Parts a script at `&&`, `;` and line ends. One whose commands could notice that stays whole.
pub(super) fn sequence(script: &str) -> Vec<Part<'_>> {
    static ENTANGLED: LazyLock<Regex> = crate::pattern!(r"\$[?!]|(^|[\s;&])(set|trap) |<<");
    let script = script.trim();
    let mut parser = Parser::new();
    let tree = (script.contains(['&', ';', '\n']) && !ENTANGLED.is_match(script))
        .then(|| {
            parser
                .set_language(&tree_sitter_bash::LANGUAGE.into())
                .ok()
                .and_then(|()| parser.parse(script, None))
        })
        .flatten();
    let statements = tree.as_ref().map(|tree| tree.root_node()).filter(|root| !root.has_error());
    let statements = statements.map(|root| Vec::from_iter(root.children(&mut root.walk())));
    let Some(statements) = statements.filter(|all| all.iter().all(|node| node.kind() != "&")) else {
        return Vec::from_iter((!script.is_empty()).then_some(Part { text: script, is_required: true }));
    };
    let mut parts = Vec::new();
    for statement in statements.iter().filter(|node| node.is_named() && node.kind() != "comment") {
        let mut start = statement.start_byte();
        for at in ands(*statement) {
            parts.push(Part { text: script[start..at].trim(), is_required: true });
            start = at + "&&".len();
        }
        parts.push(Part { text: script[start..statement.end_byte()].trim(), is_required: false });
    }
    parts.last_mut().into_iter().for_each(|last| last.is_required = true);
    parts
}

/// Finds the places of a statement's `&&`s that no `||` follows.
fn ands(statement: Node<'_>) -> Vec<usize> {
    let (mut places, mut node) = (Vec::new(), Some(statement));
    // The parser gives the last command's redirection or pipe to the whole list.
    while let Some(outer) =
        node.filter(|it| ["list", "redirected_statement", "pipeline"].contains(&it.kind()))
    {
        let children = Vec::from_iter(outer.children(&mut outer.walk()));
        if children.iter().any(|it| it.kind() == "||") {
            break;
        }
        places.extend(children.iter().filter(|it| it.kind() == "&&").map(Node::start_byte));
        node = children.first().copied();
    }
    places.reverse();
    places
}

/// A command as words, each with its quotes.
pub(super) struct Words<'t> {
    /// The variables that are set for it, also through `cross-env` or `env`.
    pub(super) assignments: Vec<&'t str>,
    /// A program that reads variables from a file and then starts it, such as `dotenv -e .env.test --`.
    pub(super) loader: Vec<&'t str>,
    /// The program and its arguments.
    pub(super) call: Vec<&'t str>,
    /// It has no pipe, redirection, substitution or second command.
    pub(super) is_simple: bool,
}

impl<'t> Words<'t> {
    pub(super) fn of(command: &'t str) -> Self {
        static WORD: LazyLock<Regex> =
            crate::pattern!(r#"(?s)(?:[^ \t\n"'\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+"#);
        static QUOTED: LazyLock<Regex> = crate::pattern!(r#"(?s)\\.|"(?:[^"\\]|\\.)*"|'[^']*'"#);
        let is_assignment = |word: &str| {
            let is_name = |name: &str| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
            word.split_once('=').is_some_and(|(name, _)| !name.is_empty() && is_name(name))
        };
        let mut call = Vec::from_iter(WORD.find_iter(command).map(|word| word.as_str()));
        let is_setting = |at: usize| {
            is_assignment(call[at])
                || ["cross-env", "env"].contains(&call[at])
                    && call.get(at + 1).is_some_and(|it| is_assignment(it))
        };
        let count = (0..call.len()).take_while(|at| is_setting(*at)).count();
        let assignments = call.drain(..count).filter(|word| is_assignment(word)).collect();
        let is_loader = call.first().is_some_and(|it| ["dotenv", "dotenvx", "env-cmd"].contains(it));
        let end = call.iter().position(|word| *word == "--").filter(|_| is_loader);
        let loader = call.drain(..end.map_or(0, |at| at + 1)).collect();
        let is_simple = !QUOTED.replace_all(command, "").contains(['|', '&', ';', '<', '>', '(', '`', '\n']);
        Self { assignments, loader, call, is_simple }
    }

    /// The call without `npx`, `pnpm exec` or the like, where one of those only finds the program.
    pub(super) fn launched(&self) -> &[&'t str] {
        let rest = match &self.call[..] {
            ["npm" | "pnpm" | "yarn", "exec", rest @ ..] | ["npx" | "bunx" | "pnpx", rest @ ..] => rest,
            ["pnpm" | "yarn", "run", rest @ ..] | ["pnpm" | "yarn", rest @ ..] => rest,
            all => return all,
        };
        let is_idle = |word: &&&str| ["--", "--no", "--no-install", "-y", "--yes"].contains(word);
        let rest = &rest[rest.iter().take_while(is_idle).count()..];
        if rest.first().is_none_or(|word| word.starts_with('-')) { &self.call } else { rest }
    }

    /// Whether it is there to set the folder or the variables of the commands after it.
    pub(super) fn changes_shell(&self) -> bool {
        self.call.first().is_none_or(|name| ["cd", "export", "unset", ".", "source"].contains(name))
    }

    /// Shell text that gives later commands the variables that this one would get.
    pub(super) fn exports(&self) -> String {
        let mut text = String::from_iter(self.assignments.iter().map(|it| format!("export {it}\n")));
        if !self.loader.is_empty() {
            let list = "sh -c 'export -p >\"$GIT_STDD_SCRATCH/loaded\"'";
            let loaded = "\"$GIT_STDD_SCRATCH/loaded\"";
            text += &format!("{} {list} || exit\n. {loaded}\nrm {loaded}\n", self.loader.join(" "));
        }
        text
    }
}

pub(super) fn unquoted(word: &str) -> String {
    shlex::split(word).map_or(word.to_owned(), |words| words.concat())
}

/// The last part of a program's path, without quotes.
pub(super) fn program(word: &str) -> &str {
    word.trim_matches(['"', '\'']).rsplit('/').next().unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_parted_only_where_its_commands_cannot_tell() {
        let parts =
            |script| Vec::from_iter(sequence(script).iter().map(|part| (part.text, part.is_required)));
        assert_eq!(
            parts("a 'x && y' && b > log; c | d"),
            [("a 'x && y'", true), ("b > log", false), ("c | d", true)]
        );
        assert_eq!(parts("a || b && c | d && e"), [("a || b", true), ("c | d", true), ("e", true)]);
        for whole in [
            "a && b || c",
            "a & b && c",
            "a; code=$?; b",
            "set -e; a; b",
            "for x in a; do b && c; done",
            "a && 'b",
        ] {
            assert_eq!(parts(whole), [(whole, true)]);
        }
    }
}
