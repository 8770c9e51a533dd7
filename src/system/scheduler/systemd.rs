//! The systemd user timer and its service.

use std::path::PathBuf;

use anyhow::Result;

use super::{Timer, call, user_id};
use crate::system::files;

const SERVICE: &str = "yonabe.service";
const TIMER: &str = "yonabe.timer";

pub fn files() -> [PathBuf; 2] {
    [SERVICE, TIMER].map(|unit| files::config_home().join("systemd/user").join(unit))
}

pub fn units(timer: &Timer) -> [String; 2] {
    let command: Vec<String> = timer.argv.iter().map(|word| quoted(word)).collect();
    let environment: String = timer
        .environment
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
        .collect();
    let service = format!(
        "\
[Unit]
Description=yonabe: run the tasks that are due

[Service]
Type=oneshot
ExecStart={}
{environment}# One tick can last a night. A oneshot service has no limit of its own.
TimeoutStartSec=20h
# Only the runner gets TERM, so that it can end the agent and commit its work.
KillMode=mixed
# A test that runs out of memory fails its task, not the night.
OOMPolicy=continue
TimeoutStopSec=120
",
        command.join(" ")
    );
    let timer = "\
[Unit]
Description=yonabe: tick every quarter of an hour

[Timer]
OnCalendar=*:0/15
Persistent=true
AccuracySec=1s

[Install]
WantedBy=timers.target
";
    [service, timer.into()]
}

pub fn load() -> Result<()> {
    systemctl(&["daemon-reload"])?;
    systemctl(&["enable", "--now", TIMER])
}

pub fn unload() -> Result<()> {
    systemctl(&["disable", "--now", TIMER])
}

pub fn fire() -> Result<()> {
    systemctl(&["start", "--no-block", SERVICE])
}

pub fn is_loaded() -> bool {
    systemctl(&["is-active", TIMER]).is_ok()
}

pub fn stops_at_logout() -> bool {
    call("loginctl", &["show-user", &user_id().to_string(), "--property=Linger"])
        .is_ok_and(|said| said == "Linger=no")
}

fn systemctl(args: &[&str]) -> Result<()> {
    call("systemctl", &[&["--user"], args].concat()).map(drop)
}

fn quoted(word: &str) -> String {
    let escaped = word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%");
    if word.contains([' ', '"', '\'', '\\']) { format!("\"{escaped}\"") } else { escaped }
}
