//! Which commit of the branch each uncommitted piece belongs to.

use std::collections::BTreeSet;

use crate::split::cut::Cut;
use crate::split::facts::{Facts, Role};
use crate::split::lineage::Lineage;
use crate::split::work::Work;

pub(super) struct Homes<'h> {
    pub(super) work: &'h Work,
    pub(super) facts: &'h [Facts],
    pub(super) lineage: &'h Lineage,
}

/// Why some pieces have no home.
pub(super) enum Homeless {
    /// No commit of the branch wrote their lines, or those around them.
    Foreign,
    /// One of them replaces lines of these commits.
    Torn(BTreeSet<usize>),
}

impl Homes<'_> {
    /// Finds a commit for each piece of a group. One with no lines of the branch goes where the rest do.
    pub(super) fn of_group(&self, pieces: &[usize]) -> Result<Vec<(usize, usize)>, Homeless> {
        if let Some(torn) = pieces.iter().map(|&it| self.writers(it)).find(|it| it.len() > 1) {
            return Err(Homeless::Torn(torn));
        }
        let own = |piece: usize| self.writers(piece).pop_last();
        let near = |piece: usize| own(piece).or_else(|| self.surrounding(piece));
        let code = || pieces.iter().copied().filter(|&it| self.facts[it].role == Role::Code);
        let all = || pieces.iter().copied();
        // A test cannot show where code belongs, since it may be of any age.
        let shared = match code().next() {
            Some(_) => code().filter_map(own).max().or_else(|| code().filter_map(near).max()),
            None => all().filter_map(own).max().or_else(|| all().filter_map(near).max()),
        };
        let shared = shared.ok_or(Homeless::Foreign)?;
        let is_mixed = all().filter_map(own).any(|it| it != shared);
        let home =
            |piece: usize| if is_mixed && !self.facts[piece].is_new { near(piece) } else { own(piece) };
        Ok(all().map(|piece| (piece, home(piece).unwrap_or(shared))).collect())
    }

    /// The commits that wrote what a piece replaces.
    pub(super) fn writers(&self, piece: usize) -> BTreeSet<usize> {
        let (file, cut) = (self.work.file_of(piece), &self.work.pieces[piece].cut);
        let path = &file.delta.old_path;
        if matches!(cut, Cut::Whole | Cut::Rename | Cut::Mode) {
            return self.lineage.editors(path).collect();
        }
        let lines = file.hunks_of(cut).into_iter().flat_map(|hunk| hunk.old);
        let (blank, written): (Vec<usize>, Vec<usize>) = lines.partition(|&line| file.old.is_blank(line));
        let lines = if written.is_empty() && self.facts[piece].role == Role::Style { blank } else { written };
        lines.into_iter().filter_map(|line| self.lineage.writer(path, line)).collect()
    }

    /// The one commit that wrote the lines next to a piece. Within a declaration one side is enough.
    fn surrounding(&self, piece: usize) -> Option<usize> {
        let (file, facts) = (self.work.file_of(piece), &self.facts[piece]);
        let hunk = file.hunks_of(&self.work.pieces[piece].cut).into_iter().next()?;
        let block = facts.old_block.map(|it| file.old.blocks[it].lines.clone());
        let within = block.clone().unwrap_or(file.old.all_lines());
        let is_written = |&line: &usize| !file.old.is_blank(line);
        let sides =
            [(within.start..hunk.old.start).rfind(is_written), (hunk.old.end..within.end).find(is_written)];
        let writers = sides.into_iter().flatten().map(|line| self.lineage.writer(&file.delta.old_path, line));
        let is_declaration = block.is_none() && file.old.source.is_some();
        let writers = BTreeSet::from_iter(writers.filter(|it| it.is_some() || is_declaration));
        if writers.len() == 1 { writers.into_iter().next()? } else { None }
    }
}
