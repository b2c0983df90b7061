//! Following a test into the helpers that it uses, by name, across test code.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;
use bstr::ByteSlice;

use crate::change::Part;
use crate::cycle::{Catalog, TestFile};
use crate::git::Oid;
use crate::syntax::{Check, Demand, Kind, Test};

pub(super) struct Helpers<'c> {
    catalog: &'c Catalog<'c>,
    tree: Oid,
}

impl<'c> Helpers<'c> {
    pub(super) fn new(catalog: &'c Catalog<'c>, tree: Oid) -> Self {
        Self { catalog, tree }
    }

    /// The files with test code in this language whose text has one of `names`.
    pub(super) fn files_naming(&self, kind: Kind, names: &BTreeSet<String>) -> Result<Vec<Rc<TestFile>>> {
        let sorter = self.catalog.sorter;
        let mut found = Vec::new();
        for (path, entry) in
            sorter.repo.files(self.tree)?.iter().filter(|it| it.1.is_file() && Kind::of(it.0) == Some(kind))
        {
            let is_test_code = matches!(sorter.part_by_path(path), Part::Test | Part::Harness);
            if is_test_code || kind == Kind::Rust {
                let bytes = sorter.repo.blob(entry.oid)?;
                if (is_test_code || bytes.contains_str("test"))
                    && names.iter().any(|name| bytes.contains_str(name))
                {
                    found.extend(self.catalog.file(self.tree, path)?);
                }
            }
        }
        Ok(found)
    }

    /// The checks of everything in test code that `test` calls, however indirectly.
    pub(super) fn checks(&self, file: &TestFile, test: &Test) -> Result<Vec<Check>> {
        let mut wanted = file.source.mentions(&test.range).names;
        let mut done: BTreeSet<String> = test.names.iter().cloned().collect();
        let mut checks = Vec::from_iter(delegation(file, test));
        while !checks.iter().any(|check| check.demand == Demand::Behaviour) {
            let names = &wanted - &done;
            if names.is_empty() {
                break;
            }
            let others = self.files_naming(file.source.kind, &names)?;
            let is_local = |name: &String| {
                file.definitions.iter().any(|it| it.name.as_ref() == Some(name) && it.module.is_none())
            };
            for holder in others
                .iter()
                .map(|other| &**other)
                .filter(|it| it.source.path != file.source.path)
                .chain([file])
            {
                let is_wanted =
                    |name: &String| names.contains(name) && (std::ptr::eq(holder, file) || !is_local(name));
                let holds_test = |range: &std::ops::Range<usize>| {
                    holder.tests.iter().any(|it| range.contains(&it.range.start))
                };
                for definition in
                    holder.definitions.iter().filter(|it| it.name.as_ref().is_some_and(is_wanted))
                {
                    if !holds_test(&definition.range) {
                        checks.extend(holder.source.checks(&definition.range, false));
                        wanted.extend(definition.mentions.names.iter().cloned());
                    }
                }
                // The methods of a helper class, and tests that others call.
                let is_test_file = self.catalog.sorter.part_by_path(&holder.source.path) != Part::Production;
                for item in holder.source.items().iter().filter(|item| is_test_file && is_wanted(&item.name))
                {
                    checks.extend(holder.source.checks(&item.body, false));
                    wanted.extend(holder.source.mentions(&item.body).names);
                }
            }
            done.extend(names);
        }
        Ok(checks)
    }
}

/// In Go, another package that is handed `t` can fail the test.
fn delegation(file: &TestFile, test: &Test) -> Option<Check> {
    let source = &file.source;
    let is_own = |name: &String| file.definitions.iter().any(|it| it.name.as_ref() == Some(name));
    let is_handed_t = |(callee, arguments): &(String, Vec<std::ops::Range<usize>>)| {
        !is_own(callee) && arguments.iter().any(|argument| source.words(argument, &[]) == ["t"])
    };
    (source.kind == Kind::Go && source.calls(&test.range).iter().any(is_handed_t)).then(|| Check {
        demand: Demand::Behaviour,
        line: test.line,
        text: String::new(),
    })
}
