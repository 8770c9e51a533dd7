//! A log of the protocol as a person would read it.

use agent_client_protocol_schema::v1::{SessionUpdate, ToolCallStatus};

use super::calls::{Calls, Step, text_of};
use super::messages::Incoming;
use crate::text::plain;

#[derive(Default)]
pub struct Narration {
    calls: Calls,
    /// A message comes a few words at a time.
    unfinished: String,
}

impl Narration {
    /// What there is to tell after `line`. `None` if that is not of the protocol.
    pub fn after(&mut self, line: &str) -> Option<Vec<String>> {
        let told = match Incoming::parse(line)? {
            Incoming::Update(update) => match &*update {
                SessionUpdate::AgentMessageChunk(chunk) => {
                    self.unfinished += text_of(&chunk.content).unwrap_or_default();
                    let whole = self.unfinished.rfind('\n').map_or(0, |end| end + 1);
                    let lines: String = self.unfinished.drain(..whole).collect();
                    return Some(lines.lines().map(Into::into).collect());
                }
                update => self.calls.follow(update).map_or(vec![], of_call),
            },
            Incoming::Permission(_, asked) => of_call(self.calls.asked_for(asked.tool_call)),
            Incoming::Response(_, Err(error)) => vec![format!("· failed: {}", error.message)],
            Incoming::Response(_, Ok(result)) => {
                result["stopReason"].as_str().map(|why| format!("· {why}")).into_iter().collect()
            }
            Incoming::OtherRequest(_) | Incoming::Unknown => vec![],
        };
        Some(if told.is_empty() { told } else { self.rest().into_iter().chain(told).collect() })
    }

    /// The words that no line break has followed.
    pub fn rest(&mut self) -> Option<String> {
        Some(std::mem::take(&mut self.unfinished)).filter(|it| !it.trim().is_empty())
    }
}

fn of_call(Step { call, begins, ends }: Step) -> Vec<String> {
    let start = begins.then(|| format!("→ {}", plain::headline(&call.subject(), 200)));
    let has_failed = call.all.status == ToolCallStatus::Failed;
    let output = call.output();
    let end = crate::agent::result_line(has_failed, &output);
    let is_told = ends && (has_failed || !output.trim().is_empty());
    start.into_iter().chain(is_told.then_some(end)).collect()
}
