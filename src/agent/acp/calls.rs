//! An agent's tool calls, each of which it reports in several parts.

use std::collections::HashMap;

use agent_client_protocol_schema::v1::{
    ContentBlock, SessionUpdate, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus,
    ToolCallUpdate, ToolKind,
};

/// Those that have not ended.
#[derive(Default)]
pub struct Calls(HashMap<ToolCallId, Call>);

#[derive(Clone)]
pub struct Call {
    pub all: ToolCall,
    /// The one that it loads.
    pub skill: Option<String>,
    has_begun: bool,
}

/// What one part has brought.
pub struct Step {
    pub call: Call,
    /// Only now is it known what the call does.
    pub begins: bool,
    pub ends: bool,
}

impl Calls {
    /// `None` if the update is of something else.
    pub fn follow(&mut self, update: &SessionUpdate) -> Option<Step> {
        match update {
            SessionUpdate::ToolCall(call) => Some(self.merge(call.clone().into(), false)),
            SessionUpdate::ToolCallUpdate(part) => Some(self.merge(part.clone(), false)),
            _ => None,
        }
    }

    pub fn asked_for(&mut self, part: ToolCallUpdate) -> Step {
        self.merge(part, true)
    }

    pub fn is_any_running(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn end_turn(&mut self) {
        self.0.clear();
    }

    fn merge(&mut self, part: ToolCallUpdate, is_whole: bool) -> Step {
        let id = part.tool_call_id;
        let new = || Call { all: ToolCall::new(id.clone(), ""), skill: None, has_begun: false };
        let mut call = self.0.remove(&id).unwrap_or_else(new);
        call.all.update(part.fields);
        // A later part may change the title.
        call.skill = call.named_skill().map(Into::into).or(call.skill.take());
        let status = call.all.status;
        let is_known =
            is_whole || status != ToolCallStatus::Pending || !call.input("command").is_empty();
        let begins = is_known && !call.has_begun;
        call.has_begun |= begins;
        let ends = matches!(status, ToolCallStatus::Completed | ToolCallStatus::Failed);
        if !ends {
            self.0.insert(id, call.clone());
        }
        Step { call, begins, ends }
    }
}

impl Call {
    /// The line of shell, if it runs one.
    pub fn command(&self) -> Option<&str> {
        let given = Some(self.input("command")).filter(|it| !it.is_empty());
        (self.all.kind == ToolKind::Execute).then(|| given.unwrap_or(&self.all.title))
    }

    /// The command, or else what it does to which files.
    pub fn subject(&self) -> String {
        let title = &self.all.title;
        let paths = self.all.locations.iter().map(|it| it.path.to_string_lossy().into_owned());
        let words = [title.clone()].into_iter().chain(paths.filter(|it| !title.contains(it)));
        self.command().map_or_else(|| words.collect::<Vec<_>>().join(" "), Into::into)
    }

    /// The protocol has no word for loading one, so each vendor has its own.
    fn named_skill(&self) -> Option<&str> {
        let ToolCall { title, tool_call_id, .. } = &self.all;
        let name = match () {
            () if tool_call_id.0.starts_with("activate_skill") => title.split('"').nth(1)?,
            () if title == "skill" => self.input("name"),
            () => self.input("skill"),
        };
        Some(name).filter(|name| !name.is_empty())
    }

    pub fn output(&self) -> String {
        let texts = self.all.content.iter().filter_map(|part| match part {
            ToolCallContent::Content(it) => text_of(&it.content),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    pub fn changes_nothing(&self) -> bool {
        matches!(self.all.kind, ToolKind::Read | ToolKind::Search | ToolKind::Think)
    }

    fn input(&self, key: &str) -> &str {
        self.all.raw_input.as_ref().and_then(|it| it[key].as_str()).unwrap_or_default()
    }
}

pub fn text_of(block: &ContentBlock) -> Option<&str> {
    match block {
        ContentBlock::Text(it) => Some(&it.text),
        _ => None,
    }
}
