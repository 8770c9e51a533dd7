//! The secrets that only this machine knows: those in its variables and private files.

use super::names::{is_about_a_secret, is_public};
use super::values::{is_placeholder, looks_generated};

const THIS_MACHINE: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// Its value if its name says so, and the passwords in a URL or a connection string.
pub fn in_variable(name: &str, value: &str) -> Vec<String> {
    let parts = value.split([';', '&', '?', ' ']).filter_map(|part| part.split_once('='));
    let named = parts.chain([(name, value)]).filter(|(name, value)| {
        is_secret_name(name)
            && !name.starts_with("GIT_CONFIG_")
            && !is_about_a_secret(name)
            && !value.starts_with(['/', '~', '$', '<'])
            && !value.contains("://")
            && is_distinctive(value)
    });
    let logins = value.split("://").skip(1).flat_map(in_url);
    // As in `app:…@tcp(db)` and `app/…@db`.
    let before_a_host =
        value.split_once('@').filter(|_| !value.contains("://") && !value.starts_with('/'));
    let login =
        before_a_host.and_then(|(login, _)| login.rsplit_once([':', '/'])).map(|(_, it)| it);
    let login = login.filter(|password| {
        password.len() < 16 && is_distinctive(password) || is_generated(password)
    });
    // Package indexes and webhooks have their token in the path.
    let in_a_path =
        value.split('/').skip(3).filter(|part| value.starts_with("https://") && is_generated(part));
    named
        .map(|(_, value)| value)
        .chain(login)
        .chain(in_a_path)
        .map(Into::into)
        .chain(logins)
        .collect()
}

/// In a `.env`, YAML, JSON, source or a bare key. A long generated word counts under any name.
pub fn in_file(name: &str, text: &str) -> Vec<String> {
    let bare = |text: &str| text.trim().trim_matches(['"', '\'', ',', ';', ' ']).to_owned();
    let mut secrets = in_variable(name, text.trim());
    secrets.retain(|value| !value.contains('\n'));
    secrets.extend(super::find("", text).into_iter().map(|found| text[found.range].into()));
    let is_pgpass = name.contains("pgpass");
    for line in text.lines() {
        let (name, value) = line.split_once(['=', ':']).unwrap_or(("", line));
        let is_quoted = value.trim_start().starts_with(['"', '\'']) && value.ends_with(['"', '\'']);
        let value = value.split_once(" #").filter(|_| !is_quoted).map_or(value, |(value, _)| value);
        secrets.extend(in_variable(&bare(name), &bare(value)));
        let last = line.rsplit(':').next().filter(|last| is_pgpass && is_distinctive(last));
        secrets.extend(last.map(Into::into));
        let words = line.split(|c: char| !c.is_ascii_alphanumeric());
        let generated = words.filter(|word| word.len() >= 20 && looks_generated(word));
        secrets.extend(generated.filter(|_| !is_public(name)).map(Into::into));
    }
    secrets
}

/// Whether a variable or a key of this name holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let upper = name.to_uppercase();
    let parts = ["SECRET", "TOKEN", "PASSW", "APIKEY", "CREDENTIAL", "AUTHORIZATION", "COOKIE"];
    parts.iter().any(|part| upper.contains(part)) && !upper.contains("TOKENIZER")
        || upper.split(['_', '.', '-', ' ']).any(|word| {
            ["KEY", "PAT", "PW"].contains(&word)
                || word.ends_with("PWD")
                || word.ends_with("PASS") && !["BYPASS", "COMPASS"].contains(&word)
        }) && !["PWD", "OLDPWD"].contains(&upper.as_str())
        || name.ends_with("Key")
}

/// Whether it would hardly occur in honest text, as a word or a number would.
pub fn is_distinctive(value: &str) -> bool {
    let has = |class: fn(char) -> bool| value.contains(class);
    let is_odd = has(|c| c.is_ascii_digit() || "!@#%^&*+".contains(c));
    let is_mixed = is_odd && has(char::is_alphabetic) || looks_generated(value);
    (value.len() >= 16 || value.len() >= 8 && is_mixed) && !is_placeholder(value)
}

/// A commit's id or a UUID is more often in a URL than a token of that look.
fn is_generated(word: &str) -> bool {
    word.len() >= 10 && word.contains(char::is_uppercase) && looks_generated(word)
}

/// `rest` is what follows the scheme.
fn in_url(rest: &str) -> Vec<String> {
    let rest = rest.split_whitespace().next().unwrap_or_default();
    let Some((login, place)) = rest.rsplit_once('@') else { return vec![] };
    let (user, password) = login.split_once(':').unwrap_or(("", login));
    let is_a_path = user.contains('/') || password.contains('/') && !looks_generated(password);
    // Alone before the `@` stands a token, or else a user's name.
    if is_a_path || password.starts_with('$') || !login.contains(':') && !looks_generated(login) {
        return vec![];
    }
    let decoded = percent_encoding::percent_decode_str(password).decode_utf8_lossy();
    let is_for_this_machine = THIS_MACHINE.iter().any(|host| place.starts_with(host));
    match is_distinctive(password) {
        true => vec![password.into(), decoded.into()],
        false if password == user || password.is_empty() || is_for_this_machine => vec![],
        false if is_placeholder(password) => vec![],
        // A mere word is a secret only where it stands as one.
        false => vec![format!(":{password}@")],
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_private_file_gives_its_passwords_and_none_of_its_plain_words() {
        let text = "DATABASE_URL=postgres://app:Summer%232026@db.internal/shop\n\
            export CACHE='redis://:sunshine@cache'\n\
            LOCAL=postgres://postgres:postgres@localhost/shop\n\
            DSN=\"Server=db;Pwd=Winter2026x;Encrypt=true\"\n\
            smtp_password: Autumn2026 # rotate\n\
            JWT_SECRET=change-me-in-production\nTOKEN_TTL=86400000\nSECRET_NAME=shop-production-2\n\
            DSN2=app:Spring2026@tcp(db)/shop\nSTOREPASS=Store2026x\n\
            DOCS=https://example.com/@shop/cart2026\nHANDLER=base64UrlEncodeNoPadding\n";
        let expected = [
            "Spring2026",
            "Store2026x",
            "Summer%232026",
            "Summer#2026",
            ":sunshine@",
            "Winter2026x",
            "Autumn2026",
        ];
        let found = BTreeSet::from_iter(in_file(".env", text));
        assert_eq!(found, expected.map(String::from).into());
    }
}
