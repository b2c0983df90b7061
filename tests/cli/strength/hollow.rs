//! Proving code that the tests cannot load without.

use crate::support::{Output, Shop};

impl Output {
    #[track_caller]
    fn by_method(self, method: &str) -> Self {
        assert_eq!(self.json()["method"], method, "{self}");
        self
    }
}

/// Adds `code` and `test` to a fresh shop.
#[track_caller]
fn with(shop: &Shop, code: &str, test: &str, verdict: &str) -> Output {
    let project = &shop.reset().project;
    let path = |name: &str| project.variables[name].to_str().unwrap();
    project.append(path("CODE"), &format!("\n{code}\n")).append(path("TESTS"), &format!("\n{test}\n"));
    project.proves(verdict)
}

#[track_caller]
fn rename_is_not_proven(shop: &Shop, old: &str, new: &str) {
    shop.reset().play(&format!("perl -pi -e 's/\\b{old}\\b/{new}/g' \"$CODE\" \"$TESTS\""));
    shop.project.proves("inconclusive");
}

#[test]
fn rust() {
    let shop = Shop::rust();
    let odd = "pub fn is_odd(n: u32) -> bool { n % 2 == 1 }";
    with(&shop, odd, "#[test] fn even() { assert!(!is_odd(2), \"why\"); }", "proven")
        .by_method("hollow")
        .by(&["even"]);
    shop.project.proves_with(&["--no-hollow"], "inconclusive").by_method("revert");
    with(&shop, odd, "#[test] fn calls() { is_odd(2); }", "unguarded").by_method("hollow");
    let half = "pub fn half(n: u32) -> Option<u32> { Some(n / 2) }";
    with(&shop, half, "#[test] fn calls() { half(8).expect(\"assertion\"); }", "unguarded");
    let cart = "pub struct Cart { total: u32, name: String }\n\
        impl Cart { pub fn new(total: u32) -> Result<Self, String> { Ok(Self { total, name: String::new() }) } }";
    with(&shop, cart, "#[test] fn total() { assert_eq!(Cart::new(9).unwrap().total, 9); }", "proven");
    // `File` has no neutral value, so that function stays, and the other still counts.
    let open =
        format!("{odd}\npub fn open() -> std::fs::File {{ std::fs::File::open(\"/dev/null\").unwrap() }}");
    with(&shop, &open, "#[test] fn odd() { open(); assert!(is_odd(3)); }", "proven");
    with(&shop, &open, "#[test] fn calls() { open(); }", "inconclusive");
    rename_is_not_proven(&shop, "fee", "charge");
}

#[test]
fn what_a_macro_writes_is_hollowed_or_leaves_the_proof_open() {
    let shop = Shop::rust();
    let wide = "pub trait Wide { fn bits() -> u32; }\n\
        macro_rules! wide { ($($t:ty),+) => {$( impl Wide for $t { fn bits() -> u32 { <$t>::BITS } } )+}; }\n\
        wide!(u8, u16);";
    with(&shop, wide, "#[test] fn bits() { assert_eq!(<u8 as Wide>::bits(), 8); }", "proven");
    let some = "pub trait Few: Sized { fn of(n: u8) -> Result<Self, ()>; fn next(self) -> u8; }\n\
        macro_rules! few { ($t:ty) => { impl Few for $t {\n\
        fn of(n: u8) -> Result<Self, ()> { <$t>::new(n).ok_or(()) }\n\n\
        fn next(self) -> u8 { self.get() + 1 }\n} }; }\nfew!(std::num::NonZeroU8);";
    let test = "macro_rules! is { ($a:expr, $b:expr) => { assert_eq!($a, $b) }; }\n\
        #[test] fn next() { is!(std::num::NonZeroU8::MIN.next(), 2); }";
    with(&shop, some, test, "proven");
    let square =
        "pub fn idle() -> u32 { 7 }\n#[macro_export]\nmacro_rules! square { ($n:expr) => { $n * $n }; }";
    with(&shop, square, "#[test] fn squares() { assert_eq!(square!(3), 9); }", "inconclusive");
}

#[test]
fn a_fix_that_adds_a_parameter_gets_its_old_body_back() {
    let shop = Shop::rust();
    let project = &shop.project;
    project
        .append("src/lib.rs", "pub fn scale(n: u32) -> u32 { n * 10 }\npub fn cents() -> u32 { scale(1) }\n")
        .commit("feat: scale");
    project.replace("src/lib.rs", "(n: u32) -> u32 { n * 10 }", "(n: u32, by: u32) -> u32 { n * by }");
    project.replace("src/lib.rs", "scale(1)", "scale(1, 10)");
    project
        .append("src/tests.rs", "#[test] fn scales() { assert_eq!(scale(2, 10), 20); }\n")
        .proves("unguarded");
    project.replace("src/tests.rs", "10), 20", "3), 6").proves("proven").says("left: 20");
}

#[test]
#[ignore = "needs pytest"]
fn python() {
    let shop = Shop::python();
    let odd = "def is_odd(n):\n    \"\"\"Whether it is.\"\"\"\n    return bool(n % 2)";
    with(&shop, odd, "def test_even():\n    assert not shop.is_odd(2)", "proven").by_method("hollow");
    with(&shop, odd, "def test_calls():\n    shop.is_odd(2)", "unguarded");
    let cart =
        "class Cart:\n    def __init__(self, n):\n        self.items = [n]\n\ndef load(n): return Cart(n)";
    with(&shop, cart, "def test_load():\n    assert shop.load(4).items[0] == 4", "proven");
    with(&shop, cart, "def test_calls():\n    shop.load(4).items[0] + 1", "unguarded");
    let check = "def check(n):\n    if n < 0:\n        raise ValueError(n)";
    with(
        &shop,
        check,
        "def test_raises():\n    with pytest.raises(ValueError):\n        shop.check(-1)",
        "proven",
    );
    with(&shop, "LIMIT = 12", "def test_limit():\n    assert shop.LIMIT == 12", "proven");
    rename_is_not_proven(&shop, "fee", "charge");
}

#[test]
#[ignore = "needs pytest"]
fn refactorings_that_bring_new_names_are_not_proven() {
    let shop = Shop::quick();
    let steps = [
        // An extracted constant, a function moved to a new module, and a rename that keeps an alias.
        "edit $CODE 'return 5' 'return FEE'; add $CODE 'FEE = 5'; edit $TESTS '== 5' '== shop.FEE'",
        "edit $CODE 'def fee():' 'def other():'; add fees.py 'def fee():\\n    return 5'; edit $TESTS 'from shop import fee, rate' 'from fees import fee'",
        "edit $CODE 'def fee():' 'def fee():\\n    return charge()\\n\\ndef charge():'; edit $TESTS 'fee() ==' 'shop.charge() =='",
    ];
    for step in steps {
        shop.reset().play(step).project.stdd(&["prove", "--json"]).exits(1).by(&[]);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_parameter_that_gains_a_default_does_not_stop_hollowing() {
    let shop = Shop::quick();
    shop.play("add $CODE 'def tag(n, by):\\n    return by'; add $CODE 'def show():\\n    return tag(1, 2)'; commit tag");
    shop.play(
        "edit $CODE 'by):' 'by=None):'; edit $CODE 'return by' 'return half(n)'; edit $CODE '(1, 2)' '(1)'",
    );
    shop.play("add $CODE 'def half(n):\\n    return n // 2'; add $TESTS 'def test_half():\\n    assert shop.half(8) == 4'");
    shop.project.proves("proven").by_method("hollow");
}

#[test]
#[ignore = "needs Node.js"]
fn script() {
    let shop = Shop::script();
    let odd = "exports.isOdd = (n) => n % 2 === 1;";
    with(&shop, odd, "it('even', () => { assert.ok(!shop.isOdd(2)); });", "proven").by_method("hollow");
    with(&shop, odd, "it('calls', () => { shop.isOdd(2); });", "unguarded");
    let cart = "class Cart { constructor(n) { this.items = [n]; } }\nexports.load = async function (n) { return new Cart(n); };";
    with(
        &shop,
        cart,
        "it('loads', async () => { assert.equal((await shop.load(4)).items[0], 4); });",
        "proven",
    );
    with(&shop, cart, "it('calls', async () => { (await shop.load(4)).items.map(String); });", "unguarded");
    rename_is_not_proven(&shop, "fee", "charge");
}

#[test]
#[ignore = "needs Vitest"]
fn typescript() {
    let project = crate::support::Project::node("vitest");
    project.commit("start").write("cart.ts", "export function load(n: number): Cart { return make(n) }\nconst make = (n: number) => ({ items: [n] })\n");
    let test = "import { it, expect } from 'vitest'\nimport { load } from './cart'\nit('loads', () => { expect(load(4).items).toEqual([4]) })\n";
    project.write("cart.test.ts", test).proves("proven").by_method("hollow");
}

#[test]
#[ignore = "needs Go"]
fn go() {
    let shop = Shop::go();
    let odd = "func IsOdd(n int) (bool, error) { return n%2 == 1, nil }";
    let test = "func TestEven(t *testing.T) {\n\tif odd, err := IsOdd(2); odd || err != nil {\n\t\tt.Error(\"odd\")\n\t}\n}";
    with(&shop, odd, test, "proven").by_method("hollow").by(&["TestEven"]);
    let cart = "type Cart struct{ Total int }\n\nfunc Load(n int) *Cart { return &Cart{n} }";
    with(&shop, cart, "func TestCalls(t *testing.T) { t.Log(\"start\"); _ = Load(4).Total }", "unguarded");
    with(
        &shop,
        cart,
        "func TestLoad(t *testing.T) {\n\tif Load(4).Total != 4 {\n\t\tt.Fail()\n\t}\n}",
        "proven",
    );
    let copy =
        "type Bag struct{ Items []string }\n\nfunc Pack(item string) *Bag { return &Bag{[]string{item}} }";
    let test = "func TestPack(t *testing.T) {\n\tif Pack(\"a\").Items[0] != \"a\" {\n\t\tt.Fail()\n\t}\n}";
    with(&shop, copy, test, "proven");
    rename_is_not_proven(&shop, "Fee", "Charge");
}

#[test]
fn check_hollows_too() {
    let shop = Shop::rust();
    shop.play("add $CODE 'pub fn tip() -> u32 { 3 }'; add $TESTS '#[test] fn tips() { assert_eq!(tip(), 3); }'; commit 'feat: tip'");
    assert_eq!(shop.check(&[]).finds(&[], &[]).json()["commits"][0]["verdict"], "proven");
}

#[test]
fn rust_results_can_be_looked_into() {
    let shop = Shop::rust();
    let code = "pub struct Bag { items: Vec<u32>, open: bool }\npub trait Named { fn name(&self) -> &str; }\n\
        impl Named for Bag { fn name(&self) -> &str { \"bag\" } }\n\
        pub fn pack() -> Option<Box<Bag>> { Some(Box::new(Bag { items: vec![5, 1], open: true })) }\n\
        pub fn named() -> Box<dyn Named> { pack().unwrap() }\n\
        pub fn items(bag: &mut Bag) -> (&[u32], &mut bool) { (&bag.items, &mut bag.open) }\n\
        pub fn each() -> impl Iterator<Item = [u8; 2]> { std::iter::once([1, 2]) }\n\
        pub fn stock() -> std::collections::HashMap<String, u8> { [(\"pen\".into(), 3)].into() }";
    let idle = "#[test] fn idle() { named().name(); items(&mut pack().unwrap()).0[1]; each().next().unwrap(); stock()[\"pen\"]; }";
    with(&shop, code, idle, "unguarded");
    // These are the very values that a filled result has.
    let test = "#[test] fn packs() { let bag = pack().unwrap(); let second = bag.items[1]; assert!(bag.open && second == 1); }";
    with(&shop, code, test, "proven");
}

#[test]
#[ignore = "needs Go"]
fn go_results_can_be_looked_into() {
    let shop = Shop::go();
    let package = shop.project.read(shop.project.variables["CODE"].to_str().unwrap());
    let types = "type Bag struct{ Items []string; Next *Bag; Sizes Sizes }\ntype Sizes map[string][]int\n\
        type Source interface{ All() []*Bag }\ntype shelf struct{}\n";
    shop.play(&format!("add types.go '{}\n{types}'; commit types", package.lines().next().unwrap()));
    let code = "func Pack() (*Bag, error) { return &Bag{[]string{\"a\", \"b\"}, &Bag{}, Sizes{\"s\": {1}}}, nil }\n\
        func Open() Source { it := &shelf{}; return it }\n\
        func (*shelf) All() []*Bag { return []*Bag{{}, {}} }";
    let test = |last: &str| {
        format!(
            "func TestPack(t *testing.T) {{\n\tbag, _ := Pack()\n\t_, _, _ = bag.Items[1], *bag.Next, *Open().All()[1]\n\t\
             size := bag.Sizes[\"s\"][0]\n\t{last}\n}}"
        )
    };
    let project = &shop.project;
    let path = |name: &str| project.variables[name].to_str().unwrap();
    project
        .append(path("CODE"), &format!("\n{code}\n"))
        .append(path("TESTS"), &format!("\n{}\n", test("_ = size")));
    project.proves("unguarded");
    project.replace(path("TESTS"), "_ = size", "if size != 1 { t.Fail() }").proves("proven");
}

/// Changes `tag` and its caller from `old` to `new`, and adds `half`. One test checks `half`, and another only
/// calls it and then checks what has not changed.
fn reshapes(shop: &Shop, [code, half, checks, calls]: [&str; 4], cases: &[[&str; 3]]) {
    let project = &shop.project;
    let path = |name: &str| project.variables[name].to_str().unwrap();
    for [old, new, unchanged] in cases {
        shop.reset();
        project.append(path("CODE"), &code.replace('@', old)).commit("tag");
        project.replace(path("CODE"), old, &format!("{new}\n{half}"));
        project.append(path("TESTS"), &calls.replace('@', unchanged));
        project.stdd(&["prove", "--json"]).exits(1).by(&[]);
        project.append(path("TESTS"), checks).proves("proven").by_method("hollow");
        shop.play("git checkout -q .; git reset -q --hard HEAD~");
    }
}

#[test]
#[ignore = "needs Python"]
fn python_parameters_may_change_along_with_their_callers() {
    let pieces = [
        "\n@\n",
        "def half(n):\n    return n // 2",
        "\ndef test_half():\n    assert shop.half(8) == 4\n",
        "\ndef test_old():\n    shop.half(8)\n    assert shop.@\n",
    ];
    let old = "def tag(n, by):\n    return n // 2 - by\ndef show(k):\n    return tag(k, by=1)";
    let derived = "def tag(n, by):\n    return n // 2 - by\ndef show(k):\n    return tag(k, k)";
    let cases = [
        [
            old,
            "def tag(n, less):\n    return half(n) - less\ndef show(k):\n    return tag(k, less=1)",
            "tag(8, 1) == 3",
        ],
        [old, "def tag(n):\n    return half(n) - 1\ndef show(k):\n    return tag(k)", "tag(8) == 3"],
        [derived, "def tag(n):\n    return half(n) - n\ndef show(k):\n    return tag(k)", "show(8) == -4"],
    ];
    reshapes(&Shop::quick(), pieces, &cases);
}

#[test]
#[ignore = "needs Node.js"]
fn script_parameters_may_change_along_with_their_callers() {
    let pieces = [
        "\n@\nexports.tag = tag;\n",
        "const half = (n) => n >> 1;\nexports.halve = (n) => half(n);",
        "\nit('halves', () => { assert.equal(shop.halve(8), 4); });\n",
        "\nit('is as it was', () => { shop.halve(8); assert.ok(shop.@); });\n",
    ];
    let old = "const tag = (n, by) => n / 2 - by;\nexports.show = (k) => tag(k, 1);";
    let cases = [
        [
            old,
            "const tag = (by, n) => n / 2 - by;\nexports.show = (k) => tag(1, k);",
            "show(8) === 3 && shop.tag(1, 8) === 3",
        ],
        [
            old,
            "const tag = (n, less, log) => half(n) - less;\nexports.show = (k) => tag(k, 1, false);",
            "tag(8, 1) === 3",
        ],
    ];
    reshapes(&Shop::script(), pieces, &cases);
}
