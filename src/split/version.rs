//! One side of a changed file, by lines: their text, their words, and the block that each is in.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;

use crate::lang::{Block, Shape, Source};

pub(super) type Words = BTreeSet<String>;

type ByOuter = HashMap<Option<usize>, Vec<usize>>;

/// A name that is declared in more classes or groups than this means the nearest declaration.
const MOST_NAMESAKES: usize = 12;

pub(super) const IMPORT_KEYWORDS: [&str; 14] = [
    "as", "const", "crate", "export", "from", "import", "mod", "pub", "require", "self", "static", "super",
    "type", "use",
];

pub(super) fn words_of(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

pub(super) struct Version {
    pub(super) bytes: Vec<u8>,
    pub(super) source: Option<Source>,
    pub(super) blocks: Vec<Block>,
    /// The bytes with comments blanked.
    code: Vec<u8>,
    /// Where each line starts, and where the last ends.
    starts: Vec<usize>,
    /// For each line, its innermost block.
    owners: Vec<Option<usize>>,
    by_key: HashMap<String, usize>,
    /// By their names, and then by the blocks around them.
    by_name: HashMap<String, ByOuter>,
    /// By their words, and then by the blocks around them.
    by_word: OnceCell<HashMap<String, ByOuter>>,
    inline_tests: Vec<Range<usize>>,
    vocabulary: OnceCell<Words>,
    block_words: Vec<OnceCell<Words>>,
    digests: Vec<OnceCell<String>>,
    parameters: OnceCell<HashMap<usize, Vec<String>>>,
}

impl Version {
    pub(super) fn new(path: &Path, bytes: Vec<u8>) -> Self {
        let source = Source::parse(path, bytes.clone());
        let blocks = source.as_ref().map(Source::blocks).unwrap_or_default();
        let mut starts = vec![0];
        bytes.lines_with_terminator().for_each(|line| starts.push(starts[starts.len() - 1] + line.len()));
        let (mut owners, mut by_name) = (vec![None; starts.len() - 1], HashMap::<_, ByOuter>::new());
        for (index, block) in blocks.iter().enumerate() {
            by_name.entry(block.name.clone()).or_default().entry(block.outer).or_default().push(index);
            for owner in owners.iter_mut().take(block.lines.end).skip(block.lines.start) {
                *owner = Some(index);
            }
        }
        Self {
            code: source.as_ref().map_or_else(|| bytes.clone(), |it| it.without(&it.prose())),
            inline_tests: source.as_ref().map(Source::inline_test_code).unwrap_or_default(),
            by_key: blocks.iter().enumerate().map(|(index, block)| (block.key.clone(), index)).collect(),
            by_word: OnceCell::new(),
            vocabulary: OnceCell::new(),
            block_words: vec![OnceCell::new(); blocks.len()],
            digests: vec![OnceCell::new(); blocks.len()],
            parameters: OnceCell::new(),
            bytes,
            source,
            blocks,
            starts,
            owners,
            by_name,
        }
    }

    pub(super) fn all_lines(&self) -> Range<usize> {
        0..self.owners.len()
    }

    pub(super) fn span(&self, lines: &Range<usize>) -> Range<usize> {
        let start = |line: usize| self.starts[line.min(self.owners.len())];
        start(lines.start)..start(lines.end)
    }

    pub(super) fn text(&self, lines: &Range<usize>) -> &[u8] {
        &self.bytes[self.span(lines)]
    }

    pub(super) fn code(&self, lines: &Range<usize>) -> String {
        String::from_utf8_lossy(&self.code[self.span(lines)]).into_owned()
    }

    pub(super) fn words(&self, lines: &Range<usize>) -> Words {
        words_of(&self.code(lines)).map(str::to_owned).collect()
    }

    pub(super) fn words_of_block(&self, block: usize) -> &Words {
        self.block_words[block].get_or_init(|| self.words(&self.blocks[block].lines))
    }

    /// The words of one entry of a listing, which is given as a range of bytes.
    pub(super) fn words_of_entry(&self, entry: &Range<usize>) -> Words {
        words_of(&String::from_utf8_lossy(&self.bytes[entry.clone()])).map(str::to_owned).collect()
    }

    /// A block, the one around it, and so on.
    pub(super) fn outwards(&self, block: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(block, |&block| self.blocks[block].outer)
    }

    pub(super) fn knows(&self, word: &str) -> bool {
        self.vocabulary.get_or_init(|| self.words(&self.all_lines())).contains(word)
    }

    /// The innermost block of the first of these lines that is in one and is not blank.
    pub(super) fn owner(&self, lines: &Range<usize>) -> Option<usize> {
        lines.clone().filter(|&line| !self.is_blank(line)).find_map(|line| self.owners[line])
    }

    /// The first byte of a line that is neither space nor comment.
    pub(super) fn first_code(&self, line: usize) -> Option<Range<usize>> {
        let at = self.span(&(line..line + 1)).find(|&at| !self.code[at].is_ascii_whitespace())?;
        Some(at..at + 1)
    }

    pub(super) fn is_blank(&self, line: usize) -> bool {
        self.text(&(line..line + 1)).trim().is_empty()
    }

    pub(super) fn find(&self, block: &Block) -> Option<usize> {
        self.by_key.get(&block.key).copied()
    }

    /// Finds the blocks that `name` may stand for in the block `user`.
    pub(super) fn named(&self, name: &str, user: usize) -> Vec<usize> {
        let Some(found) = self.by_name.get(name) else { return Vec::new() };
        if found.len() <= MOST_NAMESAKES {
            return found.values().flatten().copied().collect();
        }
        let scopes = self.outwards(Some(user)).map(|block| self.blocks[block].outer);
        scopes.filter_map(|outer| found.get(&outer)).flatten().copied().collect()
    }

    /// Finds the blocks beside `block` that have its name among their words.
    pub(super) fn readers(&self, block: &Block) -> &[usize] {
        let by_word = self.by_word.get_or_init(|| {
            let mut all: HashMap<String, ByOuter> = HashMap::new();
            for (index, block) in self.blocks.iter().enumerate() {
                for word in self.words_of_block(index) {
                    all.entry(word.clone()).or_default().entry(block.outer).or_default().push(index);
                }
            }
            all
        });
        by_word.get(&block.name).and_then(|found| found.get(&block.outer)).map_or(&[], Vec::as_slice)
    }

    /// The blocks that start in these lines, in the order of the text.
    pub(super) fn starting_in(&self, lines: &Range<usize>) -> Vec<usize> {
        let starting_at = |line: usize| {
            let outwards = self.outwards(self.owners[line]);
            Vec::from_iter(outwards.filter(|&block| self.blocks[block].lines.start == line)).into_iter().rev()
        };
        lines.clone().flat_map(starting_at).collect()
    }

    pub(super) fn tests_in(&self, lines: &Range<usize>) -> Vec<usize> {
        self.starting_in(lines).into_iter().filter(|&it| self.blocks[it].shape == Shape::Test).collect()
    }

    pub(super) fn has_inline_tests(&self) -> bool {
        !self.inline_tests.is_empty()
    }

    pub(super) fn is_inline_test(&self, block: usize) -> bool {
        let span = self.span(&self.blocks[block].lines);
        let last = span.start + self.code[span].trim_end().len();
        self.inline_tests.iter().any(|code| code.start < last && last <= code.end)
    }

    /// Digests what a block does. The result is empty for no block, and for one that does nothing.
    pub(super) fn digest(&self, block: Option<usize>) -> &str {
        let Some((block, source)) = block.zip(self.source.as_ref()) else { return "" };
        self.digests[block].get_or_init(|| source.digest(&self.span(&self.blocks[block].lines), &[]))
    }

    pub(super) fn parameters(&self, block: usize) -> Option<&Vec<String>> {
        let of_item = |item: crate::lang::Item| {
            let line = self.starts.partition_point(|&start| start <= item.range.start) - 1;
            Some(((*self.owners.get(line)?)?, item.parameters?.into_iter().map(|it| it.name).collect()))
        };
        let all = || self.source.iter().flat_map(Source::items).filter_map(of_item).collect();
        self.parameters.get_or_init(all).get(&block)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_that_many_classes_declare_means_the_nearest() {
        let class = |number| format!("class Test{number}:\n    def make(self):\n        return {number}\n\n");
        let found = |classes: usize| {
            let text: String = (0..classes).map(class).collect();
            let version = super::Version::new("test_a.py".as_ref(), text.into_bytes());
            version.named("make", version.owner(&(1..2)).unwrap()).len()
        };
        assert_eq!([found(3), found(50)], [3, 1]);
    }
}
