//! What version 1 of the wiring did to a clone's hooks, so that `init` and `uninstall` can take it back.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;

use super::{Edits, HOOKS, Hook, NOTICE, block, lefthook, plain, pre_commit, read, shared_hooks};

pub(super) const PRE_COMMIT_DEFAULTS: &str = "\
    default_install_hook_types: [pre-commit, commit-msg, pre-merge-commit]\n\
    default_stages: [pre-commit, pre-push, manual]\n";

const CALL: &str = "if [ -x \"$0.before-stdd\" ]; then \"$0.before-stdd\" \"$@\" || exit; fi\n";

/// A script with today's notice for a clone that is not set up, or with none if this hook gives none.
pub(super) fn with_new_notice(text: &str, hook: &Hook) -> String {
    let old =
        "else\n  echo \"git-stdd: skipped, since 'git stdd init' has not been run in this clone\" >&2\n";
    let new = if hook.template.contains(NOTICE) {
        format!("else\n  echo \"{NOTICE}\" >&2\n")
    } else {
        String::new()
    };
    text.replace(old, &new).replace(&old.replace('\n', "\r\n"), &new)
}

/// Every line that `write` puts into a manager's settings, or put there in version 1. A line that is not among them
/// is the user's edit.
pub(super) fn known_lines(write: impl Fn(&[&Hook]) -> Result<String>) -> Result<String> {
    let old = "git-stdd skipped, since git stdd init has not been run in this clone";
    let all = Vec::from_iter(&HOOKS);
    // Without `pre-commit`, the line of `commit-msg` gives the notice.
    let lines = write(&all)? + &write(&all[1..])?;
    Ok(format!("{lines}{}", lines.replace(NOTICE, old)))
}

/// Whether our lines are unedited, and call a hook by the wrong name, hide a status or cannot be read.
pub(super) fn is_faulty_script(text: &str, hook: &Hook, folder: &Path) -> bool {
    let ours = block::within(text);
    let is_last = folder.ends_with(".husky") && text.trim_end().ends_with(block::END);
    let has_crlf = text.contains(&format!("{}\r", block::START));
    ours == format!("{CALL}{}", hook.lines()) || ours == hook.lines() && (is_last || has_crlf)
}

/// Puts back the clone's own hooks, which a manager moved aside during a version 1 `init`.
pub(super) fn give_hooks_back(edits: &mut Edits<'_>) -> Result<()> {
    let repo = edits.repo;
    if read(&repo.launcher()).contains("# Wiring version") || shared_hooks(repo)?.is_some() {
        return Ok(());
    }
    let folder = repo.git_path("hooks")?;
    if was_changed_by_init(&repo.root.join(".husky/_/h"), &repo.launcher()) {
        let own = repo.common_dir.join("hooks");
        if own != folder && plain::hook_names(&own).iter().any(|name| plain::is_executable(&own.join(name))) {
            edits.say(format!(
                "an earlier `init` started husky, so git ignores {}; `git config --unset core.hooksPath` goes back to it",
                own.display()
            ));
        }
    }
    let lefthook = lefthook::settings_text(&repo.root);
    let pre_commit = read(&repo.root.join(pre_commit::YAML));
    for name in plain::hook_names(&folder) {
        let path = folder.join(&name);
        let (text, hook) = (read(&path), HOOKS.iter().find(|hook| hook.name == name));
        let (aside, is_idle) = if lefthook::is_its_script(&text) {
            let is_idle = hook.is_some_and(|hook| lefthook::part(&lefthook, hook).contains("git-stdd"))
                && !lefthook::may_claim(&repo.root, &block::removed(&lefthook), &name);
            (path.with_extension("old"), is_idle)
        } else if pre_commit::is_its_script(&text) {
            let is_idle =
                name != "pre-commit" && edits.made(&path) && !block::removed(&pre_commit).contains(&name);
            (path.with_extension("legacy"), is_idle)
        } else {
            continue;
        };
        if aside.symlink_metadata().is_ok() && (is_idle || was_changed_by_init(&aside, &repo.launcher())) {
            edits.rename(aside, path);
        } else if is_idle && edits.made(&path) {
            edits.remove(path);
        }
    }
    Ok(())
}

/// Whether a file was renamed by the manager that a version 1 `init` ran. No record was kept, but a rename dates a
/// file, and the manager ran within two minutes after the launcher was written.
fn was_changed_by_init(path: &Path, launcher: &Path) -> bool {
    let (Ok(changed), Ok(written)) = (path.symlink_metadata(), launcher.metadata()) else { return false };
    (changed.ctime(), changed.ctime_nsec()) > (written.mtime(), written.mtime_nsec())
        && changed.ctime() <= written.mtime() + 120
}
