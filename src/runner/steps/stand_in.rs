//! Seeing the calls that a command makes of a program, through a stand-in that comes first on `PATH`.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::process::{self, Exit, Finished, Limits};
use crate::runner::contract::Run;
use crate::runner::shell::{Environment, quote};
use crate::store;

/// How often we look for a new call.
const POLL: Duration = Duration::from_millis(5);
/// A gate's limits are for tests. What a command does around them, such as a build, may take this much more.
const EXTRA_TIME: Duration = Duration::from_secs(120);
const EXTRA_MEMORY: u64 = 4 << 30;

/// One call of a program, which waits for its reply.
pub(super) struct Request {
    pub(super) program: String,
    pub(super) arguments: Vec<String>,
    pub(super) dir: PathBuf,
    /// Its `PATH` leads to the real program.
    pub(super) environment: Environment,
    /// The `PATH` that leads to the stand-in.
    pub(super) watched_path: String,
    /// Shell text that sets the caller's limits on the stack and on open files.
    pub(super) limits: String,
    /// What it prints goes to another program or to a file.
    pub(super) is_piped: bool,
}

pub(super) enum Reply {
    /// Call the real program as asked.
    Proceed,
    /// Run this shell text in its place.
    Instead(String),
    Exit {
        code: i32,
        output: String,
    },
}

impl Request {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let mut fields = bytes.split(|byte| *byte == 0);
        let mut text = || fields.next().map(|field| String::from_utf8_lossy(field).into_owned());
        let (program, dir, watched_path, output) = (text()?, text()?, text()?, text()?);
        let limits = format!("ulimit -S -s {}; ulimit -S -n {}; ", quote(text()?), quote(text()?));
        let arguments = (0..text()?.parse::<usize>().ok()?).map(|_| text()).collect::<Option<_>>()?;
        let variables = fields.filter_map(|field| {
            let (name, value) = field.split_at(field.iter().position(|byte| *byte == b'=')?);
            Some((OsStr::from_bytes(name).to_owned(), OsStr::from_bytes(&value[1..]).to_owned()))
        });
        let (dir, environment) = (Path::new(&dir).canonicalize().ok()?, Environment(variables.collect()));
        Some(Self { program, arguments, dir, environment, watched_path, limits, is_piped: output == "piped" })
    }
}

/// Runs a command, and has `serve` reply to each of its calls of `programs`, one at a time.
/// Also returns the time that the command took for itself.
pub(super) fn watch(
    run: &mut Run<'_>,
    command: &str,
    programs: &[&str],
    serve: &mut dyn FnMut(&mut Run<'_>, Request) -> Result<Reply>,
) -> Result<(Finished, Duration)> {
    let home = install(run, programs)?;
    let mut environment = run.environment.clone();
    environment.prepend("PATH", home.join("bin"), ":");
    let (dir, command) = (run.dir(), format!("exec 9>&1; {command}"));
    let memory = run.options.memory.map(|most| most.saturating_add(EXTRA_MEMORY));
    let limits = Limits { time: Duration::MAX, memory, busy: None };
    let own_limit = run.timeout.saturating_add(EXTRA_TIME).min(run.suite.timeout());
    let ((stopper, stops), (ender, ended)) = (channel(), channel());
    let (finished, took) = std::thread::scope(|scope| {
        let done = stopper.clone();
        scope.spawn(move || {
            let work = || {
                let finished = environment.shell(&dir, &command, limits, &mut |_| {});
                let _ = done.send(false);
                finished
            };
            ender.send(process::unless(move || stops.recv().unwrap_or(true), work))
        });
        let (mut since, mut took, mut served) = (Instant::now(), Duration::ZERO, 0);
        let mut attend = || loop {
            let end = ended.recv_timeout(POLL);
            took += since.elapsed();
            match end {
                Ok(finished) => return finished,
                Err(RecvTimeoutError::Timeout) if took <= own_limit => {}
                Err(_) => return Ok(None),
            }
            let calls = std::fs::read_to_string(home.join("calls")).unwrap_or_default();
            for id in calls.split_inclusive('\n').skip(served).filter_map(|it| it.strip_suffix('\n')) {
                answer(&home.join(id), |request| serve(run, request))?;
                served += 1;
            }
            since = Instant::now();
        };
        let finished = attend();
        let _ = stopper.send(true);
        finished.map(|finished| (finished, took))
    })?;
    let finished =
        finished.unwrap_or(Finished { exit: Exit::TimedOut, output: String::new(), peak_memory: 0 });
    run.transcript.iter_mut().for_each(|all| all.push((finished.exit, finished.output.clone())));
    Ok((finished, took))
}

/// Makes a folder with a stand-in for each of the programs that is installed.
fn install(run: &Run<'_>, programs: &[&str]) -> Result<PathBuf> {
    let home = run.scratch.join("stand-in");
    store::remove(&home)?;
    fs_err::create_dir_all(home.join("bin"))?;
    if let Some(namespaces) = crate::process::namespaces() {
        fs_err::os::unix::fs::symlink(namespaces, home.join("ns"))?;
    }
    for program in programs.iter().filter(|program| run.finds(program)) {
        let path = home.join("bin").join(program);
        fs_err::write(&path, include_str!("../assets/relay.sh"))?;
        fs_err::set_permissions(&path, std::fs::Permissions::from_mode(0o755))?;
    }
    Ok(home)
}

/// Replies to the call whose files are named like `call`.
fn answer(call: &Path, serve: impl FnOnce(Request) -> Result<Reply>) -> Result<()> {
    let file = |ending: &str| call.with_extension(ending);
    let request = fs_err::read(file("call"))?;
    // Its variables may hold secrets.
    fs_err::remove_file(file("call"))?;
    let text = match Request::parse(&request).map(serve).transpose()?.unwrap_or(Reply::Proceed) {
        Reply::Proceed => r#"exec "$stdd_program" "$@""#.to_owned(),
        Reply::Instead(text) => format!("exec {text}"),
        Reply::Exit { code, output } => {
            fs_err::write(file("output"), output)?;
            format!("command -p cat {}; exit {code}", quote(file("output")))
        }
    };
    fs_err::write(file("reply"), text)?;
    // Opened both ways, a pipe does not wait for a reader, who may have been killed.
    let mut done = fs_err::OpenOptions::new().read(true).write(true).open(file("done"))?;
    fs_err::remove_file(file("done"))?;
    done.write_all(b"\n").context("cannot reply to a test command")
}
