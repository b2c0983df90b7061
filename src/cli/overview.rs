//! The list of commands in `git stdd -h`, grouped by job. Clap itself can only print them in one list.

use clap::{Command, CommandFactory};

use super::Cli;

const GROUPS: [(&str, &[&str]); 7] = [
    ("Every day", &["review", "prove", "split", "status", "init"]),
    ("Test strength", &["mutate", "smells", "flaky", "quality"]),
    ("History and test locks", &["check", "lock", "verify", "unlock", "bisect-run"]),
    ("Coding agents", &["judge", "agent-hook", "statusline"]),
    ("Workflows", &["spec", "trace", "role", "task", "channel", "phases"]),
    ("Git hooks and CI", &["gate", "commit-msg", "report"]),
    ("Setting up and cleaning up", &["demo", "doctor", "install-help", "clean", "uninstall"]),
];

/// The parser of `git stdd`.
pub(super) fn program() -> Command {
    let program = Cli::command();
    let (heading, name_style) = (program.get_styles().get_header(), program.get_styles().get_literal());
    let width = program.get_subcommands().map(|it| it.get_name().len()).max().unwrap_or_default();
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n\n".to_owned();
    for (title, names) in GROUPS {
        template += &format!("{heading}{title}:{heading:#}\n");
        for name in names {
            let about =
                program.find_subcommand(name).and_then(Command::get_about).cloned().unwrap_or_default();
            template += &format!("  {name_style}{name:width$}{name_style:#}  {about}\n");
        }
        template += "\n";
    }
    template += &format!("{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    program.help_template(template)
}

#[test]
fn each_command_is_in_one_group() {
    let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
    let program = program();
    let mut commands: Vec<&str> = program.get_subcommands().map(Command::get_name).collect();
    grouped.sort_unstable();
    commands.sort_unstable();
    assert_eq!(grouped, commands);
}
