//! What the git that runs our hook was asked to do. It tells hooks nothing of an amend.

use std::path::Path;

use crate::process;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caller {
    /// A new commit or a merge; also a person who runs the command outside any hook.
    Commit,
    Amend,
    Unknown,
}

pub(crate) fn in_hook() -> bool {
    std::env::var_os("GIT_INDEX_FILE").is_some()
}

impl Caller {
    pub(crate) fn find() -> Self {
        if !in_hook() {
            return Self::Commit;
        }
        process::ancestors().find_map(|arguments| Self::of(&arguments)).unwrap_or(Self::Unknown)
    }

    /// `None` for a process that is not a git that commits.
    fn of(arguments: &[String]) -> Option<Self> {
        let mut words = arguments.iter().map(String::as_str);
        let program = Path::new(words.next()?).file_name()?.to_str()?;
        let mut subcommand = program.strip_prefix("git")?.strip_prefix('-');
        while subcommand.is_none() {
            match words.next()? {
                "-C" | "-c" | "--git-dir" | "--work-tree" | "--namespace" | "--config-env" => {
                    words.next();
                }
                word => subcommand = Some(word).filter(|word| !word.starts_with('-')),
            }
        }
        match subcommand? {
            "commit" => Some(if amends(words) { Self::Amend } else { Self::Commit }),
            "merge" | "pull" | "cherry-pick" | "revert" | "am" => Some(Self::Commit),
            "rebase" => Some(Self::Unknown),
            _ => None,
        }
    }
}

fn amends<'a>(mut words: impl Iterator<Item = &'a str>) -> bool {
    let with_value = "--message --file --author --date --reuse-message --reedit-message --fixup --squash \
        --template --trailer --cleanup --pathspec-from-file";
    let mut amends = false;
    while let Some(word) = words.next().filter(|word| *word != "--") {
        // Git takes any unambiguous start of a long option.
        let abbreviates = |option: &str| word.len() >= 4 && option.starts_with(word);
        let short_with_value = word.starts_with('-')
            && !word.starts_with("--")
            && word.find(['m', 'F', 'C', 'c', 't']) == Some(word.len() - 1);
        if abbreviates("--amend") {
            amends = true;
        } else if word.starts_with("--no-am") {
            amends = false;
        } else if short_with_value || with_value.split_whitespace().any(abbreviates) {
            words.next();
        }
    }
    amends
}

#[cfg(test)]
mod tests {
    use super::Caller::{self, Amend, Commit};

    #[test]
    fn an_amend_is_read_from_options_and_never_from_values() {
        let cases = [
            ("/usr/bin/git -C commit -c a=b commit -a --amend", Some(Amend)),
            ("git commit --amen -mtext", Some(Amend)),
            ("git commit -am --amend", Some(Commit)),
            ("git commit --message --amend -- --amend", Some(Commit)),
            ("git commit --amend --no-amend", Some(Commit)),
            ("git stdd commit-msg file", None),
            ("sh -c git commit --amend", None),
        ];
        for (line, caller) in cases {
            assert_eq!(Caller::of(&line.split(' ').map(str::to_owned).collect::<Vec<_>>()), caller, "{line}");
        }
    }
}
