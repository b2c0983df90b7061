//! Fitting the arguments of a stated command to this machine and to one suite.

use super::scope::Scope;
use super::task::{Goal, UNRESOLVED, among, way, word};
use crate::lang::Language;

/// The text of one word of a command, and the words that it comes to.
pub(super) type Word<'s> = (&'s str, Vec<String>);

/// Options that say where reports go or how many processes run. They take a value, and choose no tests.
const FOR_OUTPUT: &str = "--junitxml --junit-xml --junit-prefix --html --basetemp --log-file --alluredir --color -n \
    --numprocesses --cov --cov-report --cov-config --cov-fail-under --cov-context -coverprofile -coverpkg --junitfile";

/// Drops the options for output whose values we cannot work out, so that the command's filters can still stand.
/// CI's measuring of coverage goes too, since its threshold may count on tests that only CI can run.
pub(super) fn without_reports(written: Vec<Word<'_>>, is_ci: bool) -> Vec<Word<'_>> {
    let (mut kept, mut rest) = (Vec::new(), written.into_iter().peekable());
    while let Some(word) = rest.next() {
        let name = word.0.trim_start_matches(['"', '\'']).split('=').next().unwrap_or_default();
        let is_known = among(name, FOR_OUTPUT);
        let value = rest.next_if(|next| is_known && !word.0.contains('=') && !next.0.starts_with('-'));
        let is_unresolved =
            [&word].into_iter().chain(&value).flat_map(|it| &it.1).any(|it| it.contains(UNRESOLVED));
        let is_coverage = name == "--cov" || name.starts_with("--cov-");
        // To a program other than pytest, `-n` may mean anything.
        let is_of_runner = kept.iter().flat_map(|it: &Word<'_>| &it.1).any(|it| it.ends_with("test"));
        if !(is_of_runner && (is_known && is_unresolved || is_ci && is_coverage)) {
            kept.extend([word].into_iter().chain(value));
        }
    }
    kept
}

/// Gives the words of a `go test` at the top of a `go.work`, with only the packages of the suite's own module.
pub(super) fn own_packages(
    goal: Goal<'_>,
    scope: &Scope,
    written: &[Word<'_>],
) -> Option<Vec<(String, Vec<String>)>> {
    let dir = scope
        .dir
        .as_deref()
        .filter(|dir| goal.language == Some(Language::GO) && goal.dir.starts_with(dir))?;
    let start = written
        .iter()
        .position(|it| among(it.0, "test --"))
        .filter(|_| goal.tree.has(&dir.join("go.work")))?;
    let whole = format!("./{}/...", way(dir, goal.dir).display()).replace("//", "/");
    let is_own = |package: &String| {
        let path = scope.path(package.trim_end_matches("...")).unwrap_or_default();
        goal.homes.iter().filter(|home| path.starts_with(home)).max().is_some_and(|home| home == goal.dir)
    };
    let (mut kept, mut has_own) = (Vec::new(), false);
    for (at, (text, words)) in written.iter().enumerate() {
        let may_be_package = at > start && !text.starts_with('-') && written[at - 1].0 != "-coverpkg";
        let packages = if may_be_package && (*text == "work" || text.contains("list -m")) {
            vec![whole.clone()]
        } else if may_be_package && !words.is_empty() && words.iter().all(|it| it.starts_with("./")) {
            words.iter().filter(|it| is_own(it)).cloned().collect()
        } else {
            kept.push(((*text).to_owned(), words.clone()));
            continue;
        };
        has_own |= !packages.is_empty();
        kept.extend(packages.into_iter().map(|it| (word(&it), vec![it])));
    }
    has_own.then_some(kept)
}

/// Gives the arguments of a `cargo test` that runs the same tests as nextest or a coverage tool does with these.
pub(super) fn for_cargo_test(arguments: &[String]) -> Vec<String> {
    const FLAGS: &str = "--workspace --all --all-features --no-default-features --all-targets --lib --bins --tests \
        --examples --doc --release --locked --offline --no-run";
    const WITH_VALUES: &str = "--features -F --package -p --exclude --manifest-path --test --bin --target";
    let (own, harness) =
        arguments.split_at(arguments.iter().position(|it| it == "--").unwrap_or(arguments.len()));
    let (mut kept, mut harness) = (vec!["test".to_owned()], harness.get(1..).unwrap_or_default().to_vec());
    let mut rest = own.iter();
    while let Some(argument) = rest.next() {
        let (name, joined) = argument.split_once('=').map_or((&**argument, None), |it| (it.0, Some(it.1)));
        let mut value = || joined.or_else(|| rest.next().map(String::as_str)).unwrap_or_default();
        if among(name, FLAGS) {
            kept.push(name.to_owned());
        } else if among(name, WITH_VALUES) {
            kept.extend([name, value()].map(str::to_owned));
        } else if among(name, "-E --filterset --filter-expr") {
            let left_out = value().split("not test(").skip(1).filter_map(|it| it.split(')').next());
            let names = left_out.map(|it| it.trim_matches(['~', '=', '/', '^', '$']));
            harness.extend(names.flat_map(|name| ["--skip", name]).map(str::to_owned));
        }
    }
    kept.extend((!harness.is_empty()).then(|| "--".to_owned()).into_iter().chain(harness));
    kept
}
