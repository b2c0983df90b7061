//! Yarn's Plug'n'Play, which has a map of packages in place of `node_modules`.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};

use crate::runner::contract::Run;

/// Gives the sandbox the checkout's map. Its paths are relative, so the workspace's own packages and the unpacked
/// ones, which the sandbox borrows, are found here. Archives are only read, and stay where they are.
pub(super) fn lend_map(run: &Run<'_>) -> Result<()> {
    static LOCATION: LazyLock<Regex> = crate::pattern!(r#""packageLocation": ?"([^"]*\.zip/[^"]*)""#);
    let Some(dir) = run.suite.dir().ancestors().find(|dir| run.checkout.join(dir).join(".pnp.cjs").is_file())
    else {
        return Ok(());
    };
    let (theirs, ours) = (run.checkout.join(dir), run.root.join(dir));
    for name in [".pnp.cjs", ".pnp.data.json", ".pnp.loader.mjs"] {
        if theirs.join(name).is_file() && ours.join(name).symlink_metadata().is_err() {
            let text = run.read(theirs.join(name));
            let located = |found: &Captures<'_>| {
                format!("\"packageLocation\": \"{}\"", moved(&found[1], &theirs, &ours))
            };
            fs_err::write(ours.join(name), LOCATION.replace_all(&text, located).as_bytes())?;
        }
    }
    Ok(())
}

/// Turns a location that is relative to `theirs` into one for the same place that is relative to `ours`.
fn moved(location: &str, theirs: &Path, ours: &Path) -> String {
    // A package with peers has an alias, in which a number says how many folders to go up.
    static ALIAS: LazyLock<Regex> = crate::pattern!(r"^\./\.yarn/(__virtual__/[^/]+)/([0-9]{1,2})/(.*)");
    let moved = match ALIAS.captures(location) {
        Some(alias) => {
            let archive =
                theirs.join(".yarn").join("../".repeat(alias[2].parse().unwrap_or(0))).join(&alias[3]);
            way(&ours.join(".yarn"), &archive).map(|(up, down)| format!("./.yarn/{}/{up}/{down}/", &alias[1]))
        }
        None => way(ours, &theirs.join(location)).map(|(up, down)| format!("{}{down}/", "../".repeat(up))),
    };
    moved.unwrap_or(location.to_owned())
}

/// The shortest way to a path, by which Yarn looks it up: how many folders to go up, and then down where.
fn way(from: &Path, to: &Path) -> Option<(usize, String)> {
    let to = path_clean::clean(to);
    from.ancestors()
        .enumerate()
        .find_map(|(up, outer)| Some((up, to.strip_prefix(outer).ok()?.to_string_lossy().into())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archive_is_found_from_the_sandbox() {
        let moved = |location| moved(location, Path::new("/home/me/shop"), Path::new("/home/me/cache/shop"));
        assert_eq!(moved("../.yarn/cache/a.zip/node_modules/a/"), "../../.yarn/cache/a.zip/node_modules/a/");
        assert_eq!(
            moved("./.yarn/__virtual__/a-1/2/.yarn/cache/a.zip/node_modules/a/"),
            "./.yarn/__virtual__/a-1/3/.yarn/cache/a.zip/node_modules/a/"
        );
    }
}
