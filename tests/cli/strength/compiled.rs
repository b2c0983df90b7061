//! Reach and the shared build of mutants, in Rust and Go.

use crate::support::{Output, Project, tool};

/// `line result` of each mutant that turns one of `from` into something else.
fn results(output: &Output, from: &[&str]) -> String {
    let json = output.json();
    let own =
        json["mutants"].as_array().unwrap().iter().filter(|it| from.iter().any(|from| it["from"] == *from));
    Vec::from_iter(own.map(|it| format!("{} {}", it["line"], it["result"].as_str().unwrap()))).join(", ")
}

/// Runs `mutate`, and counts the mutants that got a build of their own.
fn mutate(project: &Project) -> (Output, usize) {
    let output = project.clone().with("GIT_STDD_LOG", "1").stdd(&["mutate", "--json"]);
    let cold = output.stderr.split("why=\"on mutant ").skip(1).filter_map(|rest| rest.split(' ').next());
    let count = std::collections::BTreeSet::from_iter(cold).len();
    (output, count)
}

const CRATE: &str = r#"#![no_std]
#![deny(warnings)]
#![forbid(unsafe_code)]
extern crate std;
/// ```no_run
/// panic!();
/// ```
/// ```
/// assert_eq!(shop::in_doctest(), 7);
/// ```
/// ```should_panic
/// shop::refuse(7);
/// ```
pub fn in_doctest() -> u8 { 7 }
pub fn refuse(code: u8) { if code == 7 { panic!() } }
pub fn in_child() -> u8 { 7 }
pub mod inner { pub fn in_thread() -> u8 { 7 } }
pub static CACHED: std::sync::LazyLock<u8> = std::sync::LazyLock::new(|| 7);
pub fn weak() -> u8 { #[cfg(unix)] { 7 } #[cfg(feature = "off")] { 7 } }
pub fn idle() -> u8 { 7 }
#[cfg(feature = "off")]
pub fn off() -> u8 { 7 }
pub const fn fixed() -> u8 { 7 }
pub fn same(count: u8) -> u8 { count }
"#;

const CRATE_TESTS: &str = r#"
#[test]
fn child() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_shop")).env_clear().output().unwrap();
    assert_eq!(output.stdout, b"7");
}
#[test]
fn thread() { assert_eq!(std::thread::spawn(shop::inner::in_thread).join().unwrap(), 7); }
#[test]
fn a_fills_the_cache() { let _ = *shop::CACHED; }
#[test]
fn b_checks_it() { assert_eq!(*shop::CACHED, 7); }
#[test]
fn reads() { assert!(include_str!("../src/lib.rs").contains("idle() -> u8 { 7 }")); }
#[test]
fn others() { shop::weak(); assert_eq!((shop::fixed(), shop::same(3)), (7, 3)); }
"#;

#[test]
fn rust_mutants_are_reached_and_switched_wherever_their_code_runs() {
    let project = Project::cargo().lean();
    project.replace("Cargo.toml", "2021", "2024").append("Cargo.toml", "[features]\noff = []\n");
    project.write("src/main.rs", "fn main() { print!(\"{}\", shop::in_child()); }\n").commit("start");
    project.write("src/lib.rs", CRATE).write("tests/it.rs", CRATE_TESTS);
    project.write("src/undeclared.rs", "pub fn lost() -> u8 { 7 }\n");
    let (output, cold) = mutate(&project);
    let expected = "14 killed, 15 killed, 16 killed, 17 killed, 18 killed, 19 survived, 19 unbuilt, 20 unrun, \
        22 unbuilt, 23 killed, 24 unviable, 1 unbuilt";
    assert_eq!((results(&output, &["7", "count"]).as_str(), cold), (expected, 0));
    assert_eq!(output.rules("warning"), ["text-only"]);
}

#[test]
#[ignore = "needs nextest"]
fn the_shared_build_works_through_a_script_and_keeps_the_projects_runner() {
    let project = Project::cargo().on_path(tool("conda/bin")).lean();
    project.write(
        ".stdd.toml",
        "[[suite]]\nrunner = \"cargo\"\ncommand = \"cargo build && cargo nextest run\"\n",
    );
    project.write(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = \"env RATE=7\"\n").commit("start");
    let code = "pub fn rate() -> u8 { 7 }\npub fn weak() -> u8 { 7 }\npub fn join(a: String) -> String { a + &b() }\n\
        fn b() -> String { weak().to_string() }\npub fn adder() -> impl Fn(u8) -> u8 { |it| it + 7 }\n#[test]\n\
        fn rates() { join(b()); assert_eq!(adder()(9), 16); assert_eq!(rate().to_string(), std::env::var(\"RATE\").unwrap()); }\n";
    let (output, cold) = mutate(project.write("src/lib.rs", code));
    assert_eq!(results(&output, &["7"]), "1 killed, 2 survived, 5 killed");
    // Only another closure as a whole needs a build of its own.
    assert!(cold <= 1, "{cold} mutants were built alone");
}

const PACKAGE: &str = r#"package shop

import "sync"

var once sync.Once
var rate, count, loaded int
var table = map[string]int{"a": 7}

func init() { loaded = 7 }
func InChild() int { return 7 }
func Rate() int { once.Do(func() { rate = 7 }); return rate }
func Weak() int { return 7 }
func Idle() int { return 7 }
func Add() { count += 7 }
func Nth[T any](all []T) T { return all[7] }

type Box struct{ sizes [8]int }

func (Box) Sum(_ int, all ...int) (sum int) {
	var box Box
	sum, more := all[0], box.sizes[7]
	return sum + more
}
func Again() int {
	if count > 0 {
		return 7
	}
	return 0
}
"#;

const PACKAGE_TESTS: &str = r#"package shop

import ("os"; "os/exec"; "strings"; "testing")

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "child" { os.Exit(InChild()) }
	os.Exit(m.Run())
}
func check(t *testing.T, holds bool) { if !holds { t.Fail() } }
func TestChild(t *testing.T) {
	child := exec.Command(os.Args[0], "child")
	child.Env = []string{}
	child.Run()
	check(t, child.ProcessState.ExitCode() == 7)
}
func TestFillsTheCache(t *testing.T) { Rate() }
func TestChecksIt(t *testing.T) { t.Run("inner", func(t *testing.T) { t.Parallel(); check(t, Rate() == 7) }) }
func TestReads(t *testing.T) {
	text, _ := os.ReadFile("shop.go")
	check(t, strings.Contains(string(text), "Idle() int { return 7 }"))
}
func TestAdds(t *testing.T) { Add() }
func TestLeans(t *testing.T) { check(t, count == 7) }
func TestInCompany(t *testing.T) { check(t, Again() < 8) }
func TestOthers(t *testing.T) {
	Weak()
	check(t, table["a"] == 7 && loaded == 7 && Nth(make([]int, 8)) == 0 && Box{}.Sum(0, 1) == 1)
}
"#;

#[test]
#[ignore = "needs Go"]
fn go_mutants_are_reached_and_switched_wherever_their_code_runs() {
    let project = Project::go();
    // The sandbox's files are then longer than the tree's.
    project.write(".gitattributes", "*.go text eol=crlf\n");
    project.commit("start").write("shop.go", PACKAGE).write("shop_test.go", PACKAGE_TESTS);
    project.write("tagged.go", "//go:build never\n\npackage shop\n\nfunc Off() int { return 7 }\n");
    let (output, cold) = mutate(&project);
    let expected = "7 killed, 9 killed, 10 killed, 11 killed, 12 survived, 13 unrun, 14 killed, 15 killed, \
        21 unviable, 26 killed, 5 unbuilt";
    assert_eq!(results(&output, &["7"]), expected);
    assert!(cold <= 1, "{cold} mutants were built alone");
    assert_eq!(output.rules("warning"), ["text-only"]);
}
