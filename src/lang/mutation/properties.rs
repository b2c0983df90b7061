use std::collections::HashSet;
use std::path::Path;

use crate::lang::{Source, covers, splice, walk};
use crate::properties::{Dice, cases};

/// For each language: a file, statements, and expressions, with `@` where another statement or expression goes.
const GRAMMARS: [(&str, &str, &str, &str); 6] = [
    (
        "a.py",
        "def f(a, b):\n    for c in a:\n        @\n",
        "return @ ¦ if @: continue ¦ a = @ ¦ g(@, key=@,) ¦ a.b += @ ¦ return f'{(@)} {sorted(a)!r:>3}'",
        "(not @) ¦ @ and @ ¦ @ or @ ¦ @ is not @ ¦ (@ if @ else @) ¦ @**@ ¦ sorted(@) ¦ abs(\n\t\t@ +\n\t\t@) ¦ min(@, @) \
         ¦ (@).strip() ¦ (a\n\t\t.lower()\n\t\t) ¦ {@: @} ¦ a[b:@] ¦ {@} ¦ [c for c in a if (@)] ¦ escape(c := @) ¦ g(*a, **b) \
         ¦ re.sub(r\"^\\d+$\", b, @) ¦ g(key=@ # why\n\t\t, b=@) ¦ b\"é\" ¦ escape({@: 1})",
    ),
    (
        "a.ts",
        "function f(a, b) {\n  for (const c of a) {\n    @\n  }\n}\n",
        "return @; ¦ if (@) continue; ¦ a = @; ¦ g(@); ¦ return!a; ¦ switch (a) { case 1: g(@); break; default: h() }",
        "!@ ¦ @ && @ ¦ @ || @ ¦ (a ?? b ?? (@)) ¦ (@ ? @ : @) ¦ a ** b ¦ Math.abs(@) ¦ Math.max(@, @) ¦ a?.b?.[@] \
         ¦ (@).trim() ¦ a\n.filter(c => @)\n.sort() ¦ ({ ...a, b: @ }) ¦ `é${@}` ¦ /^\\d+$/gi ¦ escape({ a: @ }) \
         ¦ a?.(@) ¦ a-+b ¦ [...a, @]",
    ),
    (
        "a.rs",
        "fn f(a: u8, b: u8) -> u8 {\n    for c in a {\n        @\n    }\n    a\n}\n",
        "return @; ¦ if @ { continue; } ¦ a = @; ¦ g(@); ¦ match a { 1 if @ => g(@), 2 => { h() } _ => () }",
        "!@ ¦ @ && @ ¦ @ || @ ¦ (a as u8 >= b) ¦ (a + b as u8 >> 1) ¦ a.trim() ¦ (@).min(@) ¦ a\n.trim()\n.rev() \
         ¦ escape(&@) ¦ format!(\"{}\", @) ¦ vec![@, @] ¦ vec![@; 2] ¦ g(&[@]) ¦ r#\"é\"# ¦ a.0 ¦ a**b",
    ),
    (
        "a.go",
        "package a\nimport \"strings\"\nfunc F(a int) int {\n\tb := 1\n\tfor c := range a {\n\t\t@\n\t}\n}\n",
        "return @ ¦ if @ { continue } ¦ a = @ ¦ g(@) ¦ defer g(@) ¦ switch a {\ncase 1:\ng(@)\ndefault:\nh()\n}",
        "!@ ¦ @ && @ ¦ @ || @ ¦ strings.TrimSpace(@) ¦ min(@, @) ¦ []int{@} ¦ `é` ¦ a**b ¦ a.\nUTC() ¦ c",
    ),
    (
        "A.java",
        "class A {\n  int f(int a) {\n    for (int c : a) {\n      @\n    }\n  }\n}\n",
        "return @; ¦ if (@) continue; ¦ a = @; ¦ g(@); ¦ switch (a) { case 1 -> g(@); default -> h(); }",
        "!@ ¦ @ && @ ¦ @ || @ ¦ (@ ? @ : @) ¦ Math.abs(@) ¦ a.trim() ¦ a\n.sorted()\n.limit(@) ¦ List.of(@) \
         ¦ new int[] {@} ¦ a-+b",
    ),
    (
        "a.rb",
        "def f(a, b)\n  a.each do |c|\n    @\n  end\nend\n",
        "return @ ¦ next if @ ¦ break unless @ ¦ a = @ ¦ g(@) ¦ g key: @ ¦ raise E if @",
        "!@ ¦ @ && @ ¦ @ || @ ¦ (@ ? @ : @) ¦ a&.strip ¦ a\n.sort\n.take(@) ¦ [@] ¦ { k: @ } ¦ (1..@) ¦ %w[x] ¦ :k",
    ),
];
const SHARED: &str =
    "@ + @ ¦ @ - @ ¦ @ * @ ¦ @ / @ ¦ @ & @ ¦ @ | @ ¦ @ ^ @ ¦ (@ >= @) ¦ (@ == @) ¦ (@) ¦ a+-b ¦ g(@)";
const LEAVES: &str = "a ¦ b ¦ 1 ¦ 0x1F ¦ 2.5 ¦ \"x\" ¦ \"\"";

/// One of `forms`, with its places filled.
fn filled(dice: &mut Dice, forms: &str, expressions: &str, depth: usize) -> String {
    let mut pieces = dice.pick(&Vec::from_iter(forms.split(" ¦ "))).split('@');
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |text, piece| {
        let forms = if depth == 0 { LEAVES } else { dice.pick(&[expressions, expressions, SHARED, LEAVES]) };
        text + &filled(dice, forms, expressions, depth.saturating_sub(1)) + piece
    })
}

#[test]
fn a_mutant_parses_differs_and_leaves_the_code_around_it_grouped_as_it_was() {
    for (path, file, statements, expressions) in GRAMMARS {
        let mut count = 0;
        for mut dice in cases(150) {
            let text = file.replace('@', &filled(&mut dice, statements, expressions, 2));
            let text = text.replace('\n', dice.pick(&["\n", "\r\n"]));
            let source = Source::parse(Path::new(path), text.clone().into()).unwrap();
            assert_eq!(source.first_error(), None, "{text}");
            let mut seen = HashSet::from([source.bytes().to_vec()]);
            for mutation in source.mutations(&[1..=99]) {
                let (range, to) = (&mutation.range, &mutation.to);
                let bytes = splice(source.bytes(), vec![(range.clone(), to.clone().into())]);
                let mutant = Source::parse(Path::new(path), bytes.clone()).unwrap();
                let shown = format!("{text}\n{}", String::from_utf8_lossy(&bytes));
                assert!(seen.insert(bytes) && mutant.first_error().is_none(), "{shown}");
                assert_eq!(mutation.line, source.line_at(range.start), "{shown}");
                let spans: HashSet<String> = walk(mutant.root()).map(|it| mutant.text(it).into()).collect();
                let is_operation = |kind: &str| kind.ends_with("_expression") || kind.ends_with("_operator");
                for node in walk(source.root()).filter(|it| is_operation(it.kind()) && !to.is_empty()) {
                    let old = node.byte_range();
                    let expected = if covers(&old, range) {
                        format!("{}{to}{}", &text[old.start..range.start], &text[range.end..old.end])
                    } else if old.end <= range.start || range.end <= old.start {
                        text[old].to_owned()
                    } else {
                        continue;
                    };
                    let is_statement = expected.trim() == ";" || expected.starts_with("if false");
                    assert!(
                        is_statement || spans.contains(expected.trim()),
                        "{expected} fell apart in\n{shown}"
                    );
                }
                count += 1;
            }
        }
        assert!(count > 500, "{path} had only {count} mutants");
    }
}

#[test]
fn broken_code_causes_no_panic() {
    for (path, file, statements, expressions) in GRAMMARS {
        for mut dice in cases(100) {
            let text = file.replace('@', &filled(&mut dice, statements, expressions, 2));
            let source = Source::parse(Path::new(path), dice.mangled(&text).into()).unwrap();
            assert!(source.mutations(&[1..=99]).iter().all(|it| covers(&source.whole(), &it.range)));
        }
    }
}
