//! One command of a script: a test step, a call of another script or task, something to keep, or something to leave out.

use std::path::Path;

use tree_sitter::Node;

use super::kept::{Kept, Role};
use super::other_test::{self, After};
use super::programs::{self, Call};
use super::reader::Reader;
use super::scope::{LATER, Scope, parts, text};
use super::task::{Goal, UNRESOLVED, among, loading, option, word, words};
use super::test_step::{self, Finding};
use super::{arguments, sources, variables};

impl Reader<'_> {
    /// Reads `NAME=value`, and gives the text to put in its place.
    pub(super) fn assignment(&mut self, node: Node<'_>, script: &str) -> Option<String> {
        let name = text(node.child_by_field_name("name")?, script);
        let given = node.child_by_field_name("value");
        let mut value = given.map(|it| self.scope.value(it, script)).unwrap_or_default();
        let written = text(node, script);
        if written[name.len()..].starts_with('+') {
            value = format!("{} {value}", self.scope.variables.get(name).map_or("", String::as_str));
        }
        let is_usable = self.is_harmless(node, script) && !value.contains(UNRESOLVED);
        let kept = match self.goal.language {
            _ if !is_usable => None,
            Some(_) => variables::assignment(name, &value, written),
            None => Some(written.to_owned()),
        };
        self.left_out += usize::from(kept.as_deref() != Some(written));
        self.scope.variables.insert(name.to_owned(), if is_usable { value } else { UNRESOLVED.to_owned() });
        kept
    }

    pub(super) fn command(&mut self, node: Node<'_>, script: &str, redirects: &[Node<'_>]) -> Option<Kept> {
        let (assignments, rest): (Vec<_>, Vec<_>) =
            parts(node).into_iter().partition(|part| part.kind() == "variable_assignment");
        let (mut all_redirects, given): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|part| part.kind().ends_with("redirect"));
        all_redirects.extend(redirects);
        let is_harmless = given.iter().chain(&all_redirects).all(|part| self.is_harmless(*part, script));
        let written =
            Vec::from_iter(given.iter().map(|it| (text(*it, script), self.scope.words(*it, script))));
        let outer = self.scope.variables.clone();
        let mut assignments =
            Vec::from_iter(assignments.iter().filter_map(|it| self.assignment(*it, script)));
        let count = written.iter().map(|(_, words)| words.len()).sum::<usize>();
        let written = match self.goal.language {
            Some(_) => arguments::without_reports(written, self.scope.is_ci),
            None => written,
        };
        let own_packages = arguments::own_packages(self.goal, &self.scope, &written);
        let written = match &own_packages {
            Some(words) => {
                self.left_out += 1;
                words.iter().map(|(text, words)| (text.as_str(), words.clone())).collect()
            }
            None => written,
        };
        let mut call = Call::new(self.goal, &self.scope, &written);
        call.is_resolved &= is_harmless;
        let first = written.iter().flat_map(|(_, words)| words).next();
        self.left_out += usize::from(
            call.is_rewritten
                || first.is_some_and(|it| *it != call.program || count != call.arguments.len() + 1),
        );
        for text in std::mem::take(&mut call.assignments) {
            assignments.extend(self.script(&text).filter(|it| it.role == Role::Setting).map(|it| it.text));
        }
        let kept = match (call.dir.take(), self.scope.dir.clone()) {
            (Some(path), Some(here)) => self.in_own_shell(|reader| {
                let there = reader.scope.path(&path)?;
                reader.scope.dir = Some(there.clone());
                Some(reader.call(&call)?.moved(&here, &there))
            }),
            _ => self.call(&call),
        };
        if !assignments.is_empty() {
            self.scope.variables = outer;
        }
        let kept = self.redirected(kept?, &all_redirects, script)?;
        let kept = match kept.role {
            Role::Setting => kept,
            _ if kept.text.starts_with(&call.text) && !assignments.is_empty() => {
                Kept { text: format!("{} {}", assignments.join(" "), kept.text), ..kept }
            }
            _ => kept.with_variables(&assignments),
        };
        let Some(file) = &call.env_file else { return Some(kept) };
        self.in_own_shell(|reader| {
            let parts = reader.script(&loading(file, "")).into_iter().chain([kept]);
            Some(Kept::sequence(parts.collect(), false))
        })
    }

    /// A test step keeps its output, which we read. Any other may write only inside the tree.
    fn redirected(&mut self, mut kept: Kept, redirects: &[Node<'_>], script: &str) -> Option<Kept> {
        let is_plain = self.goal.language.is_none();
        if redirects.is_empty() || kept.role == Role::Test && !is_plain && !self.scope.wants_other_tests {
            self.left_out += redirects.len();
            return Some(kept);
        }
        let mut waiting = redirects.to_vec();
        while let Some(redirect) = waiting.pop() {
            let inner = parts(redirect);
            // The grammar puts the rest of a here-document's line inside it.
            if inner.iter().any(|part| among(part.kind(), "pipeline command list")) && !is_plain {
                return self.leave_out_unsafe();
            }
            waiting.extend(inner.into_iter().filter(|part| part.kind() == "file_redirect"));
            let target = redirect.child_by_field_name("destination").filter(|it| it.kind() != "number");
            let Some(path) = target.map(|it| self.scope.value(it, script)) else { continue };
            if path == "/dev/null" || text(redirect, script).starts_with('<') || is_plain {
                continue;
            } else if path.is_empty() || self.scope.path(&path).is_none() {
                return self.leave_out_unsafe();
            }
            kept.role = kept.role.max(Role::Preparation);
        }
        let list = Vec::from_iter(redirects.iter().map(|it| text(*it, script))).join(" ");
        let end = if list.contains("<<") { "\n" } else { ";" };
        Some(Kept::new(format!("{{ {} {list}{end} }}", kept.enclosed()), kept.role))
    }

    fn call(&mut self, call: &Call) -> Option<Kept> {
        if let Some(body) = self.functions.get(&call.program).cloned() {
            return self.function(call, &body);
        } else if let Some(kept) = self.builtin(call) {
            return kept;
        }
        match test_step::find(self.goal, &self.scope, call, self.lacks_services) {
            Finding::NoTest => {}
            Finding::Unwanted => return self.leave_out_unsafe(),
            Finding::Unusable => {
                self.is_refused = true;
                return None;
            }
            Finding::Test(step) if self.scope.wants_other_tests => {
                self.tests.push(step);
                return self.leave_out();
            }
            Finding::Test(step) if self.tests.contains(&step) => return Some(Kept::nothing()),
            Finding::Test(step) => {
                self.tests.push(step);
                return Some(Kept::new(&call.text, Role::Test));
            }
        }
        if let Some(name) = self.other_test(call) {
            if !self.other_tests.contains(&name) {
                self.other_tests.push(name);
            }
            return Some(Kept::new(&call.text, Role::Test));
        }
        let before = (self.left_out, self.unsafe_left_out, self.tests.len());
        let Some(kept) = self.follow(call) else { return self.other(call) };
        let (is_clean, is_safe) = (before.0 == self.left_out, before.1 == self.unsafe_left_out);
        let is_unresolved = kept.as_ref().is_none_or(|it| it.text.contains(UNRESOLVED));
        let is_intricate = kept.as_ref().is_some_and(|it| it.text.starts_with("bash -c"));
        let can_run = call.program.contains('/') || self.goal.tree.is_installed(self.goal.dir, &call.program);
        // Only these tools run what we have read and nothing more: tox and its like would install packages.
        let is_as_written = among(&call.program, "make just task bash sh") || call.program.contains('/');
        let prefers_written = match self.goal.language {
            // Plain steps are written out, which is the same and lets a runner be narrowed directly.
            Some(_) => is_clean && (is_unresolved || is_intricate && self.tests.len() <= before.2 + 1),
            None => is_clean || is_safe && is_unresolved,
        };
        match kept {
            Some(kept) if prefers_written && is_as_written && can_run && call.is_resolved => {
                Some(Kept::new(&call.text, if self.goal.language.is_none() { Role::Test } else { kept.role }))
            }
            kept => kept,
        }
    }

    fn other_test(&self, call: &Call) -> Option<String> {
        let after = match (self.other_tests.is_empty(), self.tests.is_empty() && !self.is_refused) {
            (false, _) => After::OtherTest,
            (true, false) => After::Runner,
            (true, true) => After::NoTest,
        };
        let is_wanted = self.scope.wants_other_tests && !self.lacks_services;
        is_wanted.then(|| other_test::name(self.goal, &self.scope, call, after))?
    }

    fn function(&mut self, call: &Call, body: &str) -> Option<Kept> {
        let arguments = [self.scope.arguments.first().cloned().unwrap_or_default()];
        let outer = std::mem::replace(&mut self.scope.arguments, [&arguments, &call.arguments[..]].concat());
        let kept = self.script(body);
        self.scope.arguments = outer;
        let kept = kept.filter(|_| call.is_resolved)?;
        let given = call.text.strip_prefix(&call.program).unwrap_or_default();
        Some(Kept::new(format!("step() {{ {}; }} && step{given}", kept.enclosed()), kept.role))
    }

    /// Reads the commands that change the shell itself. The outer `None` means that this is none of them.
    fn builtin(&mut self, call: &Call) -> Option<Option<Kept>> {
        let first = call.arguments.iter().find(|it| !it.starts_with('-')).map_or("~", String::as_str);
        let setting = Some(Kept::new(&call.text, Role::Setting)).filter(|_| call.is_resolved);
        let has = |list: &str| call.arguments.iter().any(|it| among(it, list));
        Some(match call.program.as_str() {
            "cd" | "pushd" | "popd" => {
                let goes_back = call.program == "popd" || has("-");
                let next =
                    if goes_back { self.scope.earlier_dirs.pop().flatten() } else { self.scope.path(first) };
                let (here, there) = (std::mem::replace(&mut self.scope.dir, next.clone()), next);
                self.scope.earlier_dirs.extend((!goes_back).then(|| here.clone()));
                match here.zip(there).map(|(here, there)| super::task::way(&here, &there)) {
                    Some(way) if way == Path::new("") => Some(Kept::nothing()),
                    Some(way) => {
                        Some(Kept::new(format!("cd {}", word(&way.to_string_lossy())), Role::Setting))
                    }
                    None => setting,
                }
            }
            "set" if has("-a +a allexport --") => setting,
            "shopt" | "umask" => setting,
            ":" if call.text.contains('=') => setting,
            "shift" if self.scope.arguments.len() > first.parse().unwrap_or(1) => {
                self.scope.arguments.drain(1..=first.parse().unwrap_or(1));
                setting
            }
            "set" | "shift" | "ulimit" | "" => Some(Kept::nothing()),
            "trap" if self.goal.language.is_some() => self.leave_out(),
            "exit" | "return" if self.goal.language.is_some() => Some(Kept::nothing()),
            "source" | "." => {
                let path = self.scope.path(first);
                match path.as_ref().and_then(|path| self.goal.tree.text(path)) {
                    Some(text) => self.script(&text),
                    None if path.is_some() && first.rsplit('/').next()?.starts_with(".env") => {
                        let file = word(&format!("./{first}")).replacen("./\"", "\"", 1);
                        Some(Kept::new(format!("if [ -f {file} ]; then . {file}; fi"), Role::Setting))
                    }
                    // The project's environment is on the path already.
                    None if first.ends_with("/activate") && self.goal.language.is_some() => {
                        self.left_out += 1;
                        Some(Kept::nothing())
                    }
                    None => self.unknown(&call.text),
                }
            }
            _ => return None,
        })
    }

    /// Reads the script or the task that a command calls. The outer `None` means that it calls none.
    fn follow(&mut self, call: &Call) -> Option<Option<Kept>> {
        let dir = self.scope.dir.clone()?;
        if call.arguments.iter().any(|it| it.contains(LATER)) && !call.program.contains('/') {
            return None;
        }
        if let Some((arguments, text)) =
            sources::script::called(self.goal.tree, &self.scope, &call.program, &call.arguments)
        {
            // The scripts that a plain command calls are its tests, whatever they do.
            if self.goal.language.is_none() && !self.called.is_empty() {
                return None;
            }
            self.called.insert(call.text.clone());
            let functions = std::mem::take(&mut self.functions);
            let kept = self.in_own_shell(|reader| {
                reader.scope.arguments = arguments;
                reader.in_bash(&text)
            });
            self.functions = functions;
            return Some(kept);
        }
        let steps =
            sources::called(self.goal.tree, &dir, &self.scope.variables, &call.program, &call.arguments)?;
        let name = format!("{} {:?} {}", dir.display(), self.scope.variables, words(&call.arguments));
        if !self.called.insert(format!("{} {name}", call.program)) {
            return Some(Some(Kept::nothing()));
        }
        Some(self.in_own_shell(|reader| {
            reader.scope.arguments.clear();
            reader.steps(&steps)
        }))
    }

    fn other(&mut self, call: &Call) -> Option<Kept> {
        self.is_refused |= programs::is_other_runner(self.goal, call);
        self.lacks_services |= programs::starts_services(call);
        let is_generate = call.program == "go" && call.verbs()[0] == "generate";
        match programs::role(self.goal, &self.scope, call) {
            _ if programs::is_linter(call) => self.leave_out(),
            _ if programs::is_unsafe(call) => self.leave_out_unsafe(),
            Some(_)
                if is_generate && !generates_in_tree(self.goal, &self.scope, self.scope.dir.as_ref()?) =>
            {
                self.leave_out_unsafe()
            }
            Some(role) if call.is_resolved => {
                let output = option(&call.arguments, "-o").filter(|_| call.program == "go");
                self.scope.built.borrow_mut().extend(output.and_then(|it| self.scope.path(it)));
                Some(Kept::new(&call.text, role))
            }
            None if self.goal.language.is_none() => Some(Kept::new(&call.text, Role::Test)),
            _ => self.leave_out_unsafe(),
        }
    }
}

/// Whether each `//go:generate` line below `dir` calls something that is here and that stays inside the tree.
fn generates_in_tree(goal: Goal<'_>, scope: &Scope, dir: &Path) -> bool {
    let is_own =
        |path: &&Path| path.extension().is_some_and(|it| it == "go") && !path.iter().any(|it| it == "vendor");
    goal.tree.below(dir).filter(is_own).all(|path| {
        let (text, dir) = (goal.tree.text(path).unwrap_or_default(), path.parent().unwrap_or(dir));
        text.lines().filter_map(|line| line.strip_prefix("//go:generate ")).all(|line| {
            let mut reader = Reader::new(goal, false);
            reader.scope = Scope { dir: Some(dir.to_owned()), is_ci: false, ..scope.clone() };
            // A tool that `go.mod` pins is built like any dependency.
            let is_pinned =
                line.starts_with("go tool ") || line.starts_with("go run github.com/") && !line.contains('@');
            is_pinned || !line.contains("generate ") && reader.script(line).is_some() && reader.left_out == 0
        })
    })
}
