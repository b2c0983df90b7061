//! The tree of an earlier commit, with pieces that were cut against the last one.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use anyhow::Result;
use bstr::ByteSlice;

use crate::change::spliced;
use crate::git::{Entry, Oid, Repo};
use crate::split::cut::Cut;
use crate::split::lineage::{LineId, Lineage};
use crate::split::work::Work;

/// Applies pieces to `tree`, which is that of the commit at this place on the branch. `None` if it lacks their lines.
pub(super) fn with_pieces(
    repo: &Repo,
    work: &Work,
    lineage: &Lineage,
    (commit, tree): (usize, Oid),
    pieces: impl IntoIterator<Item = usize>,
) -> Result<Option<Oid>> {
    let mut edits = BTreeMap::new();
    for (file, cuts) in work.by_file(pieces) {
        let delta = &file.delta;
        if repo.entry(tree, &delta.old_path)? == delta.old {
            if delta.is_rename() && repo.entry(tree, &delta.path)?.is_some() {
                return Ok(None);
            }
            file.add_edits(repo, &cuts, &mut edits)?;
            continue;
        }
        let are_lines = cuts.iter().all(|cut| !matches!(cut, Cut::Whole | Cut::Rename | Cut::Mode));
        let Some(version) = lineage.version(&delta.old_path, commit).filter(|_| are_lines) else {
            return Ok(None);
        };
        let Some(entry) = repo.entry(tree, &version.path)?.filter(|it| it.is_file()) else { return Ok(None) };
        let (text, places) =
            (repo.blob(entry.oid)?, Places::new(&version.lines, lineage.last_lines(&delta.old_path)));
        let moved = file.replacements(&cuts).into_iter().map(|(lines, new)| Some((places.of(lines)?, new)));
        let lines = Vec::from_iter(text.lines_with_terminator());
        let is_in_order =
            |all: &Vec<(Range<usize>, Vec<u8>)>| all.windows(2).all(|it| it[0].0.end <= it[1].0.start);
        let moved = moved
            .collect::<Option<Vec<_>>>()
            .filter(|all| is_in_order(all) && lines.len() == version.lines.len());
        let Some(moved) = moved else { return Ok(None) };
        edits.insert(
            version.path.clone(),
            Some(Entry { oid: repo.write_blob(&spliced(&lines, moved))?, ..entry }),
        );
    }
    repo.edit_tree(tree, &edits).map(Some)
}

/// Where the lines of a file's last version stand in an earlier one.
struct Places<'p> {
    earlier: &'p [LineId],
    last: &'p [LineId],
    by_id: HashMap<LineId, usize>,
    lasting: HashSet<LineId>,
}

impl<'p> Places<'p> {
    fn new(earlier: &'p [LineId], last: &'p [LineId]) -> Self {
        Self {
            earlier,
            last,
            by_id: earlier.iter().copied().zip(0..).collect(),
            lasting: last.iter().copied().collect(),
        }
    }

    fn of(&self, lines: Range<usize>) -> Option<Range<usize>> {
        let (place, wanted) = (|id: &LineId| self.by_id.get(id).copied(), self.last.get(lines.clone())?);
        if let Some(first) = wanted.first() {
            let found = place(first).map(|start| start..start + wanted.len())?;
            return (self.earlier.get(found.clone())? == wanted).then_some(found);
        }
        let (above, below) = self.last.split_at(lines.start);
        let after = |id| place(id).map(|at| at + 1);
        let beside =
            above.last().map_or(Some(0), after).or(below.first().map_or(Some(self.earlier.len()), place));
        // Between lines that came later, the place is clear only if those replaced nothing.
        let further = || {
            Some(above.iter().rev().find_map(after).unwrap_or(0))
                .filter(|&at| self.earlier.get(at).is_none_or(|id| self.lasting.contains(id)))
        };
        beside.or_else(further).map(|at| at..at)
    }
}
