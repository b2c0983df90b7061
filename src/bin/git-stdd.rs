//! The `git stdd` command.

fn main() -> std::process::ExitCode {
    git_stdd::main()
}
