//! The day's work in Claude Code: its launch, its hooks and its status line.

use serde_json::{Value, json};

use super::{Ran, World, YONABE};

/// A conversation with Claude Code, of which only the hooks are played.
pub struct Conversation<'a> {
    pub world: &'a World,
    pub session: String,
    /// What `start` left in the agent's environment, or what else the hooks should get.
    pub env: Vec<(String, String)>,
}

impl World {
    pub fn plan(&self, text: &str) {
        self.write("yonabe/plan.md", text);
    }

    pub fn dry_run(&self, args: &[&str]) -> Value {
        self.json(&[&["start", "--dry-run"], args].concat())
    }

    /// Runs `yonabe start` with the stand-in, and opens a conversation in that launch.
    pub fn start(&self, args: &[&str]) -> Conversation<'_> {
        self.agent(&["pwd > \"$WORLD/cwd\""]);
        self.yonabe(&[&["start"], args].concat()).ok();
        let run = self.runs().len();
        let env = self.read(&format!("env-{run}"));
        let launch = env.lines().find_map(|line| line.strip_prefix("YONABE_LAUNCH=")).unwrap();
        let conversation = Conversation {
            world: self,
            session: format!("s{run}"),
            env: vec![("YONABE_LAUNCH".into(), launch.into())],
        };
        conversation.send("SessionStart", json!({"source": "startup"}));
        conversation
    }

    /// A conversation that `start` did not launch.
    pub fn plain_claude(&self, session: &str) -> Conversation<'_> {
        Conversation { world: self, session: session.into(), env: vec![] }
    }

    /// Feeds the status line a five-hour and a weekly reading, each as per cent and reset.
    pub fn quota(&self, five_hour: (f64, &str), seven_day: (f64, &str)) -> String {
        let window = |(used, reset): (f64, &str)| {
            json!({
                "used_percentage": used,
                "resets_at": reset.parse::<jiff::Timestamp>().unwrap().as_second(),
            })
        };
        let input = json!({
            "session_id": "q",
            "rate_limits": {"five_hour": window(five_hour), "seven_day": window(seven_day)},
        });
        self.yonabe_with_input(&["statusline"], &input.to_string()).ok().stdout
    }
}

impl Conversation<'_> {
    pub fn yonabe(&self, args: &[&str], input: &str) -> Ran {
        Ran::of(self.world.command(YONABE).args(args).envs(self.env.iter().cloned()), input)
    }

    pub fn payload(&self, event: &str, fields: Value) -> String {
        let mut payload =
            json!({"hook_event_name": event, "session_id": self.session, "cwd": self.world.repo});
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        payload.to_string()
    }

    /// The hook's answer, or null if it printed nothing.
    pub fn send(&self, event: &str, fields: Value) -> Value {
        let ran = self.yonabe(&["hook"], &self.payload(event, fields)).ok();
        if ran.stdout.is_empty() { Value::Null } else { ran.json() }
    }

    pub fn is_denied(&self, tool: &str, input: Value) -> bool {
        let answer = self.send("PreToolUse", json!({"tool_name": tool, "tool_input": input}));
        assert!(
            answer.is_null() || answer["hookSpecificOutput"]["permissionDecision"] == "deny",
            "{answer}"
        );
        !answer.is_null()
    }

    pub fn can_write(&self, path: &str) -> bool {
        !self.is_denied("Write", json!({"file_path": self.world.path(path)}))
    }

    pub fn can_edit(&self) -> bool {
        self.can_write("shop/answer.txt")
    }

    pub fn propose(&self, plan: &str) {
        assert!(!self.is_denied("ExitPlanMode", json!({"plan": plan})));
    }

    pub fn approve(&self, plan: &str) {
        self.propose(plan);
        let response = json!({"plan": plan, "isAgent": false});
        self.send(
            "PostToolUse",
            json!({"tool_name": "ExitPlanMode", "tool_input": {}, "tool_response": response}),
        );
    }

    pub fn at(&mut self, now: &str) -> &Self {
        self.env.push(("YONABE_NOW".into(), now.into()));
        self
    }
}
