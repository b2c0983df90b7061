//! Which changed files are worth reading as syntax, and why not the others.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{Change, Changed};
use crate::config::Globs;
use crate::finding::{Finding, Rule};
use crate::git::Repo;
use crate::lang::{DEEPEST_FILE, LARGEST_FILE, Language, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unread {
    Vendored,
    Generated,
    TooLarge,
    Unsupported,
    /// From this line on.
    Unparsed(usize),
}

impl Unread {
    /// Whether it is code of the user's own, about which nothing is then known.
    pub(crate) fn is_a_gap(self) -> bool {
        matches!(self, Self::TooLarge | Self::Unsupported | Self::Unparsed(_))
    }

    pub(crate) fn explanation(self) -> String {
        match self {
            Self::Vendored => "it is vendored".to_owned(),
            Self::Generated => "it is generated".to_owned(),
            Self::TooLarge => format!(
                "it is larger than {} MiB, or nested more than {DEEPEST_FILE} deep, or minified",
                LARGEST_FILE >> 20
            ),
            Self::Unsupported => "its language is not supported".to_owned(),
            Self::Unparsed(line) => format!("it does not parse (line {line})"),
        }
    }

    pub(crate) fn finding(self, file: &Changed) -> Finding {
        let message = format!("skipped {}: {}", file.delta.path.display(), self.explanation());
        Finding::new(Rule::NotRead, message, "review it yourself").at(&file.delta.path, None)
    }
}

pub(crate) struct Reader {
    /// What `.gitattributes` marks for GitHub's Linguist.
    vendored: Globs,
    generated: Globs,
}

/// Whether the last line names a source map, as in the output of bundlers and compilers.
fn names_its_source_map(bytes: &[u8]) -> bool {
    let last = bytes.trim_ascii_end().rsplit(|&byte| byte == b'\n').next();
    last.is_some_and(|line| line.starts_with(b"//# sourceMappingURL="))
}

impl Reader {
    pub(crate) fn new(repo: &Repo, change: &Change) -> Result<Self> {
        let attributes = repo.read_text(change.tip, ".gitattributes")?.unwrap_or_default();
        let marked = |mark: &str| {
            let is_set = |word: &str| word.trim_end_matches("=true") == mark;
            let lines = attributes.lines().filter(|line| line.split_whitespace().skip(1).any(is_set));
            let patterns = lines.filter_map(|line| line.split_whitespace().next()).map(str::to_owned);
            Globs::try_from(patterns.collect::<Vec<_>>()).unwrap_or_default()
        };
        Ok(Self { vendored: marked("linguist-vendored"), generated: marked("linguist-generated") })
    }

    pub(crate) fn read<'f>(&self, file: &'f Changed) -> Result<&'f Source, Unread> {
        self.read_version(file, file.new.as_ref())
    }

    /// Whether a file was as unfit to read before the change, so that the change has not hidden it.
    pub(crate) fn was_unread(&self, file: &Changed, reason: Unread) -> bool {
        file.delta.old.is_some()
            && !file.delta.is_rename()
            && self.read_version(file, file.old.as_ref()).err() == Some(reason)
    }

    fn read_version<'f>(&self, file: &Changed, source: Option<&'f Source>) -> Result<&'f Source, Unread> {
        static VENDORED: LazyLock<Regex> =
            crate::pattern!(r"(^|/)(_?vendor(ed)?|third[-_]?party|node_modules|site-packages)/");
        static GENERATED_NAME: LazyLock<Regex> = crate::pattern!(
            r"(_pb2(_grpc)?\.py|\.pb(\.gw)?\.go|[._](min|gen|generated)\.\w+)$|(^|/)(__)?generated(__)?/"
        );
        static GENERATED_MARK: LazyLock<Regex> = crate::pattern!(
            r"(?im)^\s*(//|#|/?\*|\x22{3}).*(@generated|\bdo not edit\b|\b(auto-?|automatically |code )generated\b)"
        );
        let (path, name) = (&file.delta.path, file.delta.path.to_string_lossy());
        let head = source.map_or(&[][..], |source| &source.bytes()[..source.bytes().len().min(600)]);
        if VENDORED.is_match(&name) || self.vendored.matches(path) {
            return Err(Unread::Vendored);
        } else if GENERATED_NAME.is_match(&name)
            || self.generated.matches(path)
            || GENERATED_MARK.is_match(&String::from_utf8_lossy(head))
            || source.is_some_and(|source| names_its_source_map(source.bytes()))
        {
            return Err(Unread::Generated);
        }
        let is_known = Language::of(path).is_some() && file.delta.new.is_some_and(|entry| entry.is_file());
        let source = source.ok_or(if is_known { Unread::TooLarge } else { Unread::Unsupported })?;
        source.first_error().map_or(Ok(source), |line| Err(Unread::Unparsed(line)))
    }
}
