//! Who may use the page. Any local program can reach the port, a check's tests included, and any
//! web site can make the browser do so.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use base64::prelude::*;
use oxhttp::model::{HeaderMap, StatusCode};
use subtle::ConstantTimeEq;

/// Long enough for a browser to start.
const CODE_LIFETIME: Duration = Duration::from_secs(60);

pub struct Guard {
    port: u16,
    /// It travels in a header. A cookie would go to every other port of this host too.
    token: String,
    /// Can be traded for the token once.
    code: Mutex<Option<(String, Instant)>>,
}

pub enum Pass {
    Token,
    Code,
}

impl Guard {
    pub fn new(port: u16) -> Result<Self> {
        Ok(Self { port, token: secret()?, code: Mutex::new(None) })
    }

    pub fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn new_code(&self) -> Result<String> {
        let code = secret()?;
        *self.code() = Some((code.clone(), Instant::now()));
        Ok(code)
    }

    pub fn forget_code(&self) {
        *self.code() = None;
    }

    /// A site can point a name of its own at 127.0.0.1.
    pub fn check_host(&self, headers: &HeaderMap) -> Result<(), StatusCode> {
        let ours = ["127.0.0.1", "localhost"].map(|name| format!("{name}:{}", self.port));
        let is_ours = ours.iter().any(|host| host == header(headers, "Host"));
        if is_ours { Ok(()) } else { Err(StatusCode::FORBIDDEN) }
    }

    /// For a request whose host has been checked.
    pub fn admit(&self, headers: &HeaderMap) -> Result<Pass, StatusCode> {
        if header(headers, "Origin").strip_prefix("http://") != Some(header(headers, "Host")) {
            return Err(StatusCode::FORBIDDEN);
        }
        let given = header(headers, "Authorization").strip_prefix("Bearer ").unwrap_or_default();
        let is_given = |secret: &str| bool::from(secret.as_bytes().ct_eq(given.as_bytes()));
        if is_given(&self.token) {
            return Ok(Pass::Token);
        }
        let code =
            self.code().take_if(|(code, made)| is_given(code) && made.elapsed() < CODE_LIFETIME);
        code.map(|_| Pass::Code).ok_or(StatusCode::UNAUTHORIZED)
    }

    fn code(&self) -> std::sync::MutexGuard<'_, Option<(String, Instant)>> {
        self.code.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes)?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
