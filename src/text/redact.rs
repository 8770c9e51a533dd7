//! Hiding secrets before text is stored or published.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::Value;

use super::secrets::rules::{
    COMMANDS, GITHUB_TOKEN, GITLAB_TOKEN, MENTIONS, PLACES, Rule, TOKENS, URL_PASSWORD,
};
use super::secrets::{self, Found, known};

pub const MASK: &str = "[REDACTED]";

/// Hides secrets of known formats, and the values that it was told about.
#[derive(Clone, Default)]
pub struct Redactor {
    known: BTreeSet<String>,
    mode: Mode,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Quick,
    Wary,
    Thorough,
}

impl Redactor {
    /// Also knows the secrets among these variables.
    pub fn knowing(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let secrets =
            variables.into_iter().flat_map(|(name, value)| known::in_variable(&name, &value));
        Self { known: secrets.collect(), ..Self::default() }
    }

    /// Knows the secret variables of this process.
    pub fn of_environment() -> Self {
        Self::knowing(variables())
    }

    pub fn and_values(mut self, secrets: Vec<String>) -> Self {
        self.known.extend(secrets);
        self
    }

    /// Also hides what is merely mentioned as a secret, and any long word that looks generated.
    pub fn wary(self) -> Self {
        Self { mode: Mode::Wary, ..self }
    }

    /// For what the person wrote, and what we publish. It hides all that would hold a push, but no
    /// mere word or number.
    pub fn thorough(self) -> Self {
        Self { mode: Mode::Thorough, ..self }
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut ranges = self.ranges(text);
        if ranges.is_empty() {
            return text.into();
        }
        ranges.sort_by_key(|range| range.start);
        let mut clean = String::new();
        let mut done = 0;
        for range in ranges {
            if range.start >= done {
                clean.push_str(&text[done..text.floor_char_boundary(range.start)]);
                clean.push_str(MASK);
            }
            done = done.max(text.ceil_char_boundary(range.end));
        }
        (clean + &text[done..]).into()
    }

    /// Redacts one line of a log. A line of JSON stays JSON.
    pub fn redact_line<'a>(&self, line: &'a str) -> Cow<'a, str> {
        match serde_json::from_str::<Value>(line) {
            Ok(mut value) if value.is_object() => {
                if self.redact_json(&mut value) {
                    value.to_string().into()
                } else {
                    line.into()
                }
            }
            _ => self.redact(line),
        }
    }

    /// Redacts every string in `value`, and says whether any changed.
    pub fn redact_json(&self, value: &mut Value) -> bool {
        let each = |changed: bool, item: &mut Value| self.redact_json(item) | changed;
        match value {
            Value::String(text) => match self.redact(text) {
                Cow::Owned(clean) => {
                    *text = clean;
                    true
                }
                Cow::Borrowed(_) => false,
            },
            Value::Array(items) => items.iter_mut().fold(false, each),
            Value::Object(fields) => fields.values_mut().fold(false, each),
            _ => false,
        }
    }

    /// All that is very likely a real secret. `text` stands in the file at `path`.
    pub fn find(&self, path: &str, text: &str) -> Vec<Found> {
        let known =
            self.known_in(text).map(|range| Found { kind: "value of a secret variable", range });
        secrets::find(path, text).into_iter().chain(known).collect()
    }

    fn ranges(&self, text: &str) -> Vec<Range<usize>> {
        let lower = text.to_ascii_lowercase();
        let by = |rules: &[&[Rule]]| -> Vec<Range<usize>> {
            let rules = rules.iter().copied().flatten();
            rules.flat_map(|rule| rule.secrets_in(text, &lower)).collect()
        };
        let mut ranges = by(&[&TOKENS, &URL_PASSWORD, &PLACES]);
        match self.mode {
            Mode::Quick => {}
            Mode::Wary => {
                ranges.extend(by(&[&MENTIONS, &COMMANDS]).into_iter().filter(|it| it.len() >= 5));
                let words = text.split(|c: char| !c.is_ascii_alphanumeric());
                let generated =
                    words.filter(|word| word.len() >= 20 && secrets::looks_generated(word));
                ranges.extend(generated.map(|word| secrets::place_of(word, text)));
            }
            Mode::Thorough => {
                ranges.retain(|range| {
                    text[..range.start].ends_with(':') && text[range.end..].starts_with('@')
                        || known::is_distinctive(&text[range.clone()])
                });
                ranges.extend(secrets::find("", text).into_iter().map(|found| found.range));
            }
        }
        ranges.extend(self.known_in(text));
        ranges
    }

    fn known_in(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let found = self.known.iter().flat_map(|value| text.match_indices(value));
        found.map(|(start, value)| start..start + value.len())
    }
}

/// Hides the lines between a private key's first and last line, in text that arrives line by line.
#[derive(Default)]
pub struct KeyBlock {
    inside: bool,
}

impl KeyBlock {
    pub fn hides(&mut self, line: &str) -> bool {
        let line = line.trim();
        let base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
        let is_header = ["Proc-Type:", "DEK-Info:", "Version:", "Comment:"]
            .iter()
            .any(|name| line.starts_with(name));
        let hidden = self.inside && (is_header || line.chars().all(base64));
        let opens = line
            .rsplit_once("-----BEGIN")
            .is_some_and(|(_, rest)| rest.contains("PRIVATE KEY") && !rest.contains("-----END"));
        self.inside = hidden || opens;
        hidden
    }
}

/// This process's environment, as far as it is text.
pub fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

/// Redacts by format alone.
pub fn redact(text: &str) -> String {
    Redactor::default().redact(text).into_owned()
}

/// Redacts the person's own words. Tell them if that changes any.
pub fn typed(text: &str) -> String {
    Redactor::default().thorough().redact(text).into_owned()
}

pub fn has_forge_token(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let mut rules = TOKENS.iter().filter(|rule| [GITHUB_TOKEN, GITLAB_TOKEN].contains(&rule.kind));
    rules.any(|rule| rule.secrets_in(text, &lower).next().is_some())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Samples are assembled here so that secret scanners do not trip over this file.
    fn generated(length: usize) -> String {
        "aB3xQ9".chars().cycle().take(length).collect()
    }

    #[test]
    fn every_token_format_is_found_and_hidden() {
        let samples = [
            format!("ghp_{}", generated(36)),
            format!("glpat-{}", generated(20)),
            format!("sk-ant-api03-{}", generated(40)),
            format!("sk-proj-{}", generated(40)),
            format!("AKIA{}", generated(16).to_uppercase()),
            format!("AIza{}", generated(35)),
            format!("xoxb-{}", generated(24)),
            format!("sk_live_{}", generated(24)),
            format!("npm_{}", generated(36)),
            format!("SG.{}.{}", generated(22), generated(43)),
            format!("eyJ{0}.eyJ{0}.{0}", generated(20)),
            format!(
                "-----BEGIN RSA {0}-----\n{1}\n-----END RSA {0}-----",
                "PRIVATE KEY",
                generated(64)
            ),
        ];
        assert_eq!(samples.len(), TOKENS.len());
        for (sample, rule) in samples.iter().zip(&TOKENS) {
            assert_eq!(Redactor::default().find("", sample)[0].kind, rule.kind);
            assert_eq!(redact(&format!("鍵は{sample}です")), "鍵は[REDACTED]です");
        }
    }

    #[test]
    fn a_place_for_a_secret_is_hidden_but_found_only_with_a_generated_value() {
        for place in [
            "postgres://app:@@@db/shop",
            "Authorization: Bearer @@",
            "\"api_key\": \"@@\"",
            "export DB_PASSWORD=@@",
            "aws_secret_access_key = @@",
        ] {
            let real = place.replacen("@@", &generated(32), 1);
            let made_up = place.replacen("@@", "test1-password", 1);
            assert!(!Redactor::default().find("", &real).is_empty(), "{real}");
            assert!(Redactor::default().find("", &made_up).is_empty(), "{made_up}");
            assert_eq!(redact(&made_up), place.replacen("@@", MASK, 1));
        }
    }

    #[test]
    fn a_wary_redactor_also_hides_what_is_mentioned() {
        let wary = Redactor::default().wary();
        for place in [
            "the password is @@ for now",
            "DBのパスワードは@@です",
            "mysql -u root -p@@ shop",
            "curl -s -u admin:@@ localhost",
            "deploy --token @@ --now",
            "psql 'host=db password=@@'",
            "X-Api-Key: @@",
            "DB_PASS=@@ make",
            "api_key: str = \"@@\"",
            "const API_KEY: &str = \"@@\";",
            "os.environ[\"API_KEY\"] = \"@@\"",
            "define('DB_PASSWORD', '@@');",
            "process.env.DB_PASSWORD || \"@@\"",
            "stripeKey = \"@@\"",
            "echo @@ | docker login --password-stdin",
            "gh secret set DEPLOY --body @@",
            "mongosh -u root -p @@",
            "redis-server --requirepass @@",
            "curl -b @@ localhost",
            "openssl genrsa -passout pass:@@",
            "htpasswd -b users admin @@",
            "zip -P @@ a.zip a",
            "pw: @@",
        ] {
            assert_eq!(wary.redact(&place.replace("@@", "hunter2x")), place.replace("@@", MASK));
        }
        assert_eq!(wary.redact(&format!("use {}.", generated(24))), "use [REDACTED].");
        for plain in [
            "reset the password form",
            "token 42 is unexpected",
            "mkdir -p src/login",
            "sortKey = \"createdAt\"",
            "echo hello | wc",
        ] {
            assert_eq!(wary.redact(plain), plain);
        }
    }

    #[test]
    fn ordinary_code_is_left_alone() {
        for code in [
            "let token = lexer.next_token();",
            "password: String,",
            "task-runner-with-a-very-long-descriptive-name",
            "API_KEY=$API_KEY",
            "commit 3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b",
        ] {
            assert_eq!(redact(code), code);
        }
    }

    #[test]
    fn known_values_are_found_and_json_stays_json() {
        let pairs = [("DB_PASS", "hunter2hunter2"), ("MODE", "production1")];
        let redactor = Redactor::knowing(pairs.map(|(name, value)| (name.into(), value.into())));
        let line = r#"{"text":"a\nhunter2hunter2 production1 password=\"opensesame\""}"#;
        let clean = r#"{"text":"a\n[REDACTED] production1 password=\"[REDACTED]\""}"#;
        assert_eq!(redactor.redact_line(line), clean);
        assert!(!redactor.find("", "x = hunter2hunter2").is_empty());
    }

    #[test]
    fn the_persons_words_lose_only_what_may_be_a_secret() {
        let plain = r#"Set "token": "color.primary", MAX_TOKEN=200000 and KEY=xoxb-your-bot-token"#;
        assert_eq!(typed(plain), plain);
        assert_eq!(typed("use DB_PASSWORD=hunter22x"), "use DB_PASSWORD=[REDACTED]");
        assert_eq!(typed("at redis://:sunshine@db"), "at redis://:[REDACTED]@db");
        assert_eq!(typed(&format!("key: str = '{}'", generated(20))), "key: str = '[REDACTED]'");
    }

    #[test]
    fn a_keys_body_is_hidden_past_its_headers_and_nothing_after_its_end() {
        for kind in ["RSA PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
            let text = format!(
                "-----BEGIN {kind}-----\nProc-Type: 4,ENCRYPTED\n\nMIIEow\n-----END \
                     {kind}-----\nFAILED"
            );
            let mut key = KeyBlock::default();
            assert_eq!(
                text.lines().map(|line| key.hides(line)).collect::<Vec<_>>(),
                [false, true, true, true, false, false]
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn a_secret_is_gone_whatever_stands_around_it(
            before in "(?s:.){0,30}[ \n\"'=:(「は]",
            secret in "ghp_[A-Za-z0-9]{36}|sk-ant-api03-[A-Za-z0-9]{40}|AKIA[A-Z2-7]{16}|\
                     hunter2hunter2",
            after in "[ \n\"',)」で](?s:.){0,30}",
        ) {
            let redactor = Redactor::knowing([("DB_PASS".into(), "hunter2hunter2".into())]);
            let text = format!("{before}{secret}{after}");
            let clean = redactor.redact(&text);
            prop_assert!(!clean.contains(&secret[secret.len() - 12..]), "{clean}");
            prop_assert_eq!(redactor.redact(&clean), &*clean);
            let line = serde_json::json!({"text": text}).to_string();
            let read: Value = serde_json::from_str(&redactor.redact_line(&line)).unwrap();
            prop_assert_eq!(read["text"].as_str(), Some(&*clean));
        }

        #[test]
        fn plain_words_are_left_alone(text in "([a-j]{1,12}[ ,.\n]|[ぁ-ん]{1,6}。){0,20}") {
            prop_assert_eq!(Redactor::default().wary().redact(&text), &*text);
        }
    }
}
