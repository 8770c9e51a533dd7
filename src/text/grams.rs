//! A text as a sparse vector of hashed pieces, which needs no dictionary for Japanese.
//!
//! The pieces are word stems, the parts of camelCase, four letters inside a word, and single and
//! paired CJK characters. Their weights do not depend on other texts, so they can be stored.

use std::hash::Hasher;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

/// Words that every request has. In a small store, counting cannot show them to be common.
const COMMON: &str = " \
    a an the and or but if of to in on at by for from with as is are was were be been being it \
    its this that these those i we you me my our your us please can could would should will do \
    does did have has had so then than there here just also hey thanks let s t into when ";
/// The same for stems and phrases that say what kind of work it is, but not which.
const GENERIC: &str =
    " fix add updat make write creat implement run test fail error bug issu problem code file ";
const JAPANESE_COMMON: &str = "\
    を修正して を追加して を実装して を直して してください して下さい ください お願いします \
    してほしい してくれ";

/// A long text names its subject first. What follows is more often pasted, or a form's boilerplate.
const OPENING_CHARS: usize = 120;
const LATER_WEIGHT: f32 = 0.6;

/// Sorted by hash, and of length 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grams(pub Vec<(u32, f32)>);

#[derive(Clone, Copy, PartialEq)]
enum Script {
    Spaced,
    Kanji,
    Kana,
    None,
}

impl Grams {
    pub fn of(text: &str) -> Self {
        let mut pieces = Pieces(Vec::with_capacity(text.len()));
        let mut text: String = if text.is_ascii() { text.into() } else { text.nfkc().collect() };
        for phrase in JAPANESE_COMMON.split(' ') {
            if text.contains(phrase) {
                pieces.add(b'c', phrase.as_bytes(), 0.3);
                text = text.replace(phrase, " ");
            }
        }
        let characters: Vec<char> = text.chars().collect();
        let kind = |c: char| if is_cjk(c) { Script::Kanji } else { script(c) };
        let mut read = 0;
        let mut opening = 0;
        for run in characters.chunk_by(|a, b| kind(*a) == kind(*b)) {
            match kind(run[0]) {
                Script::Spaced => pieces.add_word(run),
                Script::None => {}
                _ => pieces.add_cjk(run),
            }
            if read < OPENING_CHARS {
                opening = pieces.0.len();
            }
            read += run.len();
        }
        pieces.0[opening..].iter_mut().for_each(|(_, weight)| *weight *= LATER_WEIGHT);
        pieces.0.sort_by_key(|(hash, _)| *hash);
        let repeats = pieces.0.chunk_by(|a, b| a.0 == b.0);
        let damped = |same: &[(u32, f32)]| same[0].1 * (1.0 + 0.5 * (same.len() as f32).ln());
        let mut grams: Vec<_> = repeats.map(|same| (same[0].0, damped(same))).collect();
        let length = grams.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        grams.iter_mut().for_each(|(_, weight)| *weight /= length);
        Self(grams)
    }

    /// Calls `each` with the place here, and the weight there, of every gram that both have.
    pub fn shared_with(&self, other: &Self, mut each: impl FnMut(usize, f32)) {
        let mut ours = 0;
        let mut theirs = 0;
        while let (Some(a), Some(b)) = (self.0.get(ours), other.0.get(theirs)) {
            if a.0 == b.0 {
                each(ours, b.1);
            }
            ours += usize::from(a.0 <= b.0);
            theirs += usize::from(b.0 <= a.0);
        }
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        let mut sum = 0.0;
        self.shared_with(other, |place, weight| sum += self.0[place].1 * weight);
        sum
    }
}

/// Whether a text is mostly written without spaces. A CJK character says as much as three letters.
pub fn is_mostly_cjk(text: &str) -> bool {
    let letters = text.chars().filter(char::is_ascii_alphabetic).count();
    text.chars().filter(|c| is_cjk(*c)).count() * 3 > letters
}

/// A hash of `parts` that stays the same in every process and release.
pub fn stable_hash(parts: &[&str]) -> i64 {
    let mut hasher = fnv::FnvHasher::default();
    for part in parts {
        hasher.write(part.as_bytes());
        hasher.write_u8(0xff);
    }
    hasher.finish().cast_signed()
}

struct Pieces(Vec<(u32, f32)>);

impl Pieces {
    fn add(&mut self, kind: u8, piece: &[u8], weight: f32) {
        let mut hasher = fnv::FnvHasher::default();
        hasher.write_u8(kind);
        hasher.write(piece);
        let hash = hasher.finish();
        self.0.push(((hash ^ (hash >> 32)) as u32, weight));
    }

    fn add_word(&mut self, word: &[char]) {
        let lower = |part: &[char]| part.iter().flat_map(|c| c.to_lowercase()).collect::<String>();
        let starts_part = |at: usize| {
            let before = word[at - 1];
            let here = word[at];
            let ends_acronym = word.get(at + 1).is_some_and(|next| next.is_lowercase());
            before.is_numeric() != here.is_numeric()
                || here.is_uppercase() && (before.is_lowercase() || ends_acronym)
        };
        let mut start = 0;
        for end in (1..word.len()).filter(|at| starts_part(*at)) {
            self.add_part(&lower(&word[start..end]));
            start = end;
        }
        self.add_part(&lower(&word[start..]));
        if start > 0 {
            self.add(b'w', lower(word).as_bytes(), 1.0);
        }
    }

    fn add_part(&mut self, part: &str) {
        let is_listed =
            |list: &str, word: &str| word.len() < 10 && list.contains(&[" ", word, " "].concat());
        if part.starts_with(char::is_numeric) {
            return self.add(b'w', part.as_bytes(), 1.0);
        }
        if is_listed(COMMON, part) {
            return self.add(b'w', part.as_bytes(), 0.3);
        }
        let stem = Stemmer::create(Algorithm::English).stem(part);
        if is_listed(GENERIC, &stem) {
            return self.add(b'w', stem.as_bytes(), 0.7);
        }
        self.add(b'w', stem.as_bytes(), 1.0);
        for letters in ["^", &stem, "$"].concat().as_bytes().windows(4) {
            self.add(b'g', letters, 0.5);
        }
    }

    fn add_cjk(&mut self, run: &[char]) {
        let bytes = |c: char| u32::from(c).to_le_bytes();
        for &c in run {
            let weight = match c {
                '\u{3040}'..='\u{309f}' => 0.2,
                _ if script(c) == Script::Kana => 0.5,
                _ => 1.0,
            };
            self.add(b'c', &bytes(c), weight);
        }
        for pair in run.windows(2) {
            self.add(b'p', [bytes(pair[0]), bytes(pair[1])].as_flattened(), 0.7);
        }
    }
}

fn is_cjk(c: char) -> bool {
    !c.is_ascii() && matches!(script(c), Script::Kanji | Script::Kana)
}

fn script(c: char) -> Script {
    match c {
        '・' => Script::None,
        '\u{3040}'..='\u{30ff}' => Script::Kana,
        '\u{3400}'..='\u{9fff}' | '々' | '\u{ac00}'..='\u{d7af}' => Script::Kanji,
        _ if c.is_alphanumeric() => Script::Spaced,
        _ => Script::None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cosine(a: &str, b: &str) -> f32 {
        Grams::of(a).cosine(&Grams::of(b))
    }

    #[test]
    fn spelling_matters_less_than_subject() {
        assert!(cosine("ＡＰＩのﾘﾄﾗｲ", "apiのリトライ") > 0.999);
        assert!(cosine("parseHTTPHeaders", "parsing the http header") > 0.9);
        assert!(
            cosine("Please fix the failing login test", "Please fix the failing cart test") < 0.5
        );
        assert!(cosine("決済を修正してください", "検索を修正してください") < 0.2);
        assert_eq!(Grams::of("?!"), Grams::default());
    }

    /// Stored indexes and tombstones depend on these.
    #[test]
    fn hashes_never_change() {
        assert_eq!(
            (Grams::of("7").0[0].0, stable_hash(&["a", "b"])),
            (3_181_834_708, -3_264_140_503_589_324_406)
        );
    }
}
