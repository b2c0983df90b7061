//! What an installed copy offers: man pages, completions, and the schema of the settings.

use std::path::Path;

use crate::support::{BINARY, Project, eventually, tool};

/// The programs are where `cargo install` puts them.
fn installed() -> Project {
    let project = Project::shell();
    for name in ["git-stdd", "git-damascus"] {
        project.link(&format!("../home/.cargo/bin/{name}"), Path::new(BINARY).with_file_name(name));
    }
    let home = project.outside.join("home");
    project.on_path(home.join(".cargo/bin"))
}

#[test]
#[ignore = "needs man"]
fn git_finds_the_man_pages() {
    let project = installed();
    project.stdd(&["--help"]).says("No manual entry");
    let before = project.fingerprint();
    project.stdd(&["install-help"]).exits(0).says(".cargo/share/man/man1");
    assert_eq!(project.fingerprint(), before);

    project.stdd(&["--help"]).exits(0).says("git stdd [").says("git-stdd-prove(1)");
    project.run("git", &["help", "stdd"]).exits(0).says("0 the gate holds");
    project.run("git", &["damascus", "--help"]).exits(0).says("git-damascus-amber(1)");
    let page = project.run("man", &["git-stdd-mutate"]).exits(0).says("--budget").says("--json");
    assert!(page.stdout.lines().any(|line| line.trim() == "git stdd mutate"), "{page}");
    project.run("man", &["git-stdd-phases-init"]).exits(0).says("git stdd phases init");
}

#[test]
fn a_prefix_holds_everything() {
    let project = installed();
    let home = project.sh("find \"$HOME\"");
    let output = project.at("..").stdd(&["install-help", "--prefix", "stage", "--json"]).exits(0).json();
    let files: Vec<&Path> =
        output["files"].as_array().unwrap().iter().map(|file| Path::new(file.as_str().unwrap())).collect();
    assert!(files.iter().all(|file| file.is_file() && file.starts_with(project.outside.join("stage/share"))));
    assert!(files.iter().any(|file| file.ends_with("man/man1/git-damascus.1")));
    assert_eq!(project.sh("find \"$HOME\""), home);

    project.stdd(&["install-help", "--prefix", "test.sh"]).exits(2).says("choose a writable --prefix");
    project.with("PATH", "/nowhere").run(BINARY, &["install-help"]).exits(2).says("not on PATH");
}

/// A shell in a tmux server of its own, which ends with it.
struct Terminal(Project);

impl Terminal {
    /// `startup` is the shell's file in the home folder, with what its user has there.
    fn open(shell: &str, startup: (&str, &str)) -> Self {
        let project = installed();
        project.git(&["branch", "topic-one"]);
        let told = project.stdd(&["install-help"]).exits(0).stdout;
        let zsh_line = told.split_once("compinit: ").unwrap().1;
        project.write(format!("../home/{}", startup.0), startup.1.replace("LINE\n", zsh_line));
        let terminal = Self(project);
        terminal.tmux(&["new-session", "-d", "-x", "200", shell]);
        eventually("the shell has started", || terminal.screen().contains("ready>"));
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let arguments = [&["-u", "-f", "/dev/null", "-S", "../tmux"], arguments].concat();
        self.0.run(tool("conda/bin/tmux").to_str().unwrap(), &arguments).stdout
    }

    fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    /// The `%` is typed after the tab, so it shows where the cursor went.
    #[track_caller]
    fn completes(&self, typed: &str, expected: &str) -> &Self {
        self.tmux(&["send-keys", "C-u", "C-l"]);
        eventually("the line is empty", || self.screen().trim() == "ready>");
        self.tmux(&["send-keys", typed, "Tab", "%"]);
        eventually("the shell has answered", || self.screen().contains('%'));
        assert_eq!(self.screen().trim(), format!("ready> {expected} %"));
        self
    }

    fn completes_both_programs(&self) -> &Self {
        self.completes("git stdd mut", "git stdd mutate")
            .completes("git stdd mutate --wor", "git stdd mutate --worktree")
            .completes("git -C . stdd commit-msg --format js", "git -C . stdd commit-msg --format json")
            .completes("git stdd phases create-pl", "git stdd phases create-plan")
            .completes("git damascus amb", "git damascus amber")
            .completes("git-stdd doctor --fi", "git-stdd doctor --fix")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux and bash-completion"]
fn bash_completes_through_git() {
    // The bash that comes with macOS is too old for bash-completion.
    let prefix = if cfg!(target_os = "macos") { crate::support::HOMEBREW } else { "/usr" };
    let startup = format!("PS1='ready> '\n. {prefix}/share/bash-completion/bash_completion\n");
    Terminal::open(&format!("{prefix}/bin/bash"), (".bashrc", &startup))
        .completes_both_programs()
        .completes("git stdd check --format=js", "git stdd check --format=json")
        .completes("git stdd check main..topic-", "git stdd check main..topic-one");
}

#[test]
#[ignore = "needs tmux and zsh"]
fn zsh_completes_through_git() {
    Terminal::open("zsh", (".zshrc", "PS1='ready> '\nLINE\nautoload -U compinit\ncompinit -u\n"))
        .completes_both_programs();
}

#[test]
#[ignore = "needs tmux and fish"]
fn fish_completes_through_git() {
    let settings = "function fish_prompt; echo 'ready> '; end\nset fish_autosuggestion_enabled 0\n\
        mkdir -p ~/.local/share/fish/generated_completions ~/.cache/fish/generated_completions\n";
    Terminal::open("fish", (".config/fish/config.fish", settings)).completes_both_programs();
}

#[test]
#[ignore = "needs check-jsonschema"]
fn the_schema_and_the_program_agree() {
    let manual = include_str!("../../docs/settings.md");
    let documented = manual.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let project = Project::new();
    project.write("Makefile", "test:\n\ttrue\n").commit("feat: start").stdd(&["init"]).exits(0);
    let written = project.read(".stdd.toml");
    project.link("../only/git", which::which("git").unwrap());
    let bare = project.clone().with("PATH", project.outside.join("only"));
    let right = [
        include_str!("../../.stdd.toml"),
        &written,
        "",
        "[agent]\ncheck = { \"*.py\" = \"ruff check {file}\" }\n[quality]\nthreshold = 80\nchanged_threshold = 99.5",
        "[[suite]]\nrunner = \"node:test\"\nenv = [\"A\"]\nserial = true",
    ];
    let wrong = [
        "mod = \"strict\"",
        "mode = \"lax\"",
        "max_red = 0",
        "hook_budget = -1",
        "borrow = \"data\"",
        "timeout = 5",
        "[suite]\nrunner = \"cargo\"",
        "[[suite]]\nrunner = \"pytst\"",
        "[[suite]]\ncommand = \" \"",
        "[[suite]]\ncmd = \"make\"",
        "[paths]\ntests = []",
        "[quality]\nthreshold = 101",
        "[rules]\nwaivers = \"off\"",
        "[rules]\nwaiver = \"note\"",
    ];
    let right = right.into_iter().chain(documented).map(|text| (text, true));
    let cases: Vec<_> = right.chain(wrong.map(|text| (text, false))).collect();
    for (index, (text, is_right)) in cases.iter().enumerate() {
        project.write(format!("../cases/{index}.toml"), text).write(".stdd.toml", text);
        // With nothing but git on PATH, no command that the settings name can run.
        let output = bare.run(BINARY, &["doctor"]);
        let is_refused =
            ["cannot use .stdd.toml", "unknown runner"].iter().any(|it| output.stderr.contains(it));
        assert_eq!(is_refused, !is_right, "{text}\n{output}");
    }
    let schema = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/stdd.schema.json");
    let checker = project.at("../cases").on_path(tool("python/bin"));
    checker.run("check-jsonschema", &["--check-metaschema", schema]).exits(0);
    let refused = checker.run("sh", &["-c", "check-jsonschema --schemafile \"$0\" *", schema]).exits(1);
    for (index, (text, is_right)) in cases.iter().enumerate() {
        assert_eq!(refused.stdout.contains(&format!(" {index}.toml::")), !is_right, "{text}\n{refused}");
    }
}

/// It reads an ELF header. On macOS no other kind of program runs.
#[test]
#[cfg(target_os = "linux")]
fn the_programs_are_position_independent() {
    use std::io::Read;
    for program in [env!("CARGO_BIN_EXE_git-stdd"), env!("CARGO_BIN_EXE_git-damascus")] {
        let mut header = [0; 18];
        std::fs::File::open(program).unwrap().read_exact(&mut header).unwrap();
        // ELF gives type 2 to a program with a fixed address.
        assert_eq!(u16::from_ne_bytes([header[16], header[17]]), 3, "{program}");
    }
}

#[test]
fn the_help_groups_every_command_with_the_everyday_ones_first() {
    let help = Project::new().stdd(&["-h"]).exits(0).stdout;
    let below = |heading: &str| -> Vec<&str> {
        let lines = help.lines().skip_while(|line| *line != heading).skip(1);
        lines.map_while(|line| line.split_whitespace().next()).collect()
    };
    assert_eq!(help.lines().nth(4), Some("Every day:"));
    assert_eq!(below("Every day:"), ["review", "prove", "split", "status", "init"]);
    assert!(below("Test strength:").contains(&"mutate"));
    assert!(below("Options:").contains(&"--json"));
}
