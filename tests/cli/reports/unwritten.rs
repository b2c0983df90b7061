//! Reports that cannot be written.

use crate::support::{BINARY, Output, Project};

/// Only Linux has `/dev/full`.
#[test]
#[cfg(target_os = "linux")]
fn a_report_that_is_not_written_whole_exits_with_2() {
    let project = Project::shell();
    project.fix_shell().commit("fix: double");
    let to_full_disk = |line: &str| project.run("sh", &["-c", &format!("{line} > /dev/full")]);
    for format in ["text", "json", "markdown", "github", "sarif", "html"] {
        to_full_disk(&format!("git-stdd check HEAD --format {format}")).exits(2).says("could not be written");
    }
    for line in ["git-stdd status", "git-stdd --help", "git-damascus --version", "git-damascus new tips"] {
        to_full_disk(line).exits(2).says("could not be written");
    }
    // To `git bisect run`, 2 is a bad commit; to an agent's host, it is a refusal.
    to_full_disk("git-stdd bisect-run").exits(128);
    let event = r#"echo '{"hook_event_name": "beforeSubmitPrompt"}'"#;
    to_full_disk(&format!("{event} | git-stdd agent-hook --json cursor")).exits(0);
    project.run("sh", &["-c", "git-stdd status 1< /dev/null"]).exits(2);
}

#[test]
fn a_reader_that_leaves_early_does_not_change_the_verdict() {
    let (project, (reader, writer)) = (Project::shell(), std::io::pipe().unwrap());
    drop(reader);
    let output = Output::from(project.command(BINARY).arg("status").stdout(writer).output().unwrap());
    assert_eq!(output.exits(0).stderr, "");
}
