//! What the system says of other processes.

use std::collections::HashMap;
use std::time::Duration;

use rustix::process::Pid;

/// The arguments of each process above this one, nearest first, as far as they can be read.
pub(crate) fn ancestors() -> impl Iterator<Item = Vec<String>> {
    let first = parent_and_arguments(std::os::unix::process::parent_id());
    std::iter::successors(first, |(parent, _)| parent_and_arguments(*parent))
        .take(32)
        .map(|(_, arguments)| arguments)
}

#[cfg(target_os = "linux")]
fn parent_and_arguments(pid: u32) -> Option<(u32, Vec<String>)> {
    let read = |name| {
        std::fs::read(format!("/proc/{pid}/{name}")).map(|it| String::from_utf8_lossy(&it).into_owned())
    };
    let parent =
        read("status").ok()?.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())?;
    Some((parent, read("cmdline").ok()?.split('\0').map(str::to_owned).collect()))
}

#[cfg(not(target_os = "linux"))]
fn parent_and_arguments(pid: u32) -> Option<(u32, Vec<String>)> {
    let mut ps = std::process::Command::new("/bin/ps");
    ps.args(["-ww", "-o", "ppid=,args=", "-p", &pid.to_string()]);
    let output = super::capture(&mut ps, b"").ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let mut words = text.split_whitespace();
    Some((words.next()?.parse().ok()?, words.map(str::to_owned).collect()))
}

#[derive(Default)]
pub(super) struct Usage {
    /// Resident bytes.
    pub(super) memory: u64,
    /// Processor time, with that of the children that have ended.
    pub(super) time: Duration,
    /// How many have not ended.
    pub(super) processes: usize,
}

/// The children of each process, with what they use. Empty where there is no `/proc`.
fn families() -> HashMap<Pid, Vec<(Pid, Usage)>> {
    let pid = |text: &str| Pid::from_raw(text.parse().ok()?);
    let read = |entry: std::fs::DirEntry| {
        let child = pid(entry.file_name().to_str()?)?;
        // A program's name may hold any bytes.
        let status = String::from_utf8_lossy(&std::fs::read(entry.path().join("stat")).ok()?).into_owned();
        let fields: Vec<&str> = status.rsplit_once(") ")?.1.split(' ').collect();
        let number = |at: usize| fields.get(at)?.parse::<u64>().ok();
        let ticks: u64 = (11..15).map(number).sum::<Option<_>>()?;
        let usage = Usage {
            memory: number(21)? * rustix::param::page_size() as u64,
            time: Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()),
            processes: usize::from(*fields.first()? != "Z"),
        };
        Some((pid(fields.get(1)?)?, (child, usage)))
    };
    let mut families: HashMap<_, Vec<_>> = HashMap::new();
    for (parent, child) in std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read) {
        families.entry(parent).or_default().push(child);
    }
    families
}

pub(super) fn children_of(parent: Pid) -> Vec<Pid> {
    families().remove(&parent).into_iter().flatten().map(|(child, _)| child).collect()
}

/// The sum over all that descend from `ancestor`.
pub(super) fn usage_below(ancestor: Pid) -> Usage {
    let (mut families, mut pending, mut total) = (families(), vec![ancestor], Usage::default());
    while let Some(parent) = pending.pop() {
        for (child, usage) in families.remove(&parent).unwrap_or_default() {
            pending.push(child);
            total.memory += usage.memory;
            total.time += usage.time;
            total.processes += usage.processes;
        }
    }
    total
}
