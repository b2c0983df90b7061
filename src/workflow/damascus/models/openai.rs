//! The chat-completions protocol, as llama.cpp, vLLM, LM Studio and OpenAI speak it.

use anyhow::Result;
use serde_json::json;

use super::endpoint::Endpoint;
use super::{Question, Reply};

pub(super) fn models(endpoint: &Endpoint, seconds: u32) -> Result<Vec<String>> {
    endpoint.list("/models", "data", "id", seconds)
}

pub(super) fn chat(endpoint: &Endpoint, model: Option<&str>, question: &Question) -> Result<Reply> {
    let tuning = question.tuning;
    let send = |limit: &str| {
        let mut body =
            json!({"messages": question.messages(), "temperature": tuning.temperature, "stream": false});
        body[limit] = tuning.max_tokens.into();
        if let Some(model) = model {
            body["model"] = model.into();
        }
        endpoint.post("/chat/completions", &body, tuning.timeout)
    };
    // Older servers know only the first name, and OpenAI's reasoning models only the second.
    let reply = match send("max_tokens") {
        Err(error) if error.to_string().contains("max_completion_tokens") => send("max_completion_tokens")?,
        reply => reply?,
    };
    let choice = &reply["choices"][0];
    let content = &choice["message"]["content"];
    let text = match content.as_array() {
        Some(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        None => content.as_str().unwrap_or_default().to_owned(),
    };
    Ok(Reply { text, is_cut_off: choice["finish_reason"] == "length" })
}
