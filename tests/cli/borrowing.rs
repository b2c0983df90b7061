//! What a sandbox borrows is its own copy, and is the same as the user's at the start of each trial.

use crate::support::{Project, tool};

fn borrowing(names: &str) -> Project {
    let project = Project::shell();
    project.write(".gitignore", "node_modules\ndata\n.venv\n");
    project
        .write(".stdd.toml", format!("borrow = [{names}]\n{}", project.read(".stdd.toml")))
        .commit("start");
    project
}

/// Each file must hold `mine` when a trial starts, and is then overwritten.
fn overwrites(project: &Project, files: &str) {
    let check = format!("for it in {files}; do grep -qx mine \"$it\" || exit 127; done\n");
    project
        .append("test.sh", &format!("{check}for it in {files}; do echo test > \"$it\"; done\n"))
        .fix_shell();
    let before = project.at("..").sh("find . -name home -prune -o -name '*.txt' -type f -exec cat {} +");
    project.proves("proven");
    assert_eq!(
        project.at("..").sh("find . -name home -prune -o -name '*.txt' -type f -exec cat {} +"),
        before
    );
}

#[test]
fn no_link_lets_a_test_write_to_the_users_files() {
    let project = borrowing("'data'");
    let files = "node_modules/a/a.txt node_modules/.pnpm/b/node_modules/b/b.txt data/c.txt ../store/node_modules/d/d.txt \
        ../store/node_modules/e/e.txt ../library/f.txt ../common/g.txt";
    for file in files.split_whitespace() {
        project.write(file, "mine\n");
    }
    project
        .link("node_modules/b", ".pnpm/b/node_modules/b")
        .link("data/latest", project.root.join("data/c.txt"))
        .link("data/package", project.root.join("node_modules/a"))
        .link("node_modules/d", project.outside.join("store/node_modules/d"))
        .link("node_modules/@own/f", "../../../library")
        .link("data/g", project.outside.join("common/g.txt"))
        .link("data/unborn", project.outside.join("common/unborn.txt"))
        .link("data/everything", &project.outside)
        .link("data/loop", project.root.join("data/loop"));
    project.append("test.sh", "echo test > data/unborn\n");
    overwrites(
        &project,
        "node_modules/a/a.txt node_modules/b/b.txt data/latest data/package/a.txt node_modules/d/d.txt \
         node_modules/d/../e/e.txt node_modules/@own/f/f.txt data/g",
    );
}

#[test]
fn a_large_copy_is_put_right_though_the_tests_do_not_wait_for_its_comparison() {
    let project = borrowing("");
    project.write("node_modules/a/a.txt", "mine\n").sh("cd node_modules/a; seq 5000 | xargs touch");
    overwrites(&project, "node_modules/a/a.txt");
    project.replace("test.sh", "echo test > \"$it\"", "true").proves("proven");
    project.write("node_modules/a/a.txt", "ours\n").replace("test.sh", "mine", "ours").proves("proven");
}

#[test]
fn a_folder_that_is_itself_a_link_is_copied_too() {
    let project = borrowing("");
    project.write("../main/node_modules/a/a.txt", "mine\n").link("node_modules", "../main/node_modules");
    overwrites(&project, "node_modules/a/a.txt");
}

#[test]
fn a_copy_follows_the_users_installs_and_is_not_made_twice() {
    let project = borrowing("");
    project
        .write("node_modules/a/version", "1.0")
        .write("node_modules/gone/a", "")
        .write("node_modules/same/a", "");
    project.write("node_modules/.cache/built", "").append(
        "test.sh",
        "echo $(cat node_modules/a/version; ls -A node_modules) > \"$OUTSIDE/seen\"\n\
         ls -i node_modules/same/a >> \"$OUTSIDE/inodes\"; mkdir node_modules/.cache\n",
    );
    // Some installers give every file the same time.
    let install = "touch -t 198510260815 node_modules/a/version";
    project.sh(install);
    project.fix_shell().proves("proven");
    assert_eq!(project.read("../seen"), "1.0a gone same\n");
    project
        .write("node_modules/a/version", "1.1")
        .write("node_modules/new/a", "")
        .sh("rm -r node_modules/gone");
    project.sh(install);
    project.proves_with(&["--fresh"], "proven");
    assert_eq!(project.read("../seen"), "1.1a new same\n");
    assert_eq!(project.sh("sort -u ../inodes").lines().count(), 1);
}

#[test]
#[ignore = "needs Python: tests/run.sh"]
fn a_virtual_environment_is_copied_whether_it_is_in_the_checkout_or_activated() {
    for place in [".venv", "../active", "../linked"] {
        let project = borrowing("");
        project.clone().on_path(tool("python/bin")).sh(&format!(
            "python3 -m venv --without-pip {place}; cd {place}; echo mine > \"$(echo lib/*/site-packages)/rates.txt\"
             printf '#!/bin/sh\\nexec \"%s/bin/python\" \"$@\"\\n' \"$(pwd -P)\" > bin/tool; chmod +x bin/tool"
        ));
        let environment = project.root.join(place).canonicalize().unwrap();
        let project = match place {
            ".venv" => project,
            // Its scripts name it in their first lines, and the copy has a space in its path.
            "../linked" => {
                let tool = format!("#!{}/bin/python\nimport sys\nexec(sys.argv[2])\n", environment.display());
                project.script("../linked/bin/tool", &tool).link(".venv", place).clone()
            }
            _ => project.on_path(environment.join("bin")).with("VIRTUAL_ENV", environment),
        };
        overwrites(&project, "\"$(tool -c 'import site; print(site.getsitepackages()[0])')/rates.txt\"");
    }
}

#[test]
fn no_link_or_variable_that_names_the_checkout_leads_there() {
    let project = borrowing("'data'");
    project.write("data/a.txt", "mine\n").write("../common/b.txt", "mine\n").sh("chmod +x ../common/b.txt");
    project.link("latest", project.root.join("data")).link("data/b", project.outside.join("common/b.txt"));
    project.write("dev.txt", "mine\n").write("cache/tool", "tool\n").append(".gitignore", "dev.txt\ncache\n");
    let project =
        project.at(".").with("DATABASE_URL", format!("sqlite:///{}/dev.txt", project.root.display()));
    let project = project.at(".").with("TOOL_CACHE", project.root.join("cache"));
    let test =
        "echo test > \"${DATABASE_URL#sqlite:///}\" && grep -q tool \"$TOOL_CACHE/tool\" || exit 127\n";
    project.append("test.sh", test).commit("test: write");
    overwrites(&project, "latest/a.txt data/b");
}

#[test]
fn a_secret_in_a_borrowed_folder_is_masked_and_not_kept() {
    let project = borrowing("'data'");
    project.write("data/a/b/c/.env", "DB_PASSWORD=q8Zr41mmKx0p\n");
    project.write("data/secrets.yaml", "db:\n  password: Yt77bnw2LLe9\n");
    project.write("data/credentials.json", r#"{"user":"shop","api_key":"Jj2k9vvQa5Tz"}"#);
    let test = "echo seen $(cat data/a/b/c/.env data/*.* | grep -oE '[a-zA-Z0-9]{12}'); exit 1\n";
    let output = project.fix_shell().append("test.sh", test).stdd(&["prove"]).says("seen *** *** ***");
    let kept = project.sh("grep -rlE 'q8Zr41|Yt77bn|Jj2k9v' .git ../home || true");
    assert_eq!(kept, "", "{output}");
}
