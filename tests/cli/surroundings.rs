//! A sandbox looks like the checkout: its name, its neighbours, and the packages that a worktree finds elsewhere.

use crate::support::{Project, tool};

/// The project's tests cannot load unless this shell condition holds.
fn requiring<'p>(project: &'p Project, condition: &str) -> &'p Project {
    project.append("test.sh", &format!("{condition} || exit 127\n")).commit("test: require it").fix_shell()
}

#[test]
fn a_sandbox_has_the_name_of_whichever_worktree_it_serves() {
    let project = Project::shell();
    project.write(".gitignore", "node_modules\n").write("node_modules/a/a.js", "");
    requiring(&project, "[ \"${PWD##*/}\" = \"$NAME\" -a -e node_modules/a/a.js ]").commit("fix");
    project.sh("git worktree add -q ../second; cp -R node_modules ../second");
    for name in ["the project", "second", "the project"] {
        project.at(&format!("../{name}")).with("NAME", name).proves_with(&["--fresh"], "proven");
    }
    assert_eq!(project.sandboxes().len(), 1);
}

#[test]
fn no_dot_folder_lies_above_a_sandbox_unless_the_user_chose_one() {
    let home = tempfile::Builder::new().prefix("home").tempdir().unwrap();
    let project = Project::shell();
    let project = project
        .at(".")
        .with("HOME", home.path())
        .with("GIT_CONFIG_GLOBAL", project.outside.join("home/.gitconfig"));
    requiring(&project, "pwd > \"$OUTSIDE/place\"").proves("proven");
    assert!(!project.read("../place").contains("/."), "{}", project.read("../place"));
    project.stdd(&["clean"]).says("1 sandbox");
    project.at(".").with("XDG_CACHE_HOME", home.path().join(".chosen")).proves("proven");
    assert!(project.read("../place").contains("/.chosen/git-stdd/"));
    // An agent's sandbox may let us write to the cache folder alone.
    project.sh("rm -rf ~/git-stdd-sandboxes; touch ~/git-stdd-sandboxes");
    project.proves_with(&["--fresh"], "proven");
}

#[test]
fn projects_beside_the_checkout_are_copied_with_those_that_they_use() {
    let project = Project::shell();
    project.write("go.mod", "replace fees => ../fees\r\n").link("common", "../common");
    project
        .write("../fees/Cargo.toml", "rates = { path = \"../all of it/crates/rates\" }\n")
        .write("../fees/target/big", "");
    project
        .write("../all of it/Cargo.toml", "[workspace]\n")
        .write("../all of it/crates/rates/rate", "mine\n");
    project.write("../common/note", "mine\n").write("../unrelated/note", "");
    let condition = "[ ! -e ../fees/target -a ! -e ../unrelated -a ! -e ../litter -a -e '../all of it/Cargo.toml' ] && \
        grep -qx mine common/note && grep -qx mine '../all of it/crates/rates/rate' && echo test | tee common/note ../litter";
    requiring(&project, condition).proves("proven");
    assert_eq!(project.read("../common/note"), "mine\n");
    project.write("../common/note", "changed\n").stdd(&["prove"]).exits(2);
}

#[test]
fn what_worktreeinclude_lists_is_borrowed_unless_it_is_a_build() {
    let project = Project::shell();
    project
        .write(".gitignore", "*.local\ndist\n")
        .write(".worktreeinclude", "\u{feff}# Mine\r\n\r\n*.local\r\n!b.local\r\ndist/\r\n");
    project.write("a.local", "").write("b.local", "").write("dist/a", "").commit("chore: list them");
    project
        .append("test.sh", "ls | grep -E 'local|dist' > \"$OUTSIDE/seen\"; true\n")
        .fix_shell()
        .proves("proven");
    assert_eq!(project.read("../seen"), "a.local\n");
}

#[test]
#[ignore = "needs Node: tests/run.sh"]
fn a_worktree_uses_the_main_checkouts_packages_and_its_own_code() {
    for (place, link) in
        [(".claude/worktrees/task", "true"), ("../task", "ln -s '../the project/node_modules' .")]
    {
        let project = Project::node("node --test");
        project
            .write(".gitignore", "node_modules\n.claude\n")
            .write("node_modules/fee/index.js", "module.exports = 1;");
        project
            .write("shop/index.js", "module.exports = require('fee') + 1;")
            .link("node_modules/shop", "../shop");
        project.commit("start").sh(&format!("git worktree add -q {place}; cd {place}; {link}"));
        let test = "require('node:test')('fee', () => require('node:assert').equal(require('shop'), 3));";
        // The main checkout has the fix too, so a link that led there would pass without it.
        for checkout in [&project, &project.at(place)] {
            checkout.replace("shop/index.js", "+ 1", "+ 2");
        }
        project.at(place).write("a.test.js", test).proves("proven");
    }
}

#[test]
#[ignore = "needs Python: tests/run.sh"]
fn a_worktree_with_the_main_checkouts_editable_install_runs_its_own_code() {
    let project = Project::python();
    project
        .write("src/shop/__init__.py", "def fee():\n    return 1\n")
        .write("tests/__init__.py", "")
        .commit("start");
    project.sh("python3 -m venv --without-pip .venv; echo \"$PWD/src\" > \"$(echo .venv/lib/*/site-packages)/shop.pth\"");
    project.sh("git worktree add -q ../task");
    for checkout in [&project, &project.at("../task")] {
        checkout.replace("src/shop/__init__.py", "1", "2");
    }
    let test = "import shop, unittest\nclass T(unittest.TestCase):\n    def test_fee(self):\n        assert shop.fee() == 2\n";
    project.at("../task").write("tests/test_shop.py", test).proves("proven");
}

#[test]
#[ignore = "needs git-lfs: tests/run.sh"]
fn a_clone_that_skips_smudging_lends_the_content_that_it_has_and_fetches_none() {
    let project = Project::shell().on_path(tool("conda/bin"));
    project
        .sh("git lfs install --local --skip-smudge; git lfs track '*.bin'; echo gone > gone.bin; git add .");
    project.sh("git commit -qm gone; rm -r .git/lfs gone.bin; git checkout gone.bin; echo here > here.bin");
    requiring(&project, "grep -qx here here.bin && grep -q sha256 gone.bin").proves("proven");
}

#[test]
fn a_filter_that_keeps_its_key_in_the_git_folder_works_for_tests_and_for_split() {
    let project = Project::shell();
    let filter = "sh -c 'test -f \"$(git rev-parse --git-dir)/git-crypt/keys/default\" && tr a-z n-za-m'";
    project
        .write(".git/git-crypt/keys/default", "key")
        .write(".gitattributes", "*.secret filter=git-crypt\n");
    for (name, value) in [("clean", filter), ("smudge", filter), ("required", "true")] {
        project.git(&["config", &format!("filter.git-crypt.{name}"), value]);
    }
    project.write("a.secret", "plain\n");
    requiring(&project, "touch a.secret; git diff --quiet a.secret && grep -qx plain a.secret")
        .proves("proven");
    project.stdd(&["split", "--apply"]).exits(0);
}

#[test]
fn a_script_can_write_to_cargos_folder_before_cargo_has_run() {
    let project = Project::shell();
    project.write("Cargo.toml", "");
    requiring(&project, "mkdir -p target/reports").proves("proven");
}
