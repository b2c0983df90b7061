//! Tokens used, from Claude Code's transcripts. Each byte of them is read once.

use std::collections::{BTreeMap, HashSet};
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use chrono::{DateTime, Days, Local, NaiveDate};
use serde::{Deserialize, Serialize};

use crate::store::{self, Derived, Lock};

/// A long history is caught up with over several calls.
const LONGEST_READ: Duration = Duration::from_millis(200);

pub(super) struct Tokens {
    pub(super) today: u64,
    pub(super) week: u64,
    pub(super) month: u64,
    /// Read from the prompt cache, and not counted in the others.
    pub(super) cached_today: u64,
    pub(super) is_partial: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Tally {
    files: BTreeMap<String, Progress>,
    days: BTreeMap<NaiveDate, Day>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Progress {
    offset: u64,
    /// A message is logged once for each of its blocks, with a growing count. This is the last one, and its count.
    last: (u64, u64),
}

#[derive(Default, Serialize, Deserialize)]
struct Day {
    tokens: u64,
    cached: u64,
    /// A resumed session repeats its history in a new file.
    messages: HashSet<u64>,
}

impl Derived for Tally {
    const VERSION: u32 = 1;
}

#[derive(Deserialize)]
struct Line {
    timestamp: DateTime<Local>,
    message: Message,
}

#[derive(Deserialize)]
struct Message {
    id: Option<String>,
    usage: Usage,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
}

pub(super) fn tokens(transcript: Option<&Path>) -> Result<Tokens> {
    let settings = std::env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    let top = settings
        .or_else(|| Some(std::env::home_dir()?.join(".claude")))
        .context("no home folder")?
        .join("projects");
    let file = store::cache_dir()?
        .join(format!("usage-{:.16}.json", store::sha256(top.as_os_str().as_encoded_bytes())));
    let lock = Lock::try_take(&file.with_extension("lock"))?;
    let (mut tally, today) = (Tally::load(&file).unwrap_or_default(), Local::now().date_naive());
    let (first, deadline) = (today - Days::new(29), Instant::now() + LONGEST_READ);

    let found = walkdir::WalkDir::new(&top).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let found = found.chain(transcript.filter(|path| !path.starts_with(&top)).map(Path::to_owned));
    let mut has_news = false;
    for path in found.filter(|path| lock.is_some() && path.extension().is_some_and(|it| it == "jsonl")) {
        let Some(size) = recent_size(&path, first) else { continue };
        let name = path.to_string_lossy().into_owned();
        let known = tally.files.get(&name).copied().filter(|it| it.offset <= size).unwrap_or_default();
        if known.offset < size && Instant::now() < deadline {
            // A transcript that cannot be read just now is tried again next time.
            let progress = tally.read(&path, known, deadline).unwrap_or(known);
            tally.files.insert(name, progress);
            has_news = true;
        }
    }
    let is_partial = Instant::now() >= deadline;
    tally.days.retain(|day, _| *day >= first);
    if has_news {
        tally.files.retain(|path, _| Path::new(path).exists());
        tally.save(&file)?;
    }
    let since = |days| tally.days.range(today - Days::new(days)..).map(|(_, day)| day.tokens).sum();
    let cached_today = tally.days.get(&today).map_or(0, |day| day.cached);
    Ok(Tokens { today: since(0), week: since(6), month: since(29), cached_today, is_partial })
}

fn recent_size(path: &Path, first: NaiveDate) -> Option<u64> {
    let found = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
    (DateTime::<Local>::from(found.modified().ok()?).date_naive() >= first).then_some(found.len())
}

impl Tally {
    fn read(&mut self, path: &Path, mut progress: Progress, deadline: Instant) -> Result<Progress> {
        let mut reader = BufReader::new(fs_err::File::open(path)?);
        reader.seek(SeekFrom::Start(progress.offset))?;
        let mut bytes = Vec::new();
        // A line with no end is still being written.
        while Instant::now() < deadline
            && reader.read_until(b'\n', &mut bytes).is_ok()
            && bytes.ends_with(b"\n")
        {
            progress.offset += bytes.len() as u64;
            if bytes.contains_str("\"usage\"")
                && let Ok(line) = serde_json::from_slice(&bytes)
            {
                self.count(line, &bytes, &mut progress.last);
            }
            bytes.clear();
        }
        Ok(progress)
    }

    fn count(&mut self, Line { timestamp, message }: Line, bytes: &[u8], last: &mut (u64, u64)) {
        let usage = message.usage;
        let counts = [usage.input_tokens, usage.output_tokens, usage.cache_creation_input_tokens];
        let tokens = counts.into_iter().flatten().map(u64::from).sum();
        let digest = store::sha256(message.id.as_ref().map_or(bytes, String::as_bytes));
        let id = u64::from_str_radix(&digest[..12], 16).unwrap_or_default();
        let day = self.days.entry(timestamp.date_naive()).or_default();
        if last.0 == id {
            day.tokens += u64::saturating_sub(tokens, last.1);
            last.1 = last.1.max(tokens);
        } else if day.messages.insert(id) {
            day.tokens += tokens;
            day.cached += u64::from(usage.cache_read_input_tokens.unwrap_or(0));
            *last = (id, tokens);
        }
    }
}
