//! What an agent's error means. The protocol has one code that matters here, so the rest is read
//! from what the vendors say.

use agent_client_protocol_schema::v1::{Error, ErrorCode};

use crate::agent::{Ending, FaultKind};
use crate::text::words;

pub fn of_error(error: &Error, otherwise: Option<FaultKind>) -> Ending {
    let details = error.data.as_ref().and_then(|data| data["details"].as_str().or(data.as_str()));
    let said = [error.message.as_str(), details.unwrap_or_default()].join(" ");
    let kind = match error.code {
        ErrorCode::AuthRequired => Some(FaultKind::Login),
        // Gemini CLI gives the HTTP status, and this one for any that it has lost.
        ErrorCode::Other(500) => kind_in(&said).or(Some(FaultKind::Service)),
        code => kind_in(&i32::from(code).to_string()).or_else(|| kind_in(&said)),
    };
    kind.or(otherwise).map_or(Ending::Failed((&*said).into()), |it| Ending::fault(it, &*said))
}

/// Copilot CLI ends its turn as if all were well, with the error as its last words.
pub fn in_last_words(message: &str) -> Option<Ending> {
    let said = message.strip_prefix("Error: ")?;
    Some(Ending::fault(kind_in(said).unwrap_or(FaultKind::Stalled), said))
}

fn kind_in(said: &str) -> Option<FaultKind> {
    const SIGNS: [(FaultKind, &[&str]); 5] = [
        (FaultKind::Stalled, &["429", "rate limit", "usage limit", "quota"]),
        (FaultKind::Billing, &["402", "credit balance"]),
        (FaultKind::Login, &["401", "403", "unauthorized", "authentication", "api key", "api-key"]),
        (FaultKind::Model, &["404", "model not found", "is not found", "not available"]),
        (FaultKind::Service, &["500", "502", "503", "504", "529", "overloaded", "fetch failed"]),
    ];
    let said = said.to_lowercase();
    let found = SIGNS.iter().find(|(_, signs)| signs.iter().any(|it| words::mentions(&said, it)));
    found.map(|(kind, _)| *kind)
}
