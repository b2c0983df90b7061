//! husky, whose hooks are tracked scripts in `.husky/`.

use anyhow::Result;

use super::{Edits, HOOKS, block, read};

pub(super) fn wire(edits: &mut Edits<'_>) -> Result<()> {
    let repo = edits.repo;
    // Before version 9, git runs these scripts directly.
    let is_direct =
        repo.setting("core.hooksPath")?.is_some_and(|(_, folder)| folder.trim_end_matches('/') == ".husky");
    for hook in &HOOKS {
        let path = repo.root.join(".husky").join(hook.name);
        if hook.is_served_by(&read(&path)) {
            edits.calls_entry_point = true;
        } else if !path.exists() {
            edits.write(path, hook.template.to_owned(), true);
        } else {
            // Last is best, after any formatter has staged its fixes; but an `exit` would skip us.
            edits.change(&path, is_direct, |text| {
                let may_leave = text.split_whitespace().any(|word| word == "exit" || word == "exec");
                let heading = text
                    .lines()
                    .take_while(|line| line.starts_with("#!") || line.contains("husky.sh"))
                    .count();
                Ok(block::inserted(text, if may_leave { heading } else { usize::MAX }, "", &hook.lines()))
            })?;
        }
    }
    let hooks = repo.git_path("hooks")?;
    let is_installed = hooks.starts_with(repo.root.join(".husky")) && hooks.join("commit-msg").exists();
    if !is_direct && !is_installed {
        edits.run(&["husky"], "");
    }
    Ok(())
}
