//! How macOS and zsh spell what the rest of this folder knows by its GNU or bash name.

use std::sync::LazyLock;

use regex::Regex;

use super::options::among;

/// Homebrew installs these GNU tools with a `g` in front.
const WITH_G: &str = "base64 cat chmod comm cp cut dd diff echo egrep env fgrep find fold grep head install ln ls mkdir \
    mv nice nl nohup od paste printf rm shred sort stdbuf tac tail tee time timeout touch truncate uniq unlink wc xargs sed";

/// The usual name of the program that a command's first word starts.
pub(super) fn program(word: &str) -> String {
    // In zsh, `=rm` is the path of `rm`.
    let name = word.rsplit('/').next().unwrap_or(word).trim_start_matches('=');
    // A file system that ignores case finds `RM` too. The shell's own commands are no files.
    let lower = Some(name.to_lowercase()).filter(|it| !among(it, "cd pushd popd")).unwrap_or(name.to_owned());
    lower.strip_prefix('g').filter(|plain| among(plain, WITH_G)).unwrap_or(&lower).to_owned()
}

/// Gives a second dash to the options of `arch` and `xcrun`, whose long ones have only one.
pub(super) fn with_long_options(arguments: &[String], valued: &str) -> Vec<String> {
    let (mut words, mut at) = (arguments.to_vec(), 0);
    while let Some(name) =
        arguments.get(at).filter(|it| it.starts_with('-')).map(|it| it.trim_start_matches('-'))
    {
        let is_valued = among(name, valued);
        // Any start of a long option would count as that option, so the others are made unlike it.
        words[at] = if is_valued { format!("--{name}") } else { format!("--{name}=") };
        at += 1 + usize::from(is_valued);
    }
    words
}

/// Rewrites the syntax that only zsh has, for a script that bash's grammar cannot read.
pub(super) fn as_bash(script: &str) -> String {
    static REWRITES: [(LazyLock<Regex>, &str); 4] = [
        // These write even where `noclobber` is set.
        (crate::pattern!(r"(>>|&>|>&)\|"), "$1"),
        (crate::pattern!(r">>&"), "&>>"),
        // These start a job and disown it.
        (crate::pattern!(r"(?m)&[!|](\s|$)"), "&$1"),
        // A glob may end with qualifiers, which only narrow it.
        (crate::pattern!(r"([*?][^\s()]*)\([N./@D^-]+\)"), "$1"),
    ];
    REWRITES.iter().fold(script.to_owned(), |script, (from, to)| from.replace_all(&script, *to).into_owned())
}
