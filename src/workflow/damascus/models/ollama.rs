//! Ollama's own protocol, which unlike its OpenAI one can set the size of the context.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::endpoint::Endpoint;
use super::{Question, Reply, settings};

const PORT: u16 = 11434;
/// In tokens: half of the smallest context that Ollama has by default.
pub(super) const SHORTEST_CUT_PROMPT: u64 = 1024;

pub(super) fn endpoint() -> Result<Endpoint> {
    Endpoint::new(&url(&settings::variable("OLLAMA_HOST").unwrap_or_default())).context("OLLAMA_HOST")
}

/// Completes `OLLAMA_HOST`, in which Ollama lets the scheme, the host and the port be left out.
fn url(setting: &str) -> String {
    if setting.contains("://") {
        return setting.to_owned();
    }
    let (address, path) = setting.split_at(setting.find('/').unwrap_or(setting.len()));
    let with_port = address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'));
    let (host, port) = with_port.map_or((address, PORT.to_string()), |(host, port)| (host, port.to_owned()));
    format!("http://{}:{port}{path}", if host.is_empty() { "127.0.0.1" } else { host })
}

pub(super) fn models(endpoint: &Endpoint, seconds: u32) -> Result<Vec<String>> {
    endpoint.list("/api/tags", "models", "name", seconds)
}

pub(super) fn chat(endpoint: &Endpoint, model: &str, question: &Question) -> Result<Reply> {
    let tuning = question.tuning;
    let options = json!({"temperature": tuning.temperature, "num_predict": tuning.max_tokens, "num_ctx": tuning.num_ctx});
    let body = json!({
        "model": model,
        "messages": question.messages(),
        "stream": false,
        "truncate": false,
        "shift": false,
        "options": options,
    });
    let too_long = || {
        format!(
            "the prompt does not fit into a context of {} tokens; raise --num-ctx, or shorten the prompt",
            tuning.num_ctx
        )
    };
    let reply = endpoint.post("/api/chat", &body, tuning.timeout).map_err(|error| {
        if error.to_string().contains("exceeds the") { error.context(too_long()) } else { error }
    })?;
    // Before version 0.12.6, Ollama ignores `truncate` and cuts the prompt to the size of the context.
    ensure!(reply["prompt_eval_count"].as_u64() < Some(tuning.num_ctx.into()), too_long());
    let text = reply["message"]["content"].as_str().unwrap_or_default().to_owned();
    Ok(Reply { text, is_cut_off: reply["done_reason"] == "length" })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_parts_left_out_of_a_host_are_filled_in() {
        assert_eq!(
            ["", ":9", "box", "[::1]", "box:9/llm", "https://box"].map(super::url),
            [
                "http://127.0.0.1:11434",
                "http://127.0.0.1:9",
                "http://box:11434",
                "http://[::1]:11434",
                "http://box:9/llm",
                "https://box"
            ]
        );
    }
}
