//! Running a package's tests without those that do not compile.

use std::sync::LazyLock;

use anyhow::Result;
use bstr::ByteSlice;
use regex::Regex;

use crate::runner::contract::Run;
use crate::runner::failure::Failure;
use crate::runner::report::Report;
use crate::test_id::TestId;

/// Removes the tests that do not compile, which would hide every failure in their package, and says whether
/// there were any. If the error is outside any test, its whole file goes.
pub(super) fn drop_tests(run: &Run<'_>, build_output: &str, left_out: &mut Report) -> Result<bool> {
    static ERROR: LazyLock<Regex> = crate::pattern!(r"(?m)^(\S+_test\.go):(\d+):(\d+): (.*)$");
    let mut dropped = false;
    for error in ERROR.captures_iter(build_output) {
        let Some(path) = run.in_tree(&error[1]).filter(|path| run.has_file(path)) else { continue };
        let Some(source) = run.source(&path) else { continue };
        let file = run.root.join(&path);
        let [line, column] = [2, 3].map(|group| error[group].parse::<usize>().unwrap_or(1).saturating_sub(1));
        let offset =
            source.bytes().lines_with_terminator().take(line).map(<[u8]>::len).sum::<usize>() + column;
        let mut lost = source.tests();
        if let Some(test) = lost.iter().find(|test| test.range.contains(&offset)).cloned() {
            fs_err::write(&file, source.without(std::slice::from_ref(&test.range)))?;
            lost = vec![test];
        } else if error[4].ends_with("imported and not used") && !left_out.results.is_empty() {
            let (before, after) = source.bytes().split_at(offset.min(source.bytes().len()));
            fs_err::write(&file, [before, b"_ ", after].concat())?;
            lost.clear();
        } else if source.bytes().get(offset) == Some(&b' ')
            || ["func TestMain(", "func init("].iter().any(|it| source.bytes().contains_str(it))
        {
            // It has gone already; or without its set-up, others would fail for no fault of the code.
            continue;
        } else {
            fs_err::remove_file(&file)?;
        }
        let unit = run.unit(&file.with_file_name("").to_string_lossy());
        for test in lost {
            left_out.add(TestId::new(&unit, test.names), Failure::to_load(&error[0]));
        }
        dropped = true;
    }
    Ok(dropped)
}
