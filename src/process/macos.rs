//! macOS, where the kernel is asked about processes directly. `ps` is setuid, so an agent's sandbox refuses it.

use std::collections::HashSet;
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, getpid, kill_process};

use super::family::{Entry, family};
use super::procargs::Started;
use super::table::Usage;

/// What `uname` prints.
pub(crate) const KERNEL: &str = "Darwin";
/// The starts of the names of variables that the system's shell drops.
pub(super) const DROPPED_BY_SHELL: &[&str] = &["DYLD_", "LD_LIBRARY_PATH"];

/// The variable that holds [`Entry::mark`] of a job's keeper.
const MARK: &str = "GIT_STDD_KEEPER";
/// How often a keeper notes the processes of its job.
const ROLL_CALL: Duration = Duration::from_millis(100);
/// A stray may start another while it is being ended, so they are looked for up to this many times.
const SWEEPS: usize = 100;

unsafe extern "C" {
    /// Gives the numerator and the denominator that turn the kernel's ticks into nanoseconds.
    safe fn mach_timebase_info(ratio: &mut [u32; 2]) -> c_int;
}

/// There are no namespaces here.
pub(crate) fn namespaces() -> Option<PathBuf> {
    None
}

pub(super) fn own_program() -> std::io::Result<PathBuf> {
    std::env::current_exe()
}

/// Reads a value of the kernel's into `buffer`, and returns the part that was filled.
fn sysctl<'b>(name: &mut [c_int], buffer: &'b mut [u8]) -> Option<&'b [u8]> {
    let (mut length, parts) = (buffer.len(), name.len().try_into().ok()?);
    // SAFETY: each pointer comes with the length of its slice, and no new value is given.
    let status = unsafe {
        libc::sysctl(
            name.as_mut_ptr(),
            parts,
            buffer.as_mut_ptr().cast(),
            &mut length,
            std::ptr::null_mut(),
            0,
        )
    };
    buffer.get(..length).filter(|_| status == 0)
}

fn started(pid: i32) -> Option<Started> {
    // With too little room the kernel gives the end of the answer, and no error.
    let most =
        c_int::from_ne_bytes(sysctl(&mut [libc::CTL_KERN, libc::KERN_ARGMAX], &mut [0; 4])?.try_into().ok()?);
    let mut buffer = vec![0; most.try_into().ok()?];
    Started::parse(sysctl(&mut [libc::CTL_KERN, libc::KERN_PROCARGS2, pid], &mut buffer)?)
}

/// `None` for a process that has ended, or that is another user's.
fn entry(pid: i32) -> Option<Entry> {
    let (mut info, size) =
        (MaybeUninit::<libc::proc_bsdinfo>::zeroed(), size_of::<libc::proc_bsdinfo>() as c_int);
    // SAFETY: the structure has `size` bytes and holds only numbers, so it is valid whatever is written to it.
    let (written, info, session) = unsafe {
        let written = libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, info.as_mut_ptr().cast(), size);
        (written, info.assume_init(), libc::getsid(pid))
    };
    let began = info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec;
    let parent = info.pbi_ppid.cast_signed();
    (written == size && info.pbi_status != libc::SZOMB).then_some(Entry { pid, parent, session, began })
}

fn table() -> Vec<Entry> {
    // SAFETY: without a buffer it only counts.
    let count = unsafe { libc::proc_listallpids(std::ptr::null_mut(), 0) };
    // More may start meanwhile.
    let mut pids: Vec<i32> = vec![0; usize::try_from(count).unwrap_or(0) + 256];
    // SAFETY: the buffer comes with its size in bytes.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as c_int) };
    pids.into_iter().take(count.try_into().unwrap_or(0)).filter(|pid| *pid > 0).filter_map(entry).collect()
}

fn usage(pid: i32) -> Option<Usage> {
    let (mut used, mut ratio) = (MaybeUninit::<libc::rusage_info_v2>::zeroed(), [1, 1]);
    // SAFETY: the structure is the one that this flavour fills, and holds only numbers.
    let (status, used) = unsafe {
        (libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V2, used.as_mut_ptr().cast()), used.assume_init())
    };
    mach_timebase_info(&mut ratio);
    let ticks = used.ri_user_time + used.ri_system_time + used.ri_child_user_time + used.ri_child_system_time;
    let time = Duration::from_nanos(ticks).checked_mul(ratio[0])?.checked_div(ratio[1])?;
    // The resident size would leave out the memory that the system has compressed.
    (status == 0).then_some(Usage { memory: used.ri_phys_footprint, time, processes: 1 })
}

pub(super) fn parent_and_arguments(pid: i32) -> Option<(i32, Vec<String>)> {
    Some((entry(pid)?.parent, started(pid).map(|it| it.arguments).unwrap_or_default()))
}

fn job_of(keeper: Pid, known: &HashSet<Entry>) -> HashSet<Entry> {
    let mark_of = |pid| started(pid)?.variable(MARK);
    entry(keeper.as_raw_pid()).map(|keeper| family(&keeper, &table(), known, mark_of)).unwrap_or_default()
}

/// The sum over all the processes of a keeper's job.
pub(super) fn usage_of_job(keeper: Pid) -> Usage {
    job_of(keeper, &HashSet::new()).iter().filter_map(|it| usage(it.pid)).sum()
}

/// A keeper's hold on the processes that leave its job's group. It has those that were last seen.
pub(super) struct Strays(Arc<Mutex<HashSet<Entry>>>);

impl Strays {
    /// Call this before the job starts.
    pub(super) fn follow(job: &mut Command) -> Self {
        job.envs(entry(getpid().as_raw_pid()).map(|keeper| (MARK, keeper.mark())));
        let known = Arc::default();
        let watcher = Self(Arc::clone(&known));
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(ROLL_CALL);
                watcher.look();
            }
        });
        Self(known)
    }

    fn look(&self) -> HashSet<Entry> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *known = job_of(getpid(), &known);
        known.clone()
    }

    pub(super) fn end(self) {
        for _ in 0..SWEEPS {
            let strays = self.look().into_iter().filter_map(|it| Pid::from_raw(it.pid));
            if strays.filter(|&stray| kill_process(stray, Signal::KILL).is_ok()).count() == 0 {
                return;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
