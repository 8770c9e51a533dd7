//! A conversation that writes its transcript and calls the hooks, as Claude Code does.

use std::cell::Cell;
use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Conversation, Ran, World, YONABE, is_running, wait_until};

pub struct Talk<'a> {
    pub hooks: Conversation<'a>,
    pub transcript: PathBuf,
    /// Without hooks, only the transcript is written.
    is_hooked: bool,
    lines: Cell<u32>,
}

impl World {
    /// Call `begin` or `say` next.
    pub fn talk(&self, session: &str) -> Talk<'_> {
        let transcript = self.path(&format!("home/.claude/projects/shop/{session}.jsonl"));
        std::fs::create_dir_all(transcript.parent().unwrap()).unwrap();
        Talk { hooks: self.plain_claude(session), transcript, is_hooked: true, lines: Cell::new(0) }
    }

    /// A conversation from before yonabe was installed.
    pub fn past_talk(&self, session: &str) -> Talk<'_> {
        Talk { is_hooked: false, ..self.talk(session) }
    }

    /// All of the project's experiences, oldest first.
    pub fn experiences(&self) -> Vec<Value> {
        let lines = self.json(&["memory", "export"]);
        lines
            .as_array()
            .unwrap()
            .iter()
            .filter(|line| line.get("action").is_some())
            .cloned()
            .collect()
    }

    /// The one experience whose action mentions `part`.
    #[track_caller]
    pub fn experience(&self, part: &str) -> Value {
        let mut all = self.experiences();
        all.retain(|one| one["action"]["summary"].as_str().unwrap().contains(part));
        assert_eq!(all.len(), 1, "{part}: {all:#?}");
        all.remove(0)
    }

    pub fn import_episodes(&self, episodes: impl IntoIterator<Item = Value>) -> Value {
        let lines: String = episodes.into_iter().map(|episode| format!("{episode}\n")).collect();
        self.yonabe_with_input(&["--json", "memory", "import", "-"], &lines).ok().json()
    }

    /// Writes the settings, with `lines` under `[memory]`.
    pub fn memory(&self, lines: &str) {
        self.night(&format!("[memory]\n{lines}"));
    }

    /// The files of ours that hold `text`.
    pub fn files_with(&self, text: &str) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.path("yonabe")).into_iter().flatten();
        let holds = |path: &PathBuf| {
            std::fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text))
        };
        entries.map(|entry| entry.into_path()).filter(holds).collect()
    }
}

pub fn episode(prompt: &str, command: &str, success: bool) -> Value {
    json!({
        "state": {"prompt": prompt}, "action": {"tool_name": "Bash", "summary": command},
        "outcome": {"success": success},
    })
}

impl Talk<'_> {
    /// Each event returns what it injected.
    pub fn begin(&self) -> String {
        self.hook("SessionStart", json!({"source": "startup"}))
    }

    pub fn say(&self, prompt: &str) -> String {
        let injected = self.hook("UserPromptSubmit", json!({"prompt": prompt}));
        self.append("user", prompt.into(), json!({"origin": {"kind": "human"}}));
        injected
    }

    pub fn pass(&self, command: &str, output: &str) {
        self.call("Bash", json!({"command": command}), output, false, json!({}));
    }

    pub fn before(&self, command: &str) -> String {
        self.hook("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": command}}))
    }

    /// The hook after a command that has exited 0.
    pub fn after(&self, command: &str, output: &str) -> String {
        let [input, response] = [json!({"command": command}), json!({"stdout": output})];
        let call = json!({"tool_name": "Bash", "tool_input": input, "tool_response": response});
        self.hook("PostToolUse", call)
    }

    /// Runs yonabe as the agent's shell does.
    pub fn yonabe(&self, args: &[&str]) -> Ran {
        let mut command = self.hooks.world.command(YONABE);
        command.env("CLAUDECODE", "1").env("CLAUDE_CODE_SESSION_ID", &self.hooks.session);
        Ran::of(command.envs(self.hooks.env.clone()).args(args), "")
    }

    pub fn fail(&self, command: &str, output: &str) -> String {
        let input = json!({"command": command});
        let error = format!("Exit code 1\n{output}");
        let injected = self.hook(
            "PostToolUseFailure",
            json!({"tool_name": "Bash", "tool_input": input, "error": error}),
        );
        self.call("Bash", input, &error, true, json!({}));
        injected
    }

    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let input = json!({
            "file_path": self.hooks.world.repo.join(file), "old_string": old, "new_string": new,
        });
        self.call("Edit", input, "Updated.", false, json!({}));
    }

    pub fn reject(&self, command: &str, words: &str) {
        let refusal = "The user doesn't want to proceed.";
        self.call(
            "Bash",
            json!({"command": command}),
            refusal,
            true,
            json!({"userFeedback": words}),
        );
    }

    pub fn interrupt(&self) {
        self.append("user", "[Request interrupted by user]".into(), json!({}));
    }

    pub fn stop(&self) {
        self.hook("Stop", json!({}));
    }

    pub fn end(&self) {
        self.stop();
        self.hook("SessionEnd", json!({"reason": "other"}));
    }

    /// A whole conversation in which `fix` makes `error` go away.
    pub fn repair(&self, goal: &str, error: &str, fix: &str) {
        self.say(goal);
        self.fail("npm test", error);
        self.pass(fix, "");
        self.pass("npm test", "ok");
        self.end();
    }

    pub fn append(&self, kind: &str, content: Value, more: Value) {
        let number = self.lines.replace(self.lines.get() + 1);
        let mut line = json!({
            "type": kind, "message": {"role": kind, "content": content},
            "uuid": format!("{}-{number:036}", self.hooks.session),
            "timestamp": jiff::Timestamp::now(), "sessionId": self.hooks.session,
            "cwd": self.hooks.world.repo,
        });
        line.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let mut file =
            std::fs::File::options().create(true).append(true).open(&self.transcript).unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn call(&self, tool: &str, input: Value, output: &str, is_error: bool, more: Value) {
        let id = format!("call-{}", self.lines.get());
        self.append(
            "assistant",
            json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]),
            json!({}),
        );
        let result = json!([
            {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error},
        ]);
        self.append("user", result, more);
    }

    fn hook(&self, event: &str, mut fields: Value) -> String {
        fields["transcript_path"] = json!(self.transcript);
        let answer = if self.is_hooked { self.hooks.send(event, fields) } else { Value::Null };
        if self.is_hooked && ["SessionStart", "Stop", "SessionEnd"].contains(&event) {
            // On a slow machine the hook leaves the rest of its reading to a process of its own.
            let world = format!("WORLD={}", self.hooks.world.root.display());
            wait_until("memory's upkeep", || !is_running("upkeep", &world));
        }
        let context = answer["hookSpecificOutput"]["additionalContext"].as_str();
        // Every conversation gets the instruction.
        let lines = context.unwrap_or_default().lines().filter(|it| !it.contains("memory propose"));
        let injected = lines.collect::<Vec<_>>().join("\n");
        assert_eq!(
            injected.is_empty(),
            !answer["systemMessage"].to_string().contains("memory why"),
            "{answer}"
        );
        injected
    }
}
