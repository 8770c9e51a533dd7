//! The token formats of several hundred services: the rules of Gitleaks and Kingfisher, as the
//! `secrets_scanner` crate bundles them. Its own engine would first compile them all.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::Regex;
use secrets_scanner::rules::validation::compile_bytes_regex;
use secrets_scanner::{RuleConfig, RulesetConfig};

use super::values::{is_token, looks_generated};

/// A rule that is described with one of these finds what is harmless alone, or goes by names, as
/// we do ourselves.
const LEFT_OUT: [&str; 14] = [
    "generic",
    " id",
    "public",
    "publishable",
    "username",
    "domain",
    " url",
    "endpoint",
    "host",
    " test",
    "sandbox",
    "hash",
    "dsn",
    "private key",
];

static RULES: LazyLock<Vec<(RuleConfig, OnceLock<Option<Regex>>)>> = LazyLock::new(|| {
    let all: RulesetConfig = toml::from_str(secrets_scanner::rules::BUNDLED_RULES).expect("tested");
    let is_wanted = |rule: &RuleConfig| {
        let about = rule.description.as_deref().unwrap_or_default().split(',').next();
        let about = about.unwrap_or_default().to_lowercase();
        rule.path.is_none() && !LEFT_OUT.iter().any(|word| about.contains(word))
    };
    all.rules.into_iter().filter(is_wanted).map(|rule| (rule, OnceLock::new())).collect()
});

/// Each with the id of its rule.
pub fn find(line: &str) -> Vec<(&'static str, Range<usize>)> {
    // Most diffs have no such word, and so never load the rules.
    let mut words = line.split(|c: char| !c.is_ascii_alphanumeric() && !"_-+/".contains(c));
    if !words.any(|word| word.len() >= 20 && looks_generated(word)) {
        return vec![];
    }
    let lower = line.to_ascii_lowercase();
    let mut found = vec![];
    for (rule, compiled) in RULES.iter() {
        if !rule.keywords.iter().any(|keyword| lower.contains(&keyword.to_ascii_lowercase())) {
            continue;
        }
        let compiled = compiled.get_or_init(|| compile_bytes_regex(rule.regex.as_ref()?).ok());
        for groups in compiled.iter().flat_map(|regex| regex.captures_iter(line.as_bytes())) {
            let named = rule.secret_group.and_then(|group| groups.get(group));
            let secret = named.or(groups.iter().skip(1).flatten().next());
            let range = secret.unwrap_or(groups.get_match()).range();
            if line.get(range.clone()).is_some_and(|value| is_token(value, 16)) {
                found.push((rule.id.as_str(), range));
            }
        }
    }
    found
}
