use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::agent::effects::{Content, ToolEffects};
use crate::process;
use crate::properties::{Dice, cases};

fn word(dice: &mut Dice) -> String {
    let pieces = [
        "a", "é", "'b  c'", "\"d  e\"", "f\\ g", "$V", "\"$V\"", "${V}", "'$V'", "\"\\$V\"", "\"\\\"\"",
        "{x,y}", "'{x,y}'", "'*'", "\\;", "'#'", "''", "\"'\"", "$W", "\"$W\"",
    ];
    dice.several(2, |dice, _| dice.pick(&pieces)).join(dice.pick(&["", " "]))
}

/// It succeeds, and writes only below the current folder.
fn command(dice: &mut Dice, index: usize) -> String {
    let file = dice.pick(&["one", "./two", "'th ree'", "sub/four", "\"$F\"", "sub/../one"]);
    let (words, to) = (word(dice), dice.pick(&[">", ">>", "1>", ">|"]));
    match dice.roll(14) {
        0 => format!("printf '%s\\n' x {words} {to} {file}"),
        1 => format!("cat {to} {file} <<{}\n  a $V \\$V 'b'\n\tc\nEND", dice.pick(&["END", "'END'", "-END"])),
        2 => format!("echo {words} | tee {} {file} > /dev/null", dice.pick(&["", "-a"])),
        3 => format!("cp kept {file}"),
        4 => format!("rm -f {file}"),
        5 => format!("(cd sub && echo {words} {to} four)"),
        6 => format!("echo {words} > new{index} && mv new{index} {file}"),
        7 => format!(
            "W{}{}",
            dice.pick(&["=", "+="]),
            dice.pick(&["w", "'v  w'", "", "$V", "\"$V\"", "{v,w}", "k*"])
        ),
        8 => format!("{to} {file} echo {words} # > other"),
        9 => format!("bash -c 'echo a > one'; cat kept {to} {file}"),
        10 => format!("echo {words} > first{index} {to} {file}"),
        11 => format!("touch {file}; cat {file} kept > {file}.copy"),
        _ => format!("echo {words} {to} {file}"),
    }
}

fn script(dice: &mut Dice) -> String {
    format!("V='p q'; W=; F=five\n{}\n", dice.several(4, command).join("\n"))
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file());
    files.map(|file| (file.path().to_owned(), std::fs::read(file.path()).unwrap())).collect()
}

#[test]
fn every_write_that_bash_makes_is_foreseen_and_no_content_is_foreseen_wrongly() {
    let (mut known, mut wrong) = (0, Vec::new());
    for mut dice in cases(400) {
        let (scratch, script, mut effects) =
            (tempfile::tempdir().unwrap(), script(&mut dice), ToolEffects::default());
        let folder = scratch.path().canonicalize().unwrap();
        std::fs::create_dir(folder.join("sub")).unwrap();
        ["kept", "one"].iter().for_each(|name| std::fs::write(folder.join(name), "old\n").unwrap());
        super::read(&script.replace('\n', dice.pick(&["\n", "\r\n"])), &folder, &mut effects);
        let before = files(&folder);
        let mut bash = process::command("bash");
        let ran = process::capture(bash.args(["-ec", &script]).current_dir(&folder), b"").unwrap();
        assert!(ran.status.success(), "{script}");
        let after = files(&folder);
        for path in before.keys().chain(after.keys()).chain(effects.writes.iter().map(|write| &write.path)) {
            let is_right = match effects.writes.iter().rfind(|it| it.path == *path).map(|it| &it.content) {
                None => before.get(path) == after.get(path),
                Some(Content::Gone) => !after.contains_key(path),
                Some(Content::Known(bytes)) => {
                    known += 1;
                    after.get(path) == Some(bytes)
                }
                Some(_) => after.contains_key(path),
            };
            if !is_right {
                wrong.push(format!("{script}{}: {:?}", path.display(), effects.content(path).text()));
                break;
            }
        }
    }
    wrong.sort_by_key(String::len);
    assert!(wrong.is_empty(), "{} are wrong:\n{}", wrong.len(), wrong[..wrong.len().min(12)].join("\n\n"));
    assert!(known > 1000, "only {known} contents were foreseen");
}

#[test]
fn mangled_text_hides_no_write_on_an_earlier_line() {
    let folder = tempfile::tempdir().unwrap();
    for mut dice in cases(500) {
        let (script, mut effects) = (script(&mut dice), ToolEffects::default());
        let script = format!("rm first;\n{}", dice.mangled(&script));
        super::read(&script, folder.path(), &mut effects);
        assert!(effects.writes.iter().any(|write| write.path.ends_with("first")), "{script}");
    }
}
