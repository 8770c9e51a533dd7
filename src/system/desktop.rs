//! The person's machine: notifications, sleep and the battery.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::Result;

use super::{process, sweep};

const LIMIT: Duration = Duration::from_secs(30);

pub fn notify(title: &str, body: &str) -> Result<()> {
    if cfg!(target_os = "macos") {
        // The texts are arguments of the script, never part of it.
        let script = [
            "on run argv",
            "display notification (item 2 of argv) with title (item 1 of argv)",
            "end run",
        ];
        let args: Vec<&str> =
            script.into_iter().flat_map(|line| ["-e", line]).chain([title, body]).collect();
        return run("osascript", &args).map(drop);
    }
    // Notification servers read the body as markup.
    run(
        "notify-send",
        &["--app-name=yonabe", "--", title, &body.replace('&', "&amp;").replace('<', "&lt;")],
    )
    .map(drop)
}

/// Runs `argv` detached from us, and keeps the machine from sleeping for as long as it runs.
pub fn keep_awake_during(argv: &[&str]) -> Result<()> {
    let mut words = if cfg!(target_os = "macos") {
        vec!["caffeinate", "-i", "-s"]
    } else {
        // Without a local login, policy allows the lock on idling but not the one on sleep.
        let inhibit = |what| {
            vec!["systemd-inhibit", what, "--who=yonabe", "--why=Tasks are queued for tonight"]
        };
        let allowed = |words: Vec<&'static str>| {
            run(words[0], &[&words[1..], &["true"]].concat()).map(|_| words)
        };
        allowed(inhibit("--what=idle:sleep")).or_else(|_| allowed(inhibit("--what=idle")))?
    };
    words.extend(argv);
    // When a systemd service ends, so does all in its group. A scope of its own outlives the tick.
    if std::env::var_os("INVOCATION_ID").is_some()
        && run("systemd-run", &["--user", "--scope", "--quiet", "true"]).is_ok()
    {
        words.splice(..0, ["systemd-run", "--user", "--scope", "--quiet"]);
    }
    let mut command = process::command(words[0]);
    sweep::unmark(&mut command);
    // It is meant to outlive us, so nobody waits for it.
    command.args(&words[1..]).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(())
}

pub fn is_on_battery() -> bool {
    match run("pmset", &["-g", "batt"]) {
        Ok(report) => report.contains("'Battery Power'"),
        Err(_) => is_discharging("/sys/class/power_supply".as_ref()),
    }
}

fn is_discharging(supplies: &Path) -> bool {
    let mut supplies = fs::read_dir(supplies).into_iter().flatten().flatten();
    supplies.any(|supply| {
        let is = |file: &str, value: &str| {
            fs::read_to_string(supply.path().join(file)).is_ok_and(|text| text.trim() == value)
        };
        // A mouse has a battery too.
        is("type", "Battery") && is("status", "Discharging") && !is("scope", "Device")
    })
}

fn run(program: &str, args: &[&str]) -> Result<String> {
    process::capture(process::command(program).args(args), LIMIT)?.or_error(program)?.text()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_machines_own_battery_counts() {
        let supplies = tempfile::tempdir().unwrap();
        for (name, scope, expected) in [("mouse", "Device", false), ("BAT0", "System", true)] {
            fs::create_dir(supplies.path().join(name)).unwrap();
            for (file, text) in
                [("type", "Battery\n"), ("status", "Discharging\n"), ("scope", scope)]
            {
                fs::write(supplies.path().join(name).join(file), text).unwrap();
            }
            assert_eq!(is_discharging(supplies.path()), expected);
        }
    }
}
