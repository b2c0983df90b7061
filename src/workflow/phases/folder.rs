//! Finding, reading and writing the files of `.planning/`. Paths are from the repository's root.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use heck::ToKebabCase;
use serde_json::json;

use super::{Phase, Reply, is_blank};
use crate::workflow::markdown::raw_lines;
use crate::{bom, limit, store};

pub(super) const TOP: &str = ".planning";

pub(crate) struct Folder {
    pub(super) root: PathBuf,
}

/// How to write a document.
pub(crate) struct Draft {
    /// The user's text, in place of the template.
    pub(crate) given: Option<Vec<u8>>,
    pub(crate) may_replace: bool,
}

impl Draft {
    pub(super) const IF_ABSENT: Self = Self { given: None, may_replace: false };
}

/// The numbers that a name such as `01-02-PLAN.md` starts with, up to `most`, and the rest in lower case.
pub(super) fn numbered(path: &Path, most: usize) -> (Vec<Phase>, String) {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let numbers: Vec<Phase> = name.split('-').take(most).map_while(|part| part.parse().ok()).collect();
    let rest = name.split('-').skip(numbers.len()).collect::<Vec<_>>().join("-");
    (numbers, rest)
}

pub(super) fn same_number(one: &Path, other: &Path) -> anyhow::Error {
    anyhow!("{} and {} have the same number; merge or renumber them", one.display(), other.display())
}

/// Turns any title into a short name for a folder.
pub(super) fn slug(title: &str) -> Option<String> {
    let slug: String = title.to_kebab_case().chars().take(40).collect();
    Some(slug.trim_end_matches('-').to_owned()).filter(|slug| !slug.is_empty() && !is_blank(title))
}

impl Folder {
    pub(crate) fn at(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    pub(super) fn entries(&self, folder: &Path) -> Vec<PathBuf> {
        store::list_below(&self.root, folder)
    }

    /// An entry of `.planning/` in whatever letter case it has, or else as `name` spells it.
    pub(super) fn top(&self, name: &str) -> PathBuf {
        let usual = Path::new(TOP).join(name);
        if self.has(&usual) {
            return usual;
        }
        let mut entries = self.entries(Path::new(TOP)).into_iter();
        entries.find(|path| path.as_os_str().eq_ignore_ascii_case(&usual)).unwrap_or(usual)
    }

    pub(super) fn has(&self, path: &Path) -> bool {
        self.root.join(path).exists()
    }

    pub(super) fn read(&self, path: &Path) -> Result<Option<String>> {
        // Reading a pipe or a device might never end.
        ensure!(!self.has(path) || self.root.join(path).is_file(), "{} is not a file", path.display());
        let bytes = limit::DOCUMENT.read_if_there(self.root.join(path))?;
        let text = bytes.map(|bytes| bom::document(&bytes, path)).transpose()?;
        Ok(text.map(|text| text.replace("\r\n", "\n").replace('\u{a0}', " ")))
    }

    /// Reads a document that must exist. `maker` is the subcommand that writes it.
    pub(super) fn require(&self, path: &Path, maker: &str) -> Result<String> {
        self.read(path)?
            .with_context(|| format!("there is no {}; run `git stdd phases {maker}`", path.display()))
    }

    /// The folders such as `phases/01-tax` or `quick/001-footer`, with their numbers.
    pub(super) fn numbered_folders(&self, name: &str) -> Vec<(Phase, PathBuf)> {
        let folders = self.entries(&self.top(name)).into_iter().filter(|path| self.root.join(path).is_dir());
        folders.filter_map(|path| Some((*numbered(&path, 1).0.first()?, path))).collect()
    }

    pub(super) fn numbered_folder(&self, name: &str, number: Phase) -> Result<Option<PathBuf>> {
        let mut found = self.numbered_folders(name).into_iter().filter(|it| it.0 == number).map(|it| it.1);
        match (found.next(), found.next()) {
            (Some(one), Some(other)) => Err(same_number(&one, &other)),
            (only, _) => Ok(only),
        }
    }

    pub(super) fn phase_folder(&self, phase: Phase) -> Result<PathBuf> {
        self.numbered_folder("phases", phase)?.with_context(|| {
            format!("phase {phase} has no folder; run `git stdd phases create-plan {phase} 1`")
        })
    }

    /// A phase with no folder has no files.
    pub(super) fn phase_files(&self, phase: Phase) -> Result<Vec<PathBuf>> {
        Ok(self.numbered_folder("phases", phase)?.map(|it| self.entries(&it)).unwrap_or_default())
    }

    /// Finds a phase's document, such as `01-CONTEXT.md`. A new folder is named after the roadmap's entry.
    pub(super) fn phase_document(&self, phase: Phase, ending: &str) -> Result<PathBuf> {
        let folder = match self.numbered_folder("phases", phase)? {
            Some(folder) => folder,
            None => {
                let name = self.roadmap_entry(phase)?.and_then(|entry| slug(&entry.name));
                self.top("phases").join(format!("{phase:02}-{}", name.unwrap_or(format!("phase-{phase}"))))
            }
        };
        Ok(self.document(&folder, &format!("{phase:02}-{ending}.md")))
    }

    /// The file in `folder` that has this name but for letter case and leading zeros, or else a new one.
    pub(super) fn document(&self, folder: &Path, name: &str) -> PathBuf {
        let wanted = numbered(Path::new(name), 2);
        self.entries(folder).into_iter().find(|path| numbered(path, 2) == wanted).unwrap_or(folder.join(name))
    }

    /// Resolves the file to write. It fails if a link, which may have been cloned, leads out of `.planning/`.
    pub(super) fn target(&self, path: &Path) -> Result<PathBuf> {
        let real = |path: &Path| soft_canonicalize::soft_canonicalize(self.root.join(path));
        let target = real(path)?;
        ensure!(target.starts_with(real(Path::new(TOP))?), "{} is a link that leaves {TOP}", path.display());
        Ok(target)
    }

    /// Writes a document, but keeps one that exists. It then refuses the user's text, so that none is lost unnoticed.
    pub(super) fn write(&self, path: &Path, template: &str, draft: &Draft) -> Result<Reply> {
        let (target, shown) = (self.target(path)?, path.display());
        let content = draft.given.as_deref().unwrap_or(template.as_bytes());
        let is_kept = target.exists() && !draft.may_replace;
        let line = if !is_kept {
            let verb = if target.exists() { "replaced" } else { "wrote" };
            store::write(&target, content)?;
            format!("{verb} {shown}")
        } else if draft.given.is_some() && limit::DOCUMENT.read(&target)? != content {
            bail!("{shown} exists, and was kept; edit it, or pass --force to replace it");
        } else {
            format!("kept {shown}, which exists")
        };
        Ok(Reply::new(line, json!({"files": [{"path": path.to_string_lossy(), "written": !is_kept}]})))
    }

    /// Passes one line, without its ending, through `edit`, and keeps every other byte.
    pub(super) fn edit_line(
        &self,
        path: &Path,
        number: usize,
        edit: impl Fn(&[u8]) -> Vec<u8>,
    ) -> Result<()> {
        let target = self.target(path)?;
        let (old, mut content) = (limit::DOCUMENT.read(&target)?, Vec::new());
        for (at, line) in (1..).zip(raw_lines(&old)) {
            let (text, ending) = line.split_at(line.trim_ascii_end().len());
            content.extend(if at == number { [&edit(text), ending].concat() } else { line.to_vec() });
        }
        store::write(&target, &content)
    }
}
