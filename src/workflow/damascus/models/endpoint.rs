//! JSON over HTTP, with a key that goes to one address and nowhere else.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use ureq::http::{Method, Request, StatusCode, Uri};

use crate::bom;
use crate::process;
use crate::secret;
use crate::workflow::wording::one_line;

/// Listing models is quick, so a server that takes longer is not there.
const LISTING_SECONDS: u32 = 5;
const SHOWN_CHARACTERS: usize = 300;

/// A server refused us, and we had kept the user's key from it.
#[derive(Debug)]
pub(super) struct WantsKey(String);

impl std::fmt::Display for WantsKey {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{0} wants a key, and gets yours only if you name it: set DAMASCUS_LOCAL_URL={0}", self.0)
    }
}

pub(super) struct Endpoint {
    /// Without a final slash.
    pub(super) url: String,
    pub(super) is_local: bool,
    pub(super) key: Option<String>,
    /// Set for an address that the user did not name, which never gets their key.
    pub(super) is_key_withheld: bool,
}

impl Endpoint {
    pub(super) fn new(url: &str) -> Result<Self> {
        // Parsed as the client will parse it, so that the host we judge is the host it calls.
        let uri = url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let authority =
            uri.as_ref().and_then(Uri::authority).filter(|authority| !authority.host().is_empty());
        let authority = authority.context("the address must be an http:// or https:// URL")?;
        ensure!(!authority.as_str().contains('@'), "the address must not hold a user name or password");
        ensure!(!url.contains(['?', '#']), "the address must end with its path, without `?` or `#`");
        let host = authority.host();
        ensure!(authority.as_str() == host || authority.port_u16().is_some(), "the address has a bad port");
        let address = format!("{host}:0").parse::<SocketAddr>().map(|it| it.ip());
        let is_local = host.eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|it| it.is_loopback() || it.is_unspecified());
        Ok(Self { url: url.trim_end_matches('/').to_owned(), is_local, key: None, is_key_withheld: false })
    }

    /// Fetches `path`, and returns the `field` of each entry of its `list`.
    pub(super) fn list(&self, path: &str, list: &str, field: &str, seconds: u32) -> Result<Vec<String>> {
        let reply = self.call(Method::GET, path, None, seconds.min(LISTING_SECONDS))?;
        let entries =
            reply[list].as_array().with_context(|| format!("{}{path} gave no list of models", self.url))?;
        Ok(entries.iter().filter_map(|entry| Some(entry[field].as_str()?.to_owned())).collect())
    }

    pub(super) fn post(&self, path: &str, body: &Value, seconds: u32) -> Result<Value> {
        self.call(Method::POST, path, Some(body.to_string()), seconds)
    }

    fn call(&self, method: Method, path: &str, body: Option<String>, seconds: u32) -> Result<Value> {
        let url = format!("{}{path}", self.url);
        let mut request = Request::builder().method(method).uri(&url);
        if let Some(key) = &self.key {
            let is_printable = key.bytes().all(|byte| (b' '..=b'~').contains(&byte));
            ensure!(is_printable, "the API key is not printable ASCII");
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        // ring builds in a fraction of the default's time. It fails only if it is installed already.
        #[allow(deprecated, reason = "it lacks post-quantum key exchange, which we can do without")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect or a proxy would carry off the machine what was meant to stay on it.
        let agent = ureq::Agent::config_builder()
            .max_redirects(0)
            .proxy(ureq::Proxy::try_from_env().filter(|_| !self.is_local))
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(seconds.into())))
            .build()
            .new_agent();
        let exchange = move || {
            let mut response = match body {
                Some(body) => agent.run(request.header("Content-Type", "application/json").body(body)?)?,
                None => agent.run(request.body(())?)?,
            };
            Ok((response.status(), response.body_mut().read_to_vec()?))
        };
        let (status, bytes) = match process::wait_for(exchange)? {
            Ok(response) => response,
            Err(ureq::Error::Timeout(_)) => bail!("{url} gave no answer within {seconds} s"),
            Err(error) => bail!("no answer from {url}: {error}"),
        };
        ensure!(
            !status.is_redirection(),
            "{url} answered with a redirect, which is not followed; set its new address"
        );
        ensure!(!self.is_key_withheld || status != StatusCode::UNAUTHORIZED, WantsKey(self.url.clone()));
        let text = bom::decode(&bytes);
        let reply = serde_json::from_str::<Value>(&text).ok();
        let error = reply.as_ref().map(|reply| &reply["error"]).filter(|error| !error.is_null());
        if error.is_some() || !status.is_success() {
            let message = error.and_then(|error| error["message"].as_str().or(error.as_str()));
            bail!("{url} answered {}: {}", status.as_u16(), self.quoted(message.unwrap_or(&text)));
        }
        reply.with_context(|| format!("the answer from {url} is not JSON: {}", self.quoted(&text)))
    }

    /// Cuts a server's text to one short line, without the key, which some servers repeat when they refuse it.
    fn quoted(&self, text: &str) -> String {
        let text = self.key.as_ref().map_or_else(|| text.to_owned(), |key| text.replace(key, "[key]"));
        one_line(&secret::mask(&text)).chars().take(SHOWN_CHARACTERS).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Endpoint;

    #[test]
    fn only_this_machine_is_local() {
        let is_local = |host: &str| Endpoint::new(&format!("http://{host}/v1")).is_ok_and(|it| it.is_local);
        for host in ["localhost", "LOCALHOST:9", "127.0.0.1:9", "127.1.2.3", "[::1]:9", "0.0.0.0:9"] {
            assert!(is_local(host), "{host}");
        }
        for host in [
            "localhost.x",
            "127.0.0.1.x",
            "x/localhost",
            "localhost@x",
            "localhost:9@x",
            "x#@localhost",
            "x\\@localhost",
            "[::2]",
            "[127.0.0.1]",
        ] {
            assert!(!is_local(host), "{host}");
        }
    }
}
