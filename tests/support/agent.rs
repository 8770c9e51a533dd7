//! Scripts for the stand-in agent, `agent.sh`, and the record of its runs.

use std::fs;

use serde_json::{Value, json};

use super::World;

pub const FIX: &str =
    "echo 42 > answer.txt; yonabe done --summary 'Set the answer' --evidence 'ran the check'";
pub const LIE: &str = "echo 41 > answer.txt; yonabe done --summary 'All good'";
pub const DEFER: &str =
    "echo half >> notes.txt; yonabe defer --reason 'Half way' --next-step 'Set the answer'";

impl World {
    /// What the agent does in its next runs. The last script repeats.
    pub fn agent(&self, scripts: &[&str]) {
        for (run, script) in (self.runs().len() + 1..).zip(scripts) {
            self.write(&format!("script-{run}"), script);
            self.write("script-last", script);
        }
    }

    /// What the reviewer does from now on. Until then it finds nothing, for free.
    pub fn reviewer(&self, script: &str) {
        self.write("review-script", script);
    }

    pub fn review_count(&self) -> usize {
        fs::read_to_string(self.path("review-runs")).map_or(0, |runs| runs.lines().count())
    }

    /// The task of each agent run so far, reviews aside.
    pub fn runs(&self) -> Vec<String> {
        fs::read_to_string(self.path("runs")).unwrap_or_default().lines().map(Into::into).collect()
    }

    /// The value that followed `flag` in the agent's run number `run`.
    pub fn agent_flag(&self, run: usize, flag: &str) -> String {
        self.read(&format!("args-{run}"))
            .lines()
            .skip_while(|arg| *arg != flag)
            .nth(1)
            .unwrap()
            .into()
    }
}

/// An agent's script that gives `value` as its structured output.
pub fn answer(value: Value) -> String {
    format!("answer {}", shell_words::quote(&value.to_string()))
}

/// A reviewer's script. Each finding says whether it must be fixed, and what is wrong.
pub fn findings(list: &[(bool, &str)]) -> String {
    let finding = |(must_fix, problem): &(bool, &str)| {
        json!({
            "must_fix": must_fix, "place": "answer.txt:1", "problem": problem,
        })
    };
    answer(json!({"findings": list.iter().map(finding).collect::<Value>()}))
}
