//! Whose a file is. Ours end in a digest of themselves, so any clone and any version can tell.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use soft_canonicalize::soft_canonicalize;

use crate::store;

pub(super) const VENDOR: &str = "vendor/damascus";
/// Starts the last line of our files. The number is the version of the format.
const MARK: &str = "<!-- git-damascus 1 ";

/// What stands at a path. A variant's path is the file, or whatever is in the place of a folder above it.
pub(super) enum Found {
    Nothing,
    /// As some version wrote it; this is its text, without the digest.
    Ours(String),
    Edited,
    Foreign(PathBuf),
    /// A link that Damascus's installer made.
    Vendored(PathBuf),
    Link(PathBuf),
}

/// Makes a file's last line. Its path below the harness is in the digest, so a renamed copy is the user's.
fn fingerprint(path: &Path, body: &str) -> String {
    let name: PathBuf = path.iter().skip(1).collect();
    format!("{MARK}{} -->", store::sha256(format!("{}\n{body}", name.display())))
}

pub(super) fn fingerprinted(path: &Path, text: &str) -> String {
    let body = text.trim_end();
    format!("{body}\n\n{}\n", fingerprint(path, body))
}

/// Follows no link on the way from `root` to `path`.
pub(super) fn look(root: &Path, path: &Path) -> Result<Found> {
    let mut reached = PathBuf::new();
    for part in path {
        reached.push(part);
        let found = match fs_err::symlink_metadata(root.join(&reached)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Found::Nothing),
            found => found?,
        };
        let is_of_the_right_kind = if reached == path { found.is_file() } else { found.is_dir() };
        if found.is_symlink() && is_vendored(root, &reached) {
            return Ok(Found::Vendored(reached));
        } else if found.is_symlink() {
            return Ok(Found::Link(reached));
        } else if !is_of_the_right_kind {
            return Ok(Found::Foreign(reached));
        }
    }
    let text = store::read_text(&root.join(path))?.unwrap_or_default().replace("\r\n", "\n");
    Ok(match text.trim_end().strip_suffix(" -->").and_then(|it| it.rsplit_once(MARK)) {
        Some((body, digest)) if fingerprint(path, body.trim_end()) == format!("{MARK}{digest} -->") => {
            Found::Ours(body.trim_end().to_owned())
        }
        _ if text.contains(MARK) => Found::Edited,
        _ => Found::Foreign(reached),
    })
}

/// Whether a link is one that Damascus's installer made: to a single skill or agent in the submodule.
fn is_vendored(root: &Path, link: &Path) -> bool {
    let real = |path: &Path| soft_canonicalize(root.join(path)).ok();
    let target = std::fs::read_link(root.join(link)).ok().and_then(|it| real(&link.parent()?.join(it)));
    link.iter().count() > 2
        && target.zip(real(Path::new(VENDOR))).is_some_and(|(target, vendor)| target.starts_with(vendor))
}
