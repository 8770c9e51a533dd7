//! A policy as a profile for macOS's `sandbox-exec`. The last rule that matches wins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::policy::{Access, Policy, TEMP_FOLDERS};
use crate::system::sandbox::SEATBELT;
use crate::system::{files, process};

/// Starting a program through launchd, Launch Services or another app would leave the sandbox.
const OPENING: &str = r#"(version 1)
(allow default)
(deny file-write* lsopen appleevent-send job-creation)
(allow file-write* (subpath "/dev"))
(deny signal)
(allow signal (target same-sandbox))
(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.securityd.xpc"))
(deny network-outbound (remote unix-socket))
(allow network-outbound (remote unix-socket (path-literal "/private/var/run/syslog")))
"#;
const OPEN_NETWORK: &str = r#"(allow network-outbound
  (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))
"#;
const LOOPBACK_ONLY: &str = r#"(deny network-outbound (remote ip))
(allow network-outbound (remote ip "localhost:*"))
"#;
/// The temporary folders are the person's own, and these sockets of theirs live there.
const CLOSING: &str = r#"(deny network-outbound (remote unix-socket
  (path-regex #"/(com\.apple\.launchd\.|ssh-|tmux-|vscode-|emacs|nvim)")))
"#;

pub fn command(policy: &Policy) -> Command {
    // Beside the person's temporary folder is the one for compilers' caches.
    let own = files::resolve(&std::env::temp_dir());
    let own = own.parent().filter(|_| own.ends_with("T")).unwrap_or(&own).to_owned();
    let temp = TEMP_FOLDERS.map(|name| files::resolve(name.as_ref())).into_iter().chain([own]);
    let rules = temp.map(|folder| (folder, Access::Write)).chain(policy.all_rules()).collect();
    let mut command = process::command(SEATBELT);
    command.arg("-p").arg(profile(&rules, &policy.sockets, policy.is_closed()));
    command
}

fn profile(rules: &BTreeMap<PathBuf, Access>, open_sockets: &[PathBuf], is_closed: bool) -> String {
    let quoted = |path: &Path| {
        format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
    };
    let sockets = |verb: &str, path: &Path| {
        format!("({verb} network-outbound (remote unix-socket (subpath {})))\n", quoted(path))
    };
    let mut profile = String::from(OPENING) + if is_closed { LOOPBACK_ONLY } else { OPEN_NETWORK };
    for (path, access) in rules {
        let inside = format!("(subpath {})", quoted(path));
        profile += &match access {
            // Without its metadata, no path through it could be resolved.
            Access::Hidden => format!("(deny file-read-data file-write* {inside})\n"),
            Access::Read => {
                format!("(allow file-read-data {inside})\n(deny file-write* {inside})\n")
            }
            // The folder itself must not be swapped for a link.
            Access::Write => format!(
                "(allow file-read-data file-write* {inside})\n\
                 (deny file-write-unlink (literal {}))\n",
                quoted(path)
            ),
        };
        // A test may make sockets of its own.
        let is_own = *access == Access::Write && path.is_dir();
        profile += &sockets(if is_own { "allow" } else { "deny" }, path);
    }
    profile + CLOSING + &open_sockets.iter().map(|path| sockets("allow", path)).collect::<String>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deeper_rule_comes_later_and_a_path_stays_text() {
        let rules = [("/data/a\")", Access::Write), ("/data", Access::Hidden)];
        let profile = profile(&rules.map(|(path, access)| (path.into(), access)).into(), &[], true);
        let hidden = profile.find(r#"(deny file-read-data file-write* (subpath "/data"))"#);
        let opened = profile.find(r#"(allow file-read-data file-write* (subpath "/data/a\")"))"#);
        assert!(hidden.is_some() && hidden < opened, "{profile}");
        assert!(profile.contains(LOOPBACK_ONLY) && !profile.contains("mDNSResponder"));
    }
}
