//! The LaunchAgent. It loads into the desktop session, which alone has the login keychain.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Timer, call, user_id};
use crate::system::files;

const LABEL: &str = "yonabe.tick";

pub fn file() -> PathBuf {
    files::expand_home(format!("~/Library/LaunchAgents/{LABEL}.plist").as_ref())
}

pub fn plist(timer: &Timer) -> Result<String> {
    let agent = json!({
        "Label": LABEL,
        "ProgramArguments": timer.argv,
        "EnvironmentVariables": timer.environment.iter().cloned().collect::<BTreeMap<_, _>>(),
        // Unlike StartInterval, this fires once on waking for all that sleep made it miss.
        "StartCalendarInterval": ([0, 15, 30, 45].map(|minute| json!({"Minute": minute}))),
        // That does not cover a machine that was off.
        "RunAtLoad": true,
        // Otherwise builds are throttled.
        "ProcessType": "Interactive",
        // Time to end the agent and commit its work.
        "ExitTimeOut": 120,
        "StandardErrorPath": timer.log,
    });
    let mut xml = Vec::new();
    plist::to_writer_xml(&mut xml, &agent)?;
    Ok(String::from_utf8(xml)? + "\n")
}

pub fn environment() -> Result<Vec<(String, String)>> {
    let mut agent: serde_json::Value = plist::from_file(file())?;
    let recorded: BTreeMap<String, String> =
        serde_json::from_value(agent["EnvironmentVariables"].take())?;
    let of_the_session = ["SHELL", "TMPDIR", "SSH_AUTH_SOCK"].into_iter();
    let given = of_the_session.filter_map(|name| Some((name.into(), std::env::var(name).ok()?)));
    Ok(given.chain(recorded).collect())
}

pub fn load() -> Result<()> {
    // Neither has anything to do the first time. A loaded or a disabled job cannot be bootstrapped.
    let _ = (unload(), call("launchctl", &["enable", &service()]));
    let bootstrap = || {
        call("launchctl", &["bootstrap", &format!("gui/{}", user_id()), &file().to_string_lossy()])
    };
    // The old job can still be on its way out.
    let again = |_| {
        std::thread::sleep(std::time::Duration::from_secs(2));
        bootstrap()
    };
    bootstrap().or_else(again).map(drop)
}

pub fn unload() -> Result<()> {
    call("launchctl", &["bootout", &service()]).map(drop)
}

pub fn fire() -> Result<()> {
    call("launchctl", &["kickstart", &service()]).map(drop)
}

pub fn is_loaded() -> bool {
    call("launchctl", &["print", &service()]).is_ok()
}

fn service() -> String {
    format!("gui/{}/{LABEL}", user_id())
}
