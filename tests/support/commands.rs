//! Running yonabe in a world.

use std::process::{Child, Stdio};

use serde_json::Value;

use super::{CHECK, Ran, World, YONABE};

impl World {
    pub fn yonabe(&self, args: &[&str]) -> Ran {
        self.yonabe_with_input(args, "")
    }

    pub fn yonabe_with_input(&self, args: &[&str], input: &str) -> Ran {
        Ran::of(self.command(YONABE).args(args), input)
    }

    pub fn json(&self, args: &[&str]) -> Value {
        self.yonabe(&[&["--json"], args].concat()).ok().json()
    }

    pub fn spawn(&self, args: &[&str]) -> Child {
        let mut command = self.command(YONABE);
        command
            .args(args)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    /// Queues a task with the usual check.
    pub fn add(&self, id: &str, more: &[&str]) -> Value {
        self.json(
            &[&["queue", "add", "Make the answer right", "--id", id, "--check", CHECK], more]
                .concat(),
        )
    }

    /// Runs the task `t` with the usual check, and returns it.
    pub fn run(&self, more: &[&str]) -> Value {
        self.run_with(&[&["--check", CHECK], more].concat())
    }

    pub fn run_with(&self, flags: &[&str]) -> Value {
        let ran = self
            .yonabe(&[&["--json", "run", "Make the answer right", "--id", "t"], flags].concat());
        let task = ran.json();
        assert_eq!(ran.code, Some(if task["status"] == "verified" { 0 } else { 3 }), "{ran:#?}");
        task
    }

    pub fn tick(&self) -> Ran {
        self.yonabe(&["tick"]).ok()
    }

    pub fn show(&self, id: &str) -> Value {
        self.json(&["queue", "show", id])
    }
}

/// What other people do on the remote.
impl World {
    /// Runs `script` in their clone, on `branch`, and pushes what it changes.
    pub fn colleague(&self, branch: &str, script: &str) {
        self.sh(&format!(
            "[ -d ../theirs ] || git clone -q ../remote.git ../theirs
             cd ../theirs; git fetch -q; git checkout -qB {branch} origin/{branch}
             {script}
             git add -A; git commit -qm Theirs; git push -q origin {branch}"
        ));
    }

    pub fn squash_merge(&self, pr: u32) {
        let [head, base] = ["head", "base"].map(|part| self.read(&format!("prs/{pr}/{part}")));
        self.colleague(base.trim(), &format!("git merge -q --squash origin/{head}"));
        self.write(&format!("prs/{pr}/state"), "MERGED\n");
        let last = self.remote_git(&["rev-parse", head.trim()]);
        let merged = format!(r#""mergedAt":"{}","headRefOid":"{last}","#, jiff::Timestamp::now());
        self.write(&format!("prs/{pr}/merged"), &merged);
    }

    /// The task's group in the morning's report, and the kinds of its troubles.
    pub fn standing(&self, id: &str) -> String {
        let report = self.json(&["morning"]);
        let mut tasks = report["tasks"].as_array().unwrap().iter();
        let task = tasks.find(|task| task["task_id"] == id).unwrap();
        let kinds = task["troubles"].as_array().unwrap().iter().map(|trouble| &trouble["kind"]);
        let words = [&task["group"]].into_iter().chain(kinds).map(|word| word.as_str().unwrap());
        words.collect::<Vec<_>>().join(" ")
    }
}
