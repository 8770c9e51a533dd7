//! HTTP, for a forge, an endpoint that the person configured and a download that they asked for.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::Agent;
use ureq::config::{ConfigBuilder, RedirectAuthHeaders};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

use crate::text::{Message, message};

const MAX_ANSWER_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refused(Message);

pub struct Response {
    pub status: u16,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.body).ok()
    }
}

/// One request and its answer, whatever the status, all within `limit`.
pub fn send(
    method: &str,
    url: &str,
    authorization: Option<&str>,
    body: Option<&Value>,
    limit: Duration,
) -> Result<Response> {
    // A redirect elsewhere would take the person's text to a place that they did not configure.
    let redirects = if body.is_some() { 0 } else { 3 };
    let config = config()
        .timeout_global(Some(limit))
        .max_redirects(redirects)
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .http_status_as_error(false);
    let is_local = url
        .parse::<ureq::http::Uri>()
        .is_ok_and(|uri| matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")));
    let agent = Agent::from(if is_local { config.proxy(None) } else { config }.build());
    let mut request = ureq::http::Request::builder().method(method).uri(url);
    if let Some(authorization) = authorization {
        request = request.header("Authorization", authorization);
    }
    let no_answer = || message!("no answer from {url}", "{url} から応答がありません");
    let answer = match body {
        Some(body) => {
            agent.run(request.header("Content-Type", "application/json").body(body.to_string())?)
        }
        None => agent.run(request.body(())?),
    };
    let mut answer = answer.with_context(no_answer)?;
    let bytes = answer.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec();
    let headers = answer.headers().iter();
    let headers =
        headers.filter_map(|(name, it)| Some((name.to_string(), it.to_str().ok()?.into())));
    Ok(Response {
        status: answer.status().as_u16(),
        headers: headers.collect(),
        body: String::from_utf8_lossy(&bytes.with_context(no_answer)?).into(),
    })
}

/// Sends `body` and returns the answer, all within `limit`.
pub fn post_json(url: &str, key: Option<&str>, body: &Value, limit: Duration) -> Result<Value> {
    let authorization = key.map(|key| format!("Bearer {key}"));
    let answer = send("POST", url, authorization.as_deref(), Some(body), limit)?;
    let json = answer.json::<Value>();
    if !answer.is_success() {
        let json = json.unwrap_or_default();
        let complaints = [&json["error"]["message"], &json["error"], &json["message"]];
        let complaint = complaints.into_iter().find_map(Value::as_str).unwrap_or_default();
        bail!(Refused(message!(
            "{url} answered {} {complaint:.200}",
            "{url} の応答: {} {complaint:.200}",
            ureq::http::StatusCode::from_u16(answer.status)?
        )));
    }
    json.with_context(|| {
        message!("{url} did not answer with JSON", "{url} の応答が JSON ではありません")
    })
}

/// Whether a request that failed so is sure to have cost nothing. One that timed out may have been
/// served.
pub fn was_not_served(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(ureq::Error::Io(cause)) => cause.kind() == std::io::ErrorKind::ConnectionRefused,
        Some(ureq::Error::HostNotFound | ureq::Error::ConnectionFailed) => true,
        _ => error.is::<Refused>(),
    }
}

/// The content at `url`, and its length if the server tells.
pub fn download(url: &str) -> Result<(impl Read + use<>, Option<u64>)> {
    let config = config()
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_body(Some(Duration::from_secs(2 * 3600)));
    let answer = Agent::from(config.build()).get(url).call();
    let body = answer
        .with_context(|| message!("cannot download {url}", "{url} をダウンロードできません"))?
        .into_body();
    let length = body.content_length();
    Ok((body.into_reader(), length))
}

/// The system's certificates are trusted, so that a company's proxy works.
#[expect(deprecated, reason = "the other provider needs a large C library, built on every install")]
fn config() -> ConfigBuilder<AgentScope> {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    Agent::config_builder().tls_config(tls.build())
}
