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

/// The manager's, then the unit's with its drop-ins, then those in the files that they name.
pub fn environment() -> Result<Vec<(String, String)>> {
    let words = |line: &str| shell_words::split(line).unwrap_or_default();
    let managers = call("systemctl", &["--user", "show-environment"]).unwrap_or_default();
    let mut pairs: Vec<String> =
        managers.lines().flat_map(|line| words(&line.replacen("=$'", "='", 1))).collect();
    let [service, _] = files();
    let drop_ins = files::tree(&service.with_extension("service.d")).unwrap_or_default();
    let drop_ins = drop_ins.iter().filter(|file| file.extension().is_some_and(|it| it == "conf"));
    let drop_ins = drop_ins.map(|file| service.with_extension("service.d").join(file));
    let home = files::expand_home("~".as_ref());
    let expand = |text: &str| {
        let parts = text
            .split("%%")
            .map(|part| part.replace("%h", home.to_string_lossy().trim_end_matches('/')));
        parts.collect::<Vec<_>>().join("%")
    };
    let mut from_files = vec![];
    for unit in [service.clone()].into_iter().chain(drop_ins) {
        let text = files::read_text(&unit)?.unwrap_or_default();
        for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
            match key.trim() {
                "Environment" => pairs.extend(words(&expand(value))),
                "EnvironmentFile" => {
                    let file = expand(value.trim().trim_start_matches('-'));
                    let text = files::read_text(file.as_ref())?.unwrap_or_default();
                    from_files.extend(text.lines().map(|line| words(line).join(" ")));
                }
                _ => {}
            }
        }
    }
    let pairs = pairs.iter().chain(&from_files).filter_map(|pair| pair.split_once('='));
    Ok(pairs.map(|(name, value)| (name.into(), value.into())).collect())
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
