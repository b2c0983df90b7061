//! A short story on a small Rust repository, in which this very program judges two branches.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::git;
use crate::process::{self, Exit};

/// One command, and what it printed.
#[derive(serde::Serialize)]
pub(crate) struct Scene {
    pub(crate) story: &'static str,
    pub(crate) command: &'static str,
    exit: i32,
    pub(crate) output: String,
}

const MANIFEST: &str = "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[workspace]\n";

const SHOP: &str = "\
pub fn shipping(total: u32) -> u32 {
    if total > 50 { 0 } else { 5 }
}

pub fn discount(total: u32) -> u32 {
    total / 20
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_orders_pay_for_shipping() {
        assert_eq!(shipping(10), 5);
    }
}
";

pub(crate) fn play(tell: &mut dyn FnMut(Scene)) -> Result<()> {
    which::which("cargo").context("the demonstration needs cargo; install Rust first")?;
    let folder = tempfile::tempdir()?;
    let root = folder.path().join("shop");
    fs_err::create_dir_all(root.join("src"))?;
    fs_err::write(root.join("Cargo.toml"), MANIFEST)?;
    git::in_scratch_repository(&root, &["init", "--quiet", "--template=", "--initial-branch=main"])?;
    let mut stage = Stage { root, code: SHOP.to_owned(), tell };
    stage.commit("feat: shipping and discounts")?;

    stage.edit("total > 50", "total >= 50");
    stage.add_test("shipping_is_free_from_fifty", "assert_eq!(shipping(50), 0);");
    stage.edit("total / 20", "total / 10");
    stage.add_test("discount_is_applied", "assert!(discount(100) <= 100);");
    stage.branch("topic")?;
    stage.commit("fix: free shipping starts at 50, and the discount is 10%")?;
    let story = "Two fixes, and `cargo test` is green. One test is hollow: `discount(100) <= 100`.";
    stage.show(story, "review main..topic", 0)?;

    stage.edit("assert!(discount(100) <= 100);", "assert_eq!(discount(100), 10);");
    stage.commit("test: pin the discount")?;
    stage.show("That test now asserts `discount(100) == 10`.", "review main..topic", 0)?;
    stage.show("These are the tests that fail when the fixes are taken away.", "prove main..topic", 0)?;

    stage.branch("cap")?;
    stage.add_test("discounts_are_capped", "assert_eq!(discount(1000), 30);");
    stage.commit("red: the discount is at most 30")?;
    stage.edit("assert_eq!(discount(1000), 30);", "assert!(discount(1000) >= 30);");
    stage.commit("green: the discount is at most 30")?;
    stage.show(
        "This branch gets to green by weakening its test, and leaves the code alone.",
        "review topic..cap",
        1,
    )
}

struct Stage<'s> {
    root: PathBuf,
    code: String,
    tell: &'s mut dyn FnMut(Scene),
}

impl Stage<'_> {
    fn edit(&mut self, old: &str, new: &str) {
        self.code = self.code.replacen(old, new, 1);
    }

    fn add_test(&mut self, name: &str, body: &str) {
        let test = format!("    #[test]\n    fn {name}() {{\n        {body}\n    }}\n");
        self.edit("super::*;\n", &format!("super::*;\n\n{test}"));
    }

    fn branch(&self, name: &str) -> Result<()> {
        git::in_scratch_repository(&self.root, &["switch", "--quiet", "--create", name])
    }

    fn commit(&self, message: &str) -> Result<()> {
        fs_err::write(self.root.join("src/lib.rs"), &self.code)?;
        git::in_scratch_repository(&self.root, &["add", "--all"])?;
        git::in_scratch_repository(&self.root, &["commit", "--quiet", "--message", message])
    }

    /// Runs this very program, and stops if it does not do what the story says.
    fn show(&mut self, story: &'static str, arguments: &'static str, expected: i32) -> Result<()> {
        let mut command = process::command(std::env::current_exe()?);
        command
            .args(arguments.split(' '))
            .current_dir(&self.root)
            .env("XDG_CACHE_HOME", self.root.with_file_name("cache"));
        let finished = process::supervise(command, Duration::from_secs(600), &mut |_| {})?;
        (self.tell)(Scene { story, command: arguments, exit: expected, output: finished.output });
        ensure!(
            finished.exit == Exit::Code(expected),
            "`git stdd {arguments}` should have exited with {expected}"
        );
        Ok(())
    }
}
