//! Prisma's client, which is generated from the project's schema and kept among the borrowed packages.

use std::collections::BTreeSet;
use std::path::Path;

use super::role::Role;
use super::steps::{Item, Step, Steps};
use super::syntax::sequence;
use super::tree::{Script, Tree};
use crate::bom;

const GENERATE: &str = "prisma generate";

/// Generates the client before the steps, in each package whose schema is not the checkout's.
pub(super) fn before(tree: &Tree<'_>, checkout: &Path, steps: Steps) -> Steps {
    if steps.iter().any(|step| step.text.contains(GENERATE)) {
        return steps;
    }
    let differs = |path: &&Path| {
        tree.text(path) != bom::decode(&std::fs::read(checkout.join(path)).unwrap_or_default())
    };
    let schemas = tree.files.paths().filter(|path| path.extension().is_some_and(|it| it == "prisma"));
    let is_installed =
        |dir: &&Path| dir.ancestors().any(|it| checkout.join(it).join("node_modules/.bin/prisma").exists());
    let packages = BTreeSet::from_iter(schemas.filter(differs).map(|path| tree.package_around(path)));
    let items = packages.into_iter().filter(is_installed).flat_map(|dir| {
        let (name, text) = own_call(tree, dir).unwrap_or(("postinstall".to_owned(), GENERATE.to_owned()));
        let step = Step { text, role: Role::Chore, dir: dir.to_owned(), is_required: true };
        [
            Item::Enter(String::new(), Some(Script { dir: dir.to_owned(), name })),
            Item::Step(step),
            Item::Leave,
        ]
    });
    Steps(items.chain(steps.0).collect())
}

/// Finds a script that generates the client, and the command in it that does so, which may say where the schema is.
fn own_call(tree: &Tree<'_>, dir: &Path) -> Option<(String, String)> {
    tree.script_names(dir).into_iter().find_map(|name| {
        let script = tree.script(dir, &name)?;
        let is_call = |text: &&str| {
            text.contains(GENERATE) && !text.contains(['&', '|', ';']) && !text.contains("--watch")
        };
        Some((name, sequence(&script).iter().map(|part| part.text).find(is_call)?.to_owned()))
    })
}
