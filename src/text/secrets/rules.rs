//! Patterns for secrets that are quick to look for.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

pub struct Rule {
    pub kind: &'static str,
    /// A match holds one of these, in lower case. The pattern is compiled only once a text has
    /// shown one, which spares a hook several milliseconds.
    signs: &'static [&'static str],
    /// Its first group, if it has any, is the secret part.
    pattern: &'static str,
    compiled: OnceLock<Regex>,
}

const fn rule(kind: &'static str, signs: &'static [&'static str], pattern: &'static str) -> Rule {
    Rule { kind, signs, pattern, compiled: OnceLock::new() }
}

impl Rule {
    /// `lower` is `text` in lower case.
    pub fn secrets_in<'a>(
        &'a self,
        text: &'a str,
        lower: &str,
    ) -> impl Iterator<Item = Range<usize>> + use<'a> {
        let compile = || RegexBuilder::new(self.pattern).unicode(false).build().expect("tested");
        let is_likely = self.signs.iter().any(|sign| lower.contains(sign));
        let regex = is_likely.then(|| self.compiled.get_or_init(compile));
        let found = regex.into_iter().flat_map(|regex| regex.captures_iter(text.as_bytes()));
        found.map(|groups| groups.get(1).unwrap_or(groups.get_match()).range())
    }
}

/// Formats that are a credential wherever they stand.
pub static TOKENS: [Rule; 12] = [
    rule(
        GITHUB_TOKEN,
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
    ),
    rule(GITLAB_TOKEN, &["glpat-"], r"glpat-[\w-]{20,}"),
    rule("Anthropic key", &["sk-ant-"], r"sk-ant-[\w-]{16,}"),
    rule("OpenAI key", &["sk-"], r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
    rule("AWS access key", &["akia", "asia"], r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    rule(
        "Google key",
        &["aiza", "gocspx-", "ya29."],
        r"AIza[\w-]{35}|GOCSPX-[\w-]{24,}|\bya29\.[\w-]{30,}",
    ),
    rule(
        "Slack token",
        &["xox", "hooks.slack"],
        r"xox[abeprs]-[A-Za-z0-9-]{10,}|hooks\.slack\.com/services/[\w/]{24,}",
    ),
    rule(
        "Stripe key",
        &["k_live_", "whsec_"],
        r"[sr]k_live_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}",
    ),
    rule(
        "package registry token",
        &["npm_", "pypi-", "hf_"],
        r"\bnpm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{40,}|\bhf_[A-Za-z0-9]{30,}",
    ),
    rule("SendGrid key", &["sg."], r"\bSG\.[\w-]{20,}\.[\w-]{40,}"),
    rule("JSON web token", &["eyj"], r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}"),
    rule(
        "private key",
        &["-----begin"],
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:.*?-----END [A-Z ]*-----|.*)",
    ),
];
/// The same, of services whose formats the library knows only beside their names.
pub static MORE_TOKENS: [Rule; 6] = [
    rule("signed URL", &["sig="], r"[?&]sig=([\w%+/=-]{40,})"),
    rule("token", &["sk_"], r"\bsk_([0-9a-f]{32,})"),
    rule(
        "webhook",
        &["webhook", "/hooks/"],
        r"https://[\w.-]+/(?:api/webhooks/\d+|webhookb2/\S+/IncomingWebhook|hooks)/([\w/-]{24,})",
    ),
    rule("Telegram token", &[":aa"], r"\d{8,10}:(AA[\w-]{33})"),
    rule("Twilio token", &["twilio", "client"], r"AC[0-9a-f]{32}\W{1,8}([0-9a-f]{32})\b"),
    rule(
        "wallet key",
        &["accounts", "wallet"],
        r"(?i)(?:accounts|wallet)\W{1,8}(?:0x)?([0-9a-f]{64})\b",
    ),
];
pub const GITHUB_TOKEN: &str = "GitHub token";
pub const GITLAB_TOKEN: &str = "GitLab token";
const SECRET_NAMES: &[&str] =
    &["secret", "token", "passw", "_key", "-key", "apikey", "accesskey", "privatekey"];

pub static URL_PASSWORD: [Rule; 2] = [
    rule("password in a URL", &["://"], r#"://[^\s/:@"']*:([^\s/@"']+)@"#),
    rule("password in a URL", &["@tcp("], r#":([^\s/:@"']+)@tcp\("#),
];

/// Places where a credential stands. Code and tests fill them with harmless words too.
pub static PLACES: [Rule; 4] = [
    rule(
        "authorization header",
        &["authorization"],
        r#"(?i)authorization["']?\s*[:=]\s*["']?(?:bearer|basic|token) +([\w.~+/=-]{8,})"#,
    ),
    rule(
        "secret in an assignment",
        SECRET_NAMES,
        concat!(
            r#"(?i)(?:secret|token|passw(?:or)?d|(?:api|access|private|"#,
            r#"secret)[_-]?key)["']?[ \t]*(?:=>|:=|[:=])[ \t]*["']([^\s"']{6,})["']"#,
        ),
    ),
    rule(
        "secret in an assignment",
        SECRET_NAMES,
        concat!(
            r#"(?m)(?:SECRET|TOKEN|PASSW(?:OR)?D|(?:API|ACCESS|PRIVATE|SECRET)_?KEY|--"#,
            r#"(?:password|token|api-key))=([^\s"'$][^\s"']{5,})"#,
        ),
    ),
    rule(
        "secret in an assignment",
        SECRET_NAMES,
        concat!(
            r"(?im)(?:secret|token|passw(?:or)?d|(?:api|access|private|",
            r"secret)[_-]?key)[ \t]*[:=][ \t]*([a-z+/_-]*[0-9][\w+/=-]{5,})[ \t\r]*$",
        ),
    ),
];

/// How people mention a secret in a sentence or in code. These would spoil a log or a diff, and
/// are for text of which only the gist matters.
pub static MENTIONS: [Rule; 6] = [
    rule(
        "secret in a sentence",
        &[
            "secret",
            "token",
            "passw",
            "passphrase",
            "key",
            "bearer",
            "パスワード",
            "トークン",
            "キー",
        ],
        concat!(
            r#"(?i)(?:(?:secret|token|passw(?:or)?d|passphrase|"#,
            r#"(?:api|access|private|secret)[ _-]?key|bearer)(?: is| ?[:=])?[ "'`]*|"#,
            r#"(?u:パスワード|トークン|キー)"#,
            r#"(?u:[はが:： 「])*)([[:graph:]&&[^"'`(]]*[0-9!@#][[:graph:]&&[^"'`(]]*)"#,
        ),
    ),
    rule(
        "secret in a sentence",
        &["passw", "passphrase", "パスワード"],
        concat!(
            r#"(?i)(?:pass(?:w(?:or)?d|phrase)(?:=|: | is ["'`])|(?u:パスワード[は:：] ?「?))"#,
            r#"([[:graph:]&&[^"'`]]{6,})"#,
        ),
    ),
    rule("cookie", &["cookie:"], r#"(?i)cookie: *([^"'\n]*=[^"'\n]+)"#),
    // Between the name and its value may stand a type, a bracket or a fallback operator.
    rule(
        "secret in code",
        &["passw", "passphrase", "secret"],
        concat!(
            r#"(?i)(?:passw|passphrase|secret)\w*(?:["']\]|["']\)|: *&?(?:'static )?[\w\[\]]+|"#,
            r#" string)? *(?:=>|:=|=+|\|\||\?\?|or) *b?["'`]([^"'`\n]+)["'`]"#,
        ),
    ),
    rule(
        "secret in code",
        &["key", "token"],
        concat!(
            r#"(?i)(?:key|token)\w*(?:["']\]?\)?|: *&?(?:'static )?[\w\[\]]+| string)? *"#,
            r#"(?:=>|:=|=+|:|\|\||\?\?|or) *b?["'`]([^\s"'`]*[0-9][^\s"'`]*|[^\s"'`]{20,})["'`]"#,
        ),
    ),
    rule(
        "secret in code",
        &["key", "token", "passw", "secret"],
        r#"(?:KEY|TOKEN|PASSW|SECRET)\w*["'], *["']([^"'\n]+)["'] *\)"#,
    ),
];

/// The arguments and pipes through which programs take a password.
pub static COMMANDS: [Rule; 3] = [
    rule(
        "secret in a command",
        &[
            "mysql",
            "mariadb",
            "sshpass",
            "login",
            "redis-cli",
            "curl",
            "--pass",
            "--token",
            "--secret",
            "--api-key",
            "pass=",
            "pwd=",
        ],
        concat!(
            r#"(?:(?:mysql|mariadb)\w* (?:.* )?-p|(?:sshpass|login) (?:.*? )?-p ?|redis-cli "#,
            r#"(?:.* )?-a |curl (?:.* )?(?:-u ?|--user[ =])["']?[^\s:]*:|--"#,
            r#"(?:pass(?:word)?|token|secret|api-key) +|(?:PASS|_PWD)=)"#,
            r#"("[^"]+"|'[^']+'|[^\s"']+)"#,
        ),
    ),
    rule(
        "secret in a command",
        &[
            "mongo",
            "signtool",
            "requirepass",
            "secret",
            "curl",
            "pass:",
            "htpasswd",
            "zip ",
            "7z",
            "pw",
        ],
        concat!(
            r#"(?:mongo\w* (?:.* )?-p ?|requirepass +|secret set (?:.* )?(?:--body[ =]|-b )|"#,
            r"signtool (?:.* )?/p |",
            r#"curl (?:.* )?(?:-b|--cookie) |\bpass:|htpasswd -\w*b\w* \S+ \S+ |zip "#,
            r#"(?:.* )?-P ?|7z\w? (?:.* )?-p|(?i:\bpwd?) ?[:=] ?)("[^"]+"|'[^']+'|[^\s"']+)"#,
        ),
    ),
    rule(
        "secret in a pipe",
        &["-stdin", "-token", "passw", "secret", "sudo -s"],
        concat!(
            r#"(?:echo|printf)(?: -n| ["']?%s\S*)? +("[^"]+"|'[^']+'|[^\s"']+) *\|[^|\n]*"#,
            r#"(?:-stdin|-token|passw|secret|sudo -S)"#,
        ),
    ),
];
