//! RSpec, Minitest and test-unit, as they are installed.

use crate::support::Project;

const CODE: &str = "module Shop\n  def self.rate(kind)\n    19\n  end\n\n  def self.fee\n    5\n  end\nend\n";

/// A runner: its file of tests, and how it writes that file, a test, and a check of equality.
#[derive(Clone, Copy)]
struct Style {
    path: &'static str,
    file: &'static str,
    test: &'static str,
    equal: &'static str,
}

const RSPEC: Style = Style {
    path: "spec/shop_spec.rb",
    file: "require 'shop'\n\nRSpec.describe Shop do\nTESTS\nend\n",
    test: "  it 'test_NAME' do\n    BODY\n  end\n",
    equal: "expect(ACTUAL).to eq(EXPECTED)",
};
const MINITEST: Style = Style {
    path: "test/shop_test.rb",
    file: "require 'minitest/autorun'\nrequire 'shop'\n\nclass ShopTest < Minitest::Test\nTESTS\nend\n",
    test: "  def test_NAME\n    BODY\n  end\n",
    equal: "assert_equal EXPECTED, ACTUAL",
};
const TEST_UNIT: Style = Style {
    file: "require 'test/unit'\nrequire 'shop'\n\nclass ShopTest < Test::Unit::TestCase\nTESTS\nend\n",
    ..MINITEST
};
const ALL: [Style; 3] = [RSPEC, MINITEST, TEST_UNIT];

impl Style {
    fn equal(self, actual: &str, expected: &str) -> String {
        self.equal.replace("ACTUAL", actual).replace("EXPECTED", expected)
    }

    /// The file with its old test of the fee, and these new ones.
    fn with(self, tests: &[(&str, &str)]) -> String {
        let fee = self.equal("Shop.fee", "5");
        let all = [&[("fee", &*fee)], tests].concat();
        let all = all.iter().map(|(name, body)| self.test.replace("NAME", name).replace("BODY", body));
        self.file.replace("TESTS\n", &String::from_iter(all))
    }

    fn project(self) -> Project {
        let project = Project::ruby();
        project.write("lib/shop.rb", CODE).write(self.path, self.with(&[])).commit("start");
        project
    }
}

#[test]
#[ignore = "needs Ruby"]
fn a_fix_is_proven_by_its_own_test_and_a_rename_is_not() {
    for style in ALL {
        let project = style.project();
        let tests =
            [("books", &*style.equal("Shop.rate(:books)", "7")), ("idle", &*style.equal("Shop.fee", "5"))];
        project.replace("lib/shop.rb", "19", "7").write(style.path, style.with(&tests));
        project.proves("proven").by(&["::test_books"]).says("test_idle passes either way");
        project.commit("fix").sh(
            "perl -pi -e s/Shop.fee/Shop.charge/ */*_*.rb; perl -pi -e s/self.fee/self.charge/ lib/shop.rb",
        );
        project.proves("inconclusive");
    }
}

#[test]
#[ignore = "needs Ruby"]
fn a_new_method_is_proven_only_by_a_test_that_looks_at_its_result() {
    for style in ALL {
        let project = style.project();
        project.replace(
            "lib/shop.rb",
            "  def self.fee",
            "  def self.tip(sum)\n    sum / 10\n  end\n\n  def self.fee",
        );
        project.write(style.path, style.with(&[("tip", &style.equal("Shop.tip(20)", "2"))]));
        project.proves("proven").says("hollow");
        project.write(style.path, style.with(&[("tip", "Shop.tip(20)")])).proves("unguarded");
    }
}

#[test]
#[ignore = "needs Ruby"]
fn a_red_must_fail_on_behaviour() {
    let cases = [
        (MINITEST, "assert_equal 7, Shop.rate(:books)", true),
        (MINITEST, "assert_equal 7, Shop.rate(:books, land: 49)", false),
        (MINITEST, "assert_equal 7, Shop::RATE", false),
        (MINITEST, "assert_raises(KeyError) { Shop.missing }", false),
        (RSPEC, "expect { Shop.rate(:none) }.to raise_error(KeyError)", true),
        (RSPEC, "expect { Shop.missing }.to raise_error(KeyError)", false),
        (RSPEC, "expect(Shop).to be_open", false),
        (TEST_UNIT, "assert_raise(KeyError) { Shop.missing }", false),
        (TEST_UNIT, "require 'shop/missing'", false),
    ];
    for (style, body, is_real) in cases {
        let project = style.project();
        project.write(style.path, style.with(&[("new", body)])).commit("red: new");
        let checked = project.stdd(&["check", "HEAD", "--json"]);
        let rules = [checked.rules("error"), checked.rules("warning")].concat();
        assert_eq!(
            (rules.contains(&"weak-red".to_owned()), rules.contains(&"false-red".to_owned())),
            (!is_real, false),
            "{body}\n{checked}"
        );
    }
}

#[test]
#[ignore = "needs Ruby"]
fn through_bundler_and_rake_a_file_that_cannot_load_hides_no_failure_in_another() {
    for (style, gem) in ALL.into_iter().zip(["rspec", "minitest", "test-unit"]) {
        // The command loads the runner before the environment loads our helper.
        let project = style.project().with("FIRST", gem.replace('-', "/"));
        project.write("Gemfile", format!("gem 'rake'\ngem '{gem}'\n")).write(".gitignore", "Gemfile.lock\n");
        project.write("Rakefile", "require 'rake/testtask'\nRake::TestTask.new(:test) { |it| it.pattern = 'test/*_test.rb'; it.ruby_opts << \"-r#{ENV['FIRST']}\" }\n");
        project.write(style.path.replace("shop", "cart"), "require 'cart'\n").commit("start");
        project.replace("lib/shop.rb", "5", "6").git(&["add", "--all"]);
        project.stdd(&["gate"]).exits(1).says("new-failure").says("test_fee");
    }
}

#[test]
#[ignore = "needs Ruby"]
fn review_marks_each_line_and_a_worker_tries_the_mutants() {
    for style in ALL {
        let project = style.project().with("GIT_STDD_LOG", "1");
        let body = "return 7 if kind == :books\n    return 3 if kind == :milk\n\n    if kind == :gold\n      return 0\n    end\n    19";
        project.replace("lib/shop.rb", "19", body);
        let tests = [
            ("books", &*style.equal("Shop.rate(:books)", "7")),
            ("toys", &*style.equal("Shop.rate(:toys)", "19")),
        ];
        project.write(style.path, style.with(&tests)).commit("fix: rates");
        let review = project
            .stdd(&["review", "HEAD~..HEAD", "--json"])
            .says("a worker tried mutant Some(0) on 1 tests; failures: Some")
            .json();
        let lines = review["lines"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| format!("{} {}", it["line"], it["evidence"].as_str().unwrap()));
        assert_eq!(Vec::from_iter(lines), ["3 guarded", "4 weak", "6 weak", "7 unrun"], "{review}");
        assert!(review["lines"][0]["tests"][0].as_str().unwrap().contains("::test_"));
    }
}

#[test]
#[ignore = "needs Ruby"]
fn made_up_titles_shared_examples_and_one_liners_each_count_as_a_test() {
    let project = RSPEC.project();
    project.replace("lib/shop.rb", "19", "7").write(
        "spec/rate_spec.rb",
        "require 'shop'\nRSpec.shared_examples('low') { it('is low') { expect(subject).to be < 10 } }\n\
         RSpec.describe 'the rate' do\n  subject { Shop.rate(:any) }\n  it { is_expected.to eq 7 }\n  it_behaves_like 'low'\n  \
         %w[books milk].each do |kind|\n    it(\"suits #{kind}\") { expect(Shop.rate(kind)).to eq 7 }\n  end\nend\n",
    );
    project.proves("proven").by(&["::is_expected.to eq 7", "suits books", "suits milk", "::is low"]);
}

#[test]
fn a_lock_covers_a_test_and_what_it_uses_and_not_its_layout_or_neighbours() {
    let project = Project::ruby();
    let spec = "require 'shop'\n\nRSpec.describe Shop do\n  let(:sum) { 5 }\n  let(:other) { 1 }\n\n  it 'charges' do\n    expect(Shop.fee).to eq(sum)\n  end\nend\n";
    project.write(RSPEC.path, spec).write("spec/spec_helper.rb", "RSpec.configure { }\n").commit("start");
    project.stdd(&["lock", RSPEC.path]).exits(0);
    let edits = [
        ("'charges'", "\"charges\"", 0),
        ("eq(sum)", "eq sum # It is fixed.", 0),
        ("{ 1 }", "{ 2 }\n  it('is new') { expect(other).to eq 2 }", 0),
        ("{ 5 }", "{ 6 }", 1),
        (".to eq", ".not_to eq", 1),
        ("  it ", "  before { allow(Shop).to receive(:fee).and_return(5) }\n  it ", 1),
    ];
    for (old, new, code) in edits {
        project.write(RSPEC.path, spec.replace(old, new)).stdd(&["verify"]).exits(code);
    }
    project
        .write(RSPEC.path, spec)
        .write("spec/spec_helper.rb", "RSpec.configure { exit }\n")
        .stdd(&["verify"])
        .exits(1);
}

#[test]
fn smells_know_each_runners_words() {
    let cases = [
        (RSPEC, "expect(Shop.fee).to eq 5", ""),
        (RSPEC, "Shop.fee", "no-assertion"),
        (RSPEC, "expect(Shop.fee)", "no-assertion"),
        (RSPEC, "expect(true).to be true", "tautology"),
        (RSPEC, "expect(Shop).to receive(:fee)\n    Shop.fee", "mock-only"),
        (MINITEST, "_(Shop.fee).must_be_nil", ""),
        (MINITEST, "refute Shop.fee.zero?", ""),
        (MINITEST, "assert true", "tautology"),
        (MINITEST, "skip\n    assert_equal 5, Shop.fee", "skipped"),
    ];
    for (style, body, smell) in cases {
        let project = style.project();
        let found = project.write(style.path, style.with(&[("new", body)])).stdd(&["smells", "--json"]);
        assert_eq!([found.rules("error"), found.rules("warning")].concat().join(" "), smell, "{body}");
    }
}
