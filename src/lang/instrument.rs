//! Rewriting a file of a compiled language so that it records which regions run, or holds many mutants at once.
//!
//! The file gets a helper of its own, which knows where to write. So it needs nothing from the process that runs it.
//! Probes leave every line its number.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::{Edit, Mutant, Source, splice};

/// In a language that cannot tell its compiler where code is from, a line that ends with this and the name of a
/// [`Variant`]'s file says that the next lines are that variant's. With no name, they are no variant's.
pub(crate) const COPY_MARK: &str = "// git-stdd copy ";

/// The files through which a helper and we talk.
#[derive(Clone, Copy)]
pub(crate) struct Channel<'a> {
    /// The number of the source file.
    pub(crate) file: usize,
    /// It gets a [`Visit`] the first time that a process comes to each place.
    pub(crate) log: &'a Path,
    /// Its length is the number of the copies to run. That takes no allocation to read, and a test may count those.
    pub(crate) choice: &'a Path,
}

/// A process came to a region, or to a function that holds mutants.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub(crate) process: u32,
    pub(crate) file: usize,
    pub(crate) place: usize,
}

impl Visit {
    pub(crate) const SIZE: usize = 8;
    pub(super) const PROCESS_SHIFT: u32 = 40;
    const FILE_SHIFT: u32 = 24;

    pub(crate) fn read(bytes: [u8; Self::SIZE]) -> Self {
        let record = u64::from_le_bytes(bytes);
        let below = |shift: u32| record as usize & ((1 << shift) - 1);
        Self {
            process: (record >> Self::PROCESS_SHIFT) as u32,
            file: below(Self::PROCESS_SHIFT) >> Self::FILE_SHIFT,
            place: below(Self::FILE_SHIFT),
        }
    }
}

impl Channel<'_> {
    /// The bits of a record that tell the source file.
    pub(super) fn file_bits(self) -> u64 {
        (self.file as u64) << Visit::FILE_SHIFT
    }
}

/// Whether a mutant can share a build with others.
pub(crate) enum Fit {
    In(Host),
    /// The compiler would reject it, for a reason that a shared build hides.
    Rejected,
    /// Only a build of its own can tell what it does.
    Apart,
}

/// A function or a value that can hold several copies of its code, and run one of them.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Host {
    pub(crate) range: Range<usize>,
    /// Its type is written out, so a copy that does not compile would not compile in its place either.
    pub(crate) is_typed: bool,
    /// Its name, if it can no longer be used in a constant once it holds copies.
    pub(crate) constant: Option<String>,
}

/// A copy of a host's code.
pub(crate) struct Variant<'a> {
    /// It runs if this number is chosen.
    pub(crate) number: usize,
    pub(crate) mutant: Option<&'a Mutant<'a>>,
    /// The compiler reports its errors in this file, which lies beside the source.
    pub(crate) path: PathBuf,
}

impl Variant<'_> {
    pub(super) fn text(&self, source: &Source, code: &Range<usize>) -> String {
        let edits = self.mutant.map(Mutant::edit).into_iter();
        let edits = edits.map(|(range, to)| (range.start - code.start..range.end - code.start, to));
        String::from_utf8_lossy(&splice(&source.bytes[code.clone()], edits.collect())).into_owned()
    }
}

/// The edits of a source file, and the new files that it then needs.
#[derive(Default)]
pub(crate) struct Rewrite {
    pub(crate) edits: Vec<Edit>,
    pub(crate) files: Vec<(PathBuf, String)>,
}

/// A piece of a file that is compiled only under a condition.
pub(crate) struct Conditional {
    pub(crate) range: Range<usize>,
    /// The attributes that decide it. The file as a whole has none.
    pub(crate) condition: String,
    /// The compiler's list of what it read has this word if the piece was compiled.
    pub(crate) mark: String,
}

pub(crate) trait Instrumenter: Sync {
    /// The name by which code at `offset` calls one of the helper's functions, `visit` or `choose`.
    fn helper_function(&self, source: &Source, offset: usize, file: usize, name: &str) -> String;

    /// Adds the helper, for places numbered below `count`.
    fn helper(&self, source: &Source, channel: Channel<'_>, count: usize) -> Vec<Edit>;

    /// Makes each test tell the helper when it starts and ends, where the runner cannot say which test is running.
    fn announcements(&self, _source: &Source, _file: usize) -> Vec<Edit> {
        Vec::new()
    }

    fn conditionals(&self, _source: &Source, _file: usize) -> Vec<Conditional> {
        Vec::new()
    }

    /// `denies_unused` says that the project may make an error of a name that nothing uses.
    fn fit(&self, mutant: &Mutant<'_>, denies_unused: bool) -> Fit;

    /// Makes a host run the variant whose number the expression `choice` gives.
    fn switch(&self, source: &Source, host: &Host, choice: &str, variants: &[Variant<'_>]) -> Rewrite;
}

impl Source {
    /// The file with a probe in each region; `None` if it cannot be given any.
    pub(crate) fn probed(&self, channel: Channel<'_>) -> Option<Vec<u8>> {
        let instrumenter = self.language.instrumenter().filter(|_| self.first_error().is_none())?;
        let mut edits = self.probes(&|number, region| {
            let visit = instrumenter.helper_function(self, region.range.start, channel.file, "visit");
            Some(format!("{visit}({number})"))
        });
        edits.extend(instrumenter.helper(self, channel, self.regions().len()));
        Some(splice(&self.bytes, edits))
    }

    /// The file with tests that say when they start and end; `None` if it has none that can.
    pub(crate) fn announced(&self, channel: Channel<'_>) -> Option<Vec<u8>> {
        let instrumenter = self.language.instrumenter().filter(|_| self.first_error().is_none())?;
        let edits = Some(instrumenter.announcements(self, channel.file)).filter(|it| !it.is_empty())?;
        Some(splice(&self.bytes, [edits, instrumenter.helper(self, channel, 0)].concat()))
    }

    /// The rewrite that gives each host its variants. A host's place in the log is the number beside it.
    pub(crate) fn switched(
        &self,
        channel: Channel<'_>,
        hosts: &[(usize, &Host, Vec<Variant<'_>>)],
    ) -> Rewrite {
        let mut all = Rewrite::default();
        let last = hosts.iter().map(|(place, ..)| *place).max();
        let Some((instrumenter, last)) = self.language.instrumenter().zip(last) else { return all };
        all.edits = instrumenter.helper(self, channel, last + 1);
        for (place, host, variants) in hosts {
            let choose = instrumenter.helper_function(self, host.range.start, channel.file, "choose");
            let own = instrumenter.switch(self, host, &format!("{choose}({place})"), variants);
            // A host may end where the helper starts.
            let (inner, appended): (Vec<_>, Vec<_>) =
                own.edits.into_iter().partition(|(_, text)| !text.starts_with(b"\n"));
            all.edits.splice(..0, inner);
            all.edits.extend(appended);
            all.files.extend(own.files);
        }
        all
    }
}

pub(super) fn insertion(offset: usize, text: impl Into<String>) -> Edit {
    (offset..offset, text.into().into_bytes())
}

/// A path as a string literal of Rust or Go.
pub(super) fn path_literal(path: &Path) -> String {
    serde_json::Value::from(path.to_string_lossy()).to_string()
}
