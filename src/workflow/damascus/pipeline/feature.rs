//! A feature's files: its PRD, its folder of documents, and the logs in that.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use heck::ToKebabCase;

use super::{Progress, Stage};
use crate::change::PathClassifier;
use crate::git::{Commit, Repo};
use crate::workflow::markdown::{self, Line};
use crate::workflow::wording::one_line;
use crate::{config, secret, store};

#[derive(Clone)]
pub(crate) struct Feature {
    pub(super) root: PathBuf,
    /// `NNN-slug`.
    pub(crate) name: String,
    pub(super) number: u32,
    pub(super) slug: String,
    /// This and `folder` start at the root, whether or not they exist.
    pub(super) prd: PathBuf,
    pub(super) folder: PathBuf,
}

pub(super) enum Choice {
    One(Feature),
    NoneYet,
    /// The names of those that fit.
    Several(String),
}

impl Feature {
    pub(crate) fn all(root: &Path) -> Vec<Self> {
        let mut features = BTreeMap::new();
        for path in [".prd", "specs"].into_iter().flat_map(|top| store::list_below(root, Path::new(top))) {
            let (name, is_prd) =
                (path.file_name().unwrap_or_default().to_string_lossy(), path.starts_with(".prd"));
            let stem =
                if is_prd { name.strip_suffix(".md") } else { root.join(&path).is_dir().then_some(&*name) };
            let Some((digits, slug)) = stem.and_then(|stem| stem.split_once(['_', '-'])) else { continue };
            let Ok(number) = digits.parse::<u32>() else { continue };
            let feature =
                features.entry((number, slug.to_kebab_case())).or_insert(Self::new(root, number, slug));
            *(if is_prd { &mut feature.prd } else { &mut feature.folder }) = path;
        }
        let all = Vec::from_iter(features.into_values());
        all.chunk_by(|one, next| one.number == next.number).flat_map(Self::paired).collect()
    }

    /// Joins a lone PRD and a lone folder that have one number, whatever their slugs.
    fn paired(namesakes: &[Self]) -> Vec<Self> {
        let lone =
            |lacks: fn(&Self) -> &PathBuf| namesakes.iter().find(|it| !it.root.join(lacks(it)).exists());
        match (namesakes.len(), lone(|it| &it.folder), lone(|it| &it.prd)) {
            (2, Some(idea), Some(built)) => vec![Self { prd: idea.prd.clone(), ..built.clone() }],
            _ => namesakes.to_vec(),
        }
    }

    pub(super) fn new(root: &Path, number: u32, slug: &str) -> Self {
        let slug = slug.to_kebab_case();
        let (name, prd) = (format!("{number:03}-{slug}"), format!(".prd/{number:03}_{slug}.md").into());
        Self { root: root.to_owned(), folder: Path::new("specs").join(&name), name, number, slug, prd }
    }

    /// Picks the named feature; else the one that is unfinished; else the last.
    pub(super) fn choose(classifier: &PathClassifier<'_>, name: Option<&str>) -> Result<Choice> {
        let all = Self::all(&classifier.repo.root);
        let mut fitting = Vec::new();
        for feature in &all {
            let fits = match name.map(|name| name.trim_end_matches('/').rsplit('/').next().unwrap_or(name)) {
                Some(name) => {
                    let plain = name.trim_end_matches(".md").to_kebab_case();
                    name.parse() == Ok(feature.number)
                        || [&feature.name, &feature.slug].contains(&&plain)
                        || feature.prd.ends_with(name)
                }
                None => Progress::of(classifier, feature)?.stage != Stage::Done,
            };
            fitting.extend(fits.then(|| feature.clone()));
        }
        if let Some(name) = name.filter(|_| fitting.is_empty()) {
            let names: Vec<&str> = all.iter().map(|feature| feature.name.as_str()).collect();
            match config::nearest(name, &names) {
                "" => bail!("there is no feature `{name}`; start it with `git damascus new SLUG`"),
                nearest => bail!("there is no feature `{name}`; did you mean `{nearest}`?"),
            }
        }
        Ok(match &fitting[..] {
            [] => all.last().cloned().map_or(Choice::NoneYet, Choice::One),
            [only] => Choice::One(only.clone()),
            _ => Choice::Several(Vec::from_iter(fitting.into_iter().map(|feature| feature.name)).join(", ")),
        })
    }

    /// Returns the path of one of its documents, from the root.
    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub(super) fn read(&self, name: &str) -> Result<Option<Vec<Line>>> {
        markdown::read(&self.root.join(self.path(name)))
    }

    /// Adds to one of its logs, with that log's own line ends.
    pub(super) fn append(&self, name: &str, text: &str) -> Result<()> {
        let title = format!("{} of {}", name.trim_end_matches(".md"), self.name);
        append(&self.root.join(self.path(name)), &title, text)
    }

    pub(crate) fn log(&self, entry: &str) -> Result<()> {
        let entry = one_line(entry);
        self.append("smithy-log.md", &format!("{}  {entry}\n", chrono::Local::now().format("%Y-%m-%d %H:%M")))
    }

    /// Resolves `named`, or else finds the commit before its documents were first committed.
    pub(crate) fn base(&self, repo: &Repo, named: Option<&str>) -> Result<Commit> {
        let head = repo.resolve(named.unwrap_or("HEAD"))?;
        if named.is_some() {
            return Ok(head);
        }
        match repo.commits_touching(&head, &[self.prd.clone(), self.folder.clone()])?.pop() {
            Some(first) => Ok(repo.parents(&first)?.into_iter().next().unwrap_or(first)),
            None => Ok(head),
        }
    }
}

pub(super) fn append(file: &Path, title: &str, text: &str) -> Result<()> {
    let old = store::read_document(file)?.unwrap_or_default();
    let text = &secret::mask(text);
    let start = match old.chars().last() {
        None => format!("# {title}\n\n"),
        Some('\n') => String::new(),
        Some(_) => "\n".to_owned(),
    };
    let text = start + if old.is_empty() { text.trim_start() } else { text };
    let text = if old.contains("\r\n") { text.replace('\n', "\r\n") } else { text };
    store::append_line(file, text.strip_suffix('\n').unwrap_or(&text))
}

/// Puts text from a test or a person on one line, with nothing in it that Markdown would act on.
pub(super) fn inline(text: &str) -> String {
    one_line(text).replace('<', "\\<").replace("~~", "\\~\\~")
}
