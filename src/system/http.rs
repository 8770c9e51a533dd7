//! HTTP, for an endpoint that the person configured and a download that they asked for.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

use crate::text::{Message, message};

const MAX_ANSWER_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refused(Message);

/// Sends `body` and returns the answer, all within `limit`.
pub fn post_json(url: &str, key: Option<&str>, body: &Value, limit: Duration) -> Result<Value> {
    // A redirect would take the person's text to a place that they did not configure.
    let config = config().timeout_global(Some(limit)).max_redirects(0).http_status_as_error(false);
    let is_local = url
        .parse::<ureq::http::Uri>()
        .is_ok_and(|uri| matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")));
    let config = if is_local { config.proxy(None) } else { config };
    let mut request = Agent::from(config.build()).post(url);
    if let Some(key) = key {
        request = request.header("Authorization", format!("Bearer {key}"));
    }
    let mut answer = request
        .send_json(body)
        .with_context(|| message!("no answer from {url}", "{url} から応答がありません"))?;
    let json = answer.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_json::<Value>();
    if !answer.status().is_success() {
        let json = json.unwrap_or_default();
        let complaints = [&json["error"]["message"], &json["error"], &json["message"]];
        let complaint = complaints.into_iter().find_map(Value::as_str).unwrap_or_default();
        bail!(Refused(message!(
            "{url} answered {} {complaint:.200}",
            "{url} の応答: {} {complaint:.200}",
            answer.status()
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
