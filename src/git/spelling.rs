//! The name that a checkout knows a file by, where the file system takes several spellings for one.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::Checkout;
use crate::store;

/// The text in a form that is the same for each of its letter cases and Unicode normal forms.
pub(crate) fn folded(text: &str) -> String {
    // Some letters, such as the long s, meet their usual forms only in upper case.
    text.nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}

/// Spells the part of `path` that lies in a checkout as the files there are spelled. It must have no links.
pub(crate) fn spelled(path: PathBuf) -> PathBuf {
    let Some(checkout) = path.parent().and_then(Checkout::around) else { return path };
    let (below, ignores_case) = (path.strip_prefix(&checkout.root).unwrap_or(&path), ignores_case(&checkout));
    if !ignores_case && below.as_os_str().is_ascii() {
        return path;
    }
    below.iter().fold(checkout.root, |folder, name| {
        let own = name_in(&folder, name, ignores_case).unwrap_or_else(|| name.to_owned());
        folder.join(composed(&folder, &own).unwrap_or(own))
    })
}

/// Asks the file system, and then git's note of what it found when the clone was made.
fn ignores_case(checkout: &Checkout) -> bool {
    let says_so = |line: &str| {
        let words = line.split(['=', ' ', '\t']).filter(|word| !word.is_empty()).map(str::to_ascii_lowercase);
        let setting = Vec::from_iter(words).join(" ");
        matches!(setting.strip_prefix("ignorecase"), Some("" | " true" | " yes" | " on" | " 1"))
    };
    let settings = || std::fs::read(checkout.common_dir.join("config")).unwrap_or_default();
    checkout.root.join(".GIT").exists() || String::from_utf8_lossy(&settings()).lines().any(says_so)
}

/// The entry that `name` stands for, if that has another spelling.
fn name_in(folder: &Path, name: &OsStr, ignores_case: bool) -> Option<OsString> {
    if !ignores_case && folder.join(name).symlink_metadata().is_err() {
        return None;
    }
    let (names, wanted) =
        (Vec::from_iter(store::entries(folder).map(|it| it.file_name())), folded(name.to_str()?));
    if names.iter().any(|it| it == name) {
        return None;
    }
    names.into_iter().find(|it| it.to_str().is_some_and(|it| folded(it) == wanted))
}

/// A name with its accents composed, as git stores it where the file system takes both forms for one file.
fn composed(folder: &Path, name: &OsStr) -> Option<OsString> {
    let composed = OsString::from(name.to_str()?.nfc().collect::<String>());
    let is_alias = || same_file::is_same_file(folder.join(name), folder.join(&composed)).unwrap_or(false);
    (composed != name && is_alias()).then_some(composed)
}
