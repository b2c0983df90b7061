//! Linux, where `/proc` tells of processes and a keeper adopts the orphans of its job.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait, waitpid};

use super::table::{Usage, with_descendants};

/// What `uname` prints.
pub(crate) const KERNEL: &str = "Linux";
/// The starts of the names of variables that the system's shell drops.
pub(super) const DROPPED_BY_SHELL: &[&str] = &[];

/// A folder with a file for each of our namespaces.
pub(crate) fn namespaces() -> Option<PathBuf> {
    Some(format!("/proc/{}/ns", std::process::id()).into())
}

pub(super) fn own_program() -> std::io::Result<PathBuf> {
    // This link still works after an upgrade has replaced the program's file.
    Some(PathBuf::from("/proc/self/exe")).filter(|link| link.exists()).map_or_else(std::env::current_exe, Ok)
}

fn read(pid: i32, name: &str) -> Option<String> {
    // A program's name may hold any bytes.
    Some(String::from_utf8_lossy(&std::fs::read(format!("/proc/{pid}/{name}")).ok()?).into_owned())
}

pub(super) fn parent_and_arguments(pid: i32) -> Option<(i32, Vec<String>)> {
    let parent =
        read(pid, "status")?.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())?;
    Some((parent, read(pid, "cmdline")?.split('\0').map(str::to_owned).collect()))
}

struct Entry {
    pid: i32,
    parent: i32,
    usage: Usage,
}

fn table() -> Vec<Entry> {
    let entry = |folder: std::fs::DirEntry| {
        let pid = folder.file_name().to_str()?.parse().ok()?;
        let status = read(pid, "stat")?;
        let fields: Vec<&str> = status.rsplit_once(") ")?.1.split(' ').collect();
        let number = |at: usize| fields.get(at)?.parse::<u64>().ok();
        let ticks: u64 = (11..15).map(number).sum::<Option<_>>()?;
        let usage = Usage {
            memory: number(21)? * rustix::param::page_size() as u64,
            time: Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()),
            processes: usize::from(*fields.first()? != "Z"),
        };
        Some(Entry { pid, parent: fields.get(1)?.parse().ok()?, usage })
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(entry).collect()
}

/// The sum over all the processes of a keeper's job.
pub(super) fn usage_of_job(keeper: Pid) -> Usage {
    let (table, keeper) = (table(), keeper.as_raw_pid());
    let family = with_descendants(vec![keeper], table.iter().map(|it| (it.pid, it.parent)));
    table.into_iter().filter(|it| it.pid != keeper && family.contains(&it.pid)).map(|it| it.usage).sum()
}

/// A keeper's hold on the processes that leave its job's group.
pub(super) struct Strays;

impl Strays {
    /// Call this before the job starts.
    pub(super) fn follow(_job: &mut Command) -> Self {
        // Whatever the job starts becomes our child when its parent ends. An emulator may refuse this.
        let _ = rustix::process::set_child_subreaper(Some(getpid()));
        Self
    }

    /// Kills our children, then theirs as they become ours. A child's id names no other process until we reap it.
    pub(super) fn end(self) {
        // Most jobs leave nothing, and then the table of processes need not be read.
        while wait(WaitOptions::NOHANG).is_ok() {
            let children = table().into_iter().filter(|it| it.parent == getpid().as_raw_pid());
            let children = children.filter_map(|it| Pid::from_raw(it.pid));
            let killed = Vec::from_iter(children.filter(|&child| kill_process(child, Signal::KILL).is_ok()));
            if killed.is_empty() {
                return;
            }
            for child in killed {
                let _ = waitpid(Some(child), WaitOptions::empty());
            }
        }
    }
}
