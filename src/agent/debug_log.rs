//! What the team's debug log says of one use of a tool.

use std::io::{Read, Seek, SeekFrom};

use anyhow::Result;
use bstr::ByteSlice;
use serde_json::Value;

use super::event::Event;
use super::guard::fence::Refusal;
use crate::workflow::team::{Team, sessions};

/// A transcript names its model in every reply, so its end is enough.
const TRANSCRIPT_END: u64 = 256 << 10;

pub(super) fn note(event: &Event, team: &Team, refusal: Option<&Refusal>) -> Result<()> {
    if !team.is_debugged() {
        return Ok(());
    }
    let (model, role) =
        (model(event, team), team.role(event.conversation()).map_or("unknown", sessions::name));
    let tool = event.payload["tool_name"].as_str().unwrap_or(&event.name);
    let common = [("model", model.as_str()), ("role", role), ("tool", tool)];
    let keys = [("file", "file_path"), ("file", "filePath"), ("file", "notebook_path")].into_iter();
    let keys = keys.chain(["command", "pattern", "path", "description"].map(|key| (key, key)));
    let given: Vec<_> =
        keys.filter_map(|(name, key)| Some((name, without_files(event.input()[key].as_str()?)))).collect();
    let given = given.iter().map(|(name, text)| (*name, text.as_str()));
    let session = format!("{:.8}", event.session);
    team.debug(&common.into_iter().chain([("sid", session.as_str())]).chain(given).collect::<Vec<_>>())?;
    if let Some(Refusal { is_read, file, reason }) = refusal {
        let kind = if *is_read { "read_block" } else { "write_block" };
        team.debug(&[common, [("event", kind), ("file", file), ("reason", reason)]].concat())?;
    }
    Ok(())
}

/// Cuts patches and here-documents out of a command, since every role can read the log.
fn without_files(command: &str) -> String {
    if command.trim_start().starts_with("*** Begin Patch") {
        return command.lines().filter(|line| line.starts_with("*** ")).collect::<Vec<_>>().join("\n");
    }
    let end = command.find("<<").and_then(|start| Some(start + command[start..].find('\n')?));
    end.map_or(command.to_owned(), |end| format!("{} …", &command[..end]))
}

fn model(event: &Event, team: &Team) -> String {
    let given = &event.payload["model"];
    let model = team.named_model().or_else(|| Some(given.as_str().or(given["id"].as_str())?.to_owned()));
    let set = || ["CLAUDE_MODEL", "ANTHROPIC_MODEL"].iter().find_map(|name| std::env::var(name).ok());
    model
        .or_else(|| in_transcript(event.payload["transcript_path"].as_str()?))
        .or_else(set)
        .unwrap_or("unknown".to_owned())
}

fn in_transcript(path: &str) -> Option<String> {
    let size = std::fs::metadata(path).ok().filter(std::fs::Metadata::is_file)?.len();
    let (mut file, mut end) = (std::fs::File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(size.saturating_sub(TRANSCRIPT_END))).ok()?;
    file.read_to_end(&mut end).ok()?;
    let mut records = end.lines().rev().filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    records.find_map(|record| Some(record["message"]["model"].as_str()?.to_owned()))
}
