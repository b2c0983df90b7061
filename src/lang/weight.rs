//! Keeping the memory of syntax trees in bounds. A tree takes 30 to 80 times as much as its text.

use std::path::Path;

use super::{Language, Source};

/// A smaller script is cheap to read, whatever its layout.
const SMALLEST_BUNDLE: usize = 32 << 10;
const LONGEST_WRITTEN_LINE: usize = 1000;

/// Whether most of a large script is in very long lines of code. A long string, such as an image, is not code.
pub(crate) fn is_minified(path: &Path, bytes: &[u8]) -> bool {
    let is_packed = |line: &&[u8]| {
        line.len() > LONGEST_WRITTEN_LINE
            && line.iter().filter(|byte| b"(){},;".contains(byte)).count() > line.len() / 50
    };
    let packed = || bytes.split(|&byte| byte == b'\n').filter(is_packed).map(<[u8]>::len).sum::<usize>();
    Language::says(path, |it| it.can_be_minified)
        && bytes.len() > SMALLEST_BUNDLE
        && packed() > bytes.len() / 2
}

impl Source {
    /// Frees the syntax tree. The file is parsed again if it is asked something that it has not yet worked out.
    pub(crate) fn drop_tree(&mut self) {
        self.first_error();
        self.blanks();
        self.tree.take();
    }

    /// Reads the file, and keeps no tree that was made for that.
    pub(crate) fn briefly<T>(&self, read: impl FnOnce(&Self) -> T) -> T {
        if self.tree.get().is_some() {
            return read(self);
        }
        let (path, bytes) = (self.path.clone(), self.bytes.clone());
        read(&Self { path, bytes, tree: Default::default(), memo: Default::default(), ..*self })
    }
}
