//! Requests to a forge: retries, rate limits, errors and paging.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::system::http::Response;
use crate::system::signals;
use crate::text::{Message, message, plain};

const RETRIES: u64 = 2;
/// A longer wait is left to a later tick.
const LONGEST_WAIT_SECONDS: u64 = 30;
const GONE: [u16; 2] = [404, 410];
const MAX_PAGES: usize = 500;

/// Sends a method, a path below the API's root and a body.
type Send = Box<dyn Fn(&str, &str, Option<&Value>) -> Result<Response>>;

pub struct Api {
    host: String,
    send: Send,
    /// The parameter for the largest page, such as `per_page=100`.
    page_size: &'static str,
}

/// The forge wants no more requests for now.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RateLimited(Message);

impl Api {
    pub fn new(host: &str, page_size: &'static str, send: Send) -> Self {
        Self { host: host.into(), send, page_size }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.parse(path, &self.answer("GET", path, None, true)?)
    }

    /// `None` if there is no such thing, or no longer.
    pub fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        self.unless(&GONE, path)?.map(|response| self.parse(path, &response)).transpose()
    }

    /// Also `None` if the login may not see it.
    pub fn find_if_allowed<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        self.unless(&[403, 404], path)?.map(|response| self.parse(path, &response)).transpose()
    }

    /// Like [`Self::find`], for plain text.
    pub fn text(&self, path: &str) -> Result<Option<String>> {
        Ok(self.unless(&GONE, path)?.map(|response| response.body))
    }

    /// A POST that changes nothing.
    pub fn query(&self, path: &str, body: &Value) -> Result<Value> {
        self.parse(path, &self.answer("POST", path, Some(body), true)?)
    }

    /// It is not sent again after a server's error, since it may have been carried out.
    pub fn write<T: DeserializeOwned>(&self, method: &str, path: &str, body: &Value) -> Result<T> {
        self.parse(path, &self.answer(method, path, Some(body), false)?)
    }

    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.pages(path, has_more)
    }

    /// For a list whose headers cannot be trusted. `goes_on` gets a page and the number of items
    /// so far.
    pub fn pages<T: DeserializeOwned>(
        &self,
        path: &str,
        goes_on: impl Fn(&Response, usize) -> bool,
    ) -> Result<Vec<T>> {
        let joint = if path.contains('?') { '&' } else { '?' };
        let mut items = vec![];
        let mut last = Value::Null;
        // The links themselves are not followed, so that the token goes to no other host.
        for number in 1..=MAX_PAGES {
            let path = format!("{path}{joint}{}&page={number}", self.page_size);
            let response = self.answer("GET", &path, None, true)?;
            let page: Value = self.parse(&path, &response)?;
            // Gitea writes an empty list as null, and Forgejo an item that it cannot load.
            let found: Option<Vec<Option<T>>> =
                serde_path_to_error::deserialize(&page).with_context(|| self.unreadable(&path))?;
            let found = found.unwrap_or_default();
            let is_empty = found.is_empty();
            // An endpoint that knows no pages gives its whole list again.
            if !is_empty && page == last {
                return Ok(items);
            }
            items.extend(found.into_iter().flatten());
            if is_empty && !links_to_next(&response) || !goes_on(&response, items.len()) {
                return Ok(items);
            }
            last = page;
        }
        bail!(message!(
            "{} lists more than {MAX_PAGES} pages for {path}",
            "{} の {path} は {MAX_PAGES} ページを超えています",
            self.host
        ))
    }

    pub fn unreadable(&self, path: &str) -> Message {
        let host = &self.host;
        message!(
            "{host}'s answer to {path} cannot be read",
            "{host} の {path} への応答を読めません"
        )
    }

    pub fn rate_limited(&self) -> RateLimited {
        RateLimited(message!(
            "{} has reached its rate limit",
            "{} のレート制限に達しました",
            self.host
        ))
    }

    fn unless(&self, statuses: &[u16], path: &str) -> Result<Option<Response>> {
        let response = self.send_patiently("GET", path, None, true)?;
        let is_there = !statuses.contains(&response.status);
        is_there.then(|| self.accepted("GET", path, response)).transpose()
    }

    fn answer(
        &self,
        method: &str,
        path: &str,
        body: Option<&Value>,
        can_repeat: bool,
    ) -> Result<Response> {
        self.accepted(method, path, self.send_patiently(method, path, body, can_repeat)?)
    }

    fn send_patiently(
        &self,
        method: &str,
        path: &str,
        body: Option<&Value>,
        can_repeat: bool,
    ) -> Result<Response> {
        let mut tries = 0;
        loop {
            let response = (self.send)(method, path, body)?;
            tries += 1;
            let asked = response.header("retry-after").and_then(|seconds| seconds.parse().ok());
            let wait = match response.status {
                _ if is_rate_limit(&response) => asked,
                500.. if can_repeat => asked.or(Some(tries)),
                _ => None,
            };
            match wait.filter(|seconds| *seconds <= LONGEST_WAIT_SECONDS) {
                Some(seconds) if tries <= RETRIES && !signals::stop_requested() => {
                    std::thread::sleep(Duration::from_secs(seconds))
                }
                _ => return Ok(response),
            }
        }
    }

    fn accepted(&self, method: &str, path: &str, response: Response) -> Result<Response> {
        ensure!(!is_rate_limit(&response), self.rate_limited());
        let Self { host, .. } = self;
        let status = response.status;
        let path = path.split('?').next().unwrap_or(path);
        ensure!(
            response.is_success(),
            message!(
                "{host} answered {method} {path} with HTTP {status} {}",
                "{host} が {method} {path} に HTTP {status} を返しました {}",
                complaint(&response)
            )
        );
        Ok(response)
    }

    fn parse<T: DeserializeOwned>(&self, path: &str, response: &Response) -> Result<T> {
        let mut source = serde_json::Deserializer::from_str(&response.body);
        serde_path_to_error::deserialize(&mut source).with_context(|| self.unreadable(path))
    }
}

/// `text` as one part of a path, or as a parameter's value.
pub fn escaped(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Some of Gitea's lists have only a total.
fn has_more(response: &Response, so_far: usize) -> bool {
    let total = response.header("x-total-count").and_then(|total| total.parse::<usize>().ok());
    links_to_next(response) || total.is_some_and(|total| so_far < total)
}

fn links_to_next(response: &Response) -> bool {
    response.header("link").is_some_and(|links| links.contains("rel=\"next\""))
        || response.header("x-next-page").is_some_and(|page| !page.is_empty())
}

/// GitHub answers 403 as well as 429.
fn is_rate_limit(response: &Response) -> bool {
    let is_used_up = response.header("x-ratelimit-remaining") == Some("0")
        || response.header("retry-after").is_some()
        || response.body.contains("rate limit");
    response.status == 429 || response.status == 403 && is_used_up
}

fn complaint(response: &Response) -> String {
    let body = response.json::<Value>().unwrap_or_default();
    let said = ["/message", "/errors/0/message", "/error", "/error_description"]
        .into_iter()
        .filter_map(|pointer| body.pointer(pointer))
        .map(|said| said.as_str().map_or(said.to_string(), Into::into));
    plain::headline(&said.collect::<Vec<_>>().join(": "), 300)
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    const NEXT: &[(&str, &str)] = &[("link", "<https://elsewhere>; rel=\"next\"")];
    const AT_ONCE: &[(&str, &str)] = &[("retry-after", "0")];

    type Headers<'a> = &'a [(&'a str, &'a str)];

    fn api(answers: &[(u16, Headers, &str)]) -> Api {
        let responses = answers.iter().rev().map(|(status, headers, body)| Response {
            status: *status,
            headers: headers.iter().map(|it| (it.0.into(), it.1.into())).collect(),
            body: (*body).into(),
        });
        let responses = RefCell::new(Vec::from_iter(responses));
        Api::new("host", "n=2", Box::new(move |_, _, _| Ok(responses.borrow_mut().pop().unwrap())))
    }

    #[test]
    fn a_list_is_whole_or_an_error() {
        let total = &[("x-total-count", "3")];
        for answers in [
            &[(200, NEXT, "[1,2]"), (502, AT_ONCE, ""), (429, AT_ONCE, ""), (200, &[], "[3]")][..],
            &[(200, total, "[1,2]"), (200, total, "[3]")],
            &[(200, NEXT, "[1,2]"), (200, NEXT, "[]"), (200, &[], "[3]")],
        ] {
            assert_eq!(api(answers).list::<u8>("a").unwrap(), [1, 2, 3]);
        }
        for last in [(404, &[][..], "{}"), (200, &[], "<html>"), (200, &[], "{}"), (200, &[], "[3")]
        {
            assert!(api(&[(200, NEXT, "[1,2]"), last]).list::<u8>("a").is_err());
        }
        assert!(api(&[(502, AT_ONCE, ""); 3]).list::<u8>("a").is_err());
    }

    #[test]
    fn a_write_is_not_repeated_and_a_long_limit_is_not_waited_for() {
        assert!(api(&[(502, AT_ONCE, "")]).write::<Value>("POST", "a", &Value::Null).is_err());
        for headers in [("retry-after", "600"), ("x-ratelimit-remaining", "0")] {
            assert!(api(&[(403, &[headers], "")]).get::<u8>("a").unwrap_err().is::<RateLimited>());
        }
    }
}
