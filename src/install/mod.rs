//! Wiring the git hooks and coding agents into a clone, and taking them out again.

mod agent_command;
pub(crate) mod agent_models;
mod agents;
mod block;
mod ci;
pub(crate) mod demo;
mod doctor;
mod edits;
pub(crate) mod help;
mod host_settings;
mod husky;
mod lefthook;
mod lefthook_json;
mod older;
mod own_environment;
mod pinned;
mod plain;
pub(crate) mod plugin;
mod pre_commit;
mod suite_check;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub(crate) use self::agents::{OPENCODE_PLUGIN, copilot_calls_us, host_files};
pub(crate) use self::block::marked_lines;
pub(crate) use self::doctor::{examine, lost_commit_msg, skips_our_hook};
pub(crate) use self::edits::Edits;
pub(crate) use self::host_settings::{HOST_JSON, is_agent_hook, turns_hooks_off};
pub(crate) use self::own_environment::leave_own_environment;
pub(crate) use self::pinned::pinned_copy;
pub(crate) use self::suite_check::check_suites;
use crate::bom;
use crate::config::{self, Config, Workflow};
use crate::cycle::Linter;
use crate::gates::hook::OFF_SWITCH;
use crate::git::{LAUNCHER, Repo};
use crate::runner::{self, Suite};
use crate::workflow::team::layout;

pub(crate) const ENTRY_POINT: &str = "scripts/stdd-precommit.sh";

/// What a tracked hook says, once for each commit, in a clone that is not set up. The scripts in `githooks/` have it too.
const NOTICE: &str = "This commit is not checked. To check commits, install git-stdd (see its README), then run git stdd init in this clone.";

pub(crate) struct Hook {
    pub(crate) name: &'static str,
    template: &'static str,
    /// What it gives `git stdd`, apart from the message file of `commit-msg`.
    arguments: &'static str,
}

pub(crate) const HOOKS: [Hook; 4] = [
    Hook {
        name: "pre-commit",
        template: include_str!("../../githooks/pre-commit"),
        arguments: "gate --allow-red",
    },
    Hook { name: "commit-msg", template: include_str!("../../githooks/commit-msg"), arguments: "commit-msg" },
    Hook {
        name: "pre-merge-commit",
        template: include_str!("../../githooks/pre-merge-commit"),
        arguments: "gate",
    },
    Hook {
        name: "prepare-commit-msg",
        template: include_str!("../../githooks/prepare-commit-msg"),
        arguments: "gate --note-tree",
    },
];

impl Hook {
    fn lines(&self) -> String {
        block::within(self.template)
    }

    /// Whether it can refuse a commit. The other kind only notes the tree.
    fn judges(&self) -> bool {
        self.name != "prepare-commit-msg"
    }

    /// The template on one line, for a manager's settings. It has no single quote and no `: `. `others` are the
    /// hooks that the settings get too: without `pre-commit` among them, `commit-msg` gives the notice.
    fn one_line(&self, message_file: &str, others: &[&Self]) -> String {
        if !self.judges() {
            return self.lines().lines().last().unwrap_or_default().to_owned();
        }
        let is_last = self.name == "commit-msg";
        let file = if is_last { format!(" \"{message_file}\"") } else { String::new() };
        let is_told = is_last && others.iter().any(|hook| hook.name == "pre-commit");
        let notice = if is_told { String::new() } else { format!(" else echo \"{NOTICE}\";") };
        format!(
            "hook=\"$(git rev-parse --git-common-dir)/{LAUNCHER}\"; if [ -f \"$hook\" ]; then sh \"$hook\" {}{file};{notice} fi",
            self.arguments
        )
    }

    /// Whether `text` calls stdd's entry point, and so has this hook's gate already.
    fn is_served_by(&self, text: &str) -> bool {
        self.name == "pre-commit" && text.contains("stdd-precommit")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Manager {
    Git,
    Lefthook,
    Husky,
    PreCommit,
    /// Only write scripts/stdd-precommit.sh, for you to call
    None,
}

impl Manager {
    fn of_project(repo: &Repo) -> Self {
        let in_use =
            |word: &str| repo.git_path("hooks/pre-commit").is_ok_and(|hook| read(&hook).contains(word));
        let has_lefthook = lefthook::settings(&repo.root).is_some();
        let has_pre_commit = repo.root.join(pre_commit::settings(repo)).exists();
        match (has_lefthook, repo.root.join(".husky").is_dir(), has_pre_commit) {
            (true, ..) if in_use("lefthook") => Self::Lefthook,
            (.., true) if in_use("hook-impl") => Self::PreCommit,
            (_, true, _) => Self::Husky,
            (true, ..) => Self::Lefthook,
            (.., true) => Self::PreCommit,
            _ => Self::Git,
        }
    }
}

/// The files, from the root, in which a hook manager may be told to call us or not to.
pub(crate) fn manager_settings() -> impl Iterator<Item = String> {
    lefthook::names().chain(["lefthook-local.yml"].into_iter().chain(pre_commit::NAMES).map(str::to_owned))
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

/// The folder of hooks that all of the user's repositories share, if git is set to use one.
fn shared_hooks(repo: &Repo) -> Result<Option<String>> {
    let setting = repo.setting("core.hooksPath")?;
    Ok(setting.filter(|(scope, _)| scope == "global" || scope == "system").map(|(_, folder)| folder))
}

pub(crate) struct InitOptions<'w> {
    pub(crate) manager: Option<Manager>,
    /// By their flags.
    pub(crate) agents: Vec<&'w str>,
    pub(crate) workflow: Option<Workflow>,
    pub(crate) status_line: bool,
    pub(crate) ci: bool,
}

pub(crate) fn init(edits: &mut Edits<'_>, options: &InitOptions<'_>) -> Result<()> {
    let repo = edits.repo;
    let config = Config::load(&repo.root)?;
    let manager = options.manager.unwrap_or_else(|| Manager::of_project(repo));
    if manager != Manager::None {
        older::give_hooks_back(edits)?;
    }
    match manager {
        Manager::Git => plain::wire(edits, &HOOKS)?,
        Manager::Lefthook => lefthook::wire(edits)?,
        Manager::Husky => husky::wire(edits)?,
        Manager::PreCommit => pre_commit::wire(edits)?,
        Manager::None => edits.say(format!(
            "no hook is wired: call {ENTRY_POINT} from your pre-commit hook; without commit-msg, it refuses a `red:`"
        )),
    }
    if manager == Manager::None || edits.calls_entry_point {
        entry_point(edits, manager)?;
    }
    if !repo.root.join(config::FILE).exists() {
        let mut suites = runner::suites(repo, repo.working_tree()?, &[])?;
        let names: Vec<String> = suites.iter().map(Suite::to_string).collect();
        if names.is_empty() {
            edits
                .say("no test runner was found yet; commits are allowed, with a warning, until there is one");
        } else {
            edits.say(format!("found {}", names.join(", ")));
        }
        suites.retain(|suite| !suite.is_qas());
        edits.write(repo.root.join(config::FILE), settings(&suites), false);
    }
    if let Some(linter) = Linter::find(&repo.root) {
        edits.say(linter.advice());
    }
    let workflow = options.workflow.unwrap_or(config.workflow);
    if workflow != config.workflow {
        set_workflow(edits, workflow)?;
    }
    agents::upgrade(edits)?;
    for agent in agents::AGENTS.iter().filter(|agent| options.agents.contains(&agent.flag)) {
        agents::wire(edits, agent, workflow)?;
    }
    if options.status_line {
        agents::wire_status_line(edits)?;
    }
    if options.ci {
        ci::write(edits);
    }
    if workflow == Workflow::Team {
        lay_out_team(edits)?;
    }
    if !repo.is_ignored(OFF_SWITCH)? {
        let path = repo.root.join(".gitignore");
        edits.change(&path, false, |text| Ok(block::appended(text, &format!("/{OFF_SWITCH}\n"))))?;
    }
    let quoted = |text: &std::ffi::OsStr| text.to_string_lossy().replace('\'', "'\\''");
    let launcher = include_str!("../../githooks/launcher")
        .replace("@BINARY@", &quoted(std::env::current_exe()?.as_os_str()))
        .replace("@PATH@", &quoted(&std::env::var_os("PATH").unwrap_or_default()));
    edits.write(repo.launcher(), launcher, true);
    Ok(())
}

fn set_workflow(edits: &mut Edits<'_>, workflow: Workflow) -> Result<()> {
    let path = edits.repo.root.join(config::FILE);
    let (mut text, name) = (edits.text_of(&path)?, toml::Value::try_from(workflow)?.to_string());
    let document = toml_edit::Document::parse(text.clone())?;
    match document.get("workflow").and_then(toml_edit::Item::span) {
        Some(value) => text.replace_range(value, &name),
        None => {
            let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
            let mode = document.get("mode").and_then(toml_edit::Item::span);
            let top = bom::of(&text).len();
            let at = mode.and_then(|mode| Some(mode.end + text[mode.end..].find('\n')? + 1));
            text.insert_str(at.unwrap_or(top), &format!("workflow = {name}{end}"));
        }
    }
    edits.write(path, text, false);
    Ok(())
}

/// Makes the team workflow's folders. They are the team's from the start, so `uninstall` leaves them.
fn lay_out_team(edits: &mut Edits<'_>) -> Result<()> {
    let repo = edits.repo;
    // Blank files would take the places of those that have yet to move.
    if layout::is_older(&repo.root) {
        edits.say("this is an older Hats layout; `git stdd doctor --fix` brings it up to date");
        return Ok(());
    }
    for (path, text) in layout::missing_files(&repo.root)? {
        edits.give(repo.root.join(path), text);
    }
    let (path, lines) = (repo.root.join(layout::IGNORE_FILE), layout::ignore_lines(repo)?);
    if !lines.is_empty() {
        let text = edits.text_of(&path)? + &lines;
        edits.give(path, text);
    }
    Ok(())
}

fn entry_point(edits: &mut Edits<'_>, manager: Manager) -> Result<()> {
    let path = edits.repo.root.join(ENTRY_POINT);
    // Either of our own two scripts gives way to the other.
    let is_ours = [HOOKS[0].template, HOOKS[2].template]
        .contains(&older::with_new_notice(&read(&path), &HOOKS[0]).as_str());
    if path.exists() && !edits.force && !is_ours {
        if !read(&path).contains(block::START) {
            edits.say(format!(
                "kept your {ENTRY_POINT}; if it blocks `red:` commits, replace it with --force"
            ));
        }
        return Ok(());
    }
    // With no commit-msg hook, nothing else would stop a failing test.
    let template = if manager == Manager::None { HOOKS[2].template } else { HOOKS[0].template };
    edits.write(path, template.to_owned(), true);
    Ok(())
}

/// Writes the first settings. A single suite is pinned, so that a branch cannot swap the runner. Several are left to
/// detection, so that a new package is not missed.
fn settings(suites: &[Suite]) -> String {
    let mut text =
        "# Settings for git-stdd. \"strict\" turns most warnings into errors.\nmode = \"advisory\"\n"
            .to_owned();
    let quoted = |text: &str| toml::Value::from(text).to_string();
    match suites {
        [] => {}
        [suite] => {
            text += &format!("\n[[suite]]\nrunner = {}\n", quoted(suite.runner.name()));
            if suite.dir() != Path::new("") {
                text += &format!("dir = {}\n", quoted(&suite.dir().to_string_lossy()));
            }
            if let Some(command) =
                suite.settings.command.as_ref().filter(|_| suite.runner.language().is_none())
            {
                text += &format!("command = {}\n", quoted(command));
            }
        }
        _ => {
            text += "\n# These suites are detected; a [[suite]] here would replace them all:\n";
            text.extend(suites.iter().map(|suite| format!("#   {}\n", suite.to_string().escape_debug())));
        }
    }
    text
}

pub(crate) fn uninstall(edits: &mut Edits<'_>) -> Result<()> {
    let repo = edits.repo;
    older::give_hooks_back(edits)?;
    let hooks = repo.git_path("hooks")?;
    let mut places: Vec<PathBuf> = [".gitignore", ENTRY_POINT]
        .iter()
        .chain(&pre_commit::NAMES)
        .map(|name| repo.root.join(name))
        .collect();
    places.extend(lefthook::settings(&repo.root));
    let folders = [repo.root.join(".husky"), repo.common_dir.join("hooks")];
    for hook in &HOOKS {
        places.extend(folders.iter().map(|folder| folder.join(hook.name)));
        if shared_hooks(repo)?.is_none() {
            // Ours may have been deleted, or never written by an `init` that was killed.
            let (path, kept) = (hooks.join(hook.name), plain::displaced(&hooks.join(hook.name)));
            if edits.source_of(&path).is_none() && kept.symlink_metadata().is_ok() {
                edits.rename(kept, path);
            }
            // The managers move a hook aside under these names.
            places.extend(["", "legacy", "old"].map(|ending| hooks.join(hook.name).with_extension(ending)));
        }
    }
    let (shared, own) = agents::places(repo);
    edits.undo([places, shared].concat(), &own)?;
    edits.remove(agents::replaced_file(repo));
    edits.remove(repo.launcher());
    Ok(())
}

fn find_program(repo: &Repo, name: &str) -> Option<PathBuf> {
    let own = ["node_modules/.bin", ".venv/bin"].map(|folder| repo.root.join(folder).join(name));
    own.into_iter().find(|path| path.exists()).or_else(|| which::which(name).ok())
}
