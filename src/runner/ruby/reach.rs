//! Reach, from the lines that Ruby's own `Coverage` counts.

use std::collections::BTreeSet;

use super::records::Records;
use crate::lang::Source;
use crate::runner::contract::Run;
use crate::runner::reach::Visitor;

/// A file's number is its place here.
pub(super) fn watched(run: &Run<'_>) -> Vec<Source> {
    let sources = run.watched.iter().filter(|path| run.has_file(path)).filter_map(|path| run.source(path));
    sources.filter(|source| source.first_error().is_none()).collect()
}

pub(super) fn read(run: &mut Run<'_>, sources: &[Source], records: &Records) {
    if sources.is_empty() || records.tests.is_empty() {
        return;
    }
    let with = |status: &'static str| {
        records.all.iter().filter(move |it| it.status == status).flat_map(|it| &it.places)
    };
    let mut visits = Vec::from_iter(with("load").map(|place| (Visitor::Load, place)));
    visits.extend(with("shared").map(|place| (Visitor::Shared, place)));
    for (id, took, at) in records.tests.iter().filter(|it| records.all[it.2].status != "skipped") {
        let visitor = run.reach.add_test(id.clone(), *took);
        visits.extend(records.all[*at].places.iter().map(|place| (visitor, place)));
    }
    // A file that was loaded before our helper is not counted.
    for (file, source) in
        sources.iter().enumerate().filter(|(file, _)| with("unseen").all(|it| it.0 != *file))
    {
        let (regions, by_line) = (source.regions(), source.regions_by_line());
        let at_line = |&(own, line): &(usize, usize)| {
            by_line.get(&line).filter(|_| own == file).into_iter().flatten().copied()
        };
        let counted = BTreeSet::from_iter(with("counted").flat_map(at_line));
        // Ruby counts no line for some statements, such as a bare value. They run with the region around them.
        let stand_in = |own: usize| {
            let mut outwards = std::iter::successors(Some(own), |it| regions[*it].outer);
            outwards.find(|it| counted.contains(it)).unwrap_or(own)
        };
        let stood_for = crate::memo::grouped((0..regions.len()).map(|it| (stand_in(it), it)));
        run.reach.watch(source);
        for (visitor, region) in
            visits.iter().flat_map(|(visitor, place)| at_line(place).map(move |it| (*visitor, it)))
        {
            // A test may be the first to want a file, but what loading it makes is for all.
            let is_at_load = regions[region].outer.is_none() && !regions[region].is_function;
            for &own in stood_for.get(&region).into_iter().flatten() {
                run.reach.add_visit(&source.path, own, if is_at_load { Visitor::Load } else { visitor });
            }
        }
    }
}
