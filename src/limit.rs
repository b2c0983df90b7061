//! Reading what may be huge or endless. docs/settings.md states the sizes.

use std::io::{Error, ErrorKind, Read, Result};
use std::path::Path;

/// In MiB.
#[derive(Clone, Copy)]
pub(crate) struct Limit(u64);

/// Settings, messages, plans and workflow files.
pub(crate) const DOCUMENT: Limit = Limit(64);
/// What a test runner or a coverage tool writes.
pub(crate) const REPORT: Limit = Limit(512);

impl Limit {
    pub(crate) fn read(self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        let (file, name) = (fs_err::File::open(path.as_ref())?, path.as_ref().display());
        self.admit(file.metadata()?.len(), &name)?;
        self.read_from(file, name)
    }

    /// `None` if there is no such file.
    pub(crate) fn read_if_there(self, path: impl AsRef<Path>) -> Result<Option<Vec<u8>>> {
        match self.read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            result => result.map(Some),
        }
    }

    pub(crate) fn read_stdin(self) -> Result<Vec<u8>> {
        self.read_from(std::io::stdin(), "standard input")
    }

    fn read_from(self, source: impl Read, name: impl std::fmt::Display) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        source.take((self.0 << 20) + 1).read_to_end(&mut bytes)?;
        self.admit(bytes.len() as u64, name).map(|()| bytes)
    }

    pub(crate) fn admit(self, size: u64, name: impl std::fmt::Display) -> Result<()> {
        if size > self.0 << 20 {
            let message = format!("{name} is larger than the limit of {} MiB", self.0);
            return Err(Error::new(ErrorKind::FileTooLarge, message));
        }
        Ok(())
    }
}
