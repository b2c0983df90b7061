//! The cmdlets that write, move, remove or show files. Outside Windows, `rm`, `cp` and `mv` are the system's programs.

use super::words::{UNSEEN, Word, quoted};

/// The parameters that take no value. Any start of a name will do.
const SWITCHES: &str = "force recurse whatif confirm append nonewline noclobber passthru verbose debug raw wait \
                        asbytestream container file directory hidden";

/// A cmdlet's parameters, in lower case, and the words that stand without one.
#[derive(Default)]
struct Arguments<'w> {
    named: Vec<(String, Option<&'w Word>)>,
    unnamed: Vec<&'w Word>,
}

impl<'w> Arguments<'w> {
    fn read(words: &'w [Word]) -> Self {
        let (mut arguments, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            let Some(name) = word.text.strip_prefix('-').filter(|it| !word.is_value && !it.is_empty()) else {
                arguments.unnamed.push(word);
                continue;
            };
            let name = name.to_lowercase();
            let is_switch = name.contains(':') || SWITCHES.split_whitespace().any(|it| it.starts_with(&name));
            arguments.named.push((name, if is_switch { None } else { words.next() }));
        }
        arguments.unnamed.reverse();
        arguments
    }

    fn find(&self, names: &str) -> Option<Option<&'w Word>> {
        let is_meant = |given: &str| names.split(' ').any(|name| name.starts_with(given));
        self.named.iter().find(|(given, _)| is_meant(given)).map(|(_, value)| *value)
    }

    /// The value of one of these parameters, or else the next word that has none.
    fn take(&mut self, names: &str) -> Option<&'w Word> {
        self.find(names).flatten().or_else(|| self.unnamed.pop())
    }
}

/// A command that writes or appends to files what we cannot see.
pub(super) fn written(sign: impl AsRef<str>, paths: &str) -> String {
    format!("Write-Output | tee {}-- {paths}\n", if sign.as_ref() == ">>" { "-a " } else { "" })
}

pub(super) fn as_sh(words: &[Word]) -> String {
    let Some((name, rest)) = words.split_first() else { return String::new() };
    let mut arguments = Arguments::read(rest);
    let paths = |word: Option<&Word>| word.map_or_else(|| quoted(&UNSEEN.to_string()), Word::paths);
    let first = arguments.take("path literalpath filepath");
    let (path, has) = (paths(first), |names| arguments.find(names).is_some());
    let as_it_is = || words.iter().map(Word::argument).collect::<Vec<_>>().join(" ");
    match name.text.to_lowercase().as_str() {
        "set-location" | "cd" | "sl" | "chdir" => format!("cd {path}"),
        "push-location" | "pushd" => format!("pushd {path}"),
        "pop-location" => "popd".to_owned(),
        // With these, only some of the files are touched, or none.
        _ if has("whatif include exclude filter") => as_it_is(),
        "get-content" | "gc" | "type" => format!("cat -- {path}"),
        "remove-item" | "ri" | "del" | "erase" | "rd" => format!("rm -r -- {path}"),
        "move-item" | "mi" | "move" => format!("mv -- {path} {}", paths(arguments.take("destination"))),
        "copy-item" | "cpi" | "copy" => format!("cp -r -- {path} {}", paths(arguments.take("destination"))),
        "rename-item" | "rni" | "ren" => {
            let folder = path.rfind('/').map_or(String::new(), |end| format!("{}'", &path[..=end]));
            format!("mv -- {path} {folder}{}", paths(arguments.take("newname")))
        }
        "add-content" => written(">>", &path),
        "set-content" | "clear-content" | "clc" | "out-file" | "tee-object" => {
            written(if has("append") { ">>" } else { ">" }, &path)
        }
        "new-item" | "ni" => {
            let kind = arguments.find("itemtype type").flatten();
            let path = match arguments.find("name").flatten() {
                Some(name) if first.is_some() => format!("{path}/{}", name.paths()),
                Some(name) => name.paths(),
                None => path,
            };
            match kind.is_some_and(|it| it.text.to_lowercase().starts_with('d')) {
                true => format!("mkdir -- {path}"),
                false => written(if has("force") { ">" } else { ">>" }, &path),
            }
        }
        _ => as_it_is(),
    }
}
