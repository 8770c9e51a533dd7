//! Our side of the protocol: open a session, send the prompt, answer requests, and end the turn.

use std::path::{Path, PathBuf};

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES as METHODS, CancelNotification, Error, InitializeRequest, NewSessionRequest,
    NewSessionResponse, PermissionOptionKind, PromptRequest, PromptResponse, RequestId,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionConfigOptionCategory, SessionId, SessionUpdate,
    SetSessionConfigOptionRequest, StopReason, ToolCallStatus,
};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::calls::{Calls, Step, text_of};
use super::failure;
use super::home::Home;
use super::messages::{self, Incoming};
use super::usage::Meter;
use super::vendor::Vendor;
use crate::agent::{Cost, CostBasis, Ending, FaultKind, Input, Observed, Session};

// The ids of our requests are fixed, so that a log, which has only the answers, can be read.
const INITIALIZE: i64 = 1;
const NEW_SESSION: i64 = 2;
const SET_MODEL: i64 = 3;
const FIRST_PROMPT: i64 = 4;

const AFTER_A_REFUSAL: &str =
    "That was refused: you may only read here. Go on without it, and give your answer.";

#[derive(PartialEq)]
pub enum Purpose {
    Work,
    /// With the schema of the answer, if it has one.
    Read(Option<Value>),
    /// Only see that a session opens.
    Probe,
}

pub struct Client {
    /// To choose once the session is open.
    pub model: Option<String>,
    pub cap_usd: f64,
    vendor: &'static Vendor,
    purpose: Purpose,
    folder: PathBuf,
    _home: Option<Home>,
    session: Option<SessionId>,
    next_prompt: Option<String>,
    turns: i64,
    is_in_turn: bool,
    /// We have cancelled the turn, so however it ends is our doing.
    is_cancelling: bool,
    has_worked: bool,
    /// The next words begin a new message.
    is_message_over: bool,
    calls: Calls,
    meter: Meter,
}

impl Client {
    pub fn new(
        vendor: &'static Vendor,
        purpose: Purpose,
        folder: &Path,
        home: Option<Home>,
    ) -> Self {
        Self {
            model: None,
            cap_usd: f64::INFINITY,
            folder: folder.into(),
            _home: home,
            session: None,
            next_prompt: None,
            turns: 0,
            is_in_turn: false,
            is_cancelling: false,
            has_worked: false,
            is_message_over: false,
            calls: Calls::default(),
            meter: Meter::default(),
            vendor,
            purpose,
        }
    }

    /// The ending, if this answer to one of our requests brings it.
    fn answered(
        &mut self,
        id: i64,
        answer: Result<Value, Error>,
        observed: &mut Observed,
        input: &mut Input,
    ) -> Option<Ending> {
        match (id, answer) {
            (FIRST_PROMPT.., answer) => return self.turn_ended(answer, observed, input),
            (SET_MODEL, Err(error)) => {
                return Some(Ending::fault(FaultKind::Model, &*error.message));
            }
            (_, Err(error)) => return Some(failure::of_error(&error, Some(FaultKind::Launch))),
            (INITIALIZE, _) => {
                let params = NewSessionRequest::new(&self.folder);
                messages::request(input, NEW_SESSION, METHODS.session_new, params);
            }
            (NEW_SESSION, Ok(result)) => match serde_json::from_value(result) {
                Ok(_) if self.purpose == Purpose::Probe => return Some(Ending::Finished),
                Ok(opened) => self.opened(opened, observed, input),
                Err(error) => return Some(Ending::fault(FaultKind::Launch, &*error.to_string())),
            },
            _ => self.send_prompt(input),
        }
        None
    }

    fn opened(&mut self, opened: NewSessionResponse, observed: &mut Observed, input: &mut Input) {
        let id = opened.session_id;
        observed.session_id = Some(id.to_string());
        self.session = Some(id.clone());
        let Some(model) = self.model.take() else { return self.send_prompt(input) };
        let mut options = opened.config_options.into_iter().flatten();
        match options.find(|it| it.category == Some(SessionConfigOptionCategory::Model)) {
            Some(option) => {
                let params = SetSessionConfigOptionRequest::new(id, option.id, model.as_str());
                messages::request(input, SET_MODEL, METHODS.session_set_config_option, params);
            }
            // What agents had before those options.
            None => {
                let params = json!({"sessionId": id, "modelId": model});
                messages::request(input, SET_MODEL, "session/set_model", params);
            }
        }
    }

    fn send_prompt(&mut self, input: &mut Input) {
        let Some((session, text)) = self.session.clone().zip(self.next_prompt.take()) else {
            return;
        };
        let params = PromptRequest::new(session, vec![text.into()]);
        messages::request(input, FIRST_PROMPT + self.turns, METHODS.session_prompt, params);
        self.turns += 1;
        self.is_in_turn = true;
    }

    fn turn_ended(
        &mut self,
        answer: Result<Value, Error>,
        observed: &mut Observed,
        input: &mut Input,
    ) -> Option<Ending> {
        self.is_in_turn = false;
        self.calls.end_turn();
        let answer = answer.and_then(|it| Ok(serde_json::from_value::<PromptResponse>(it)?));
        let usage = answer.as_ref().ok().and_then(|it| it.usage.as_ref());
        // OpenCode counts only its last response.
        let usage = usage.filter(|_| !self.vendor.reports_dollars);
        observed.tokens = self.meter.after_turn(usage, self.vendor.has_cumulative_tokens);
        let has_last_word = !std::mem::replace(&mut self.is_message_over, true);
        if std::mem::take(&mut self.is_cancelling) {
            match self.next_prompt {
                Some(_) => self.send_prompt(input),
                None => input.close(),
            }
            return None;
        }
        let said = observed.last_message.trim();
        match answer.map(|it| it.stop_reason) {
            Err(error) => Some(failure::of_error(&error, None)),
            Ok(StopReason::Cancelled) => None,
            Ok(StopReason::MaxTokens | StopReason::MaxTurnRequests) => Some(Ending::OutOfBudget),
            Ok(StopReason::Refusal) => Some(Ending::Failed(said.into())),
            // Some agents give up at the first refusal.
            Ok(_) if !has_last_word && !observed.denied.is_empty() && self.turns == 1 => {
                self.next_prompt = Some(AFTER_A_REFUSAL.into());
                self.send_prompt(input);
                None
            }
            Ok(_) => failure::in_last_words(said).filter(|_| self.vendor.says_errors).or(Some(
                match self.purpose {
                    Purpose::Work if self.has_worked => Ending::Finished,
                    Purpose::Read(_) if !said.is_empty() => Ending::Finished,
                    _ => Ending::fault(FaultKind::Stalled, said),
                },
            )),
        }
    }

    fn updated(&mut self, update: &SessionUpdate, observed: &mut Observed, input: &mut Input) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                let words = text_of(&chunk.content).unwrap_or_default();
                let is_error = self.vendor.says_errors && words.starts_with("Error: ");
                if std::mem::take(&mut self.is_message_over) || is_error {
                    observed.last_message.clear();
                }
                observed.last_message += words;
            }
            SessionUpdate::UsageUpdate(usage) => {
                let Some(cost) = usage.cost.as_ref().filter(|it| it.currency == "USD") else {
                    return;
                };
                let usd = cost.amount.max(0.0);
                observed.cost = Some(Cost { usd, basis: CostBasis::Reported, billed: None });
                // It has not been told its cap, so it does not keep to it.
                if usd > self.cap_usd && self.is_in_turn {
                    observed.ending = Some(Ending::OutOfBudget);
                    self.stop(input);
                }
            }
            _ => self.calls.follow(update).into_iter().for_each(|it| self.note(&it, observed)),
        }
    }

    fn note(&mut self, Step { call, begins, ends }: &Step, observed: &mut Observed) {
        self.has_worked = true;
        self.is_message_over = true;
        let conduct = &mut observed.conduct;
        let skills = match call.all.status {
            ToolCallStatus::Failed => &mut conduct.skills_failed,
            _ => &mut conduct.skills_used,
        };
        skills.extend(call.skill.clone().filter(|_| *ends));
        if *begins {
            conduct.note_reading(&call.subject());
            conduct.commands.extend(call.command().map(Into::into));
        }
    }

    /// The sandbox is what holds an agent at work, so it gets all that it asks for.
    fn decide(
        &mut self,
        asked: RequestPermissionRequest,
        observed: &mut Observed,
    ) -> RequestPermissionOutcome {
        use PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways, RejectOnce};
        let step = self.calls.asked_for(asked.tool_call);
        self.note(&step, observed);
        let kinds = match self.purpose == Purpose::Work || step.call.changes_nothing() {
            true => [AllowOnce, AllowAlways],
            false => {
                observed.denied.push(step.call.subject());
                [RejectOnce, RejectAlways]
            }
        };
        let chosen = kinds.iter().find_map(|kind| asked.options.iter().find(|it| it.kind == *kind));
        match chosen.filter(|_| !self.is_cancelling) {
            Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                option.option_id.clone(),
            )),
            None => RequestPermissionOutcome::Cancelled,
        }
    }

    /// Whether there was a turn to cancel.
    fn cancel(&mut self, input: &mut Input) -> bool {
        let session = self.session.clone().filter(|_| self.is_in_turn);
        let Some(session) = session else { return false };
        self.is_cancelling = true;
        messages::notify(input, METHODS.session_cancel, CancelNotification::new(session));
        true
    }
}

impl Session for Client {
    fn start(&mut self, prompt: &str, input: &mut Input) {
        self.next_prompt = Some(match &self.purpose {
            Purpose::Read(Some(schema)) => format!(
                "{prompt}\n\nChange nothing. Your last message must be one JSON object that fits \
                 this schema, and nothing else:\n{schema}"
            ),
            _ => prompt.into(),
        });
        let params = InitializeRequest::new(ProtocolVersion::V1);
        messages::request(input, INITIALIZE, METHODS.initialize, params);
    }

    fn read(&mut self, line: &str, observed: &mut Observed, input: &mut Input) {
        match Incoming::parse(line) {
            Some(Incoming::Update(update)) => self.updated(&update, observed, input),
            Some(Incoming::Permission(id, asked)) => {
                let outcome = self.decide(*asked, observed);
                messages::respond(input, id, Ok(RequestPermissionResponse::new(outcome)));
            }
            Some(Incoming::OtherRequest(id)) => {
                messages::respond(input, id, Err::<(), _>(Error::method_not_found()));
            }
            Some(Incoming::Response(RequestId::Number(id), answer)) => {
                if let Some(ending) = self.answered(id, answer, observed, input) {
                    observed.ending = Some(ending);
                    input.close();
                }
            }
            _ => {}
        }
        observed.is_idle = !self.has_worked;
        observed.awaits_model = !self.calls.is_any_running();
    }

    /// The protocol takes no message during a turn, so this ends one and begins the next.
    fn wrap_up(&mut self, message: &str, input: &mut Input) {
        // One that has done nothing has nothing to wrap up, and may still show why.
        if self.has_worked && !self.is_cancelling && self.cancel(input) {
            self.next_prompt = Some(message.into());
        }
    }

    fn stop(&mut self, input: &mut Input) -> Option<Signal> {
        self.next_prompt = None;
        (!self.cancel(input)).then_some(Signal::TERM)
    }
}
