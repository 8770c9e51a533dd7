//! The protocol's messages as lines.

use agent_client_protocol_schema::v1::{
    CLIENT_METHOD_NAMES, Error, JsonRpcMessage, Notification, Request, RequestId,
    RequestPermissionRequest, Response, SessionNotification, SessionUpdate,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::Input;

/// What an agent sends.
pub enum Incoming {
    Update(Box<SessionUpdate>),
    Permission(RequestId, Box<RequestPermissionRequest>),
    /// It asks for something that we have not offered.
    OtherRequest(RequestId),
    Response(RequestId, Result<Value, Error>),
    /// A notification that is newer than we are, or a vendor's own.
    Unknown,
}

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "jsonrpc")]
    _version: String,
    id: Option<RequestId>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<Error>,
}

impl Incoming {
    /// `None` for a line that is no message.
    pub fn parse(line: &str) -> Option<Self> {
        let Line { id, method, params, result, error, .. } = serde_json::from_str(line).ok()?;
        let names = CLIENT_METHOD_NAMES;
        Some(match (id, method) {
            (Some(id), None) => Self::Response(id, error.map_or(Ok(result), Err)),
            (Some(id), Some(method)) => match serde_json::from_value(params) {
                Ok(it) if method == names.session_request_permission => Self::Permission(id, it),
                _ => Self::OtherRequest(id),
            },
            (None, Some(method)) if method == names.session_update => {
                let notification = serde_json::from_value::<SessionNotification>(params);
                notification.map_or(Self::Unknown, |it| Self::Update(it.update.into()))
            }
            (None, _) => Self::Unknown,
        })
    }
}

pub fn request(input: &mut Input, id: i64, method: &str, params: impl Serialize) {
    send(input, Request { id: RequestId::Number(id), method: method.into(), params: Some(params) });
}

pub fn notify(input: &mut Input, method: &str, params: impl Serialize) {
    send(input, Notification { method: method.into(), params: Some(params) });
}

pub fn respond(input: &mut Input, id: RequestId, result: Result<impl Serialize, Error>) {
    send(input, Response::new(id, result));
}

fn send(input: &mut Input, message: impl Serialize) {
    // Only a path that is not UTF-8 fails here, and the agent then ends for lack of input.
    match serde_json::to_string(&JsonRpcMessage::wrap(message)) {
        Ok(line) => input.send(line + "\n"),
        Err(_) => input.close(),
    }
}
