//! The review page: a server on loopback, and the page that it serves.
//!
//! `page.js` posts each request to `/api`, and puts the HTML of the answer in its place. No text
//! becomes HTML anywhere but in the templates, which escape it.

mod api;
mod guard;
mod views;
mod words;

use std::io::Read;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result};
use oxhttp::model::{Body, Method, Request, Response, StatusCode};
use serde_json::json;

use self::guard::{Guard, Pass};
use crate::ops::Permit;
use crate::text::{Language, message};

const MAX_REQUEST_BYTES: u64 = 1 << 20;
const STYLE: &str = concat!(include_str!("../report/page.css"), include_str!("review.css"));
const HEADERS: [(&str, &str); 6] = [
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; \
         connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("Cache-Control", "no-store"),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),
    ("Cross-Origin-Opener-Policy", "same-origin"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
];

pub struct Server {
    guard: Arc<Guard>,
    listening: oxhttp::ListeningServer,
}

impl Server {
    /// A `port` of 0 is any free one.
    pub fn start(permit: Permit, port: u16) -> Result<Self> {
        let cannot =
            || message!("cannot listen on port {port}", "ポート {port} で待ち受けられません");
        let address =
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(cannot)?.local_addr()?;
        let guard = Arc::new(Guard::new(address.port())?);
        let theirs = Arc::clone(&guard);
        let language = Language::current();
        let server = oxhttp::Server::new(move |request| {
            let answer = language.scope(|| answer(permit, &theirs, request));
            let (status, kind, body) = match answer {
                Ok((kind, body)) => (StatusCode::OK, kind, body),
                Err(status) => (status, "text/plain", status.to_string()),
            };
            let response = Response::builder().status(status);
            let response = response.header("Content-Type", format!("{kind}; charset=utf-8"));
            let response =
                HEADERS.iter().fold(response, |it, (name, value)| it.header(*name, *value));
            response.body(body.into()).expect("the headers are ours")
        });
        Ok(Self { guard, listening: server.bind(address).spawn().with_context(cannot)? })
    }

    /// The part after `#` goes to no server, and so into no log.
    pub fn link(&self) -> String {
        format!("{}/#token={}", self.guard.origin(), self.guard.token())
    }

    /// For a browser's arguments, which other programs can read.
    pub fn link_for_once(&self) -> Result<String> {
        Ok(format!("{}/#once={}", self.guard.origin(), self.guard.new_code()?))
    }

    pub fn forget_link_for_once(&self) {
        self.guard.forget_code();
    }

    pub fn wait(self) -> Result<()> {
        Ok(self.listening.join()?)
    }
}

/// The type and the body.
fn answer(
    permit: Permit,
    guard: &Guard,
    request: &mut Request<Body>,
) -> Result<(&'static str, String), StatusCode> {
    guard.check_host(request.headers())?;
    match (request.method(), request.uri().path()) {
        (&Method::GET, "/") => {
            Ok(("text/html", views::shell().or(Err(StatusCode::INTERNAL_SERVER_ERROR))?))
        }
        (&Method::GET, "/page.js") => Ok(("text/javascript", include_str!("page.js").into())),
        (&Method::GET, "/page.css") => Ok(("text/css", STYLE.into())),
        (&Method::POST, "/api") => {
            let answer = match guard.admit(request.headers())? {
                Pass::Code => json!({"token": guard.token()}),
                Pass::Token => {
                    let mut body = vec![];
                    let read = request.body_mut().take(MAX_REQUEST_BYTES).read_to_end(&mut body);
                    let asked = read.ok().and_then(|_| serde_json::from_slice(&body).ok());
                    api::answer(permit, asked.ok_or(StatusCode::BAD_REQUEST)?)
                }
            };
            Ok(("application/json", answer.to_string()))
        }
        _ => Err(StatusCode::NOT_FOUND),
    }
}
