//! From a backend's name, or from none, to something that can be asked.

use anyhow::{Context, Result, anyhow};

use super::endpoint::{Endpoint, WantsKey};
use super::names::Program;
use super::program::{self, Client};
use super::settings::{self, Server, Settings};
use super::{Backend, Question, Role, ollama, openai};

pub(super) enum Route {
    To(Target),
    Unavailable(String),
}

pub(super) enum Target {
    OpenAi(Endpoint, Option<String>),
    Ollama(Endpoint, String),
    Client(Client),
    Custom(Vec<String>),
    Auditor,
}

impl Target {
    pub(super) fn backend(&self) -> Backend {
        match self {
            Self::OpenAi(..) => Backend::LocalOpenAi,
            Self::Ollama(..) => Backend::Ollama,
            Self::Client(client) => Backend::Client(client.program),
            Self::Custom(_) => Backend::Custom,
            Self::Auditor => Backend::RuleAuditor,
        }
    }

    pub(super) fn model(&self) -> Option<&str> {
        match self {
            Self::OpenAi(_, model) | Self::Client(Client { model, .. }) => model.as_deref(),
            Self::Ollama(_, model) => Some(model),
            Self::Custom(_) | Self::Auditor => None,
        }
    }
}

pub(super) fn named(
    backend: Backend,
    is_users_choice: bool,
    model: Option<String>,
    settings: &Settings,
    question: &Question,
) -> Result<Route> {
    let seconds = question.tuning.timeout;
    let target = match backend {
        Backend::LocalOpenAi => match settings.server()? {
            // Not every server lists its models, and this one need not.
            Server::Named(endpoint) if model.is_some() => Ok(Target::OpenAi(endpoint, model)),
            Server::Named(endpoint) => live_server(endpoint, model, seconds),
            Server::Guessed(usual) => first_live(usual, model.as_deref(), seconds, settings)
                .context("no server is on the usual ports; set DAMASCUS_LOCAL_URL"),
            Server::Untrusted(why) => Err(anyhow!(why)),
        },
        Backend::Ollama => {
            let endpoint = ollama::endpoint()?;
            ollama_model(&endpoint, model, seconds).map(|model| Target::Ollama(endpoint, model))
        }
        Backend::Client(program) => program::find(program)
            .map(|path| Target::Client(Client { program, path, model, is_users_choice }))
            .context("it is not installed, or not on PATH"),
        Backend::Custom => settings::variable("DAMASCUS_CUSTOM_CMD")
            .map(|line| shlex::split(&line).context("DAMASCUS_CUSTOM_CMD leaves a quote open"))
            .transpose()?
            .map(Target::Custom)
            .context("set DAMASCUS_CUSTOM_CMD to the command, in the environment"),
        Backend::RuleAuditor => Ok(Target::Auditor),
    };
    Ok(target.map_or_else(|error| Route::Unavailable(format!("{}: {error:#}", backend.name())), Route::To))
}

pub(super) fn auto(model: Option<String>, settings: &Settings, question: &Question) -> Result<Route> {
    let seconds = question.tuning.timeout;
    let server = match settings.server()? {
        Server::Named(endpoint) => live_server(endpoint, model.clone(), seconds)
            .inspect_err(|error| (settings.warn)(&format!("the configured server is passed over: {error:#}")))
            .ok(),
        Server::Guessed(usual) => first_live(usual, model.as_deref(), seconds, settings),
        Server::Untrusted(why) => {
            (settings.warn)(&why);
            None
        }
    };
    if let Some(server) = server {
        return Ok(Route::To(server));
    }
    let endpoint = ollama::endpoint()?;
    if let Some(pulled) = ollama::models(&endpoint, seconds).ok().and_then(first_to_chat) {
        return Ok(Route::To(Target::Ollama(endpoint, model.unwrap_or(pulled))));
    }
    let installed = Program::ALL.into_iter().filter_map(|program| Some((program, program::find(program)?)));
    // Critics from different makers miss different things.
    let turn = match question.role {
        Role::CriticB => 1,
        Role::CriticC => 2,
        _ => 0,
    };
    Ok(match installed.cycle().nth(turn) {
        Some((program, path)) => {
            Route::To(Target::Client(Client { program, path, model, is_users_choice: false }))
        }
        None => Route::Unavailable("no model server or agent client was found (see --probe)".to_owned()),
    })
}

fn live_server(endpoint: Endpoint, model: Option<String>, seconds: u32) -> Result<Target> {
    let listed = first_to_chat(openai::models(&endpoint, seconds)?);
    Ok(Target::OpenAi(endpoint, model.or(listed)))
}

fn first_live(
    usual: Vec<Endpoint>,
    model: Option<&str>,
    seconds: u32,
    settings: &Settings,
) -> Option<Target> {
    for endpoint in usual {
        match live_server(endpoint, model.map(str::to_owned), seconds) {
            Ok(target) => return Some(target),
            Err(error) if error.is::<WantsKey>() => (settings.warn)(&error.to_string()),
            Err(_) => {}
        }
    }
    None
}

fn ollama_model(endpoint: &Endpoint, model: Option<String>, seconds: u32) -> Result<String> {
    if let Some(model) = model {
        return Ok(model);
    }
    let pulled = first_to_chat(ollama::models(endpoint, seconds)?);
    pulled
        .or_else(|| settings::variable("OLLAMA_MODEL"))
        .context("it has no model; get one with `ollama pull`")
}

/// Picks the first model that can chat. No list says what a model is for, but embedding models say so by name.
fn first_to_chat(models: Vec<String>) -> Option<String> {
    models.into_iter().find(|name| !name.to_lowercase().contains("embed"))
}
