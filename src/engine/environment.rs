//! The variables that tests get: the user's, with nothing left that leads back to the checkout.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::git::{Repo, Worktree};
use crate::process;
use crate::runner::{Environment, Suite};

/// Search paths for code, which must lead to the sandbox even where it lacks the folder.
const CODE_PATHS: [&str; 4] = ["PYTHONPATH", "NODE_PATH", "GOWORK", "CLASSPATH"];
/// They say where tools live, and a checkout may be somebody's home folder.
const TOOL_HOMES: [&str; 6] = ["HOME", "XDG_", "CARGO_HOME", "RUSTUP_HOME", "GOPATH", "TMPDIR"];
/// CI jobs keep tools and their caches in ignored folders of the checkout, under variables with these in their names.
const TOOL_WORDS: [&str; 12] =
    ["HOME", "ROOT", "CACHE", "SDK", "OPTS", "OPTIONS", "FLAGS", "PREFIX", "BIN", "CONFIG", "CERT", "BUNDLE"];

/// Variables that tell one shell, terminal, hook or agent's session from the next, and that no test should read.
/// A `*` stands for any ending.
const NOISE: &str = "_ PWD OLDPWD SHLVL WINDOWID TERM_SESSION_ID ITERM_SESSION_ID TMUX* STY GPG_TTY SSH_AUTH_SOCK \
    SSH_CLIENT SSH_CONNECTION SSH_TTY XDG_SESSION_ID VSCODE_* GIT_EXEC_PATH GIT_EDITOR GITHEAD_* PRE_COMMIT* PREK_* \
    LEFTHOOK* HUSKY* CLAUDECODE CLAUDE_CODE_* CLAUDE_ENV_FILE CLAUDE_PLUGIN_* CLAUDE_PROJECT_DIR CODEX_THREAD_ID \
    CURSOR_PROJECT_DIR GEMINI_CWD GEMINI_PROJECT_DIR GEMINI_SESSION_ID \
    COPILOT_AGENT_SESSION_ID COPILOT_CLI* COPILOT_HOOK_DIR COPILOT_PROJECT_DIR OPENCODE_PID OPENCODE_SESSION_ID";

fn inherited() -> impl Iterator<Item = (OsString, OsString)> {
    // Ours belong to an outer run, when the suite that it tests calls us.
    let is_ours = |name: &OsString| name.as_encoded_bytes().starts_with(b"GIT_STDD_");
    std::env::vars_os().filter(move |(name, _)| !process::is_git_variable(name) && !is_ours(name))
}

/// The variables that a stored result depends on: all that tests get, less the noise that `named` does not list.
pub(super) fn significant_variables(named: &[String]) -> BTreeMap<OsString, OsString> {
    let is_noise = |name: &str| {
        let fits =
            |noise: &str| noise.strip_suffix('*').map_or(name == noise, |start| name.starts_with(start));
        NOISE.split_whitespace().any(fits) && !named.iter().any(|it| it == name)
    };
    let mut variables =
        BTreeMap::from_iter(inherited().filter(|(name, _)| !is_noise(&name.to_string_lossy())));
    // Git and our hooks add folders to the path that change nothing: git's own, and those already there.
    if let Some(path) = variables.get_mut(&OsString::from("PATH")) {
        let mut known = HashSet::<PathBuf>::from_iter(std::env::var_os("GIT_EXEC_PATH").map(PathBuf::from));
        let folders =
            Vec::from_iter(std::env::split_paths(path).filter(|folder| known.insert(folder.clone())));
        *path = std::env::join_paths(folders).unwrap_or_default();
    }
    variables
}

pub(super) fn for_sandbox(
    repo: &Repo,
    worktree: &Worktree,
    suite: &Suite,
    build_output: &Path,
    python: Option<PathBuf>,
) -> Environment {
    let root = &worktree.root;
    let moved = inherited().map(|(name, value)| {
        let name_text = name.to_string_lossy();
        let stays = TOOL_HOMES.iter().any(|home| name_text.starts_with(home));
        let value = if stays { value } else { moved(&name_text, value, repo, root) };
        (name, value)
    });
    let mut environment = Environment(moved.collect());
    let dir = root.join(suite.dir());
    // With a shared folder, Cargo runs whichever checkout's binary was built last.
    environment.set("CARGO_TARGET_DIR", build_output);
    environment.set("CARGO_BUILD_BUILD_DIR", build_output);
    // Bytecode is trusted by size and whole seconds, which a revert can leave the same.
    environment.set("PYTHONDONTWRITEBYTECODE", "1");
    environment.remove("PYTHONPYCACHEPREFIX");
    environment.remove("UV_PROJECT_ENVIRONMENT");
    super::tool_caches::redirect(repo, &mut environment);
    if let Some(python) = python {
        environment.prepend("PATH", python.join("bin"), ":");
        // The user has told uv to keep the project's environment elsewhere, and this is its copy.
        let is_uvs = !python.starts_with(root) && std::env::var_os("UV_PROJECT_ENVIRONMENT").is_some();
        if is_uvs {
            environment.set("UV_PROJECT_ENVIRONMENT", &python);
        }
        if suite.settings.setup.is_none() && (is_uvs || python.starts_with(root)) {
            environment.set("UV_NO_SYNC", "1");
        }
        environment.set("VIRTUAL_ENV", python);
    }
    let folders: Vec<&Path> =
        dir.ancestors().take_while(|folder| folder.starts_with(&worktree.top)).collect();
    for programs in
        folders.iter().rev().map(|folder| folder.join("node_modules/.bin")).filter(|it| it.is_dir())
    {
        environment.prepend("PATH", programs, ":");
    }
    environment
}

/// The value, with each path in a checkout replaced by its counterpart in the sandbox. A path to a tool that
/// the sandbox lacks stays.
fn moved(name: &str, value: OsString, repo: &Repo, root: &Path) -> OsString {
    let is_for_tools = TOOL_WORDS.iter().any(|word| name.contains(word))
        || std::env::home_dir().is_some_and(|home| repo.in_a_checkout(&home).is_some());
    let counterpart = |entry: &Path| {
        let real = entry.is_absolute().then(|| entry.canonicalize().unwrap_or(entry.to_owned()))?;
        let own = root.join(repo.in_a_checkout(&real).filter(|_| !real.starts_with(root))?);
        let is_program = real.metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0);
        let is_tool = is_for_tools || is_program || name.ends_with("PATH") && real.is_dir();
        (own.exists() || !is_tool || CODE_PATHS.contains(&name))
            .then(|| own.components().collect::<PathBuf>())
    };
    // An address such as `sqlite:////home/me/shop/dev.db` has slashes to spare before its path.
    let entries = std::env::split_paths(&value).map(|entry| {
        let spare = entry.as_os_str().as_encoded_bytes().iter().take_while(|it| **it == b'/').count();
        let Some(own) = counterpart(&entry).filter(|_| spare != 2) else { return entry };
        let mut text = OsString::from("/".repeat(spare - 1));
        text.push(own);
        text.into()
    });
    std::env::join_paths(entries).unwrap_or(value)
}
