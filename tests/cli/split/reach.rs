//! Grouping by what tests run and need, and what documents say.

use crate::support::Project;

/// Two handlers that the tests know only by their addresses, and a change to each.
fn served() -> Project {
    let project = Project::python().lean();
    project.write("app.py", "import pages\n\nROUTES = {'/a': pages.first, '/b': pages.second}\n\n\ndef get(url):\n    return ROUTES[url]()\n");
    project.write("pages.py", "def first():\n    return 1\n\n\ndef second():\n    return 2\n");
    project.write("test_site.py", "from app import get\n\n\ndef test_up():\n    assert get('/a')\n").start();
    project.replace("pages.py", "1", "10").replace("pages.py", "2", "20").append(
        "test_site.py",
        "\n\ndef test_the_shop_counts_twenty():\n    assert get('/b') == 20\n\n\ndef test_the_cart_counts_ten():\n    assert get('/a') == 10\n",
    );
    project
}

#[test]
#[ignore = "needs pytest"]
fn a_test_goes_with_the_code_that_it_reaches_and_gives_it_its_subject() {
    let project = served();
    project.stdd(&["split"]).exits(0).says("There was no reach to use");
    let expected = [
        "fix(pages): the cart counts ten | pages.py test_site.py",
        "fix(pages): the shop counts twenty | pages.py test_site.py",
    ];
    assert_eq!(project.split(&["--apply"]).exits(0).never_says("regrouped").outline(), expected);
    project.stdd(&["check", "--strict", "base..HEAD"]).exits(0);
    project.split(&["--undo"]).exits(0);
    let plan = project.split(&[]).exits(0);
    assert_eq!(
        (plan.json()["reach"].as_bool(), plan.outline()),
        (Some(true), expected.map(String::from).into())
    );
}

#[test]
#[ignore = "needs pytest"]
fn a_test_goes_with_what_it_needs_and_not_with_all_that_it_runs() {
    let project = served();
    project.replace("app.py", "ROUTES[url]()", "ROUTES[url.lower()]()");
    project.append("test_site.py", "\n\ndef test_addresses_may_be_in_capitals():\n    assert get('/A')\n");
    assert_eq!(
        project.split(&["--apply"]).exits(0).outline(),
        [
            "fix(app): addresses may be in capitals | app.py test_site.py",
            "fix(pages): the cart counts ten | pages.py test_site.py",
            "fix(pages): the shop counts twenty | pages.py test_site.py"
        ]
    );
}

#[test]
#[ignore = "needs pytest"]
fn a_new_helper_makes_no_feature_and_a_new_parameter_does() {
    let project = Project::python().lean();
    project.write("shop.py", "def tax(net):\n    return net\n\n\ndef fee(net):\n    return 5\n");
    project
        .write("test_shop.py", "from shop import fee, tax\n\n\ndef test_fee():\n    assert fee(1) == 5\n")
        .start();
    project.write(
        "shop.py",
        "def tenth(net):\n    return net / 10\n\n\ndef tax(net):\n    return tenth(net)\n\n\ndef fee(net, free=False):\n    return 0 if free else 5\n",
    );
    project.append(
        "test_shop.py",
        "\n\ndef test_tax_is_ten_percent():\n    assert tax(20) == 2\n\n\ndef test_fee_can_be_waived():\n    assert fee(1, free=True) == 0\n",
    );
    project.split(&["--apply"]).exits(0);
    assert_eq!(project.subjects(), ["fix(shop): tax is ten percent", "feat(shop): fee can be waived"]);
}

#[test]
fn a_renamed_helper_comes_first_and_does_not_join_its_new_users() {
    let project = Project::new();
    project.write("store.js", "export function load(key) {\n  return [key];\n}\n").start();
    project.replace("store.js", "load", "rows");
    for (name, body) in [("count", "rows(key).length"), ("list", "rows(key).join()")] {
        let code = format!(
            "import {{ rows }} from './store.js';\n\nexport function {name}(key) {{\n  return {body};\n}}\n"
        );
        project.write(format!("{name}.js"), code);
    }
    assert_eq!(
        project.split(&[]).outline(),
        [
            "refactor(store): rename load to rows | store.js",
            "feat(count): add count | count.js",
            "feat(list): add list | list.js"
        ]
    );
}

#[test]
fn a_document_and_each_entry_of_a_changelog_go_with_the_change_that_they_describe() {
    let project = Project::new();
    project.write("shop.py", "def discount():\n    return 0\n\n\ndef shipping():\n    return 0\n");
    project.write("CHANGELOG.md", "# Changes\n\n- A start.\n").write("README.md", "# Shop\n").start();
    project.write("shop.py", "def discount():\n    return 1\n\n\ndef shipping():\n    return 2\n");
    project.append("CHANGELOG.md", "- The `shipping` is dearer.\n- There is a `discount`.\n");
    project.write("docs/prices.md", "`discount` is 1.\n").append("README.md", "Welcome.\n");
    assert_eq!(
        project.split(&[]).outline(),
        [
            "fix(shop): update discount | CHANGELOG.md docs/prices.md shop.py",
            "fix(shop): update shipping | CHANGELOG.md shop.py",
            "docs: update README.md | README.md"
        ]
    );
}

#[test]
fn a_subject_names_the_class_or_the_folder_where_a_list_would_be_too_long() {
    let project = Project::new();
    let names = ["one", "two", "three", "four"];
    let class = |body: &str| {
        format!(
            "class Cart:\n{}",
            names.map(|it| format!("    def {it}(self, x):\n        return {body}\n")).concat()
        )
    };
    project.write("cart.py", class("x")).start().write("cart.py", class("x.strip()"));
    for name in names {
        project.write(format!("guide/{name}.md"), "Hello\n");
    }
    let plan = project.split(&[]).outline();
    assert_eq!(
        Vec::from_iter(plan.iter().filter_map(|it| it.split(" | ").next())),
        ["fix(cart): update Cart", "docs: add guide/"]
    );
}

#[test]
fn a_swapped_dependency_is_one_commit_with_its_lock_file_and_its_imports() {
    let project = Project::new();
    project.write("Cargo.toml", "[dependencies]\nalpha = \"1\"\n").write("Cargo.lock", "alpha\n");
    project.write("src/lib.rs", "use alpha::Thing;\n\npub fn make(_: Thing) {}\n").start();
    project.sh("perl -pi -e s/alpha/omega/ Cargo.* src/lib.rs");
    assert_eq!(
        project.split(&[]).outline(),
        ["build: update Cargo.lock and Cargo.toml | Cargo.lock Cargo.toml src/lib.rs"]
    );
}

#[test]
fn a_new_version_goes_with_its_heading_in_the_changelog() {
    let project = Project::new();
    project.write("shop.py", "__version__ = '1.0.0'\n").write("CHANGELOG.md", "# v1.0.0\n").start();
    project.replace("shop.py", "1.0.0", "1.1.0").replace("CHANGELOG.md", "# ", "# v1.1.0\n\n# ");
    assert_eq!(project.split(&[]).outline(), ["chore: set the version to 1.1.0 | CHANGELOG.md shop.py"]);
}
