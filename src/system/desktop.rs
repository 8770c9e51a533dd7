//! The person's machine: notifications, the browser, sleep and the battery.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::{process, sweep};
use crate::text::tr;

pub const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
const LIMIT: Duration = Duration::from_secs(30);
const GNOME_INHIBIT: [&str; 7] = [
    "gnome-session-inhibit",
    "--inhibit",
    "suspend",
    "--app-id",
    "yonabe",
    "--reason",
    "Tasks are queued",
];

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

/// Shows `url` in the browser. It returns when the opener does, which may be when the browser ends.
pub fn browse(url: &str) -> Result<()> {
    let mut command = process::command(OPENER);
    sweep::unmark(&mut command);
    let status = command.arg(url).stdout(Stdio::null()).stderr(Stdio::null()).status();
    let status = status.context(OPENER)?;
    if status.success() { Ok(()) } else { Err(anyhow!("{OPENER}: {status}")) }
}

/// Runs `argv` detached from us, and keeps the machine from sleeping for as long as it runs. After
/// an error it may sleep, though `argv` may be running.
pub fn keep_awake_during(argv: &[&str]) -> Result<()> {
    let refusal = refusal_by_gnome();
    let of_gnome = if is_gnome() && refusal.is_none() { &GNOME_INHIBIT[..] } else { &[] };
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
        let found =
            allowed(inhibit("--what=idle:sleep")).or_else(|_| allowed(inhibit("--what=idle")));
        found.or_else(|error| if of_gnome.is_empty() { Err(error) } else { Ok(vec![]) })?
    };
    words.extend(of_gnome);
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
    refusal.map_or(Ok(()), |refusal| Err(anyhow!(refusal)))
}

/// Why GNOME will suspend all the same. It heeds only its own inhibitors.
pub fn refusal_by_gnome() -> Option<String> {
    if !is_gnome() {
        return None;
    }
    let mut probe = process::command(GNOME_INHIBIT[0]);
    let output = process::capture(probe.args(&GNOME_INHIBIT[1..]).arg("true"), LIMIT);
    // Refused, it runs its command anyway.
    let holds = output.is_ok_and(|it| it.status.success() && !it.stderr.contains("Failed"));
    (!holds).then(|| {
        tr!(
            "GNOME may suspend, as gnome-session-inhibit does not work here; turn off Automatic \
             Suspend in its settings",
            "gnome-session-inhibit が使えないため GNOME がサスペンドする可能性があります。\
             設定で自動サスペンドを切ってください"
        )
    })
}

fn is_gnome() -> bool {
    let desktops =
        ["XDG_CURRENT_DESKTOP", "XDG_SESSION_DESKTOP"].into_iter().flat_map(std::env::var);
    desktops.into_iter().any(|name| name.to_lowercase().contains("gnome"))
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
