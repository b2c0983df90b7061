//! A test command as a list of steps, with the scripts that it calls written out.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::manager::Manager;
use super::role::{FanOut, Role};
use super::syntax::{Words, program, sequence, unquoted};
use super::tree::{Script, Tree, joined};
use super::workspace::fan_out;

/// Scripts can call each other without end.
const MOST_ITEMS: usize = 500;
const MOST_DEPTH: usize = 8;

#[derive(Clone)]
pub(super) enum Item {
    /// A shell of its own begins, with this text to set its variables.
    Enter(String, Option<Script>),
    Step(Step),
    Leave,
}

#[derive(Clone)]
pub(super) struct Step {
    pub(super) text: String,
    pub(super) role: Role,
    /// Where it runs, as far as we can tell.
    pub(super) dir: PathBuf,
    /// If it is a chore, its failure ends the run.
    pub(super) is_required: bool,
}

#[derive(Clone, Default)]
pub(super) struct Steps(pub(super) Vec<Item>);

impl Steps {
    /// Writes out a command that runs in `dir`. Nothing is left out of the command itself, only out of its scripts.
    pub(super) fn of(tree: &Tree<'_>, dir: &Path, command: &str) -> Self {
        let mut reader = Reader { tree, items: Vec::new() };
        reader.text(command, dir, Context { depth: 0, is_required: true, purpose: &Role::Unknown });
        let mut steps = Self(reader.items);
        steps.settle();
        steps
    }

    /// Writes out a script that makes files, none of whose steps is a test.
    pub(super) fn of_build(tree: &Tree<'_>, script: &Script, is_required: bool) -> Self {
        let mut reader = Reader { tree, items: Vec::new() };
        reader.script(script, "", true, Context { depth: 1, is_required, purpose: &Role::Build });
        Self(reader.items)
    }

    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.0.iter().filter_map(|item| if let Item::Step(step) = item { Some(step) } else { None })
    }

    pub(super) fn tests(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.iter().filter(|step| step.role.is_test())
    }

    /// Whether the command does nothing but call scripts.
    pub(super) fn are_all_scripts(&self) -> bool {
        let mut depth = 0;
        self.0.iter().all(|item| {
            match item {
                Item::Enter(..) => depth += 1,
                Item::Leave => depth -= 1,
                Item::Step(_) => return depth > 0,
            }
            true
        })
    }

    /// Gives each unknown step a role. One that tests follow prepares for them, and any other is a check.
    fn settle(&mut self) {
        let steps =
            self.0.iter_mut().filter_map(|it| if let Item::Step(step) = it { Some(step) } else { None });
        let mut steps = Vec::from_iter(steps);
        let last = |wanted: &dyn Fn(&Role) -> bool| steps.iter().rposition(|step| wanted(&step.role));
        let last_test = last(&Role::reports).or(last(&Role::is_test));
        // A script that only builds is still what the project calls its test.
        let sole = last(&|it| matches!(it, Role::Unknown)).or(last(&|it| matches!(it, Role::Build)));
        for (at, step) in steps.iter_mut().enumerate() {
            if last_test.map_or(sole == Some(at), |last| at > last && matches!(step.role, Role::Unknown)) {
                step.role = Role::Check;
            } else if matches!(step.role, Role::Unknown) {
                step.role = Role::Chore;
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Context<'r> {
    depth: usize,
    is_required: bool,
    /// What the name of the script around it says.
    purpose: &'r Role,
}

struct Reader<'r, 't> {
    tree: &'r Tree<'t>,
    items: Vec<Item>,
}

impl Reader<'_, '_> {
    fn text(&mut self, text: &str, dir: &Path, outer: Context<'_>) {
        let (mut here, parts) = (dir.to_owned(), sequence(text));
        for (at, part) in parts.iter().enumerate() {
            let context = Context { is_required: outer.is_required && part.is_required, ..outer };
            let words = Words::of(part.text);
            let calls = calls(self.tree, &here, &words).filter(|_| self.has_room(context));
            let elsewhere = |call: &&Call| call.script.dir != self.tree.package_around(dir);
            let handed = match calls.iter().flatten().find(elsewhere) {
                Some(call) => Some(FanOut::to(&call.script, &call.arguments)).filter(FanOut::tests),
                None => fan_out(self.tree, &here, &words).filter(|_| calls.is_none()),
            };
            // What the user wrote in a setting is run as it is, though it lints.
            let is_kept =
                |call: &Call| context.depth == 0 && matches!(Role::named(&call.script.name), Role::LeftOut);
            if let Some(calls) = calls.filter(|all| handed.is_none() && !all.iter().any(is_kept)) {
                self.items.push(Item::Enter(words.exports(), None));
                calls.iter().for_each(|it| self.script(&it.script, &it.arguments, it.has_hooks, context));
                self.items.push(Item::Leave);
                continue;
            }
            let role = handed.map_or_else(|| self.role(part.text, &here, context), FanOut::role);
            let role = match (role, context.purpose) {
                (Role::LeftOut, _) if context.depth == 0 => Role::Chore,
                (Role::LeftOut, _) => Role::LeftOut,
                // A script named for a linter may be a test of one.
                (Role::Check, Role::LeftOut) if ["test", "spec"].iter().any(|it| part.text.contains(it)) => {
                    Role::Check
                }
                (Role::Chore, Role::LeftOut) if !words.changes_shell() => Role::LeftOut,
                (Role::Chore, _) => Role::Chore,
                (_, Role::Build) => Role::Build,
                (role, _) if role.reports() => role,
                (_, Role::LeftOut) => Role::LeftOut,
                (Role::Unknown, Role::Chore) => Role::Chore,
                (Role::Unknown, Role::Check) if context.depth > 1 && at + 1 == parts.len() => Role::Check,
                (role, _) => role,
            };
            let (text, is_required) = (part.text.to_owned(), context.is_required);
            self.items.push(Item::Step(Step { text, role, dir: here.clone(), is_required }));
            if let ["cd", folder] = words.call[..] {
                here = joined(&here, &unquoted(folder));
            }
        }
    }

    fn has_room(&self, context: Context<'_>) -> bool {
        context.depth < MOST_DEPTH && self.items.len() < MOST_ITEMS
    }

    /// A step that hands a script to another program, as `c8 npm run unit` does, has the role of that script.
    fn role(&mut self, text: &str, dir: &Path, context: Context<'_>) -> Role {
        let own = Role::of(text, self.tree, dir);
        if own.reports() || !self.has_room(context) {
            return own;
        }
        let start = self.items.len();
        for name in script_names_in(text) {
            let script = Script { dir: self.tree.package_around(dir).to_owned(), name: name.to_owned() };
            self.script(&script, "", false, Context { depth: context.depth + 1, ..context });
        }
        let inner = Steps(self.items.split_off(start));
        let runner = inner.iter().find(|step| matches!(step.role, Role::Runner(_)));
        runner.map_or(own, |step| step.role.clone())
    }

    fn script(&mut self, script: &Script, arguments: &str, has_hooks: bool, outer: Context<'_>) {
        let has_hooks = has_hooks && Manager::of(self.tree, &script.dir).runs_hooks(self.tree, &script.dir);
        for prefix in ["pre", "", "post"].into_iter().filter(|prefix| has_hooks || prefix.is_empty()) {
            let name = format!("{prefix}{}", script.name);
            let Some(text) = self.tree.script(&script.dir, &name) else { continue };
            let purpose = match (Role::named(&script.name), outer.purpose) {
                (Role::LeftOut, _) | (_, Role::LeftOut) => Role::LeftOut,
                (_, Role::Build) => Role::Build,
                (Role::Check | Role::Unknown, _) if !prefix.is_empty() => Role::Chore,
                (Role::Unknown, Role::Chore) => Role::Chore,
                // Such a script may go on to test what it has built.
                (Role::Build, _) if script.name.contains("test") => Role::Unknown,
                (role, _) => role,
            };
            let text = if prefix.is_empty() { format!("{text} {arguments}") } else { text };
            self.items.push(Item::Enter(String::new(), Some(Script { dir: script.dir.clone(), name })));
            self.text(&text, &script.dir, Context { depth: outer.depth + 1, purpose: &purpose, ..outer });
            self.items.push(Item::Leave);
        }
    }
}

/// Finds the names that a command passes to a package manager, which may be those of scripts.
pub(super) fn script_names_in(command: &str) -> impl Iterator<Item = &str> {
    static CALL: LazyLock<Regex> = crate::pattern!(
        r#"(?:^|[\s"'(;&|])(?:(?:npm|pnpm|yarn)(?::|\s+(?:run(?:-script)?\s+)?)|bun\s+run\s+|node\s+--run[\s=])(?:-s\s+|--silent\s+)?([[:word:]:.-]+)"#
    );
    CALL.captures_iter(command).filter_map(|call| Some(call.get(1)?.as_str()))
}

struct Call {
    script: Script,
    /// Shell text that is added to the script's.
    arguments: String,
    /// Its `pre` and `post` scripts run too.
    has_hooks: bool,
}

/// Reads a command that does nothing but run scripts which exist.
fn calls(tree: &Tree<'_>, dir: &Path, words: &Words<'_>) -> Option<Vec<Call>> {
    if !words.is_simple {
        return None;
    }
    match words.launched().split_first().map(|(name, rest)| (program(name), rest))? {
        ("run-s" | "run-p" | "npm-run-all" | "npm-run-all2" | "concurrently", list) => {
            listed(tree, dir, list)
        }
        _ => Some(vec![call(tree, dir, &words.call)?]),
    }
}

fn call(tree: &Tree<'_>, dir: &Path, words: &[&str]) -> Option<Call> {
    let (manager, mut rest) = words.split_first().map(|(name, rest)| (*name, rest))?;
    if !["npm", "pnpm", "yarn", "bun", "node"].contains(&manager) {
        return None;
    }
    let (mut dir, mut name, mut says_run) = (dir.to_owned(), None, false);
    // Only npm goes on reading its own flags after the script's name.
    while let Some((word, after)) = rest.split_first().filter(|_| name.is_none() || manager == "npm") {
        match (word.split_once('=').map_or(*word, |it| it.0), word.split_once('=')) {
            ("--", _) => break,
            ("-s" | "--silent" | "--quiet" | "--if-present", _) if manager != "node" => {}
            ("run" | "run-script", None) if !says_run && name.is_none() && manager != "node" => {
                says_run = true
            }
            ("--run", None) if manager == "node" => says_run = true,
            ("--prefix" | "--cwd" | "--dir" | "-C", Some((_, value))) => dir = joined(&dir, &unquoted(value)),
            ("--prefix" | "--cwd" | "--dir" | "-C", None) => {
                let (value, after) = after.split_first()?;
                (dir, rest) = (joined(&dir, &unquoted(value)), after);
                continue;
            }
            _ if word.starts_with('-') => return None,
            _ if name.is_some() => break,
            _ => name = Some(unquoted(word)),
        }
        rest = after;
    }
    let name = match (manager, name?) {
        (_, name) if says_run => name,
        ("npm" | "pnpm", name) if name == "t" => "test".to_owned(),
        ("npm", name) if name == "test" => name,
        ("pnpm" | "yarn", name)
            if !["install", "audit", "pack", "publish", "exec"].contains(&name.as_str()) =>
        {
            name
        }
        ("bun", name) if !["test", "build", "install", "x"].contains(&name.as_str()) => name,
        _ => return None,
    };
    let script = Script { dir: tree.package_around(&dir).to_owned(), name };
    tree.script(&script.dir, &script.name)?;
    let arguments = rest.strip_prefix(&["--"]).unwrap_or(rest).join(" ");
    Some(Call { script, arguments, has_hooks: manager != "node" })
}

/// Reads the arguments of `npm-run-all` or `concurrently`. Scripts that race each other cannot be run in turn.
fn listed(tree: &Tree<'_>, dir: &Path, list: &[&str]) -> Option<Vec<Call>> {
    const IDLE_FLAGS: &str = "-s -p -l -n -c -g --serial --sequential --parallel --silent --print-label --print-name \
        --continue-on-error --aggregate-output --group --raw --kill-others-on-fail";
    let (dir, mut calls) = (tree.package_around(dir), Vec::new());
    for word in list.iter().filter(|word| !IDLE_FLAGS.split_whitespace().any(|flag| flag == **word)) {
        let text = unquoted(word);
        let words = Words::of(&text);
        if let Some(call) =
            call(tree, dir, &words.call).filter(|_| words.is_simple && words.assignments.is_empty())
        {
            calls.push(call);
            continue;
        }
        let short = ["npm:", "pnpm:", "yarn:", "bun:"].iter().find_map(|start| text.strip_prefix(start));
        let (pattern, arguments) =
            short.unwrap_or(&text).split_once(' ').unwrap_or((short.unwrap_or(&text), ""));
        let options =
            glob::MatchOptions { require_literal_separator: short.is_none(), ..glob::MatchOptions::new() };
        let pattern = glob::Pattern::new(&pattern.replace(':', "/")).ok()?;
        let mut names = tree.script_names(dir);
        names.retain(|name| pattern.matches_with(&name.replace(':', "/"), options));
        if names.is_empty() || arguments.contains('{') {
            return None;
        }
        calls.extend(names.into_iter().map(|name| Call {
            script: Script { dir: dir.to_owned(), name },
            arguments: arguments.trim_start_matches("-- ").to_owned(),
            has_hooks: true,
        }));
    }
    (!calls.is_empty()).then_some(calls)
}
