//! A world for one test: a scratch home, a real git repository with a failing check, and stand-ins
//! for the agent and gh. Nothing of the real environment gets in.

#![allow(dead_code, reason = "the tests and the benchmarks each use a part")]

pub mod endpoint;
pub mod snapshot;
pub mod study;
pub mod talk;

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const YONABE: &str = env!("CARGO_BIN_EXE_yonabe");
pub const CHECK: &str = "sh tests/check.sh";
/// Agent scripts.
pub const FIX: &str =
    "echo 42 > answer.txt; yonabe done --summary 'Set the answer' --evidence 'ran the check'";
pub const LIE: &str = "echo 41 > answer.txt; yonabe done --summary 'All good'";
pub const DEFER: &str =
    "echo half >> notes.txt; yonabe defer --reason 'Half way' --next-step 'Set the answer'";

const TOOLS: [&str; 25] = [
    "tar", "git", "sh", "cat", "env", "wc", "sed", "awk", "ls", "mkdir", "mktemp", "mv", "rm",
    "cp", "ln", "sleep", "grep", "touch", "mkfifo", "head", "chmod", "tr", "basename", "dirname",
    "uname",
];

pub struct World {
    _scratch: tempfile::TempDir,
    pub root: PathBuf,
    pub repo: PathBuf,
    env: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl World {
    /// A repository with no remote. The agent is a custom one.
    pub fn new() -> Self {
        // The space is on purpose.
        let scratch = tempfile::Builder::new().prefix("yonabe test ").tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let world = Self { _scratch: scratch, repo: root.join("shop"), root, env: vec![] };
        fs::create_dir_all(world.path("bin")).unwrap();
        for tool in TOOLS {
            symlink(which::which(tool).unwrap(), world.path("bin").join(tool)).unwrap();
        }
        symlink(support_script("agent.sh"), world.path("bin/agent")).unwrap();
        world.write(
            "notify.sh",
            "printf '%s\\n' \"$*\" | tr '\\n' ' ' >> \"$WORLD/notified\"; echo >> \
                 \"$WORLD/notified\"",
        );
        world.write("home/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n");
        world.write("shop/answer.txt", "0\n");
        world.write(
            "shop/tests/check.sh",
            "got=$(cat answer.txt)\n[ $got = 42 ] || { echo \"wanted 42, got $got\"; exit 1; }\n",
        );
        world.git(&["init", "-qb", "main"]);
        world.commit("Start");
        world.night("");
        world
    }

    /// Adds a remote and gh.
    pub fn with_github(self) -> Self {
        let remote = self.path("remote.git");
        self.git(&["clone", "-q", "--bare", ".", remote.to_str().unwrap()]);
        self.git(&["remote", "add", "origin", "https://github.com/acme/shop.git"]);
        self.git(&[
            "config",
            &format!("url.{}.insteadOf", remote.display()),
            "https://github.com/acme/shop.git",
        ]);
        symlink(support_script("gh.sh"), self.path("bin/gh")).unwrap();
        self
    }

    /// Puts the stand-in on PATH as `claude`, and makes that the agent.
    pub fn with_claude(self) -> Self {
        symlink(support_script("agent.sh"), self.path("bin/claude")).unwrap();
        self.night("");
        self
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.set_env(name, value);
        self
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.push((name.into(), value.into()));
    }

    pub fn set_now(&mut self, now: &str) {
        self.set_env("YONABE_NOW", now);
    }

    /// Writes the settings, with `lines` under `[night]`.
    pub fn night(&self, lines: &str) {
        let agent = if self.path("bin/claude").exists() {
            "agent = 'claude'\nsandbox = 'off'"
        } else {
            "agent = 'script'"
        };
        let config = format!(
            "timezone = 'Asia/Tokyo'\n[agents.script]\ncommand = ['agent']\n[night]\n{agent}\n\
             notify_command = ['sh', '{}']\n{lines}\n",
            self.path("notify.sh").display()
        );
        self.write("yonabe/config.toml", &config);
    }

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

    pub fn notifications(&self) -> Vec<String> {
        fs::read_to_string(self.path("notified"))
            .unwrap_or_default()
            .lines()
            .map(Into::into)
            .collect()
    }

    pub fn pr_count(&self) -> usize {
        fs::read_dir(self.path("prs")).map_or(0, Iterator::count)
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, content: &str) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    pub fn write_program(&self, relative: &str, script: &str) {
        // Written by another process: while one of our threads has it open, another's fork inherits
        // the handle, and running it fails as "text file busy".
        let mut shell = self.command("sh");
        shell.args([
            "-c",
            "mkdir -p \"$(dirname \"$1\")\"; printf '#!/bin/sh\\n%s\\n' \"$2\" > \"$1\"",
            "sh",
        ]);
        Ran::of(shell.arg(self.path(relative)).arg(script), "").ok();
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative))
            .unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    pub fn remove(&self, relative: &str) {
        fs::remove_file(self.path(relative)).unwrap();
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .current_dir(&self.repo)
            .env("WORLD", &self.root)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("SAMPLES", sample(""));
        command
            .env("PATH", self.path("bin"))
            .env("HOME", self.path("home"))
            .env("YONABE_HOME", self.path("yonabe"));
        command
            .env("LANG", "en_US.UTF-8")
            .env("GIT_ALLOW_PROTOCOL", "file")
            .envs(self.env.iter().cloned());
        command
    }

    pub fn git(&self, args: &[&str]) -> String {
        Ran::of(self.command("git").args(args), "").ok().stdout.trim().into()
    }

    pub fn remote_git(&self, args: &[&str]) -> String {
        self.git(&[&["--git-dir", self.path("remote.git").to_str().unwrap()], args].concat())
    }

    pub fn commit(&self, message: &str) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", message]);
    }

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

    pub fn wait_for_file(&self, relative: &str) {
        wait_until(relative, || self.path(relative).exists());
    }
}

impl Ran {
    pub fn of(command: &mut Command, input: &str) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A command may end without reading its input.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        Self::wait(child)
    }

    pub fn wait(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self
    }

    /// Asserts exit 1, and returns the error text.
    #[track_caller]
    pub fn error(self) -> String {
        assert_eq!(self.code, Some(1), "{self:#?}");
        self.stderr
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// An agent's script that gives `value` as its structured output.
pub fn answer(value: Value) -> String {
    format!("answer {}", shell_words::quote(&value.to_string()))
}

/// A reviewer's script. Each finding says whether it must be fixed, and what is wrong.
pub fn findings(list: &[(bool, &str)]) -> String {
    let finding = |(must_fix, problem): &(bool, &str)| {
        serde_json::json!({"must_fix": must_fix, "place": "answer.txt:1", "problem": problem})
    };
    answer(serde_json::json!({"findings": list.iter().map(finding).collect::<Value>()}))
}

pub fn outcomes(task: &Value) -> Vec<&str> {
    task["slices"]
        .as_array()
        .unwrap()
        .iter()
        .map(|slice| slice["outcome"].as_str().unwrap_or("open"))
        .collect()
}

#[track_caller]
pub fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn signal(pid: u32, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid as i32).unwrap(), signal)
        .unwrap();
}

/// Whether the process whose id is in `file` still runs.
pub fn is_alive(file: &Path) -> bool {
    let pid: sysinfo::Pid = fs::read_to_string(file).unwrap().trim().parse().unwrap();
    let mut system = sysinfo::System::new().unwrap();
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
    system.process(pid).is_some_and(|process| process.status() != sysinfo::ProcessStatus::Zombie)
}

/// A string in the shape of a GitHub token, assembled so that scanners pass over this file.
pub fn fake_token() -> String {
    format!("ghp_{}", "aB3xQ9".repeat(6))
}

/// A folder of the public data that docs/testing.md lists.
pub fn public_data(relative: &str) -> PathBuf {
    let root =
        std::env::var_os("YONABE_TEST_DATA").expect("YONABE_TEST_DATA must name the public data");
    let path = Path::new(&root).join(relative);
    path.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Settings under `[memory]` for the local model, which is downloaded once below `target`.
pub fn local_model() -> String {
    let world = World::new();
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("local-model");
    fs::create_dir_all(&home).unwrap();
    fs::write(home.join("config.toml"), "[memory]\nembedder = 'local'").unwrap();
    let way_out = ["HF_ENDPOINT", "HTTPS_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"];
    let way_out = std::env::vars().filter(|(name, _)| way_out.contains(&name.as_str()));
    Ran::of(
        world.command(YONABE).args(["memory", "prepare"]).envs(way_out).env("YONABE_HOME", &home),
        "",
    )
    .ok();
    let folder = home.join("models/paraphrase-multilingual-MiniLM-L12-v2");
    format!("embedder = 'local'\nlocal_model_path = '{}'", folder.display())
}

pub fn example(relative: &str) -> String {
    format!("{}/examples/{relative}", env!("CARGO_MANIFEST_DIR"))
}

/// Asserts that a number is `expected` to the digits that are written.
#[track_caller]
pub fn assert_digits(value: &Value, expected: &str) {
    let digits = expected.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    assert_eq!(format!("{:.digits$}", value.as_f64().unwrap_or(f64::NAN)), expected);
}

pub fn sample(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(relative)
}

fn support_script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/support").join(name)
}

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
        conversation.send("SessionStart", serde_json::json!({"source": "startup"}));
        conversation
    }

    /// A conversation that `start` did not launch.
    pub fn plain_claude(&self, session: &str) -> Conversation<'_> {
        Conversation { world: self, session: session.into(), env: vec![] }
    }

    /// Feeds the status line a five-hour and a weekly reading, each as per cent and reset.
    pub fn quota(&self, five_hour: (f64, &str), seven_day: (f64, &str)) -> String {
        let window = |(used, reset): (f64, &str)| serde_json::json!({"used_percentage": used, "resets_at": reset.parse::<jiff::Timestamp>().unwrap().as_second()});
        let input = serde_json::json!({"session_id": "q", "rate_limits": {"five_hour": window(five_hour), "seven_day": window(seven_day)}});
        self.yonabe_with_input(&["statusline"], &input.to_string()).ok().stdout
    }
}

impl Conversation<'_> {
    pub fn yonabe(&self, args: &[&str], input: &str) -> Ran {
        Ran::of(self.world.command(YONABE).args(args).envs(self.env.iter().cloned()), input)
    }

    pub fn payload(&self, event: &str, fields: Value) -> String {
        let mut payload = serde_json::json!({"hook_event_name": event, "session_id": self.session, "cwd": self.world.repo});
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        payload.to_string()
    }

    /// The hook's answer, or null if it printed nothing.
    pub fn send(&self, event: &str, fields: Value) -> Value {
        let ran = self.yonabe(&["hook"], &self.payload(event, fields)).ok();
        if ran.stdout.is_empty() { Value::Null } else { ran.json() }
    }

    pub fn is_denied(&self, tool: &str, input: Value) -> bool {
        let answer =
            self.send("PreToolUse", serde_json::json!({"tool_name": tool, "tool_input": input}));
        assert!(
            answer.is_null() || answer["hookSpecificOutput"]["permissionDecision"] == "deny",
            "{answer}"
        );
        !answer.is_null()
    }

    pub fn can_write(&self, path: &str) -> bool {
        !self.is_denied("Write", serde_json::json!({"file_path": self.world.path(path)}))
    }

    pub fn can_edit(&self) -> bool {
        self.can_write("shop/answer.txt")
    }

    pub fn propose(&self, plan: &str) {
        assert!(!self.is_denied("ExitPlanMode", serde_json::json!({"plan": plan})));
    }

    pub fn approve(&self, plan: &str) {
        self.propose(plan);
        let response = serde_json::json!({"plan": plan, "isAgent": false});
        self.send("PostToolUse", serde_json::json!({"tool_name": "ExitPlanMode", "tool_input": {}, "tool_response": response}));
    }

    pub fn at(&mut self, now: &str) -> &Self {
        self.env.push(("YONABE_NOW".into(), now.into()));
        self
    }
}
