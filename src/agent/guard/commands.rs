//! Commands that turn the gates off. Only a program's own options count, never text that mentions them.

use crate::agent::effects::Call;
use crate::agent::shell::{GIT, Grammar};

const COMMIT: Grammar = Grammar {
    joined: "Su",
    ..Grammar::new(
        "mFCct",
        "message file author date reuse-message reedit-message fixup squash template trailer cleanup pathspec-from-file",
    )
};
const RUN_HOOKS: [&str; 8] = ["commit", "merge", "pull", "push", "rebase", "am", "cherry-pick", "revert"];
const ASK: &str = "if that is wanted, ask the user to do it";

pub(super) struct Objection {
    pub(super) reason: String,
    /// It acts on every repository, wherever it is run.
    pub(super) reaches_everywhere: bool,
    /// In a clone that has not been set up, it is part of setting up.
    pub(super) needs_set_up: bool,
}

impl Objection {
    fn new(reason: String) -> Self {
        Self { reason, reaches_everywhere: false, needs_set_up: false }
    }

    fn skipping(what: &str) -> Self {
        Self::new(format!(
            "{what} would skip git's hooks. Run the command without it and mend what they report; \
             a test that is meant to fail goes in a commit labelled `red:`"
        ))
    }
}

pub(super) fn objection(call: &Call) -> Option<Objection> {
    let (program, arguments) = call.words.split_first()?;
    match program.as_str() {
        "git" => git(call, arguments),
        "git-stdd" => ours(arguments),
        "lefthook" | "pre-commit" | "pre_commit" | "prek" | "husky" if arguments.first()? == "uninstall" => {
            Some(Objection::new(format!("`{program} uninstall` would remove the commit gate; {ASK}")))
        }
        _ => None,
    }
}

fn is_hooks_path(setting: &str) -> bool {
    setting.split('=').next().is_some_and(|key| key.eq_ignore_ascii_case("core.hookspath"))
}

fn git(call: &Call, arguments: &[String]) -> Option<Objection> {
    let own = GIT.read(arguments);
    let (command, arguments) = own.operands.split_first()?;
    match command.as_str() {
        "stdd" => return ours(arguments),
        "config" => return config(arguments),
        "notes" => return notes(arguments),
        other if !RUN_HOOKS.contains(&other) => return None,
        _ => {}
    }
    let options = match command.as_str() {
        "commit" => COMMIT,
        _ => Grammar::new("mFsXx", "message file exec"),
    }
    .read(arguments);
    // Git takes any unambiguous start of a long option, and the last word wins.
    let skips = |name: &str| match name {
        "--verify" => Some(false),
        "-n" => ["commit", "am"].contains(&command.as_str()).then_some(true),
        long => (long.len() >= "--no-veri".len() && "--no-verify".starts_with(long)).then_some(true),
    };
    if let Some((name, true)) =
        options.named.iter().filter_map(|(name, _)| Some((name, skips(name)?))).next_back()
    {
        return Some(Objection::skipping(if name == "-n" { "`-n` (--no-verify)" } else { "`--no-verify`" }));
    } else if own.values("-c --config-env").any(is_hooks_path) {
        return Some(Objection::skipping("overriding `core.hooksPath`"));
    }
    call.variables.iter().find_map(|(name, value)| {
        let is_switch = crate::install::skips_our_hook(name, value)
            || name.starts_with("GIT_CONFIG_") && value.to_lowercase().contains("core.hookspath");
        is_switch.then(|| Objection::skipping(&format!("`{name}={value}`")))
    })
}

fn config(arguments: &[String]) -> Option<Objection> {
    let options = Grammar::new("f", "file blob type default comment value").read(arguments);
    let operands: Vec<&str> = options.operands.iter().map(String::as_str).collect();
    let is_core = |section: &str| section.eq_ignore_ascii_case("core");
    let changes = match operands[..] {
        _ if options.has("--get --get-all --get-regexp --list -l") => false,
        ["set" | "unset", key, ..] => is_hooks_path(key),
        ["remove-section" | "rename-section", section, ..] => is_core(section),
        [section, ..] if options.has("--remove-section --rename-section") => is_core(section),
        [key] => is_hooks_path(key) && options.has("--unset --unset-all"),
        [key, _, ..] => is_hooks_path(key),
        [] => false,
    };
    let reason = format!("changing `core.hooksPath` would take the commit gate out; {ASK}");
    changes
        .then(|| Objection { reaches_everywhere: options.has("--global --system"), ..Objection::new(reason) })
}

fn notes(arguments: &[String]) -> Option<Objection> {
    let options = Grammar::new("mFCc", "ref message file").read(arguments);
    let is_ours = options.values("--ref").any(|name| name.rsplit('/').next() == Some("stdd"));
    let writes = !["list", "show", "get-ref"].contains(&options.operands.first()?.as_str());
    (is_ours && writes)
        .then(|| Objection::new("these notes are verdicts, which only `git stdd check` writes".to_owned()))
}

fn ours(arguments: &[String]) -> Option<Objection> {
    let options = Grammar::new("", "format hook workflow").read(arguments);
    let operands: Vec<&str> = options.operands.iter().map(String::as_str).collect();
    let (what, needs_set_up) = match operands[..] {
        _ if options.has("-h --help --dry-run") => return None,
        ["uninstall", ..] => ("`git stdd uninstall` would turn the gates off", false),
        ["judge", "clear", ..] => {
            ("`git stdd judge clear` would drop what the reviewer has yet to see", false)
        }
        ["init", ..] if options.has("--workflow") => {
            ("`git stdd init --workflow` would change the settings", true)
        }
        _ => return None,
    };
    Some(Objection { needs_set_up, ..Objection::new(format!("{what}; {ASK}")) })
}
