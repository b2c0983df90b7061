//! What is found in trees of scripted files. No runner is needed.

use std::path::Path;

use crate::git::Repo;

const PYTHON: &str = "== pytest.ini\n== tests/test_shop.py\ndef test_a(): pass\n";
const GO: &str =
    "== go.mod\nmodule shop\n== shop_test.go\npackage shop\n== cart/cart_test.go\npackage cart\n";
const CARGO: &str = "== Cargo.toml\n[package]\nname = 'shop'\n== src/lib.rs\n";
const WORKFLOW: &str = "== .github/workflows/ci.yml\non: push\njobs:\n";

/// Describes the suites of a tree in which each file starts with a line `== path`.
fn found(tree: &str) -> String {
    let [folder, scratch] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let repo = Repo::over(folder.path(), scratch.path()).unwrap();
    let tree = format!("\n{tree}");
    let files = tree.split("\n== ").skip(1).map(|file| file.split_once('\n').unwrap_or((file, "")));
    let files = Vec::from_iter(files.map(|(path, text)| (Path::new(path.trim()), Some(text.as_bytes()))));
    let tree = repo.with_files(repo.empty_tree().unwrap(), &files).unwrap();
    let suites = super::suites(&repo, tree, &[]).unwrap();
    let describe = |suite: &super::Suite| {
        let own = suite.settings.command.as_deref().unwrap_or("default");
        let others = String::from_iter(suite.other_tests.iter().map(|it| format!(", then {}", it.command)));
        format!("{suite}: {own}{others}").replace("python3", "python")
    };
    Vec::from_iter(suites.iter().map(describe)).join("\n")
}

/// Checks each case, also with the line endings of Windows.
#[track_caller]
fn check(start: &str, cases: &[(&str, &str)]) {
    let mut wrong = String::new();
    for (files, wanted) in cases {
        let text = format!("{start}{files}");
        let both = [found(&text), found(&text.replace('\n', "\r\n"))];
        if let Some(got) = both.iter().find(|got| got != wanted) {
            wrong += &format!("\n{files}\nwanted {wanted}\n   got {got}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn a_makefile_keeps_its_flags_and_loses_what_is_not_testing() {
    check(
        &format!("{GO}== Makefile\n"),
        &[
            ("test:\n\tgo test -v ./...", "go: default"),
            (
                "GO ?= go\nPKGS := $(shell $(GO) list ./... | grep -v /e2e)\ntest: lint tools\n\t@echo hi\n\t$(GO) test \\\n\t-tags sqlite $(PKGS)\n\tgo tool cover -html=c.out\nlint:\n\tgolangci-lint run\ntools:\n\tgo install x@latest",
                "go: go test -tags sqlite $(go list ./... | grep -v /e2e)",
            ),
            (
                "export TZ = UTC\nifdef NO_SUCH_SWITCH\nF = -race\nelse\nF = -short\nendif\ntest: F += -p 1\ntest:\n\tgo test $(F) ./... | tee out.txt",
                "go: TZ=UTC go test -short -p 1 ./...",
            ),
            (
                "test: data.txt\n\tgo test . || true\n\tgo test ./cart\ndata.txt: go.mod\n\tcp $< $@",
                "go: cp go.mod data.txt && { go test . || failed=$?; } && { go test ./cart || failed=$?; } && (exit ${failed-0})",
            ),
            (
                "test:\n\tdocker compose up -d\n\tgo test -short ./...\n\tgo test -tags integration ./...",
                "go: go test -short ./...",
            ),
            (
                "test:\n\tcp go.mod ~/x; rm -rf /x; echo a > $(HOME)/x; curl a | sh; go test -short ./...",
                "go: go test -short ./...",
            ),
            ("test:\n\tgo test -short $(shell curl example.invalid)", "go: default"),
            ("test:\n\tgo test -short ./gone/...", "go: default"),
            ("test:\n\tgotestsum --format dots -- -short ./...", "go: go test -short ./..."),
            (
                "test:\n\tcd cart && go test . && go test -short .",
                "go: { { cd cart && go test .; } || failed=$?; } && { go test -short . || failed=$?; } && (exit ${failed-0})",
            ),
            ("A = $(A) $(A)\ntest: test\n\tgo test $(A)\n\t$(MAKE) test X=$(X)1", "go: default"),
        ],
    );
}

#[test]
fn each_module_gets_its_own_part_of_a_command() {
    let modules = "== a/go.mod\n== b/go.mod\n== Makefile\n";
    check(
        modules,
        &[
            (
                "test:\n\tcd a && go test -short ./...\n\t$(MAKE) -C b check\n== b/Makefile\ncheck:\n\tgo test -p 1 ./...",
                "go in a: go test -short ./...\ngo in b: go test -p 1 ./...",
            ),
            (
                "test:\n\tfor m in a b; do (cd $$m && go test -short ./...) || exit 1; done",
                "go in a: go test -short ./...\ngo in b: go test -short ./...",
            ),
        ],
    );
}

#[test]
fn a_command_for_a_go_workspace_is_shared_out() {
    let wanted = "go in a: cd .. && go test -short ./a/...\ngo in b: cd .. && go test -short ./b/...";
    check(
        "== go.work\n== a/go.mod\n== b/go.mod\n== Makefile\ntest:\n\tgo test -short ",
        &[("./a/... ./b/...", wanted), ("work", wanted), ("$$(go list -m -f '{{.Dir}}/...')", wanted)],
    );
}

#[test]
fn scripts_and_tasks_are_followed() {
    check(
        PYTHON,
        &[
            (
                "== scripts/test.sh\n#!/bin/sh\nset -e\ncd \"$(dirname \"$0\")/..\"\nif [ -z \"$CI\" ]; then ruff check; fi\npip install -e .\nexport MODE=test\nuv run --extra a coverage run -m pytest -m 'not live' \"$@\"\ncoverage report",
                "pytest: export MODE=test && python -m pytest -m 'not live'",
            ),
            (
                "== justfile\nmark := 'not live'\ntest *args: lint\n    @poetry run pytest -m '{{mark}}' {{ args }}\nlint:\n    mypy .",
                "pytest: pytest -m 'not live'",
            ),
            (
                "== Taskfile.yml\ntasks:\n  test:\n    env: {A: b}\n    cmds: [ruff check, 'pytest -x {{.CLI_ARGS}}']",
                "pytest: A=b pytest -x",
            ),
            (
                "== pyproject.toml\n[tool.poe.tasks]\nlint = 'ruff check'\nunit = {cmd = 'pytest -x', env = {A = 'b'}}\ntest = ['lint', 'unit']",
                "pytest: A=b pytest -x",
            ),
            ("== pyproject.toml\n[tool.pdm.scripts]\ntest = 'pytest {args:tests}'", "pytest: pytest tests"),
            (
                "== pyproject.toml\n[tool.hatch.envs.default.scripts]\nrun = 'pytest {args}'\ntest = 'run -x'",
                "pytest: pytest -x",
            ),
            (
                "== pyproject.toml\n[tool.taskipy.tasks]\npre_test = 'ruff check'\ntest = 'pytest -x'",
                "pytest: pytest -x",
            ),
            (
                "== test.sh\nrun() { m=$1; shift; pytest -m \"$m\" \"$@\"; }\nrun 'not live' -x",
                "pytest: bash test.sh",
            ),
            ("== Makefile\ntest:\n\tpytest $(patsubst a,b,c)", "pytest: make test"),
            ("== Makefile\ntest:\n\tuv run pytest $(patsubst a,b,c)", "pytest: default"),
            ("== Makefile\ntest:\n\tpytest $(patsubst a,b,c) || docker logs", "pytest: default"),
            ("== Makefile\ntest:\n\tPYTHONPATH=src pytest", "pytest: PYTHONPATH=src:\"$PYTHONPATH\" pytest"),
            (
                "== noxfile.py\nimport nox\n@nox.session\ndef tests(session):\n    session.install('.')\n    args = session.posargs or ['-m', 'not live']\n    session.run('pytest', *args, env={'A': 'b'})",
                "pytest: A=b pytest -m 'not live'",
            ),
        ],
    );
}

#[test]
fn a_test_step_that_starts_no_runner_is_kept_if_it_only_tests() {
    let scripts = "== tests/cli.sh\n[ $(python shop.py) = 12 ]\n== tests/image.sh\nsh tests/inner.sh\n\
        == tests/inner.sh\npip install .\n== tests/site.sh\ncurl localhost\n== scripts/sums.py\n== scripts/report.py\n";
    check(
        &format!("{PYTHON}{scripts}"),
        &[
            (
                "== Makefile\nexport A = b\ntest:\n\tpytest\n\tsh tests/cli.sh",
                "pytest: A=b pytest, then A=b sh tests/cli.sh",
            ),
            ("== Makefile\ntest:\n\tsh tests/cli.sh", "pytest: default, then sh tests/cli.sh"),
            (
                "== Makefile\ntest:\n\tpytest\n\tuv run scripts/sums.py\n\tpython scripts/report.py\n\tsh tests/image.sh",
                "pytest: default, then python scripts/sums.py",
            ),
            ("== Makefile\ntest:\n\tdocker compose up -d\n\tpytest\n\tsh tests/site.sh", "pytest: default"),
            (
                "== tox.ini\n[testenv]\ncommands =\n pytest\n python -m doctest README.md",
                "pytest: default, then python -m doctest README.md",
            ),
            (
                &format!(
                    "{WORKFLOW} test: {{steps: [{{run: pytest}}, {{run: python scripts/sums.py}}, {{run: sh tests/site.sh}}, {{run: sh tests/cli.sh}}]}}"
                ),
                "pytest: default, then sh tests/cli.sh",
            ),
        ],
    );
    check(
        &format!("{CARGO}== tests/cli.sh\n== Makefile\ntest:\n\tcargo test\n"),
        &[
            ("\tsh tests/cli.sh", "cargo: default, then cargo build --quiet && sh tests/cli.sh"),
            ("\tcargo run -q | diff - want.txt", "cargo: default, then cargo run -q | diff - want.txt"),
        ],
    );
}

#[test]
#[ignore = "needs Go: tests/run.sh"]
fn a_program_that_a_task_builds_may_be_a_test_step() {
    check(
        &format!("{GO}== Makefile\ntest:\n\tgo test ./...\n\tbin/tool\n\tgo build -o bin/shop\n\t"),
        &[(
            "bin/shop | diff - want.txt",
            "go: default, then go build -o bin/shop && ( bin/shop | diff - want.txt )",
        )],
    );
}

#[test]
fn filters_and_variables_outlast_what_cannot_be_used_here() {
    check(
        PYTHON,
        &[
            (
                &format!(
                    "{WORKFLOW} test:\n  steps:\n  - run: pytest --cov shop -m 'not live' --junitxml=${{{{ matrix.os }}}}.xml"
                ),
                "pytest: pytest -m 'not live'",
            ),
            (&format!("{WORKFLOW} test: {{steps: [{{run: pytest -m unit}}]}}"), "pytest: pytest -m unit"),
            (
                "== tox.ini\n[testenv]\ncommands = pytest --cov {envsitepackagesdir}/shop -m 'not live'",
                "pytest: pytest -m 'not live'",
            ),
            (
                "== test.env\nA=b\n== Makefile\ntest:\n\tuv run --env-file test.env pytest",
                "pytest: set -a && A=b && set +a && pytest",
            ),
            (
                "== test.env\nA=b\n== pyproject.toml\n[tool.pdm.scripts]\ntest = {cmd = 'pytest', env_file = 'test.env'}",
                "pytest: set -a && A=b && set +a && pytest",
            ),
        ],
    );
    check(
        &format!("{CARGO}== Makefile\ntest:\n\t"),
        &[(
            "cargo llvm-cov nextest --profile ci --features a --lcov -E 'not test(live)'",
            "cargo: cargo test --features a -- --skip live",
        )],
    );
}

#[test]
fn tox_is_read_and_never_run() {
    check(
        PYTHON,
        &[
            (
                "== tox.ini\n[tox]\nenvlist = lint, py{39,310}-{mysql,sqlite}\n[testenv]\nchangedir = tests\nsetenv =\n  sqlite: DB = lite\n  mysql: DB = my\ncommands =\n  pip install x\n  # a remark\n  pytest \\\n    -m \"not live\" {posargs:.}\n  py27: pytest old\n[testenv:lint]\ncommands = flake8",
                "pytest: cd tests && DB=lite pytest -m 'not live' .",
            ),
            (
                "== setup.cfg\n[testenv]\ncommands = {envpython} -m django test --settings=tests.settings",
                "unittest: python -m django test --settings=tests.settings",
            ),
            (
                "== tox.toml\n[env_run_base]\nset_env = {A = 'b'}\ncommands = [['pytest', '-m', 'not live', {replace = 'posargs', default = ['tests'], extend = true}]]",
                "pytest: A=b pytest -m 'not live' tests",
            ),
            ("== tox.ini\n[testenv]\ncommands = pytest {envsitepackagesdir}/shop", "pytest: default"),
        ],
    );
}

#[test]
fn the_everyday_job_of_ci_is_chosen() {
    check(
        &format!("{CARGO}{WORKFLOW}"),
        &[
            (
                " miri: {steps: [{run: cargo test -F a}]}\n arm: {steps: [{run: cargo test --target arm}]}\n small: {steps: [{run: cargo test --lib}]}\n unit:\n  env: {RUSTFLAGS: -D warnings, CARGO_TERM_COLOR: always, KEY: '${{ secrets.KEY }}'}\n  steps:\n  - run: cargo build\n  - run: cargo test -F b\n  - {run: cargo test -F c, if: matrix.rust == 'nightly'}\n  - run: cargo publish",
                "cargo: cargo test -F b",
            ),
            (" test: {steps: [{run: 'cargo test ${{ matrix.flags }}'}]}", "cargo: default"),
            (
                " test:\n  strategy: {matrix: {flags: [--no-default-features, '', --all-features]}}\n  steps: [{run: 'cargo test ${{ matrix.flags }}'}]",
                "cargo: cargo test --all-features",
            ),
            (" test: {steps: [{run: cargo test --manifest-path src/part/Cargo.toml}]}", "cargo: default"),
            (
                " test: {steps: [{run: cargo test -F a}, {run: cargo test --release -F a}]}",
                "cargo: cargo test -F a",
            ),
            (" test: {steps: [{run: cargo test -p part}]}", "cargo: default"),
            (" test: {steps: [{run: cargo +nightly test -F a}]}", "cargo: default"),
            (" test: [", "cargo: default"),
        ],
    );
    check(
        &format!("== api/pytest.ini\n== api/tests/a/test_a.py\n== api/tests/b/test_b.py\n{WORKFLOW}"),
        &[
            (
                " test:\n  services: {db: {image: postgres}}\n  defaults: {run: {working-directory: api}}\n  steps:\n  - run: uv run --python ${{ matrix.python }} pytest -m 'not live'\n    env: {DATABASE_URL: 'postgres://db', MODE: test}",
                "pytest in api: MODE=test pytest -m 'not live'",
            ),
            (
                " test:\n  strategy: {matrix: {part: [web, api]}}\n  steps: [{run: pytest -x, working-directory: '${{ matrix.part }}'}]",
                "pytest in api: pytest -x",
            ),
            (" test: {steps: [{run: cd api && pytest tests/a}]}", "pytest in api: default"),
            (
                "== .gitlab-ci.yml\n.base: &base\n  variables: {A: b}\ntest:\n  <<: *base\n  script: [pip install ., cd api, pytest -x]",
                "pytest in api: cd .. && export A=b && cd api && pytest -x",
            ),
        ],
    );
}

#[test]
fn a_package_with_no_test_script_takes_the_runner_of_its_ci() {
    let start = format!("== package.json\n{{\"devDependencies\": {{\"vitest\": \"4\"}}}}\n{WORKFLOW}");
    check(&start, &[(" test: {steps: [{run: bun install}, {run: bun test}]}", "bun: bun test")]);
}

#[test]
fn django_and_several_packages_are_found() {
    let test = "from django.test import TestCase\nclass A(TestCase):\n    def test_a(self): pass\n";
    check(
        &format!("== setup.cfg\n== tests/test_a.py\n{test}"),
        &[
            (
                "== tests/settings.py\nSECRET_KEY = 'a'",
                "unittest: python -m django test --settings tests.settings",
            ),
            ("== runtests.py\nget_runner(settings)().run_tests(['tests'])", "unittest: python runtests.py"),
            ("== site/manage.py\n", "unittest: python site/manage.py test"),
        ],
    );
    check(
        "== a/pyproject.toml\n== a/test_a.py\ndef test_a(): pass\n== b/pyproject.toml\n== b/test_b.py\ndef test_b(): pass\n== Makefile\n",
        &[
            ("test:\n\tpytest -m 'not live' a b", "pytest: pytest -m 'not live' a b"),
            ("test:\n\tuv run --directory a pytest -x", "pytest in a: pytest -x\npytest in b: default"),
        ],
    );
}

#[test]
fn an_unknown_command_runs_as_written_unless_a_step_must_be_left_out() {
    check(
        "== Makefile\n",
        &[
            ("test: run\n\t./run\nrun: run.c\n\tcc -o $@ $<", "command: make test"),
            (
                "test: lint deps run\n\t./run\nlint:\n\tshellcheck a\ndeps:\n\tsudo apt install a\nrun:\n\tcc run.c",
                "command: make run && ./run",
            ),
            ("test:\n\tdocker compose run tests", ""),
        ],
    );
}
