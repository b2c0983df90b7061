//! What a program does to the shell: changing folder, starting another, or printing known text.

use super::options::among;
use super::{Grammar, Shell, UNSEEN, dialects, seen};
use crate::agent::effects::{Call, resolve};

/// Programs that only start another, with their options and how many operands come first.
const WRAPPERS: [(&str, Grammar, usize); 14] = [
    ("builtin command nohup setsid noglob nocorrect coproc -", Grammar::before_command("", ""), 0),
    ("npx bunx uvx", Grammar::before_command("p", "package from with"), 0),
    ("env", Grammar::before_command("uCP", "unset chdir"), 0),
    ("sudo doas", Grammar::before_command("ugChp", "user group"), 0),
    ("exec nice stdbuf time", Grammar::before_command("anioef", "adjustment format output"), 0),
    ("timeout", Grammar::before_command("sk", "signal kill-after"), 1),
    ("xargs", Grammar::before_command("aIdELnPsJRS", "max-args max-procs delimiter"), 0),
    ("repeat", Grammar::before_command("", ""), 1),
    ("caffeinate", Grammar::before_command("tw", ""), 0),
    ("arch", Grammar::before_command("", "arch d e"), 0),
    ("xcrun", Grammar::before_command("", "sdk toolchain"), 0),
    ("sandbox-exec", Grammar::before_command("fnpD", ""), 0),
    ("taskpolicy", Grammar::before_command("cdgtlp", ""), 0),
    ("script lockf", Grammar::before_command("tT", ""), 1),
];

/// Git's own options, before its subcommand.
pub(crate) const GIT: Grammar = Grammar::before_command("Cc", "git-dir work-tree namespace config-env");

/// The options of `sh` and of the shells like it.
pub(crate) const SH: Grammar = Grammar::before_command("oO", "");

impl Shell<'_> {
    /// Returns what it prints, where that is plain to see.
    pub(super) fn call(&mut self, mut words: Vec<String>, input: Option<String>) -> Option<String> {
        self.nested(|shell| {
            let program = dialects::program(words.first()?);
            words[0].clone_from(&program);
            let arguments = &words[1..];
            match WRAPPERS.iter().find(|(names, ..)| among(&program, names)) {
                Some(wrapper) => {
                    shell.in_subshell(|inner| inner.wrapped(&program, arguments, wrapper, input))
                }
                None => shell.unwrapped(&words, input),
            }
        })
    }

    fn wrapped(
        &mut self,
        program: &str,
        arguments: &[String],
        (_, grammar, skipped): &(&str, Grammar, usize),
        input: Option<String>,
    ) -> Option<String> {
        let options = match program {
            "arch" | "xcrun" => grammar.read(&dialects::with_long_options(arguments, grammar.long)),
            _ => grammar.read(arguments),
        };
        for (name, value) in options.values("--e").filter_map(|it| it.split_once('=')) {
            self.scope.variables.insert(name.to_owned(), vec![value.to_owned()]);
        }
        if program == "command" && options.has("-v -V") || program == "xcrun" && options.has("--f --find") {
            return None;
        } else if let Some(folder) = options.values("-C --chdir").last().filter(|_| program == "env") {
            self.scope.folder = self.path(folder);
        }
        let mut words = options.operands.iter().skip(*skipped).peekable();
        while let Some((name, value)) =
            words.next_if(|word| word.contains('=')).and_then(|word| word.split_once('='))
        {
            self.scope.variables.insert(name.to_owned(), vec![value.to_owned()]);
        }
        let mut words: Vec<String> = words.cloned().collect();
        if program == "xargs" {
            words.extend(
                input.as_deref().unwrap_or(&UNSEEN.to_string()).split_whitespace().map(str::to_owned),
            );
        }
        self.call(words, input)
    }

    fn unwrapped(&mut self, words: &[String], input: Option<String>) -> Option<String> {
        let (program, arguments) = words.split_first()?;
        let folder = match program.as_str() {
            "git" => self.in_subshell(|shell| {
                GIT.read(arguments).values("-C").for_each(|next| shell.scope.folder = shell.path(next));
                shell.scope.folder.take()
            }),
            _ => self.scope.folder.clone(),
        };
        let variables =
            self.scope.variables.iter().map(|(name, values)| (name.clone(), values.join(" "))).collect();
        self.effects.calls.push(Call { words: words.to_vec(), variables, folder: folder.clone() });
        match program.as_str() {
            "cd" | "pushd" | "popd" => self.change_folder(program, arguments),
            "eval" => self.script(&arguments.join(" ").replace(UNSEEN, "$UNSEEN")),
            "sh" | "bash" | "dash" | "zsh" | "ksh" => {
                let options = SH.read(arguments);
                let piped = input.as_ref().filter(|_| options.operands.is_empty());
                let script = if options.has("-c") { options.operands.first() } else { piped };
                let script = script?.replace(UNSEEN, "$UNSEEN");
                self.in_subshell(|shell| shell.script(&script));
            }
            "git" => {
                let command = GIT.read(arguments).operands;
                self.in_subshell(|shell| {
                    shell.scope.folder = folder;
                    shell.git(&command)
                });
            }
            "uv" | "poetry" | "pipenv" | "pipx" | "pnpm" | "npm" | "yarn" | "bundle" | "python"
            | "python3"
                if arguments.first().is_some_and(|verb| ["run", "exec", "-m"].contains(&verb.as_str())) =>
            {
                let command =
                    Grammar::before_command("p", "with python group extra").read(&arguments[1..]).operands;
                return self.call(command, input);
            }
            "echo" | "printf" => return printed(program, arguments),
            ":" | "true" => return Some(String::new()),
            "cat" if arguments.is_empty() => return input,
            "cat" => {
                let file = |name: &String| {
                    self.effects.content(&self.path(name).filter(|_| !name.starts_with('-'))?).text()
                };
                return arguments.iter().map(file).collect();
            }
            _ => return self.on_files(program, arguments, input),
        }
        None
    }

    fn change_folder(&mut self, program: &str, arguments: &[String]) {
        let target = Grammar::default().read(arguments).operands.into_iter().next();
        let folder = match target.as_deref() {
            _ if program == "popd" => self.scope.earlier_folders.pop().flatten(),
            Some("-") => self.scope.earlier_folders.last().cloned().flatten(),
            Some(name) => self.path(name).map(|folder| resolve(&folder)),
            None => std::env::home_dir(),
        };
        let left = std::mem::replace(&mut self.scope.folder, folder);
        self.scope.earlier_folders.extend((program != "popd").then_some(left));
    }
}

/// Works out what `echo` or `printf` prints, where every shell prints the same.
fn printed(program: &str, arguments: &[String]) -> Option<String> {
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let format = |text: &str| {
        Some(text.replace("\\n", "\n").replace("\\t", "\t")).filter(|it| !it.contains(['\\', '%']))
    };
    seen(match (program, &words[..]) {
        ("echo", [flag, ..]) if flag.starts_with('-') => return None,
        ("echo", _) => Some(words.join(" ") + "\n").filter(|text| !text.contains('\\'))?,
        (_, ["%s\\n", lines @ ..]) => lines.join("\n") + "\n",
        (_, ["%s", pieces @ ..]) => pieces.concat(),
        (_, [text]) => format(text)?,
        _ => return None,
    })
}
