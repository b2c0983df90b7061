//! Parsing a second version of a file, reusing what the edit left alone.

use tree_sitter::{InputEdit, Point};

use super::Source;

impl Source {
    /// What [`Self::parse_any_layout`] would give for `bytes` at this path.
    pub(crate) fn edited_to(&self, bytes: Vec<u8>) -> Option<Self> {
        fn lines(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
            text.split_inclusive(|&byte| byte == b'\n')
        }
        let same = |(old, new): &(&[u8], &[u8])| old == new;
        let start: usize = lines(&self.bytes).zip(lines(&bytes)).take_while(same).map(|it| it.0.len()).sum();
        let (old, new) = (&self.bytes[start..], &bytes[start..]);
        let kept: usize = lines(old).rev().zip(lines(new).rev()).take_while(same).map(|it| it.0.len()).sum();
        let (old_end_byte, new_end_byte) = (self.bytes.len() - kept, bytes.len() - kept);
        let mut tree = self.tree().clone();
        tree.edit(&InputEdit {
            start_byte: start,
            old_end_byte,
            new_end_byte,
            start_position: end_of(&bytes[..start]),
            old_end_position: end_of(&self.bytes[..old_end_byte]),
            new_end_position: end_of(&bytes[..new_end_byte]),
        });
        // How the parser recovers from an error depends on what it is given to reuse.
        let edited = Self::parse_with(&self.path, bytes, Some(&tree).filter(|_| !self.root().has_error()))?;
        if edited.root().has_error() {
            Self::parse_any_layout(&self.path, edited.bytes)
        } else {
            Some(edited)
        }
    }
}

fn end_of(text: &[u8]) -> Point {
    let column = text.iter().rev().take_while(|&&byte| byte != b'\n').count();
    Point { row: text.iter().filter(|&&byte| byte == b'\n').count(), column }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::super::walk;
    use super::*;

    #[test]
    fn any_line_moved_anywhere_reads_as_in_a_fresh_parse() {
        let samples = [
            (
                "a.py",
                "import é\nclass A:\n    def test_a(self):\n        x = '''\n'''\n\n    @skip\n    def b(): 1\r\ny = 2",
            ),
            ("a.rs", "mod tests {\n#[test]\nfn a() {\n/*\nb();\n*/\n}\n}\nfn c() {}"),
            ("a.ts", "it('a', () => {\nlet a = b\n(c)\n`\n`\n})\nit('b', f)"),
        ];
        let shape = |source: Source| {
            Vec::from_iter(
                walk(source.root())
                    .map(|node| (node.kind().to_owned(), node.byte_range(), node.end_position())),
            )
        };
        for (path, text) in samples {
            let parse = |text: &str| Source::parse(Path::new(path), text.into()).unwrap();
            let (old, lines) = (parse(text), text.split_inclusive('\n').collect::<Vec<_>>());
            for (from, to) in (0..lines.len()).flat_map(|from| (0..=lines.len()).map(move |to| (from, to))) {
                let (mut copied, mut replaced) = (lines.clone(), lines.clone());
                copied.insert(to, lines[from]);
                replaced.drain(from.min(to)..from.max(to));
                for new in [copied.concat(), replaced.concat()] {
                    assert_eq!(
                        shape(old.edited_to(new.clone().into()).unwrap()),
                        shape(parse(&new)),
                        "{new}"
                    );
                }
            }
        }
    }
}
