//! `channel append`, `index`, `split` and `unread`.

use std::collections::BTreeSet;
use std::fs::File;
use std::process::{Child, Stdio};

use crate::support::{BINARY, Dice, Output, Project};

const FOLDER: &str = ".hats/shared/qa2dev";
const FLAT: &str = ".hats/shared/qa2dev.md";
const STATUS: &str = ".hats/status.json";
const TWO: &str =
    "# To the developer\n\n## [1] 2026-01-05T09:00 -- QA\n\nfirst\n\n## 2 2026-01-06 -- Manager\n\nsecond\n";

fn start(project: &Project, channel: &str, role: &str, body: &str) -> Child {
    let file = tempfile::NamedTempFile::new_in(&project.outside).unwrap();
    std::fs::write(&file, body).unwrap();
    let mut command = project.command(BINARY);
    command.args(["channel", "append", channel, role]).stdin(File::open(&file).unwrap());
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn append(project: &Project, channel: &str, role: &str, body: &str) -> Output {
    start(project, channel, role, body).wait_with_output().unwrap().into()
}

fn names(project: &Project) -> Vec<String> {
    let files = std::fs::read_dir(project.root.join(FOLDER)).unwrap();
    let mut names: Vec<String> = files.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name.starts_with(|it: char| it.is_ascii_digit()));
    names.sort();
    names
}

fn entry(project: &Project, position: usize, author: &str) {
    let name = format!("{FOLDER}/{position:04}-2026-01-05-{}.md", author.to_lowercase());
    project.write(name, format!("## [{position}] 2026-01-05T09:00 -- {author}\n\nmessage {position}\n"));
}

/// The first line of each body.
fn unread(project: &Project, arguments: &[&str]) -> Vec<String> {
    let json = project.stdd(&[&["channel", "unread", "--json"], arguments].concat()).exits(0).json();
    json["unread"].as_array().unwrap().iter().map(|it| it["opening"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn append_writes_an_entry_and_the_index_and_leaves_the_status_alone() {
    let project = Project::new();
    project.write(STATUS, "{ \"messages\": {} }").write("src/a", "");
    let first = append(&project, FOLDER, "QA", "\n\nThe cart is ready\nmore").exits(0).stdout;
    let text = project.read(first.trim_end());
    let (time, rest) = chrono::NaiveDateTime::parse_and_remainder(&text, "## [1] %FT%R").unwrap();
    assert_eq!(rest, " -- QA\n\n\n\nThe cart is ready\nmore");
    assert!((chrono::Utc::now() - time.and_utc()).num_minutes().abs() < 10);
    assert_eq!(first, format!("{FOLDER}/0001-{}-qa.md\n", time.format("%F")));

    let inside = project.at("src");
    for name in ["qa2dev", "QA2Dev", "qa2dev.md", FOLDER, "../.hats/shared/qa2dev/"] {
        append(&inside, name, "manager", &"é".repeat(100)).exits(0).says(".hats/shared/qa2dev/000");
    }
    let index = project.read(&format!("{FOLDER}/INDEX.md"));
    let lines: Vec<&str> = index.lines().skip(2).collect();
    assert_eq!(lines.len(), 12);
    assert!(lines[0].starts_with("- `0006-") && lines[0].contains("-manager.md` [6] "), "{index}");
    assert_eq!((lines[1], lines[11]), (&*format!("  {}", "é".repeat(90)), "  The cart is ready"));
    assert_eq!(project.read(STATUS), "{ \"messages\": {} }");
}

#[test]
fn what_is_not_a_channel_or_a_role_is_refused_and_nothing_changes() {
    let project = Project::new();
    project.write("src/a", "").write(".hats/shared/stack.md", "# Stack\n").write(".hats/qa/secret.md", TWO);
    project.link(".hats/shared/dev2qa", "../../src").link(".hats/shared/cto2team.md", "../qa/secret.md");
    let before = project.fingerprint();
    let elsewhere = project.outside.join("qa2dev");
    let strays = ["src", "..", "", ".hats/shared", ".hats/shared/../qa", ".hats/shared/qa2dev/../../../new"];
    let others = ["dev2qa", "cto2team", "qa2deb", "specs", ".hats/shared/stack", elsewhere.to_str().unwrap()];
    for name in strays.into_iter().chain(others) {
        append(&project, name, "qa", "x").exits(1);
        project.stdd(&["channel", "index", name]).exits(1);
        project.stdd(&["channel", "split", name]).exits(1);
    }
    for role in ["intern", "../qa", "qa\n## [9]", ""] {
        append(&project, "qa2dev", role, "x").exits(1).says("is not a role");
        project.stdd(&["channel", "unread", role]).exits(1).says("is not a role");
    }
    project.stdd(&["channel", "append"]).exits(1).says("Usage");
    project.stdd(&["channel", "index", "qa2dev", "--json"]).exits(1).says("\"ok\":false");
    assert_eq!(project.fingerprint(), before);

    let linked = Project::new();
    linked.write("src/a", "").link(".hats/shared", "../src");
    append(&linked, "qa2dev", "qa", "x").exits(1).says("through a link");
}

#[test]
fn many_writers_lose_nothing_and_share_no_number() {
    let project = Project::new();
    project.write(FLAT, TWO);
    let writers: Vec<Child> = (0..24)
        .map(|writer| start(&project, "qa2dev", ["qa", "cto"][writer % 2], &format!("<{writer}>")))
        .collect();
    for (writer, child) in writers.into_iter().enumerate() {
        let path = Output::from(child.wait_with_output().unwrap()).exits(0).stdout;
        assert!(project.read(path.trim_end()).ends_with(&format!("<{writer}>")));
    }
    let (names, index) = (names(&project), project.read(&format!("{FOLDER}/INDEX.md")));
    assert_eq!(names.len(), 26);
    for (position, name) in (1..).zip(&names).skip(2) {
        assert!(name.starts_with(&format!("{position:04}-")), "{names:?}");
        assert!(index.contains(&format!("`{name}` [{position}] ")), "{index}");
    }
    assert_eq!(project.read(&format!("{FOLDER}/ARCHIVE.md")), TWO);
}

#[test]
fn positions_rise_past_gaps_marks_and_four_digits() {
    let project = Project::new();
    entry(&project, 1, "QA");
    entry(&project, 3, "QA");
    append(&project, "qa2dev", "qa", "x").exits(0).says("/0004-");
    // The entries up to 7 were read, and then deleted.
    project.write(STATUS, r#"{"messages":{"qa2dev":{"count":7,"read_by":{"developer":7}}}}"#);
    append(&project, "qa2dev", "qa", "news").exits(0).says("/0008-");
    assert_eq!(unread(&project, &["developer"]), ["news"]);
    entry(&project, 9999, "QA");
    append(&project, "qa2dev", "qa", "x").exits(0).says("/10000-");
    append(&project, "qa2dev", "qa", "x").exits(0).says("/10001-");
    let index = project.read(&format!("{FOLDER}/INDEX.md"));
    let top = index.lines().nth(2).unwrap();
    assert!(top.starts_with("- `10001-") && top.contains("[10001]"), "{index}");
}

#[test]
fn no_entry_can_break_the_index() {
    use pulldown_cmark::{Event, Parser, Tag};
    let project = Project::new();
    for body in ["```rust\nx", "~~~", "<!-- open", "---", "===", "a\rb\u{1b}[2J\u{2028}c", "", "<script>"] {
        append(&project, "qa2dev", "qa", body).exits(0);
    }
    project.write(format!("{FOLDER}/0009-a`b\n.md"), b"\xef\xbb\xbf## [9] 2026-01-05 -- <b>\r\n\r\n\xff\r\n");
    project.write(".hats/qa/test", "one\nhidden\n").link(&format!("{FOLDER}/0010-link.md"), "../../qa/test");
    assert_eq!(project.stdd(&["channel", "index", FOLDER]).exits(0).stdout, "");
    let index = project.read(&format!("{FOLDER}/INDEX.md"));
    assert_eq!(index.split(char::is_control).count(), 2 + 2 * 10 + 1, "{index}");
    let count = |is_wanted: fn(&Event) -> bool| Parser::new(&index).filter(is_wanted).count();
    assert_eq!(count(|event| matches!(event, Event::Start(Tag::Item))), 10);
    assert_eq!(count(|event| matches!(event, Event::Start(Tag::Heading { .. } | Tag::CodeBlock(_)))), 1);
    assert_eq!(count(|event| matches!(event, Event::Html(_) | Event::InlineHtml(_))), 0);
    assert!(!index.contains("hidden") && index.contains("` [9] 2026-01-05"), "{index}");
}

#[test]
fn split_names_the_entries_and_keeps_the_original() {
    let project = Project::new();
    let rest = "## Findings\n```\n## [8] 2026-01-01 -- QA\n```\n## [2] 2026-01-07 -- A -- ../Lead Tester, on leave\n\
                ~~~ never closed\n## [9] 2026-01-08\n";
    project.write(FLAT, format!("{TWO}{rest}"));
    project.stdd(&["channel", "index", "qa2dev"]).exits(1).says("channel split qa2dev");
    project
        .stdd(&["channel", "split", FLAT])
        .exits(0)
        .says(&format!("channel: {FLAT} -> {FOLDER}/ (4 entries, original kept as ARCHIVE.md)\n"))
        .says("ARCHIVE.md:12: ");
    let expected =
        ["1-2026-01-05-qa", "2-2026-01-06-manager", "3-2026-01-07-lead-tester-on-l", "4-2026-01-08-entry"];
    assert_eq!(names(&project), expected.map(|name| format!("000{name}.md")));
    assert_eq!(project.read(&format!("{FOLDER}/HEAD.md")), "# To the developer\n\n");
    assert!(!project.exists(FLAT));

    project.write(FLAT, TWO);
    let before = project.fingerprint();
    project.stdd(&["channel", "split", FLAT]).exits(1).says("exists");
    assert_eq!(project.fingerprint(), before);
}

#[test]
fn split_cuts_any_file_at_its_headers_and_loses_no_byte() {
    let (project, mut dice) = (Project::new(), Dice(8));
    let headers =
        ["## [7] 2026-01-05T09:00 -- QA\n", "## 3 2026-02-01 -- Developer\n", "## [7]\t2026-03-01\n"];
    let bodies = [
        "\n",
        "é prose\n",
        "## Findings\n",
        "## 12 tests\n",
        "```md\n## [1] 2026-01-05 -- QA\n```\n",
        "~~~~\n~~~\n## [1] 2026-01-05 -- QA\n~~~~\n",
        "````\n```\n## 1 2026-01-05\n```\n````\n",
        "- ```\n  x\n  ```\n",
        "```inline``` code\n",
        "> ## [1] 2026-01-05 -- QA\n",
        "\0\n",
    ];
    for round in 0..60 {
        let end = dice.pick(&["\n", "\r\n"]);
        let mut parts: Vec<Vec<u8>> = Vec::new();
        for part in 0..=dice.roll(6) {
            let mut text = dice.pick(if part == 0 { &["", "\u{feff}"] } else { &headers }).to_owned();
            (0..dice.roll(5)).for_each(|_| text += dice.pick(&bodies));
            // NUL stands for a byte that is not UTF-8.
            parts.push(text.replace('\n', end).bytes().map(|it| if it == 0 { 0xe9 } else { it }).collect());
        }
        let last = parts.last_mut().unwrap();
        if dice.roll(2) == 0 && last.ends_with(b"\n") {
            last.truncate(last.len() - end.len());
        }
        project.write(FLAT, parts.concat()).stdd(&["channel", "split", "qa2dev"]).exits(0);
        let read = |name: String| std::fs::read(project.root.join(FOLDER).join(name)).unwrap();
        let written: Vec<_> = ["HEAD.md".to_owned()].into_iter().chain(names(&project)).map(read).collect();
        assert_eq!(written, parts, "round {round}: {}", String::from_utf8_lossy(&parts.concat()));
        assert_eq!(read("ARCHIVE.md".to_owned()), parts.concat());
        std::fs::remove_dir_all(project.root.join(FOLDER)).unwrap();
    }
}

#[test]
fn a_flat_file_beside_its_folder_is_neither_hidden_nor_doubled() {
    let project = Project::new();
    project.write(FLAT, TWO).write(format!("{FOLDER}/ARCHIVE.md"), "older");
    project.write(format!("{FOLDER}/0001-2026-01-05-qa.md"), "## [1] 2026-01-05T09:00 -- QA\n\nfirst\n\n");
    project
        .stdd(&["channel", "unread", "cto"])
        .exits(0)
        .says(&format!("{FLAT}:7 2 2026-01-06 -- Manager\n  second"));
    append(&project, "qa2dev", "qa", "third").exits(0).says("/0003-");
    assert_eq!(unread(&project, &["cto"]), ["first", "second", "third"]);
    let archives = ["ARCHIVE.md", "ARCHIVE-2.md"].map(|name| project.read(&format!("{FOLDER}/{name}")));
    assert_eq!(archives, ["older", TWO]);
}

#[test]
fn unread_believes_the_files_and_marking_keeps_every_other_byte() {
    let project = Project::new();
    for (position, author) in [(1, "QA"), (2, "QA"), (3, "Developer"), (4, "Manager")] {
        entry(&project, position, author);
    }
    let status = |count, mark| {
        format!(
            "\u{feff}{{\r\n\t\"phase\": \"\\u00e9\", // by hand\r\n\t\"messages\": {{\"qa2dev\": \
             {{\"count\": {count}, \"read_by\": {{\"Developer\": {mark} ,\"cto\": \"3\"}}}}}}\r\n}}"
        )
    };
    project.write(STATUS, status(1, 1));
    assert_eq!(unread(&project, &["cto"]), ["message 4"]);
    assert_eq!(unread(&project, &["qa"]), ["message 3", "message 4"]);
    assert_eq!(project.read(STATUS), status(1, 1));
    assert_eq!(unread(&project, &["DEVELOPER", "--mark"]), ["message 2", "message 4"]);
    assert_eq!(project.read(STATUS), status(4, 4));
    project.stdd(&["channel", "unread", "developer"]).exits(0).says("(nothing unread)");

    append(&project, ".hats/shared/ops2team", "cto", "a new channel").exits(0);
    assert_eq!(unread(&project, &["developer", "--mark"]), ["a new channel"]);
    assert_eq!(unread(&project, &["developer"]), [""; 0]);
}

#[test]
fn unread_finds_the_latest_in_a_channel_that_grew_at_the_top() {
    let project = Project::new();
    project
        .write(FLAT, "## 3 2026-01-06 -- QA\nnew\n## 2 2026-01-06 -- QA\nseen\n## 1 2026-01-05 -- QA\nold\n");
    project.write(STATUS, r#"{"messages":{"qa2dev":{"count":3,"read_by":{"developer":2}}}}"#);
    assert_eq!(unread(&project, &["developer"]), ["new", "old"]);
}

#[test]
fn the_index_of_a_channel_that_grew_at_the_top_is_newest_first_with_any_line_ends() {
    let flat = "## 3 2026-01-06 -- QA\nc\n## 1 2026-01-05 -- QA\na\n## 2 2026-01-06 -- QA\nb\n## 4 2026-01-07 -- QA\nd\n";
    for end in ["\n", "\r\n", "\r"] {
        let project = Project::new();
        append(project.write(FLAT, flat.replace('\n', end)), "qa2dev", "qa", "e").exits(0);
        let index = project.read(&format!("{FOLDER}/INDEX.md"));
        assert_eq!(String::from_iter(index.lines().filter_map(|line| line.strip_prefix("  "))), "edcba");
        project.stdd(&["doctor"]).never_says("does not list the entries");
    }
}

#[test]
fn a_channel_or_an_entry_in_utf_16_is_refused_by_name() {
    let wide = Vec::from_iter(format!("\u{feff}{TWO}").encode_utf16().flat_map(u16::to_le_bytes));
    let project = Project::new();
    project.write(FLAT, &wide).stdd(&["channel", "split", "qa2dev"]).exits(1).says("qa2dev.md is not UTF-8");
    project.stdd(&["channel", "unread", "cto"]).exits(1).says("qa2dev.md is not UTF-8");
    project.write(FLAT, TWO).write(".hats/shared/dev2qa/0001-a.md", &wide);
    project.stdd(&["channel", "unread", "cto", "--mark"]).exits(1).says("0001-a.md is not UTF-8");
    append(&project, "qa2dev", "qa", "a\0b\0").exits(1).says("the entry is not UTF-8");
}

#[test]
fn roles_that_mark_at_once_all_keep_their_marks() {
    let project = Project::new();
    entry(&project, 1, "QA");
    let roles = ["manager", "designer", "cto", "qa", "developer"];
    std::thread::scope(|scope| {
        for role in roles {
            let project = &project;
            scope.spawn(move || unread(project, &[role, "--mark"]));
        }
    });
    let status: serde_json::Value = serde_json::from_str(&project.read(STATUS)).unwrap();
    let marks = status["messages"]["qa2dev"]["read_by"].as_object().unwrap();
    assert_eq!(marks.keys().map(String::as_str).collect::<BTreeSet<_>>(), roles.into());
}

#[test]
fn a_broken_status_file_is_named_and_kept_and_costs_no_message() {
    let project = Project::new();
    let bad_mark = r#"{"messages":{"qa2dev":{"read_by":{"cto":"all"}}}}"#;
    for (text, cause) in
        [("{\n\"messages\": {", "line 2"), ("[]", "not a JSON object"), (bad_mark, "read_by.cto")]
    {
        project.write(STATUS, text);
        assert!(project.exists(append(&project, "qa2dev", "qa", "x").exits(0).stdout.trim()));
        project.stdd(&["channel", "unread", "cto", "--mark"]).exits(1).says(STATUS).says(cause);
        assert_eq!(project.read(STATUS), text);
    }
}

#[test]
fn an_entry_named_by_its_date_is_not_taken_for_position_2026() {
    let project = crate::support::Project::new();
    project.write(".hats/shared/dev2qa/2026-01-08-developer.md", "Ready.\n");
    project.stdd(&["channel", "index", "dev2qa"]).exits(1).says("2026-01-08-developer.md starts with a date");
}

#[test]
fn text_typed_into_the_index_is_kept_and_stale_lines_are_not() {
    let (project, index) = (Project::new(), &format!("{FOLDER}/INDEX.md"));
    append(&project, "qa2dev", "qa", "first").exits(0);
    append(&project, "qa2dev", "qa", "second").exits(0);
    let typed = b"Ask legal \xe9.\r\n\r\n```\r\n- `notes.md` too\r\n```";
    project.replace(index, "  second", "  second (urgent!)");
    project.write(index, ["\u{feff}".as_bytes(), project.read(index).as_bytes(), typed].concat());
    project.sh(&format!("rm {FOLDER}/0001-*"));
    for body in ["third", "fourth"] {
        append(&project, "qa2dev", "qa", body).exits(0);
        let bytes = std::fs::read(project.root.join(index)).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        assert!(bytes.ends_with(typed) && text.contains("(urgent!)") && !text.contains("0001-"), "{text}");
        assert_eq!((text.matches("Ask legal").count(), text.matches("## Notes").count()), (1, 1), "{text}");
    }
    project.stdd(&["doctor"]).never_says("does not list the entries");
}
