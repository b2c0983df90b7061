use std::path::Path;

use crate::lang::Source;

fn parse(path: &str, code: &str) -> Source {
    Source::parse(Path::new(path), code.into()).unwrap()
}

/// Puts each piece of code in the place of `@`, and compares its mutants with the list beside it.
#[track_caller]
fn check(path: &str, file: &str, samples: &[(&str, &str)]) {
    let wrong = samples.iter().filter_map(|(code, expected)| {
        let source = parse(path, &file.replace('@', code));
        assert_eq!(source.first_error(), None, "{code}");
        let all = source.mutations(&[1..=999]).into_iter();
        let found =
            Vec::from_iter(all.map(|it| format!("{} → {}", source.text_at(&it.range), it.to))).join(" ¦ ");
        (found != *expected).then(|| format!("{code}\n  {found}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn python_has_mutants_of_calls_literals_and_guards() {
    let samples = [
        ("c = f'<b>{html.escape(a)}</b>'", "f'<b>{html.escape(a)}</b>' → '' ¦ html.escape(a) → a"),
        ("c = sorted(a, key=b)", "sorted(a, key=b) → list(a) ¦ , key=b → "),
        ("c = abs(a - b).real", "abs(a - b) → (a - b) ¦ - → +"),
        ("c = max(a, LEAST)", "max → min ¦ max(a, LEAST) → a"),
        ("a = a.strip()", "a.strip() → a"),
        ("a = tidy(a)", "a = tidy(a) → pass"),
        ("c = {a}, [b], a.get('key', b)", "{a} → set() ¦ [b] → [] ¦ , b → "),
        ("c = a[:b]", "b → "),
        ("return {'a': a, 'b': 2}", "{'a': a, 'b': 2} → {} ¦ a → None ¦ 2 → 3"),
        ("try: pass\n    except (A, B) as c: pass", "A, →  ¦ , B → "),
        ("c = Row(name=a)", "a → None"),
        ("c = a or b", "a → False ¦ or → and ¦ b → False"),
        ("c = a if ok else b", "ok → False ¦ ok → True"),
        ("for c in a:\n        if c < b: continue", "c < b → False ¦ < → <= ¦ < → >= ¦ continue → break"),
        ("c = re.search('^a$', b)", "'^a$' → '^a' ¦ '^a$' → 'a$'"),
        ("c = re.match('^a$', b)", "'^a$' → '^a'"),
        ("d = a / b ** c", "/ → * ¦ b ** c → (b * c)"),
    ];
    check("a.py", "def f(a, b):\n    @\n", &samples);
}

#[test]
fn python_has_no_dull_mutants() {
    let dull = [
        "__all__ = ['a']",
        "if TYPE_CHECKING:\n    A = 1\nelse:\n    pass",
        "READ_TIMEOUT = 30 * 60",
        "def f():\n    time.sleep(1 + a)\n    if verbose:\n        log.info('a')",
        "a = b['key'], getattr(b, 'name')",
        "a = open(b, 'rb', encoding='utf-8'), get(b, timeout=5), option(help='Say ' + b.lower())",
        "message = f'bad {a.strip()}'\nraise ValueError(message)",
        "a = int(b.strip()), b.strip().split(), pgettext('month', b)",
    ];
    check("a.py", "@\n", &dull.map(|code| (code, "")));
    let samples = [
        ("a = b * 1", "1 → 2"),
        ("a = b if b > c else c", "> → <="),
        ("if a > most: most = a", "> → <="),
        ("a = b[-1]", "-1 → 1"),
    ];
    check("a.py", "@\n", &samples);
}

#[test]
fn javascript_has_mutants_of_chains_and_none_of_names() {
    let samples = [
        ("const c = `<li>${a.trim()}</li>`;", "`<li>${a.trim()}</li>` → `` ¦ a.trim() → a"),
        ("const c = a\n.filter(b)\n.some(b);", ".filter(b) →  ¦ some → every"),
        ("const c = a?.b?.[c] ?? d;", "?. → . ¦ ?. →  ¦ ?? → && ¦ d → undefined"),
        ("const c = { ...a, 'key': b };", "{ ...a, 'key': b } → {} ¦ ...a, → "),
        (
            "const c = /^\\d+$/i;",
            "/^\\d+$/i → /\\d+$/i ¦ /^\\d+$/i → /^\\d$/i ¦ /^\\d+$/i → /^\\d+$/ ¦ /^\\d+$/i → /^\\d+/i",
        ),
        ("const c = escapeHtml(a), d = isEscaped(a);", "escapeHtml(a) → a"),
        ("const c = a.indexOf(b) > d ? e : e;", "> → <= ¦ > → >="),
        ("'use strict'; const c = require('c'), d = a['key'], e = sql`a`;", ""),
        ("const c = typeof a === 'string';", "=== → !=="),
        ("const c = new ShopError('SOLD_OUT', `no ${a.trim()} left`);", "'SOLD_OUT' → ''"),
        ("const c = setTimeout(a, 100); await sleep(5);", ""),
    ];
    check("a.ts", "async function f(a, b) {\n@\n}\n", &samples);
}

#[test]
fn rust_mutants_keep_their_types() {
    let samples = [
        ("let c = a.trim();", "a.trim() → &a[..]"),
        ("let c = a.replace(b, c).clone();", "a.replace(b, c) → a.to_owned()"),
        ("let c = format!(\"<b>{}</b>\", escape(&a));", "escape(&a) → (&a).to_owned()"),
        ("let c = (vec![a], [a], g(&[a]));", "[a] → [] ¦ [a] → []"),
        ("let c = A { a, ..b };", "a, → "),
        ("let c = a as u8 >= b;", "a as u8 >= b → (a as u8) < b ¦ >= → >"),
        ("let c = match a { A if b => c, _ => d };", "A if b => c, →  ¦ b → false ¦ b → true"),
        ("let c = (Vec::with_capacity(a + 1), a.expect(\"why\"), a.take(), [a; 512]);", ""),
    ];
    check("a.rs", "fn f() {\n@\n}\n", &samples);
}

#[test]
fn go_mutants_leave_no_name_unused() {
    let samples = [
        ("var c, d = strings.TrimSpace(a), strings.Fields", "strings.TrimSpace(a) → a"),
        (
            "var c = strings.TrimSpace(a)",
            "strings.TrimSpace(a) → func() string { if false { return strings.TrimSpace(a) }; return a }()",
        ),
        ("c := a\ng(c)\ng(a)", "g(c) → if false { g(c) } ¦ g(a) → "),
        ("c := a\nreturn c", "return c → if false { return c }; return \"\""),
        ("if _, ok := b[a]; ok { return a }", "ok → !(ok) ¦ ok → (false && (ok)) ¦ a → \"\""),
        ("type T struct { A int `json:\"a\"` }\nvar c, d = make(map[int]int, 8), fmt.Sprintf(\"%s\", a)", ""),
    ];
    check("a.go", "package a\nimport \"strings\"\nfunc F(a string) string {\n@\n}\n", &samples);
}

#[test]
fn java_has_mutants_of_calls_and_collections() {
    let samples = [
        ("var c = a.trim().startsWith(\"x\");", "a.trim() → a ¦ startsWith → endsWith ¦ \"x\" → \"\""),
        ("var c = List.of(a, b);", "(a, b) → ()"),
        ("var c = new IllegalStateException(\"why\"); Thread.sleep(5);", ""),
    ];
    check("A.java", "class A { void f() {\n@\n} }\n", &samples);
}

#[test]
fn a_long_table_gets_a_sample_from_end_to_end() {
    let rows = |row: &str| String::from_iter((0..100).map(|it| row.replace('#', &it.to_string())));
    for (path, code, most) in [
        ("a.py", format!("A = {{\n{}}}\n", rows("    'k#': ['v#', #],\n")), 7),
        ("a.js", format!("\n{}", rows("const A# = 'v#';\n")), 6),
        ("a.rs", format!("fn f() -> &str {{ match a {{\n{}_ => b }} }}\n", rows("# => \"v#\",\n")), 16),
    ] {
        let all = parse(path, &code).mutations(&[1..=101]);
        assert_eq!((all.len(), all.last().unwrap().line), (most, 101), "{path}");
        assert!(!parse(path, &code).mutations(&[50..=50]).is_empty(), "{path}");
    }
}

#[test]
fn what_runs_at_definition_is_in_no_function() {
    for (path, code, expected) in [
        ("a.py", "def f(a=1):\n    def g(b=2): pass\nh = lambda c=3: 4\n", &[false, true, false, true][..]),
        ("a.js", "class A { [1](a = 2) {} }\n", &[false, true]),
        ("a.rs", "fn f() { const A: u8 = 1; let b = 2; }\n", &[false, true]),
    ] {
        let all = parse(path, code).mutations(&[1..=9]);
        assert_eq!(Vec::from_iter(all.iter().map(|it| it.in_function)), expected, "{path}");
    }
}

#[test]
fn ruby_has_mutants_of_its_own_words_and_of_the_value_that_a_method_ends_with() {
    let samples = [
        ("a.strip", "a.strip → a ¦ a.strip → nil"),
        ("c = a&.b", "&. → ."),
        ("c = a.select { |it| it }", "a.select { |it| it } → a ¦ select → reject ¦ it → nil"),
        ("return unless a\n:ok", "a → !(a) ¦ a → true ¦ :ok → nil"),
        ("raise Error, 'no' if a\nnil", "raise Error, 'no' → nil ¦ a → !(a)"),
        ("a << b\nnil", "a << b → nil"),
        ("@a ||= b\nnil", "||= → &&="),
        (
            "a.each { |c| next if c }\nnil",
            "a.each { |c| next if c } → nil ¦ next → break ¦ c → !(c) ¦ c → true",
        ),
        ("c = a[1..b]", "1 → 2 ¦ .. → ..."),
        ("c = g(a, key: b)", ", key: b → "),
        ("if a then b else 2 end", "a → !(a) ¦ b → nil ¦ 2 → 3"),
        ("logger.info(a + b)\nrequire 'c'", ""),
    ];
    check("a.rb", "def f(a, b)\n@\nend\n", &samples);
}
