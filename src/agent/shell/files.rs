//! The programs whose job is to write, move or remove files.

use std::path::{Path, PathBuf};

use super::options::{Options, among};
use super::{Grammar, Shell};
use crate::agent::effects::{Content, resolve};
use crate::agent::patch;

/// Of a folder that is copied or moved, this many files are followed.
const MOST_COPIED: usize = 200;
const COPYING: Grammar = Grammar::new("tSmog", "target-directory suffix");
/// GNU's and BSD's at once. Where one takes a value in the next word and the other does not, that is an operand.
pub(super) const SED: Grammar = Grammar { joined: "iI", ..Grammar::new("ef", "expression file") };

impl Shell<'_> {
    /// Returns what it prints, where that is plain to see.
    pub(super) fn on_files(
        &mut self,
        program: &str,
        arguments: &[String],
        input: Option<String>,
    ) -> Option<String> {
        let plain = || Grammar::default().read(arguments);
        match program {
            "rm" | "unlink" | "srm" | "trash" | "trash-put" | "rmtrash" => {
                self.write_each(&plain().operands, Content::Gone)
            }
            "gio" if among(arguments.first()?, "trash remove") => {
                self.write_each(plain().operands.get(1..)?, Content::Gone)
            }
            "shred" => self.write_each(
                &Grammar::new("ns", "iterations size").read(arguments).operands,
                Content::Unknown,
            ),
            "mkfile" => self.write_each(plain().operands.get(1..)?, Content::Unknown),
            "plutil" if arguments.iter().any(|it| among(it, "-replace -insert -remove -convert")) => {
                let output = arguments.iter().skip_while(|it| *it != "-o").nth(1).or(arguments.last())?;
                self.write_each(std::slice::from_ref(output), Content::Unknown);
            }
            "ditto" => {
                let mut options = Grammar::new("", "arch bom").read(arguments);
                let (target, sources) = options.operands.split_last_mut()?;
                if options.named.iter().any(|(name, _)| name == "-c") {
                    self.write_each(std::slice::from_ref(target), Content::Unknown);
                    return None;
                }
                // It copies what is in a folder, and not the folder itself.
                let folders = sources.iter_mut().filter(|it| self.path(it).is_some_and(|path| path.is_dir()));
                folders.for_each(|folder| folder.push_str("/."));
                self.copy("cp", &options)?;
            }
            "touch" => self.extend(&Grammar::new("rdt", "reference date").read(arguments).operands),
            "mkdir" => {
                for path in self.paths(&Grammar::new("m", "mode").read(arguments).operands) {
                    self.effects.write(&path, Content::Extended).is_folder = true;
                }
            }
            "chmod" if arguments.first()?.ends_with("+x") => {}
            "chmod" => self.extend(&self.existing(arguments)),
            "truncate" => {
                let files = Grammar::new("sr", "size reference").read(arguments).operands;
                self.write_each(&files, Content::Unknown);
            }
            "dd" => {
                let targets: Vec<String> =
                    arguments.iter().filter_map(|it| Some(it.strip_prefix("of=")?.to_owned())).collect();
                self.write_each(&targets, Content::Unknown);
            }
            "sed" | "perl" => {
                let grammar = match program {
                    "perl" => Grammar { joined: "iIMmxF", ..Grammar::new("eE", "") },
                    _ => SED,
                };
                let options = grammar.read(arguments);
                let has_script =
                    options.has("-e -f --expression --file") || program == "perl" && options.has("-E");
                if options.has("-i --in-place") || program == "sed" && options.has("-I") {
                    let files = self.existing(options.operands.get(usize::from(!has_script)..)?);
                    self.write_each(&files, Content::Unknown);
                }
            }
            "tee" | "sponge" => {
                let options = plain();
                for path in self.paths(&options.operands) {
                    match options.has("-a --append") {
                        true => self.effects.append(&path, input.as_deref()),
                        false => drop(self.effects.write(&path, input.clone().into())),
                    }
                }
                return input;
            }
            "cp" | "install" | "mv" | "ln" => self.copy(program, &COPYING.read(arguments))?,
            "apply_patch" | "applypatch" => {
                let folder = self.scope.folder.clone()?;
                patch::apply(arguments.first().or(input.as_ref())?, &folder, self.effects).ok()?;
            }
            _ => {}
        }
        None
    }

    pub(super) fn git(&mut self, command: &[String]) -> Option<()> {
        let (name, arguments) = command.split_first()?;
        let options = Grammar::new("sbB", "source").read(arguments);
        let is_other_commit = |name: &str| name != "HEAD" && name != "@";
        match name.as_str() {
            _ if options.has("-n --dry-run --cached") => {}
            "rm" => self.write_each(&options.operands, Content::Gone),
            "mv" => self.copy("mv", &options)?,
            // Without a commit, these only put a file back.
            "restore" if options.values("-s --source").any(is_other_commit) => {
                self.write_each(&options.operands, Content::Unknown)
            }
            "checkout" => {
                let (commit, paths) = options.operands.split_first()?;
                if is_other_commit(commit)
                    && self.existing(std::slice::from_ref(commit)).is_empty()
                    && arguments[0] != "--"
                {
                    self.write_each(&self.existing(paths), Content::Unknown);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn paths(&self, words: &[String]) -> Vec<PathBuf> {
        words.iter().filter_map(|word| self.path(word)).collect()
    }

    /// Keeps the operands that name existing files, for programs that make no new ones.
    fn existing(&self, words: &[String]) -> Vec<String> {
        let exists =
            |word: &&String| self.path(word).is_some_and(|path| self.effects.content(&path) != Content::Gone);
        words.iter().filter(exists).cloned().collect()
    }

    fn write_each(&mut self, words: &[String], content: Content) {
        for path in self.paths(words) {
            self.effects.write(&path, content.clone());
        }
    }

    fn extend(&mut self, words: &[String]) {
        for path in self.paths(words) {
            self.effects.append(&path, None);
        }
    }

    fn copy(&mut self, program: &str, options: &Options) -> Option<()> {
        let named_folder = options.values("-t --target-directory").last();
        let (target, sources) = match (named_folder, &options.operands[..]) {
            (Some(folder), sources) => (folder, sources),
            (None, only @ [_]) if program == "ln" => (".", only),
            (None, [sources @ .., target]) => (target.as_str(), sources),
            (None, []) => return None,
        };
        let target_path = self.path(target);
        let is_made = |path: &PathBuf| {
            let (path, mut writes) = (resolve(path), self.effects.writes.iter());
            writes.rfind(|write| write.path == path).is_some_and(|write| write.is_folder)
        };
        let is_still_there = |path: &PathBuf| {
            let (path, mut writes) = (resolve(path), self.effects.writes.iter());
            // Making a folder inside a removed one makes that again too.
            let last = writes.rfind(|write| match write.content {
                Content::Gone => path.starts_with(&write.path),
                _ => write.path.starts_with(&path),
            });
            path.is_dir() && last.is_none_or(|write| write.content != Content::Gone)
        };
        let is_folder = named_folder.is_some()
            || target.ends_with('/')
            || target_path.as_ref().is_some_and(|path| is_still_there(path) || is_made(path))
                && !options.has("-T --no-target-directory");
        for source in sources {
            let from = self.path(source);
            let name = Path::new(source).file_name().filter(|_| !source.ends_with("/.")).unwrap_or_default();
            let to = target_path.as_ref().map(|path| if is_folder { path.join(name) } else { path.clone() });
            if let Some(to) =
                to.filter(|to| !options.has("-n --no-clobber") || program == "ln" || !to.exists())
            {
                match from.as_deref().filter(|_| program != "ln") {
                    Some(from) => self.copy_one(from, &to, program == "mv"),
                    None => drop(self.effects.write(&to, Content::Unknown)),
                }
            }
            if let Some(from) = from.filter(|_| program == "mv") {
                self.effects.write(&from, Content::Gone);
            }
        }
        Some(())
    }

    fn copy_one(&mut self, from: &Path, to: &Path, is_move: bool) {
        let mut pairs = vec![(from.to_owned(), to.to_owned())];
        if from.is_dir() {
            let files =
                walkdir::WalkDir::new(from).into_iter().flatten().filter(|it| it.file_type().is_file());
            let pair = |file: walkdir::DirEntry| {
                Some((file.path().to_owned(), to.join(file.path().strip_prefix(from).ok()?)))
            };
            pairs = files.take(MOST_COPIED).filter_map(pair).collect();
        }
        for (from, to) in pairs {
            let content = match self.effects.content(&from) {
                known @ Content::Known(_) => known,
                _ => Content::Unknown,
            };
            self.effects.write(&to, content).moved_from = is_move.then(|| resolve(&from));
        }
    }
}
