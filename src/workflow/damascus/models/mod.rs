//! Puts a prompt to whichever model plays a role.

mod auditor;
mod endpoint;
mod identity;
mod names;
mod ollama;
mod openai;
mod probe;
mod program;
mod route;
mod settings;

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

pub(crate) use self::names::{Backend, Role};
pub(crate) use self::probe::probe;
use self::route::{Route, Target};
use self::settings::Settings;
use crate::{process, secret};

#[derive(Default)]
pub(crate) struct Question {
    pub(crate) role: Role,
    pub(crate) system: String,
    pub(crate) prompt: String,
    /// `None` leaves the choice to the settings, and then to what is installed.
    pub(crate) backend: Option<Backend>,
    pub(crate) model: Option<String>,
    pub(crate) tuning: Tuning,
    pub(crate) keep_identity: bool,
    pub(crate) no_fallback: bool,
}

impl Question {
    /// Lists the messages in the shape that both HTTP protocols take.
    fn messages(&self) -> Vec<Value> {
        let said = [("system", &self.system), ("user", &self.prompt)].into_iter();
        said.filter(|(_, text)| !text.is_empty())
            .map(|(role, text)| json!({"role": role, "content": text}))
            .collect()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Tuning {
    pub(crate) temperature: f64,
    pub(crate) max_tokens: u32,
    pub(crate) num_ctx: u32,
    /// In seconds.
    pub(crate) timeout: u32,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { temperature: 0.2, max_tokens: 4096, num_ctx: 32768, timeout: 300 }
    }
}

pub(crate) enum Outcome {
    Answered(Answer),
    /// A server, or a backend that was named, gave no usable reply.
    Failed(String),
    /// The pattern checks would have answered, and that was forbidden.
    NoModel(String),
}

pub(crate) struct Answer {
    pub(crate) text: String,
    pub(crate) backend: Backend,
    /// `None` where the backend chose for itself.
    pub(crate) model: Option<String>,
}

impl Answer {
    /// Whether the pattern checks answered. Such an answer never counts as a review.
    pub(crate) fn is_fallback(&self) -> bool {
        self.backend == Backend::RuleAuditor
    }
}

struct Reply {
    text: String,
    is_cut_off: bool,
}

/// Asks the role's model. The search for `models.conf` starts in `folder`. `Err` means bad settings.
pub(crate) fn ask(folder: &Path, question: &Question, warn: &dyn Fn(&str)) -> Result<Outcome> {
    let settings = Settings::load(folder, warn)?;
    let named = settings.backend(question)?;
    let model = settings.model(question)?;
    let route = match named {
        Some((backend, is_users)) => route::named(backend, is_users, model, &settings, question)?,
        None => route::auto(model, &settings, question)?,
    };
    let (reason, may_fall_back) = match route {
        Route::Unavailable(reason) => (reason, named.is_none()),
        Route::To(target) => match consult(&target, folder, question, warn) {
            Ok(answer) => return Ok(Outcome::Answered(answer)),
            Err(error) => (
                format!("{}: {error:#}", target.backend().name()),
                named.is_none() && matches!(target, Target::Client(_)),
            ),
        },
    };
    ensure!(!process::interrupted(), "interrupted");
    Ok(if !may_fall_back {
        Outcome::Failed(reason)
    } else if question.no_fallback {
        Outcome::NoModel(reason)
    } else {
        warn(&format!("{reason}; pattern checks answer instead, which is not a review"));
        Outcome::Answered(consult(&Target::Auditor, folder, question, warn)?)
    })
}

fn consult(target: &Target, folder: &Path, question: &Question, warn: &dyn Fn(&str)) -> Result<Answer> {
    let whole = |text| Reply { text, is_cut_off: false };
    let Reply { mut text, is_cut_off } = match target {
        Target::OpenAi(endpoint, model) => openai::chat(endpoint, model.as_deref(), question)?,
        Target::Ollama(endpoint, model) => ollama::chat(endpoint, model, question)?,
        Target::Client(client) => whole(client.ask(folder, question)?),
        Target::Custom(words) => whole(program::custom(words, folder, question)?),
        Target::Auditor => whole(auditor::audit(&question.prompt)),
    };
    if is_cut_off {
        warn(&format!("the reply was cut off at {} tokens; raise --max-tokens", question.tuning.max_tokens));
    }
    let (backend, model) = (target.backend(), target.model());
    let heading = question.role.critic().filter(|_| !question.keep_identity);
    if heading.is_some() && backend != Backend::RuleAuditor {
        text = identity::strip(&text, model);
    }
    ensure!(!text.trim().is_empty(), "the reply was empty");
    let text = secret::mask_values(&text);
    let heading = heading.map(|letter| format!("### CRITIC {letter}\n\n")).unwrap_or_default();
    let text = format!("{heading}{}\n", text.trim_start_matches(['\r', '\n']).trim_end());
    Ok(Answer { text, backend, model: model.map(str::to_owned) })
}
