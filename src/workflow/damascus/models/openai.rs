//! The chat-completions protocol, as llama.cpp, vLLM, LM Studio and OpenAI speak it.

use anyhow::Result;
use serde_json::{Value, json};

use super::endpoint::Endpoint;
use super::{Question, Reply, ollama};

pub(super) fn models(endpoint: &Endpoint, seconds: u32) -> Result<Vec<String>> {
    endpoint.list("/models", "data", "id", seconds)
}

pub(super) fn chat(endpoint: &Endpoint, model: Option<&str>, question: &Question) -> Result<Reply> {
    let tuning = question.tuning;
    let mut body = json!({
        "messages": question.messages(),
        "temperature": tuning.temperature,
        "max_tokens": tuning.max_tokens,
        "stream": false,
    });
    if let Some(model) = model {
        body["model"] = model.into();
    }
    let reply = loop {
        match endpoint.post("/chat/completions", &body, tuning.timeout) {
            Ok(reply) => break reply,
            Err(error) => mend(&mut body, &error.to_string()).ok_or(error)?,
        }
    };
    // Through this protocol Ollama cuts a long prompt and does not say so. Through its own it can be told not to.
    if reply["system_fingerprint"] == "fp_ollama"
        && reply["usage"]["prompt_tokens"].as_u64() >= Some(ollama::SHORTEST_CUT_PROMPT)
    {
        let url = endpoint.url.trim_end_matches("/v1").to_owned();
        let own = Endpoint { url, key: endpoint.key.clone(), ..*endpoint };
        return ollama::chat(&own, model.or(reply["model"].as_str()).unwrap_or_default(), question);
    }
    let choice = &reply["choices"][0];
    let content = &choice["message"]["content"];
    let text = match content.as_array() {
        Some(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        None => content.as_str().unwrap_or_default().to_owned(),
    };
    Ok(Reply { text, is_cut_off: choice["finish_reason"] == "length" })
}

/// Takes out of a request the field that the server complained of, if it is one that OpenAI's reasoning models refuse.
fn mend(body: &mut Value, complaint: &str) -> Option<()> {
    let body = body.as_object_mut()?;
    if complaint.contains("max_completion_tokens")
        && let Some(limit) = body.remove("max_tokens")
    {
        body.insert("max_completion_tokens".to_owned(), limit);
        return Some(());
    }
    complaint.to_lowercase().contains("temperature").then(|| body.remove("temperature"))?.map(drop)
}
