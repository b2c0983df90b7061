//! The same findings in each format, and shards merged into one result.

mod formats;
mod page;
mod shards;
mod unwritten;

use crate::support::{Project, Shop};

const HOSTILE: &str =
    "<img src=x onerror=alert(1)> [a](http://example.invalid) @team #1 | `` ` *b* 100%\u{1b}[2J";

/// Runs a command with `--json`, and keeps what it prints outside the repository.
#[track_caller]
fn save(project: &Project, name: &str, command: &str) -> String {
    let output = project.stdd(&command.split(' ').chain(["--json"]).collect::<Vec<_>>());
    assert!(matches!(output.code, Some(0 | 1)), "{output}");
    project.write(format!("../{name}.json"), output.stdout);
    format!("../{name}.json")
}

/// A guarded line, one with a survivor, an unguarded one, and markup in a subject, a test's name, a path and the code.
fn branch() -> Shop {
    let shop = Shop::python();
    let project = &shop.project;
    shop.play("red; fix; green");
    let test = "\n@pytest.mark.parametrize('name', ['<b>x</b>'])\ndef test_tip(name):\n    assert shop.tip(100) == 3  # </pre><script>\n";
    project.append("tests/test_shop.py", test);
    project
        .append("shop.py", "\ndef tip(total):\n    if total > 50:\n        return 3\n")
        .commit("feat: tips");
    project
        .write("odd, <i>:%.py", "def banner():\n    return '</td><script>alert(1)</script>'\n")
        .commit(&format!("feat: {HOSTILE}"));
    shop
}
