//! What a command printed, held against a file in `tests/snapshots`.

use std::fs;
use std::path::Path;

use regex::Regex;

use super::{Ran, World, YONABE};

/// What differs from one run to the next. The pinned clock runs on, so a time that follows some
/// work keeps only its tens of minutes.
const VARYING: [(&str, &str); 10] = [
    (r"(\d{4}-\d\d-\d\dT\d\d:\d)\d:\d\d(\.\d+)?Z", "${1}0:00Z"),
    (r"(?-u:\b)(\d\d:\d)\d(?-u:\b)", "${1}0"),
    (r"read [\d. hmins-]+ ago", "read [duration] ago"),
    (r"[\d.時間分秒-]+[間分秒]前", "[duration]前"),
    (r#""(systemd|launchd)""#, r#""[scheduler]""#),
    (r"(?-u:\b)(\d+(\.\d)?( s\b|秒))", "[duration]"),
    (r"(^|[^\d間])\d( min\b|分)", "${1}[duration]"),
    (r#"("\w*seconds": )[\d.e-]+"#, r#"${1}"[duration]""#),
    (r"(?-u:\b)[0-9a-f]{40}(?-u:\b)", "[commit]"),
    (r"(?-u:\b)[0-9a-f]{7,12}(?-u:\b)", "[hash]"),
];

/// Takes snapshots in one language.
pub struct Snapshots {
    language: &'static str,
    varying: Vec<(Regex, &'static str)>,
}

impl Snapshots {
    pub fn new(language: &'static str) -> Self {
        let compile = |(pattern, mask)| (Regex::new(pattern).unwrap(), mask);
        Self { language, varying: VARYING.map(compile).into() }
    }

    /// Writes the settings with `lines` under `[night]`. The language is among them, since macOS
    /// does not take it from the environment.
    pub fn configure(&self, world: &World, lines: &str) {
        world.night(&format!("keep_awake = false\n{lines}"));
        let settings = world.read("yonabe/config.toml");
        world.write("yonabe/config.toml", &format!("language = '{}'\n{settings}", self.language));
    }

    /// Runs each command line, and holds their output and status against one snapshot.
    #[track_caller]
    pub fn commands(&self, world: &World, name: &str, lines: &[impl AsRef<str>]) {
        let sections: Vec<String> =
            lines.iter().map(|line| transcript(world, line.as_ref())).collect();
        self.text(world, name, &sections.join("\n"));
    }

    #[track_caller]
    pub fn text(&self, world: &World, name: &str, text: &str) {
        let text = text.replace(YONABE, "[yonabe]");
        let mut text = text.replace(world.root.to_str().unwrap(), "[world]");
        for (pattern, mask) in &self.varying {
            text = pattern.replace_all(&text, *mask).into_owned();
        }
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snapshots");
        let name = format!("{name}.{}", self.language);
        if std::env::var_os("YONABE_BLESS").is_some() {
            let content = format!("---\nsource: tests/cli/outputs.rs\n---\n{}\n", text.trim_end());
            fs::write(folder.join(format!("{name}.snap")), content).unwrap();
        }
        insta::with_settings!({snapshot_path => folder, prepend_module_to_snapshot => false}, {
            insta::assert_snapshot!(name, text, "to accept: YONABE_BLESS=1 cargo test outputs");
        });
    }
}

fn transcript(world: &World, line: &str) -> String {
    let mut command = world.command(YONABE);
    command.args(shell_words::split(line).unwrap()).env("COLUMNS", "100");
    let Ran { code, stdout, stderr } = Ran::of(&mut command, "");
    let stderr =
        if stderr.is_empty() { stderr } else { format!("------- stderr -------\n{stderr}") };
    format!("$ yonabe {line}\n{stdout}{stderr}[exit status: {}]\n", code.unwrap())
}
