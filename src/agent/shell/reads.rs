//! What a program would show of the files, as far as its arguments say.

use std::path::Path;

use super::files::SED;
use super::options::{Options, among};
use super::{GIT, Grammar, SH, UNSEEN};
use crate::agent::effects::Call;
use crate::agent::reading::Reading;
use crate::git::Checkout;

/// These programs show nothing of a file's text. What they write is seen elsewhere.
const INERT: &str = ": [ basename cd chmod date dirname echo eval exit export false git-damascus git-stdd mkdir popd \
    printf pushd pwd readlink realpath rm rmdir seq set sleep stat tee test touch tr trash true type unlink which \
    apply_patch applypatch";
const INERT_IN_GIT: &str = "add branch checkout clean commit config damascus fetch init merge pull push rebase remote reset \
    restore rev-list rev-parse revert rm status stdd switch tag";

/// Programs that show their operands, and whether a pattern or a script comes before those.
const READERS: [(&str, Grammar, bool); 8] = [
    ("cat tac rev less more bat strings wc base64 cmp comm paste zcat uniq", Grammar::new("", ""), false),
    ("head tail", Grammar::new("nc", "lines bytes"), false),
    ("nl od xxd hexdump fold column", Grammar::new("AbcjlNnstw", "width"), false),
    ("cut", Grammar::new("dfcb", "delimiter fields characters bytes"), false),
    ("sort", Grammar::new("ktoST", "key field-separator output"), false),
    ("diff", Grammar::new("UCxIW", "exclude label"), false),
    ("sed", SED, true),
    ("awk gawk mawk jq yq", Grammar::new("Fvf", "from-file"), true),
];
const GREP: Grammar = Grammar::new(
    "efmABCdD",
    "regexp file max-count after-context before-context context include exclude exclude-dir directories",
);
const RIPGREP: Grammar = Grammar::new(
    "efgtTmMABCdjrE",
    "regexp file glob iglob type type-not max-count max-depth max-columns after-context before-context context \
     replace sort color",
);

pub(crate) enum Looking {
    At(Vec<Reading>),
    /// Perhaps at anything below these, as a list of names or a diff may be.
    Around(Vec<Reading>),
    /// A program that we do not know, or operands that cannot be seen.
    Unknown,
}

pub(crate) fn looking(call: &Call) -> Looking {
    let looks = call.words.split_first().zip(call.folder.as_deref());
    let found = looks.and_then(|((program, arguments), folder)| Looker { folder }.at(program, arguments));
    found.unwrap_or(Looking::Unknown)
}

/// The operands that are files.
fn after_pattern(options: &Options) -> &[String] {
    let is_given = options.has("-e -f --regexp --expression --file --from-file --files");
    options.operands.get(usize::from(!is_given)..).unwrap_or_default()
}

fn filtered(readings: Vec<Reading>, patterns: impl IntoIterator<Item = String>) -> Vec<Reading> {
    let patterns = Vec::from_iter(patterns);
    readings.into_iter().map(|it| it.filtered(patterns.clone())).collect()
}

struct Looker<'l> {
    folder: &'l Path,
}

impl Looker<'_> {
    fn at(&self, program: &str, arguments: &[String]) -> Option<Looking> {
        if let Some((_, grammar, has_pattern)) = READERS.iter().find(|(names, ..)| among(program, names)) {
            let mut options = grammar.read(arguments);
            // BSD's `sed -i ''` names no file.
            options.operands.retain(|word| program != "sed" || !word.is_empty());
            let files = if *has_pattern { after_pattern(&options) } else { &options.operands };
            let is_variable = |word: &&String| program.ends_with("awk") && word.contains('=');
            return self.named(files.iter().filter(|word| !is_variable(word))).map(Looking::At);
        }
        match program {
            _ if among(program, INERT) => Some(Looking::At(Vec::new())),
            "sh" | "bash" | "dash" | "zsh" | "ksh" if SH.read(arguments).has("-c") => {
                Some(Looking::At(Vec::new()))
            }
            "grep" | "egrep" | "fgrep" => self.grep(&GREP.read(arguments)),
            "rg" => self.ripgrep(&RIPGREP.read(arguments)),
            "cp" | "mv" | "ln" | "install" | "rsync" | "ditto" => {
                let options =
                    Grammar::new(if program == "rsync" { "e" } else { "tSmog" }, "target-directory exclude")
                        .read(arguments);
                let sources =
                    options.operands.len().saturating_sub(usize::from(!options.has("-t --target-directory")));
                let is_symbolic = program == "ln" && options.has("-s --symbolic");
                let left_out = options.values("--exclude").map(|it| format!("!{it}"));
                let copied = self.named(&options.operands[..if is_symbolic { 0 } else { sources }])?;
                Some(Looking::At(filtered(copied, left_out)))
            }
            "ls" => {
                let options = Grammar::new("I", "").read(arguments);
                let shallow = |reading| Reading { is_shallow: !options.has("-R"), ..reading };
                // Of a file, it shows only the name that it was given.
                let folders = self.or_here(&options.operands)?.into_iter().filter(|it| it.path.is_dir());
                Some(Looking::Around(folders.map(shallow).collect()))
            }
            "tree" => self.or_here(&Grammar::new("LIP", "").read(arguments).operands).map(Looking::Around),
            "find" => {
                let starts = arguments.iter().take_while(|word| !word.starts_with(['-', '(', '!']));
                let is_left_out = |words: &&[String]| {
                    among(&words[1], "-path -name")
                        && (among(&words[0], "! -not") || arguments.iter().any(|it| it == "-prune"))
                };
                let patterns = arguments.windows(3).filter(is_left_out).map(|words| &words[2]);
                let left_out =
                    patterns.map(|it| format!("!{}", it.trim_end_matches("/*").trim_start_matches("*/")));
                Some(Looking::Around(filtered(self.or_here(&starts.cloned().collect::<Vec<_>>())?, left_out)))
            }
            "git" => self.git(&GIT.read(arguments).operands),
            _ => None,
        }
    }

    /// Makes a reading of each operand that can be seen. Returns `None` if there are only unknown ones.
    fn named<'w>(&self, words: impl IntoIterator<Item = &'w String>) -> Option<Vec<Reading>> {
        let (unseen, seen): (Vec<_>, Vec<_>) =
            words.into_iter().filter(|it| *it != "-").partition(|it| it.contains(UNSEEN));
        let readings: Vec<Reading> = seen.iter().map(|word| Reading::of(&self.folder.join(word))).collect();
        (unseen.is_empty() || !readings.is_empty()).then_some(readings)
    }

    fn or_here(&self, words: &[String]) -> Option<Vec<Reading>> {
        if words.is_empty() { Some(vec![Reading::of(self.folder)]) } else { self.named(words) }
    }

    fn grep(&self, options: &Options) -> Option<Looking> {
        if !options.has("-r -R --recursive --dereference-recursive") {
            return self.named(after_pattern(options)).map(Looking::At);
        }
        let left_out = options.values("--exclude --exclude-dir").map(|it| format!("!{it}"));
        let filters = options.values("--include").map(str::to_owned).chain(left_out);
        Some(Looking::At(filtered(self.or_here(after_pattern(options))?, filters)))
    }

    fn ripgrep(&self, options: &Options) -> Option<Looking> {
        let unrestricted = options.named.iter().filter(|(name, _)| among(name, "-u --unrestricted")).count();
        let enters_hidden = options.has("--hidden -.") || unrestricted > 1;
        let search = |it: Reading| {
            Reading { enters_hidden, ..it }
                .filtered(options.values("-g --glob --iglob").map(str::to_owned))
                .of_types(options.values("-t --type"))
        };
        Some(Looking::At(self.or_here(after_pattern(options))?.into_iter().map(search).collect()))
    }

    fn git(&self, command: &[String]) -> Option<Looking> {
        let (name, arguments) = command.split_first()?;
        let options = match name.as_str() {
            "grep" => GREP,
            _ => Grammar::new("nLSG", "max-count author since until"),
        }
        .read(arguments);
        let operands = if name == "grep" { after_pattern(&options) } else { &options.operands };
        let root = Checkout::around(self.folder)?.root;
        let (mut paths, mut left_out) = (Vec::new(), Vec::new());
        let after_dashes = arguments.iter().skip_while(|word| *word != "--");
        for word in operands.iter().filter(|word| !word.contains(UNSEEN)) {
            let excluded = [":!", ":^", ":(exclude)"].iter().find_map(|magic| word.strip_prefix(magic));
            match (excluded, word.rsplit_once(':')) {
                (Some(pattern), _) => left_out.push(format!("!{pattern}")),
                // `REVISION:PATH`
                (None, Some((_, path))) => {
                    let start =
                        if path.starts_with("./") || path.starts_with("../") { self.folder } else { &root };
                    paths.push(Reading::of(&start.join(path.trim_start_matches('/'))));
                }
                _ if self.folder.join(word).exists() || after_dashes.clone().any(|it| it == word) => {
                    paths.push(Reading::matching(self.folder, word));
                }
                _ => {}
            }
        }
        let whole = if name == "grep" { self.folder } else { &root };
        // A diff of a wide folder shows only what has changed, which may be on this side.
        let is_exact = among(name, "grep blame annotate mv")
            || !paths.is_empty() && paths.iter().all(|it| !it.path.is_dir());
        paths.extend(paths.is_empty().then(|| Reading::of(whole)));
        let readings = filtered(paths, left_out);
        let shows_text = options.has("-p -u --patch")
            || name != "log"
                && !options.has("--stat --name-only --name-status --numstat --shortstat -s --quiet");
        match name.as_str() {
            _ if among(name, INERT_IN_GIT) => Some(Looking::At(Vec::new())),
            "diff" | "show" | "log" if !shows_text => Some(Looking::At(Vec::new())),
            "grep" | "blame" | "annotate" | "mv" | "diff" | "show" | "log" | "cat-file" if is_exact => {
                Some(Looking::At(readings))
            }
            "diff" | "show" | "log" | "cat-file" | "ls-files" | "ls-tree" | "archive" => {
                Some(Looking::Around(readings))
            }
            _ => None,
        }
    }
}
