//! Whether a value is a real credential, by its look alone.

use std::collections::BTreeSet;

/// For each letter from `a`, those that often follow it in English and in code.
const FOLLOWERS: [&str; 26] = [
    "bcdgiklmnprstuvwxy",
    "aeilorsuy",
    "acehiklortu",
    "adeiorsu",
    "acdefglmnpqrstvwxy",
    "aefilortu",
    "aeghilnoru",
    "aeiotu",
    "abcdefglmnoprstvz",
    "aesou",
    "aeis",
    "adeilostuy",
    "abeimopu",
    "acdefginostuv",
    "bcdfgiklmnoprstuvw",
    "aehiloprtu",
    "u",
    "acdegikmnorstuvy",
    "acehiopstuwy",
    "aehioprstuy",
    "abcdegilmnprst",
    "aeio",
    "aehio",
    "ept",
    "eops",
    "ae",
];

/// What stands in a value that is there to be replaced, in lower case.
const PLACEHOLDERS: [&str; 20] = [
    "example",
    "your",
    "xxxxx",
    "changeme",
    "change-me",
    "change_me",
    "placeholder",
    "dummy",
    "fake",
    "sample",
    "redacted",
    "replace",
    "0001020304",
    "0123456789",
    "deadbeef",
    "...",
    "***",
    "${",
    "{{",
    // The subject of the token that every JWT tutorial shows.
    "eyjzdwiioiixmjm0nty3odkw",
];

/// How digests, public halves and encrypted values begin.
const NO_SECRET: [&str; 13] = [
    "sha1", "sha256", "sha384", "sha512", "arn:", "urn:", "ENC[", "data:", "pk_", "pk.", "AAAA",
    "age1", "vault:",
];

pub fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    PLACEHOLDERS.iter().any(|mark| lower.contains(mark))
}

/// Whether its characters follow each other as if by chance, unlike in words, counts and alphabets.
pub fn looks_generated(value: &str) -> bool {
    let mut surprising = 0;
    let mut counted = 0;
    for &[first, second] in value.as_bytes().array_windows() {
        let is_in_a_row = second.wrapping_sub(first) <= 1;
        let is_usual = match (first, second) {
            _ if !first.is_ascii_alphanumeric() || !second.is_ascii_alphanumeric() => continue,
            _ if is_in_a_row => true,
            (b'0'..=b'9', b'0'..=b'9') => continue,
            (b'0'..=b'9', _) | (_, b'0'..=b'9') | (b'a'..=b'z', b'A'..=b'Z') => false,
            _ => FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')]
                .contains(char::from(second.to_ascii_lowercase())),
        };
        counted += 1;
        surprising += usize::from(!is_usual);
    }
    surprising >= 5 && surprising * 100 >= counted * 45
}

/// A value that a machine has made, of at least `length` characters.
pub fn is_token(value: &str, length: usize) -> bool {
    let is_address = value.len() == 42 && value.starts_with("0x");
    let is_sealed = value.len() > 200 && value.starts_with("Ag");
    let signs: BTreeSet<char> = value.chars().filter(char::is_ascii_punctuation).collect();
    let is_jumbled =
        value.len() >= 32 && signs.len() >= 7 && !value.contains(['\\', '{', '[', '.']);
    value.len() >= length
        && (is_literal(value) && looks_generated(value) || is_jumbled)
        && !(is_address || is_sealed)
}

/// A password that a person or a password manager has made, and that is meant for use.
pub fn is_password(value: &str) -> bool {
    // As in `sha256Hash`, these are part of a name.
    let rest = ["256", "512", "128", "64", "32", "16"]
        .iter()
        .fold(value.to_owned(), |rest, number| rest.replacen(number, "", 1));
    let digits = |text: &str| text.bytes().filter(u8::is_ascii_digit).count();
    let has_sign = value.contains(['!', '@', '#', '%', '^', '*']);
    let is_a_name = value.contains(['-', '_', '.'])
        && !(value.contains(char::is_uppercase) && value.contains(char::is_lowercase));
    let is_odd =
        has_sign && digits(value) > 0 || (digits(&rest) > 1 || digits(value) > 3) && !is_a_name;
    let lower = value.to_ascii_lowercase().replace(['0'], "o").replace('@', "a").replace('3', "e");
    let is_stock = ["passw", "secret", "test", "admin", "demo", "local", "qwerty", "hunter"]
        .iter()
        .any(|word| lower.contains(word));
    is_token(value, 12)
        || (9..=64).contains(&value.len())
            && is_literal(value)
            && is_odd
            && value.bytes().filter(u8::is_ascii_alphabetic).count() > 3
            && !is_stock
            && !value.contains(['(', '[', '{', '/', '\\', ':', '='])
}

/// Random words in a row. The name of a secret looks the same, but that of a password is rare.
pub fn is_passphrase(value: &str) -> bool {
    let words: Vec<&str> = value.split(['-', ' ']).collect();
    let is_of_an_app = words.iter().all(|word| word.len() == 4) && looks_generated(&words.concat());
    words.len() >= 4
        && words.iter().all(|word| word.chars().all(char::is_alphanumeric))
        && (is_of_an_app || !value.contains(' ') && value.contains(char::is_numeric))
        && is_literal(value)
        && !["pass", "secret", "test", "dev", "local"].iter().any(|word| value.contains(word))
}

/// Whether it is the value itself, and no reference, path, address or digest.
fn is_literal(value: &str) -> bool {
    let ending = value.rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_file_or_host = (2..=7).contains(&ending.len())
        && ending.bytes().all(|byte| byte.is_ascii_lowercase())
        && !looks_generated(ending);
    let is_path = value.split('/').filter(|part| part.len() > 2 && is_word(part)).count() >= 2;
    let is_variable = value.strip_prefix(['$', '%']).is_some_and(|rest| {
        rest.starts_with(['(', '{']) || !looks_generated(rest) || rest.contains('$')
    });
    let is_other = value.contains("://")
        || value.starts_with(['<', '{', '[', '^'])
        || NO_SECRET.iter().any(|start| value.starts_with(start));
    value.is_ascii()
        && !(is_placeholder(value) || is_file_or_host || is_path || is_variable || is_other)
}

fn is_word(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_".contains(&byte))
}
