//! The launcher: our own program under another name, which a build tool puts in front of each test program.
//!
//! It notes how the program was to be started, so that we can start it again without the tool. A script could not,
//! since a shell drops some variables.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::job::{Finished, KEPT_BYTES, supervise};
use super::limits::Limits;

const NAME: &str = "git-stdd-launch";
/// The first argument of a launcher that runs the commands in a file, one after another.
const EACH: &str = "--each";

/// How a test program was started.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub(crate) process: u32,
    pub(crate) dir: PathBuf,
    /// The program and its arguments, behind the project's own runner if it has one.
    pub(crate) words: Vec<String>,
    pub(crate) variables: Vec<(String, String)>,
    /// The length of the log at that moment.
    pub(crate) logged: usize,
}

/// One of several runs of a program.
#[derive(Serialize, Deserialize)]
pub(crate) struct Turn {
    pub(crate) has_passed: bool,
    pub(crate) took: Duration,
    /// The length of the log at its end.
    pub(crate) logged: usize,
}

/// The folder that holds the launcher and its files.
pub(crate) struct Launcher(PathBuf);

impl Launcher {
    pub(crate) fn install(home: PathBuf) -> Result<Self> {
        let launcher = Self(home);
        fs_err::create_dir(&launcher.0)?;
        fs_err::os::unix::fs::symlink(std::env::current_exe()?, launcher.program())?;
        fs_err::write(launcher.log(), "")?;
        Ok(launcher)
    }

    pub(crate) fn home(&self) -> &Path {
        &self.0
    }

    pub(crate) fn program(&self) -> PathBuf {
        self.0.join(NAME)
    }

    /// A file to which the test programs may add.
    pub(crate) fn log(&self) -> PathBuf {
        self.0.join("log")
    }

    pub(crate) fn logged(&self) -> usize {
        self.log().metadata().map_or(0, |it| it.len() as usize)
    }

    /// Says whether programs are only to be noted. They then seem to pass.
    pub(crate) fn hold_back(&self, is_held: bool) -> Result<()> {
        Ok(fs_err::write(self.0.join("held"), if is_held { "yes" } else { "" })?)
    }

    /// Reads the launches since the last call. Their variables may hold secrets, so they do not stay on the disk.
    pub(crate) fn take(&self) -> Vec<Launch> {
        let text = std::fs::read_to_string(self.0.join("launches")).unwrap_or_default();
        let _ = std::fs::remove_file(self.0.join("launches"));
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Runs each command as `launch` was run. The list is shorter if the time did not suffice.
    pub(crate) fn run_each(
        &self,
        launch: &Launch,
        commands: &[Vec<String>],
        time: Duration,
    ) -> Result<Vec<Turn>> {
        let list = self.0.join("commands");
        fs_err::write(&list, serde_json::to_vec(commands)?)?;
        let words = [self.program(), EACH.into(), list].map(|it| it.to_string_lossy().into_owned());
        let finished = launch.run(&words, time.into())?;
        Ok(finished.output.lines().map_while(|line| serde_json::from_str(line).ok()).collect())
    }

    fn launch(&self, mut words: Vec<String>) -> Result<ExitCode> {
        // Nextest asks each program for its tests first.
        if !words.iter().any(|word| word == "--list") {
            let (process, mut kept) = (std::process::id(), words.clone());
            // Go removes its programs once they have run.
            let is_from_go = |it: &&mut String| it.ends_with(".test") && it.contains("/go-build");
            if let Some(program) = kept.iter_mut().find(is_from_go) {
                let folder = self.0.join(process.to_string());
                let copy = folder.join(Path::new(program).file_name().unwrap_or_default());
                fs_err::create_dir_all(folder)?;
                fs_err::hard_link(&program, &copy).or_else(|_| fs_err::copy(&program, &copy).map(drop))?;
                *program = copy.to_string_lossy().into_owned();
            }
            let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
            let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
            let dir = std::env::current_dir()?;
            let line = serde_json::to_string(&Launch {
                process,
                dir,
                words: kept,
                variables,
                logged: self.logged(),
            })?;
            let mut launches =
                fs_err::OpenOptions::new().append(true).create(true).open(self.0.join("launches"))?;
            launches.write_all(format!("{line}\n").as_bytes())?;
            if self.0.join("held").metadata().is_ok_and(|it| it.len() > 0) {
                return Ok(ExitCode::SUCCESS);
            }
        }
        let program = words.first().cloned().context("no program was given")?;
        Err(Command::new(program).args(words.split_off(1)).exec().into())
    }

    fn take_turns(&self, list: &Path) -> Result<ExitCode> {
        for words in serde_json::from_slice::<Vec<Vec<String>>>(&fs_err::read(list)?)? {
            let ((program, arguments), started) =
                (words.split_first().context("no program")?, Instant::now());
            let status =
                Command::new(program).args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
            let turn = Turn { has_passed: status.success(), took: started.elapsed(), logged: self.logged() };
            writeln!(std::io::stdout(), "{}", serde_json::to_string(&turn)?)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Launch {
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// Runs `words` in this folder and with these variables. The output keeps its control characters.
    pub(crate) fn run(&self, words: &[String], limits: Limits) -> Result<Finished> {
        let (program, arguments) = words.split_first().context("no program was given")?;
        let (mut command, mut output) = (Command::new(program), Vec::new());
        command.args(arguments).current_dir(&self.dir).env_clear().envs(self.variables.iter().cloned());
        let finished = supervise(command, limits, &mut |bytes| {
            if output.len() < KEPT_BYTES {
                output.extend(bytes);
            }
        })?;
        let is_whole = output.len() < KEPT_BYTES;
        Ok(if is_whole {
            Finished { output: String::from_utf8_lossy(&output).into(), ..finished }
        } else {
            finished
        })
    }
}

/// Acts as the launcher, if this process was started under its name.
pub(crate) fn launch_if_asked() -> Option<ExitCode> {
    let mut words = std::env::args_os();
    let own = PathBuf::from(words.next()?);
    let launcher = Launcher(own.parent().filter(|_| own.ends_with(NAME))?.to_owned());
    let words = Vec::from_iter(words.map(|word| word.to_string_lossy().into_owned()));
    let code = match &words[..] {
        [flag, list] if flag == EACH => launcher.take_turns(Path::new(list)),
        _ => launcher.launch(words),
    };
    Some(code.unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "git-stdd cannot start a test program: {error:#}");
        ExitCode::from(127)
    }))
}
