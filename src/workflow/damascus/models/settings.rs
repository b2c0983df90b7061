//! The environment, which is the user's, and `models.conf`, which came with the repository and is trusted less.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;

use super::endpoint::Endpoint;
use super::{Backend, Question, Role};
use crate::store;

const FILE: &str = ".damascus/models.conf";
const SERVER_KEY: &str = "LOCAL_OPENAI_URL";
const USUAL_PORTS: [u16; 3] = [8080, 8000, 1234];

/// The OpenAI-compatible server to ask. Only one that the user named has a key.
pub(super) enum Server {
    Named(Endpoint),
    /// None is named, and servers listen at these addresses by default.
    Guessed(Vec<Endpoint>),
    /// Only the repository names it, and it is on another machine. The text explains that to the user.
    Untrusted(String),
}

struct Setting {
    value: String,
    /// Whether it comes from the environment, and not from the repository.
    is_users: bool,
    /// Where it was set, for messages.
    place: String,
}

pub(super) struct Settings<'a> {
    file: HashMap<String, String>,
    pub(super) warn: &'a dyn Fn(&str),
}

/// Reads an environment variable. A blank one counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

fn from_environment(name: &str) -> Option<Setting> {
    Some(Setting { value: variable(name)?, is_users: true, place: name.to_owned() })
}

fn is_known(key: &str) -> bool {
    let owner = key.strip_suffix("_BACKEND").or(key.strip_suffix("_MODEL"));
    let is_role = |owner| Role::value_variants().iter().any(|role| role.key() == owner);
    key == SERVER_KEY || owner.is_some_and(|owner| owner == "DEFAULT" || is_role(owner))
}

impl<'a> Settings<'a> {
    /// Reads the nearest file, from `folder` up to the top of its checkout.
    pub(super) fn load(folder: &Path, warn: &'a dyn Fn(&str)) -> Result<Self> {
        let top = folder.ancestors().position(|above| above.join(".git").exists()).unwrap_or(0);
        let path = folder.ancestors().take(top + 1).map(|above| above.join(FILE)).find(|path| path.is_file());
        let text = path.map(|path| store::read_document(&path)).transpose()?.flatten().unwrap_or_default();
        let mut file = HashMap::new();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            match line.split_once('=').map(|(key, value)| (key.trim().to_ascii_uppercase(), value)) {
                Some((key, value)) if is_known(&key) => {
                    file.insert(key, value.trim().trim_matches(['"', '\'']).trim().to_owned());
                }
                // The line is not shown: it may hold a key that was put in the wrong place.
                _ => warn(&format!(
                    "{FILE}:{number} is ignored; only <ROLE or DEFAULT>_<BACKEND or MODEL> and {SERVER_KEY} can be set"
                )),
            }
        }
        Ok(Self { file, warn })
    }

    fn in_file(&self, key: &str) -> Option<Setting> {
        let value = self.file.get(key).filter(|value| !value.is_empty())?.clone();
        Some(Setting { value, is_users: false, place: format!("{key} in {FILE}") })
    }

    /// Finds a role's `BACKEND` or `MODEL`, or else the default one.
    fn for_role(&self, role: Role, what: &str) -> Option<Setting> {
        from_environment(&format!("DAMASCUS_{}_{what}", role.key()))
            .or_else(|| self.in_file(&format!("{}_{what}", role.key())))
            .or_else(|| from_environment(&format!("DAMASCUS_{what}")))
            .or_else(|| self.in_file(&format!("DEFAULT_{what}")))
    }

    /// Finds the backend that was chosen for a question, and whether the user chose it. `None` means `auto`.
    pub(super) fn backend(&self, question: &Question) -> Result<Option<(Backend, bool)>> {
        if let Some(backend) = question.backend {
            return Ok(Some((backend, true)));
        }
        let Some(Setting { value, is_users, place }) = self.for_role(question.role, "BACKEND") else {
            return Ok(None);
        };
        match Backend::named(&value) {
            Some(backend) => Ok(Some((backend, is_users))),
            None if value.eq_ignore_ascii_case(Backend::AUTO) => Ok(None),
            None => {
                bail!("{place}: `{value}` is not a backend; use one of {}", Backend::choices().join(", "))
            }
        }
    }

    pub(super) fn model(&self, question: &Question) -> Result<Option<String>> {
        let given = question.model.clone().filter(|model| !model.trim().is_empty());
        let model = given.or_else(|| Some(self.for_role(question.role, "MODEL")?.value));
        // It goes on a client's command line.
        if let Some(model) = &model
            && (model.starts_with('-') || model.contains(char::is_control))
        {
            bail!("`{model}` is not a model's name");
        }
        Ok(model)
    }

    pub(super) fn server(&self) -> Result<Server> {
        let setting = from_environment("DAMASCUS_LOCAL_URL")
            .or_else(|| from_environment("OPENAI_BASE_URL"))
            .or_else(|| self.in_file(SERVER_KEY));
        let Some(Setting { value, is_users, place }) = setting else {
            return usual_servers().map(Server::Guessed);
        };
        let endpoint = Endpoint::new(&value).with_context(|| place.clone())?;
        Ok(if is_users {
            let key = variable("DAMASCUS_API_KEY").or_else(|| variable("OPENAI_API_KEY"));
            Server::Named(Endpoint { key, ..endpoint })
        } else if endpoint.is_local {
            Server::Named(Endpoint { is_key_withheld: true, ..endpoint })
        } else {
            Server::Untrusted(format!(
                "{place} names the remote server {}, which is sent nothing; to trust it, set DAMASCUS_LOCAL_URL",
                endpoint.url
            ))
        })
    }
}

fn usual_servers() -> Result<Vec<Endpoint>> {
    let at = |port| Endpoint::new(&format!("http://127.0.0.1:{port}/v1"));
    USUAL_PORTS.into_iter().map(|port| Ok(Endpoint { is_key_withheld: true, ..at(port)? })).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_key_goes_to_a_port_that_was_guessed() {
        let usual = super::usual_servers().unwrap();
        assert_eq!(Vec::from_iter(usual.iter().map(|server| server.is_key_withheld)), [true; 3]);
    }
}
