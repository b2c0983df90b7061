//! Agent clients and the user's own command. The prompt goes on stdin, where it has no size limit and cannot be
//! taken for a flag.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::Question;
use super::names::Program;
use crate::process::{self, Exit};

/// Gemini's plan mode will not do: without a terminal it approves its own plan, and then every tool.
const GEMINI_READ_ONLY: &str = r#"[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = ["glob", "grep_search", "list_directory", "read_file"]
decision = "allow"
priority = 999
"#;

const OPENCODE_READ_ONLY: &str = r#"{"edit":"deny","bash":"deny","task":"deny","webfetch":"deny"}"#;

/// Finds a client on `PATH`. A relative folder is passed over, since the repository could fill it.
pub(super) fn find(program: Program) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let mut folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders.find_map(|folder| which::which(folder.join(program.name())).ok())
}

pub(super) struct Client {
    pub(super) program: Program,
    pub(super) path: PathBuf,
    pub(super) model: Option<String>,
    /// Whether the user named it, rather than the repository or `auto`.
    pub(super) is_users_choice: bool,
}

impl Client {
    pub(super) fn ask(&self, folder: &Path, question: &Question) -> Result<String> {
        let is_read_only = question.role.is_read_only();
        // A project's settings can start hooks and servers. Gemini and Codex load them only in a trusted folder;
        // the others do not ask.
        let skips_project = is_read_only || !self.is_users_choice;
        let mut command = process::command(&self.path);
        let mut policy = None;
        match self.program {
            Program::Claude => {
                command.args(["--print", "--output-format", "text"]);
                if is_read_only {
                    command.args(["--tools=Read,Grep,Glob", "--permission-mode", "dontAsk"]);
                }
                if skips_project {
                    command.args(["--setting-sources", "user", "--strict-mcp-config"]);
                }
            }
            Program::Gemini => {
                command.args(["--output-format", "text"]);
                if is_read_only {
                    let file = policy
                        .insert(tempfile::Builder::new().prefix("read-only").suffix(".toml").tempfile()?);
                    file.write_all(GEMINI_READ_ONLY.as_bytes())?;
                    command.args(["--approval-mode", "default", "--policy"]).arg(file.path());
                }
            }
            Program::Codex => {
                command.args(["exec", "--color", "never"]);
                if is_read_only {
                    command.args(["--sandbox", "read-only", "--skip-git-repo-check"]);
                }
            }
            Program::OpenCode => {
                command.arg("run");
                if is_read_only {
                    command.env("OPENCODE_PERMISSION", OPENCODE_READ_ONLY);
                }
                if skips_project {
                    command.env("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
                }
            }
            Program::Llm => {
                command.args(["prompt", "--no-stream"]);
            }
        }
        command.args(self.model.as_ref().map(|model| format!("--model={model}")));
        run(command, folder, question)
    }
}

pub(super) fn custom(words: &[String], folder: &Path, question: &Question) -> Result<String> {
    let (program, arguments) = words.split_first().context("DAMASCUS_CUSTOM_CMD holds no command")?;
    let mut command = process::command(program);
    command.args(arguments);
    run(command, folder, question)
}

fn run(mut command: Command, folder: &Path, question: &Question) -> Result<String> {
    command.current_dir(folder);
    let input = match question.system.as_str() {
        "" => question.prompt.clone(),
        system => format!("{system}\n\n{}", question.prompt),
    };
    let seconds = question.tuning.timeout;
    let exchange = process::exchange(command, input.into_bytes(), Duration::from_secs(seconds.into()))?;
    let reply =
        String::from_utf8_lossy(&exchange.stdout.context("the reply was too long to keep")?).into_owned();
    let fault = match exchange.exit {
        Exit::Code(0) => return Ok(reply),
        Exit::Code(code) => format!("it exited with {code}"),
        Exit::Signalled(_) => "it was ended by a signal".to_owned(),
        Exit::TimedOut => bail!("it gave no answer within {seconds} s"),
    };
    // Some clients complain on stdout.
    let complaint =
        reply.lines().chain(exchange.stderr.lines()).map(str::trim).rfind(|line| !line.is_empty());
    bail!("{fault}: {:.300}", crate::secret::mask(complaint.unwrap_or("no reason given")))
}
