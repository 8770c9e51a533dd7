//! Values that stand after a name such as `DB_PASSWORD`, in any language or format.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::values::{is_passphrase, is_password, is_token};

/// How far after its name a value may begin.
const REACH: usize = 120;

/// After the secret word, these make the name one of something about the secret.
const ABOUT_IT: &str = "id ids url uri endpoint name names path file dir hash hashed digest sha \
    checksum fingerprint thumbprint address arn ref version type algorithm alphabet chars guid \
    uuid pattern regex format prefix header field label hint selector env cache commit hasher \
    length icon class ciphertext encrypted";
/// Anywhere in the name, these say that all may see it.
const PUBLIC: &str = "public publishable pub site sitekey anon page next continuation pagination \
    cursor sync web example fake dummy mock sample hashed encrypted idempotency";
/// Before `key`, these make it one that finds things.
const FINDS: &str = "cache project gpg pgp partition sort row object storage verify verification \
    host issue lookup unique foreign routing dedup message translation i18n react query lock \
    websocket accept recv";
/// What may stand between a name and its value, right before the `=` or `:`.
const GLUE: &str = "value val default defaultvalue fallback str string secretstr bytes";
/// Calls whose arguments are a login.
const CALLS: &str = "login connect connection authenticate sign bind mysqli pdo";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// People choose these too.
    Password,
    Token,
    /// Only `key`, or a key of no known sort.
    Key,
    Call,
}

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let words = "pass|pw|psk|secret|token|key|auth|cred|bearer|identified by|\
        login|connect|sign|bind|mysqli|pdo";
    Regex::new(&format!(r"(?i-u)[\w.-]{{0,60}}(?:{words})[\w.-]{{0,60}}")).expect("tested")
});
static BARE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r#"^["'\]\\]*(?:[ \t]*(?::[=-]|=>|[:=>])[ \t]*|[ \t]+)(?:\$\{[A-Za-z0-9_]+:[=-]?)?"#,
        r#"(?:base64:|(?:[Bb]earer|Basic|[Tt]oken) +)?([^\s"'`<;,&}]+)"#,
    );
    Regex::new(pattern).expect("tested")
});
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r#"(?:([A-Za-z0-9_]+)\\?["']?[ \t]*(?:=>|[:=])[ \t]*\\?)?["'`>]"#,
        r#"(?:base64:|(?:[Bb]earer|Basic|[Tt]oken) +)?"#,
        r#"([^\s"'`\\<]{8,}|(?:[a-z]{4} ){3}[a-z]{4})\\?["'`<]"#,
    );
    Regex::new(pattern).expect("tested")
});
/// A line that holds the value for a name above it.
static BELOW: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r#"^[^\n]{0,20}\n(?:[ \t]*(?:type|description|sensitive)\b[^\n]*\n){0,3}[ \t]*"#,
        r#"(?:["']?(?:value|default)["']?[ \t]*[:=][ \t]*["']?|<(?:string|value)>)"#,
        r#"([^\s"'`<]+)|^[^\n]{0,20}[=(]\r?\n[ \t]*["']([^\s"'`<]+)"#,
    );
    Regex::new(pattern).expect("tested")
});

/// With `made_up`, only generated values count: people write the others for tests and examples.
pub fn find(text: &str, made_up: bool) -> impl Iterator<Item = Range<usize>> {
    NAME.find_iter(text).filter_map(move |name| {
        let rest = &text[name.end()..];
        let rest = &rest[..rest.floor_char_boundary(4096)];
        let kind =
            kind_of(name.as_str()).filter(|it| *it != Kind::Call || rest.starts_with('('))?;
        let is_secret = |value: &str| match kind {
            Kind::Password | Kind::Call if !made_up => {
                let is_of_a_person = !name.as_str().to_lowercase().contains("secret");
                is_password(value) || is_of_a_person && is_passphrase(value)
            }
            Kind::Key => is_token(value, 20) && !is_an_id(value),
            _ => is_token(value, 16),
        };
        let mut before = text
            [text.floor_char_boundary(name.start().saturating_sub(REACH))..name.start()]
            .rsplit(|c: char| c.is_whitespace() || c == '"');
        if before.next().is_some_and(|word| word.contains("arn:")) {
            return None;
        }
        let line = rest.lines().next().unwrap_or_default();
        // In a sentence, a word after `token` is as likely a commit.
        let is_prose = is_letters(name.as_str())
            && text[..name.start()].strip_suffix(' ').is_some_and(|before| {
                before.rsplit([' ', '\n']).take(3).all(|word| word.len() > 1 && is_letters(word))
            });
        let bare = BARE.captures(line).and_then(|found| found.get(1)).filter(|value| {
            let is_code = value.as_str().contains(['(', '[']) || value.as_str().contains("::");
            !(is_code || is_prose && is_an_id(value.as_str()))
        });
        let quoted = QUOTED.captures_iter(line).filter_map(|found| {
            let is_ours = found.get(1).is_none_or(|key| has(GLUE, &key.as_str().to_lowercase()));
            found.get(2).filter(|_| is_ours)
        });
        let below = BELOW.captures(rest).and_then(|found| found.get(1).or(found.get(2)));
        let quoted = quoted.take_while(|value| value.start() < REACH);
        let value =
            bare.into_iter().chain(quoted).chain(below).find(|it| is_secret(it.as_str()))?;
        Some(name.end() + value.start()..name.end() + value.end())
    })
}

/// Whether a file of this name holds a secret and little else.
pub fn is_secret_file(name: &str) -> bool {
    kind_of(name).is_some_and(|kind| kind != Kind::Call)
}

/// Such as `TOKEN_URL`, or a key that is there to be shown.
pub fn is_about_a_secret(name: &str) -> bool {
    is_public(name) || words_of(name).last().is_some_and(|word| has(ABOUT_IT, word))
}

pub fn is_public(name: &str) -> bool {
    let words = words_of(name);
    let has_any = |list| words.iter().any(|word| has(list, word));
    has_any("public publishable") && !has_any("secret password")
}

fn kind_of(name: &str) -> Option<Kind> {
    let words = words_of(name);
    let kind_of_word = |word: &String| match word.as_str() {
        "bypass" | "compass" | "monkey" | "hotkey" | "pubkey" | "signingkey" | "jsonwebtoken" => {
            None
        }
        "pw" | "pwd" | "psk" | "userpwd" | "passphrase" | "by" => Some(Kind::Password),
        "auth" | "authorization" | "bearer" => Some(Kind::Token),
        "key" | "keys" => Some(Kind::Key),
        word if ["pass", "passwd", "password", "secret", "credential", "credentials"]
            .iter()
            .any(|end| word.ends_with(end)) =>
        {
            Some(Kind::Password)
        }
        word => (word.ends_with("token") || word.ends_with("key")).then_some(Kind::Token),
    };
    let Some((at, kind)) =
        words.iter().enumerate().rev().find_map(|(at, word)| Some((at, kind_of_word(word)?)))
    else {
        return words
            .iter()
            .rfind(|word| word.len() > 1)
            .filter(|word| has(CALLS, word))
            .map(|_| Kind::Call);
    };
    let any = |list: &str, words: &[String]| words.iter().any(|word| has(list, word));
    let before = &words[at.saturating_sub(1)..at];
    match kind {
        _ if any(ABOUT_IT, &words[at + 1..]) => None,
        Kind::Password => (!any("example fake dummy hashed encrypted", &words)).then_some(kind),
        _ if any(PUBLIC, &words[at.saturating_sub(3)..]) && !any("api secret", before) => None,
        Kind::Key if any(FINDS, before) => None,
        Kind::Key if at > 0 => Some(Kind::Token),
        _ => Some(kind),
    }
}

/// `dbPassword2`, `DB_PASSWORD` and `db.password` have the same words.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let bytes = name.as_bytes();
    for (at, byte) in bytes.iter().enumerate() {
        let is_lower = |at: Option<usize>| bytes.get(at?).filter(|it| it.is_ascii_lowercase());
        if byte.is_ascii_uppercase()
            && is_lower(at.checked_sub(1)).or(is_lower(Some(at + 1))).is_some()
        {
            spaced.push(' ');
        }
        spaced.push(if byte.is_ascii_alphabetic() { char::from(*byte) } else { ' ' });
    }
    spaced.to_lowercase().split_whitespace().map(Into::into).collect()
}

/// A digest or a UUID.
fn is_an_id(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

fn is_letters(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_alphabetic())
}

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
