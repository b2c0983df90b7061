//! Lists the model servers and agent clients that can be reached from here.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::endpoint::Endpoint;
use super::names::Program;
use super::settings::{Server, Settings};
use super::{ollama, openai, program};
use crate::process;

pub(crate) fn probe(folder: &Path, seconds: u32, warn: &dyn Fn(&str)) -> Result<Value> {
    let servers = match Settings::load(folder, warn)?.server()? {
        Server::Named(endpoint) => vec![endpoint],
        Server::Guessed(usual) => usual,
        Server::Untrusted(why) => {
            warn(&why);
            Vec::new()
        }
    };
    let live = |it: &Endpoint| Some(json!({"url": it.url, "models": openai::models(it, seconds).ok()?}));
    let servers: Vec<Value> = servers.iter().filter_map(live).collect();
    let endpoint = ollama::endpoint()?;
    let pulled = ollama::models(&endpoint, seconds);
    let ollama =
        json!({"available": pulled.is_ok(), "url": endpoint.url, "models": pulled.unwrap_or_default()});
    let clients: Vec<Value> = Program::ALL
        .into_iter()
        .filter_map(|it| Some(json!({"name": it.name(), "path": program::find(it)?.to_string_lossy()})))
        .collect();
    ensure!(!process::interrupted(), "interrupted");
    Ok(json!({"local_openai": servers, "ollama": ollama, "clis": clients}))
}
