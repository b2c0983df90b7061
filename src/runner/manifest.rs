//! Finding a manifest that does not parse. It only explains a run that failed, since a tool may accept more than we do.

use std::path::Path;

use super::project::folders_with;
use crate::bom;
use crate::git::Files;

/// Go's own message already names `go.mod` and the line.
const CHECKED: [&str; 4] = ["package.json", "Cargo.toml", "pyproject.toml", "pom.xml"];

/// Describes the first syntax error in the manifests above and below `dir` whose names are suspect.
pub(super) fn first_error(
    files: &Files,
    root: &Path,
    dir: &Path,
    is_suspect: impl Fn(&str) -> bool,
) -> Option<String> {
    CHECKED.into_iter().filter(|name| is_suspect(name)).find_map(|name| {
        let below = folders_with(files, name).into_iter().filter(|folder| folder.starts_with(dir));
        dir.ancestors().map(Path::to_owned).chain(below).map(|folder| folder.join(name)).find_map(|path| {
            let error = syntax_error(name, &bom::decode(&std::fs::read(root.join(&path)).ok()?))?;
            Some(format!("{} does not parse: {error}", path.display()))
        })
    })
}

/// Says what is wrong with the text of a file of this name, and where.
pub(super) fn syntax_error(name: &str, text: &str) -> Option<String> {
    match name.rsplit_once('.')?.1 {
        "json" => serde_json::from_str::<serde_json::Value>(text).err().map(|error| error.to_string()),
        "toml" => text.parse::<toml::Table>().err().map(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            format!("{} at line {}", error.message(), before.filter(|byte| *byte == b'\n').count() + 1)
        }),
        "xml" => {
            let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
            roxmltree::Document::parse_with_options(text, options).err().map(|error| error.to_string())
        }
        _ => None,
    }
}
