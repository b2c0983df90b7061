//! Telling which processes are a job's, on a system where a keeper cannot adopt orphans.
//!
//! A process is the job's if it is in the keeper's session, was seen to be the job's earlier, has the keeper's mark
//! among its variables, or descends from one of those.

use std::collections::HashSet;

use super::table::with_descendants;

/// The process that adopts orphans.
const INIT: i32 = 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub(super) pid: i32,
    pub(super) parent: i32,
    pub(super) session: i32,
    /// It tells this process from others that have had its id.
    pub(super) began: u64,
}

impl Entry {
    pub(super) fn mark(&self) -> String {
        format!("{}.{}", self.pid, self.began)
    }
}

/// The job's processes in `table`, without the keeper. `known` is an earlier answer.
pub(super) fn family(
    keeper: &Entry,
    table: &[Entry],
    known: &HashSet<Entry>,
    mark_of: impl Fn(i32) -> Option<String>,
) -> HashSet<Entry> {
    let known: HashSet<_> = known.iter().map(|it| (it.pid, it.began)).collect();
    let is_marked = |it: &Entry| it.began >= keeper.began && mark_of(it.pid) == Some(keeper.mark());
    let is_root = |it: &&Entry| {
        it.session == keeper.pid || known.contains(&(it.pid, it.began)) || it.parent == INIT && is_marked(it)
    };
    let roots = table.iter().filter(is_root).chain([keeper]).map(|it| it.pid).collect();
    // An orphan still belongs to the process that began its session.
    let links = table.iter().flat_map(|it| [(it.pid, it.parent), (it.pid, it.session)]);
    let found = with_descendants(roots, links);
    table.iter().filter(|it| it.pid != keeper.pid && found.contains(&it.pid)).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::{Entry, family};

    const KEEPER: Entry = Entry { pid: 10, parent: 5, session: 10, began: 100 };

    fn entry(pid: i32, parent: i32, session: i32) -> Entry {
        Entry { pid, parent, session, began: 200 }
    }

    fn found(table: &[Entry], known: &[Entry]) -> Vec<i32> {
        let mark_of = |pid| match pid {
            30 => Some(KEEPER.mark()),
            40 => Some(Entry { began: 99, ..KEEPER }.mark()),
            _ => None,
        };
        let all = family(&KEEPER, &[table, &[KEEPER]].concat(), &known.iter().copied().collect(), mark_of);
        let mut pids = Vec::from_iter(all.iter().map(|it| it.pid));
        pids.sort_unstable();
        pids
    }

    #[test]
    fn children_and_orphans_are_found_by_descent_session_or_mark() {
        let by_descent = [entry(11, 10, 10), entry(12, 11, 12), entry(13, 1, 12)];
        let orphans = [entry(20, 1, 10), entry(30, 1, 29), entry(31, 30, 31)];
        assert_eq!(found(&[by_descent, orphans].concat(), &[]), [11, 12, 13, 20, 30, 31]);
    }

    #[test]
    fn a_process_that_was_seen_stays_the_jobs_but_its_id_does_not() {
        let (child, orphan) = (entry(50, 11, 10), entry(50, 1, 50));
        assert_eq!(found(&[orphan], &[child]), [50]);
        assert_eq!(found(&[Entry { began: 300, ..orphan }], &[child]), [0; 0]);
    }

    #[test]
    fn the_caller_another_job_and_the_strays_of_an_older_keeper_are_left() {
        assert_eq!(found(&[entry(5, 1, 5), entry(6, 5, 6), entry(7, 6, 6), entry(40, 1, 40)], &[]), [0; 0]);
    }
}
