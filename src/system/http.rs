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

const MAX_ANSWER_BYTES: u64 = 64 << 20;

/// Sends `body` and returns the answer, all within `limit`.
pub fn post_json(url: &str, key: Option<&str>, body: &Value, limit: Duration) -> Result<Value> {
    // A redirect would take the person's text to a place that they did not configure.
    let config = config().timeout_global(Some(limit)).max_redirects(0).http_status_as_error(false);
    let mut request = Agent::from(config.build()).post(url);
    if let Some(key) = key {
        request = request.header("Authorization", format!("Bearer {key}"));
    }
    let mut answer = request.send_json(body).with_context(|| format!("no answer from {url}"))?;
    let json = answer.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_json::<Value>();
    if !answer.status().is_success() {
        let json = json.unwrap_or_default();
        let complaint = json["error"]["message"].as_str().unwrap_or_default();
        bail!("{url} answered {} {complaint:.200}", answer.status());
    }
    json.with_context(|| format!("{url} did not answer with JSON"))
}

/// The content at `url`, and its length if the server tells.
pub fn download(url: &str) -> Result<(impl Read + use<>, Option<u64>)> {
    let config = config()
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_body(Some(Duration::from_secs(2 * 3600)));
    let answer = Agent::from(config.build()).get(url).call();
    let body = answer.with_context(|| format!("cannot download {url}"))?.into_body();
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
