//! The source files of a JVM's classes, and the names of the tests in them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::contract::Run;
use crate::lang::among;
use crate::test_id::TestId;

#[derive(Default)]
pub(super) struct Classes {
    /// The suite's source files, by their stems.
    files: HashMap<String, Vec<PathBuf>>,
}

impl Classes {
    pub(super) fn of(run: &Run<'_>) -> Self {
        let is_source = |path: &&Path| {
            path.starts_with(run.suite.dir())
                && among(&path.extension().unwrap_or_default().to_string_lossy(), "java kt groovy scala")
        };
        let named = |path: &Path| Some((path.file_stem()?.to_string_lossy().into_owned(), path.to_owned()));
        Self { files: crate::memo::grouped(run.files.paths().filter(is_source).filter_map(named)) }
    }

    /// The file of a class such as `shop.TaxTest$Books`. Of namesakes in several modules, it is that in `module`.
    pub(super) fn file(&self, class: &str, module: &Path) -> Option<PathBuf> {
        let outer = class.split('$').next()?;
        let (package, name) = outer.rsplit_once('.').unwrap_or(("", outer));
        let all = self.files.get(name)?;
        let in_package = |path: &&PathBuf| path.with_file_name("").ends_with(package.replace('.', "/"));
        let best = all.iter().filter(in_package).min_by_key(|path| !path.starts_with(module.join("src")));
        best.or(all.first().filter(|_| all.len() == 1 && !all[0].ends_with(format!("{name}.java")))).cloned()
    }

    /// The file that a frame of a trace names, which may hold a class of another name.
    pub(super) fn file_in_package(&self, class: &str, file: &str) -> Option<PathBuf> {
        let package = class.rsplit_once('.').map_or(String::new(), |(package, _)| format!("{package}."));
        self.file(&format!("{package}{}", file.rsplit_once('.')?.0), Path::new(""))
    }

    /// Names a test as its source does. `reported` is a method, and perhaps its parameters and the number of a case.
    pub(super) fn test(&self, class: &str, reported: &str, module: &Path) -> TestId {
        let Some(path) = self.file(class, module) else {
            return TestId::new(class, Some(reported).filter(|it| !it.is_empty()));
        };
        let method = method_in(reported);
        if method.is_empty() {
            return TestId::of_unit(path.to_string_lossy());
        }
        let case = reported.find('[').map(|start| &reported[start..]);
        let classes = class.rsplit('.').next().unwrap_or(class).split('$');
        TestId::new(path.to_string_lossy(), classes.chain([method]).chain(case))
    }
}

/// The method in a reported name. It is empty where a whole class failed.
pub(super) fn method_in(reported: &str) -> &str {
    let name = reported.split(['(', '{', '[']).next().unwrap_or(reported).trim_end();
    if among(name, "initializationError classMethod executionError")
        || name.contains('.') && !name.contains(' ')
    {
        ""
    } else {
        name
    }
}

/// The full name of the outermost class of a Java file.
pub(super) fn class_of(run: &Run<'_>, path: &Path) -> String {
    static PACKAGE: std::sync::LazyLock<regex::Regex> = crate::pattern!(r"(?m)^\s*package\s+([\w.]+)\s*;");
    let package = PACKAGE.captures(&run.read(path)).map(|it| format!("{}.", &it[1])).unwrap_or_default();
    format!("{package}{}", path.file_stem().unwrap_or_default().display())
}
