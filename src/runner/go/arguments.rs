//! The arguments of `go test`, read as `go help testflag` describes them.

use crate::lang::among;
use crate::runner::shell::join;

const WITH_VALUE: &str = "C asmflags bench benchtime blockprofile blockprofilerate buildmode compiler count \
    covermode coverpkg coverprofile cpu cpuprofile exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags \
    installsuffix ldflags list memprofile memprofilerate mod modfile mutexprofile mutexprofilefraction o outputdir \
    overlay p parallel pgo pkgdir run shuffle skip tags timeout toolexec trace vet";
const WITHOUT_VALUE: &str = "a artifacts asan benchmem buildvcs c cover failfast fullpath h help json linkshared \
    modcacherw msan n race short trimpath v work x";
/// The flags that decide which packages there are.
const FOR_LISTING: [&str; 7] = ["tags", "mod", "modfile", "overlay", "race", "msan", "asan"];

#[derive(Clone, Default)]
pub(super) struct Arguments {
    pub(super) packages: Vec<String>,
    /// Go's own flags, by name. The last of a name counts.
    flags: Vec<(String, String)>,
    /// What Go hands to the test programs.
    passed_on: Vec<String>,
}

impl Arguments {
    pub(super) fn parse(words: &[String]) -> Self {
        let (mut all, mut words) = (Self::default(), words.iter());
        let mut may_be_value = false;
        while let Some(word) = words.next() {
            let flag = word.strip_prefix('-').map(|flag| flag.strip_prefix('-').unwrap_or(flag));
            let flag = flag.map(|flag| flag.strip_prefix("test.").unwrap_or(flag));
            let flag = flag.map(|flag| flag.split_once('=').map_or((flag, None), |it| (it.0, Some(it.1))));
            match (flag, std::mem::take(&mut may_be_value)) {
                // The first flag that Go does not know ends the list of packages.
                (None, _) if all.passed_on.is_empty() => all.packages.push(word.clone()),
                (None, true) => all.passed_on.push(word.clone()),
                (None | Some(("args" | "", _)), _) => {
                    all.passed_on.extend(std::iter::once(word).chain(&mut words).cloned());
                }
                (Some((name, value)), _) if among(name, WITH_VALUE) => {
                    all.set(name, value.or_else(|| words.next().map(String::as_str)).unwrap_or_default());
                }
                (Some((name, value)), _) if among(name, WITHOUT_VALUE) => {
                    all.set(name, value.unwrap_or("true"))
                }
                (Some((_, value)), _) => {
                    all.passed_on.push(word.clone());
                    may_be_value = value.is_none();
                }
            }
        }
        all
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.flags.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn set(&mut self, name: &str, value: impl Into<String>) {
        self.flags.push((name.to_owned(), value.into()));
    }

    pub(super) fn take(&mut self, name: &str) -> Option<String> {
        let value = self.get(name).map(str::to_owned);
        self.flags.retain(|(known, _)| known != name);
        value
    }

    /// Takes over from `GOFLAGS` the flags that we build on, unless they are given here too.
    pub(super) fn inherit(&mut self, goflags: &str) {
        let defaults = Self::parse(&shlex::split(goflags).unwrap_or_default());
        for name in ["run", "skip", "count", "bench", "json", "exec"] {
            if let (None, Some(value)) = (self.get(name), defaults.get(name)) {
                self.set(name, value);
            }
        }
    }

    /// The arguments with which `go list` finds the same packages.
    pub(super) fn for_listing(&self) -> Self {
        let flags = self.flags.iter().filter(|(name, _)| FOR_LISTING.contains(&name.as_str()));
        Self { packages: self.packages.clone(), flags: flags.cloned().collect(), passed_on: Vec::new() }
    }
}

/// Writes them as shell text.
impl std::fmt::Display for Arguments {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let flags = self.flags.iter().map(|(name, value)| format!("-{name}={value}"));
        out.write_str(&join(flags.chain(self.packages.iter().chain(&self.passed_on).cloned())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packages_are_told_from_values_and_from_what_the_tests_get() {
        for (given, expected) in [
            ("-tags e2e --race ./a ./b -test.run X", "-tags=e2e -race=true -run=X ./a ./b"),
            ("./... -db pg -skip Live", "-skip=Live ./... -db pg"),
            ("./... -args -run X", "./... -args -run X"),
            ("-update ./...", "-update ./..."),
        ] {
            let arguments = Arguments::parse(&shlex::split(given).unwrap());
            assert_eq!(shlex::split(&arguments.to_string()), shlex::split(expected));
            assert_eq!(arguments.packages.is_empty(), given.starts_with("-update"));
        }
    }
}
