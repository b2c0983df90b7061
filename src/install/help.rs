//! Man pages and shell completions, made from the parsers. `cargo install` places only programs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::store;

const ZSH_FOLDER: &str = "zsh/site-functions";

/// Git's completion calls `_git_NAME` for `git NAME`, with its own `words`, `cur` and `prev`.
const BASH_BRIDGE: &str = r#"
complete -F _git__@NAME@ -o bashdefault -o default git-@NAME@

_git_@NAME@() {
    local at=${__git_cmd_idx:-1} word=$cur before=$prev reply replies
    local COMP_WORDS=(git-@NAME@ "${words[@]:at+1}") COMP_CWORD=$((cword - at))
    [[ $cur == --*=* ]] && before=${cur%%=*} word=${cur#*=} COMP_CWORD=$((COMP_CWORD + 1))
    _git__@NAME@ git-@NAME@ "$word" "$before"
    replies=("${COMPREPLY[@]}") COMPREPLY=()
    # Options would otherwise hide commits and files.
    for reply in "${replies[@]}"; do
        [[ $word != -* && $reply == -* ]] || COMPREPLY+=("$reply")
    done
    if ((${#COMPREPLY[@]})); then
        compopt +o nospace 2>/dev/null
    elif [[ " @TAKE_COMMITS@ " == *" ${COMP_WORDS[1]:-none} "* ]]; then
        __git_complete_revlist
    fi
}
"#;

const FISH_BRIDGE: &str = "# Other versions hand `git @NAME@` to the completions of git-@NAME@ by themselves.
if test $version = 3.6.0
    complete -c git -f -n '__fish_git_using_command @NAME@' -a '(__fish_git_complete_custom_command @NAME@)'
end
";

pub(crate) struct Places {
    pub(crate) pages: PathBuf,
    /// Holds a folder for each shell.
    pub(crate) data: PathBuf,
}

impl Places {
    pub(crate) fn below(prefix: &Path) -> Result<Self> {
        let data = std::path::absolute(prefix)?.join("share");
        Ok(Self { pages: data.join("man/man1"), data })
    }

    /// Finds the user's own places. `man` looks beside each folder of `PATH`, and shells in the data folder.
    pub(crate) fn of_user() -> Result<Self> {
        let program = which::which("git-stdd")
            .context("git-stdd is not on PATH, so man would not find its pages; add it, or give --prefix")?;
        let prefix = program.ancestors().nth(2).unwrap_or(Path::new("/"));
        let chosen = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let data = chosen.or_else(|| Some(dirs::home_dir()?.join(".local/share")));
        Ok(Self { data: data.context("no home folder is known; give --prefix")?, ..Self::below(prefix)? })
    }

    pub(crate) fn zsh_line(&self) -> Result<String> {
        Ok(format!("fpath+=({})", shlex::try_quote(&self.data.join(ZSH_FOLDER).to_string_lossy())?))
    }
}

/// Returns the files that it wrote.
pub(crate) fn install(programs: &[Command], places: &Places) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for program in programs {
        for command in every_command(program) {
            let (name, page) = page(command)?;
            files.push((places.pages.join(name), page));
        }
        files.extend(completions(program).map(|(path, script)| (places.data.join(path), script)));
    }
    for (path, content) in &files {
        store::write(path, content).context("cannot install the help; choose a writable --prefix")?;
    }
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

/// The program and its subcommands at every depth, each with its full name and inherited options.
pub(crate) fn every_command(program: &Command) -> Vec<Command> {
    fn with_descendants(command: &Command) -> Vec<Command> {
        let shown = command.get_subcommands().filter(|it| !it.is_hide_set());
        std::iter::once(command.clone()).chain(shown.flat_map(with_descendants)).collect()
    }
    let mut program = program.clone().disable_help_subcommand(true);
    program.build();
    with_descendants(&program)
}

fn page(command: Command) -> Result<(String, Vec<u8>)> {
    let examples = command.get_after_help().map(|text| examples(&text.to_string())).unwrap_or_default();
    let man = Man::new(command.after_help(None::<&str>))
        .source(concat!("git-stdd ", env!("CARGO_PKG_VERSION")))
        .date("\"\"");
    let mut page = Vec::new();
    man.render(&mut page)?;
    examples.to_writer(&mut page)?;
    Ok((man.get_filename(), page))
}

/// Keeps each indented command on its line, where man would fill them into a paragraph.
fn examples(text: &str) -> Roff {
    let mut roff = Roff::new();
    roff.control("SH", ["EXAMPLES"]);
    for line in text.lines().filter(|line| !["Example:", "Examples:"].contains(line)) {
        match line.strip_prefix("  ") {
            Some(command) => roff.control("nf", []).text([roman(command)]).control("fi", []),
            None if line.is_empty() => roff.control("PP", []),
            None => roff.text([roman(line)]),
        };
    }
    roff
}

fn completions(program: &Command) -> [(String, Vec<u8>); 4] {
    let name = program.get_name();
    let script = |shell: Shell, name: &str| {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut program.clone(), name, &mut script);
        script
    };
    let takes_commits = |command: &&Command| {
        command.get_positionals().any(|it| ["change", "range"].contains(&it.get_id().as_str()))
    };
    let take_commits: Vec<&str> =
        program.get_subcommands().filter(takes_commits).map(Command::get_name).collect();
    let bridge = |template: &str| {
        let text = template.replace("@NAME@", name.trim_start_matches("git-"));
        text.replace("@TAKE_COMMITS@", &take_commits.join(" ")).into_bytes()
    };
    // Given a name with a hyphen, clap_complete writes a bash script that completes no subcommand.
    let bash = [script(Shell::Bash, &name.replace('-', "__")), bridge(BASH_BRIDGE)].concat();
    [
        (format!("bash-completion/completions/{name}"), bash),
        (format!("{ZSH_FOLDER}/_{name}"), script(Shell::Zsh, name)),
        (format!("fish/vendor_completions.d/{name}.fish"), script(Shell::Fish, name)),
        (format!("fish/vendor_conf.d/{name}.fish"), bridge(FISH_BRIDGE)),
    ]
}
