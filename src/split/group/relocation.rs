//! Edits that only give old code a new name or a new place. They come first, and bind nothing that uses the new one.

use std::collections::{HashMap, HashSet};

use crate::split::cut::Cut;
use crate::split::facts::{Facts, Role};
use crate::split::work::Work;

/// Shorter code is the same in two places by chance.
pub(super) const SHORTEST_MOVE: usize = 20;

/// For each piece that is only part of a rename or a move, the piece that declares the name in its new form.
pub(super) fn find(work: &Work, facts: &[Facts]) -> HashMap<usize, usize> {
    let code = || facts.iter().enumerate().filter(|(_, own)| own.role == Role::Code);
    let renames: HashMap<&(String, String), usize> = (code())
        .filter_map(|(piece, own)| Some((own.substitution.as_ref()?, piece)))
        .filter(|((old, new), piece)| {
            facts[*piece].undefines.contains(old) && facts[*piece].defines.contains(new)
        })
        .collect();
    let renamed = facts
        .iter()
        .enumerate()
        .filter_map(|(piece, own)| Some((piece, *renames.get(own.substitution.as_ref()?)?)));
    let gone: HashSet<&str> =
        code().filter(|(_, own)| own.is_removal).map(|(_, own)| own.leaving.as_str()).collect();
    let is_moved = |(piece, own): &(usize, &Facts)| {
        work.pieces[*piece].cut == Cut::Rename
            || own.arriving.len() >= SHORTEST_MOVE && gone.contains(own.arriving.as_str())
    };
    renamed.chain(code().filter(is_moved).map(|(piece, _)| (piece, piece))).collect()
}
