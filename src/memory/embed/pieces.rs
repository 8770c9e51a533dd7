//! The model's tokenizer, from a vocabulary compiled once. Loading `tokenizer.json` itself takes
//! ten times as long as running the model.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use serde::Deserialize;
use spm_precompiled::Precompiled;

use crate::system::files;
use crate::text::message;

const MAX_TOKENS: usize = 128;
const START: u32 = 0;
const END: u32 = 2;
const UNKNOWN: u32 = 3;
/// Lower than any piece's log-probability.
const UNKNOWN_SCORE: f64 = -30.0;

pub struct Pieces {
    normaliser: Precompiled,
    /// From a piece to the bits of its score, above its id.
    vocabulary: fst::raw::Fst<Vec<u8>>,
}

#[derive(Deserialize)]
struct TokenizerFile {
    normalizer: Normalizer,
    model: Unigram,
}

#[derive(Deserialize)]
struct Normalizer {
    precompiled_charsmap: String,
}

#[derive(Deserialize)]
struct Unigram {
    vocab: Vec<(String, f32)>,
}

pub fn compile(tokenizer: &Path, target: &Path) -> Result<()> {
    let json = std::fs::read(tokenizer)
        .with_context(|| message!("cannot read tokenizer.json", "tokenizer.json を読めません"))?;
    let file: TokenizerFile = serde_json::from_slice(&json).with_context(|| {
        message!(
            "tokenizer.json is not a SentencePiece unigram model",
            "tokenizer.json が SentencePiece の unigram モデルではありません"
        )
    })?;
    let mut pieces: Vec<_> =
        file.model.vocab.into_iter().zip(0..).skip(UNKNOWN as usize + 1).collect();
    pieces.sort_by(|a, b| a.0.0.cmp(&b.0.0));
    let entries = pieces
        .into_iter()
        .map(|((piece, score), id)| (piece, u64::from(score.to_bits()) << 32 | id));
    let characters =
        base64::prelude::BASE64_STANDARD.decode(file.normalizer.precompiled_charsmap)?;
    files::write_atomically(&target.with_extension("map"), characters)?;
    files::write_atomically(
        &target.with_extension("fst"),
        fst::raw::Fst::from_iter_map(entries)?.as_bytes(),
    )
}

impl Pieces {
    pub fn open(compiled: &Path) -> Result<Self> {
        let read = |end| {
            std::fs::read(compiled.with_extension(end)).with_context(|| {
                message!("its vocabulary is not compiled", "語彙がコンパイルされていません")
            })
        };
        let characters = read("map")?;
        ensure!(!characters.is_empty(), message!("its vocabulary is empty", "語彙が空です"));
        Ok(Self {
            normaliser: Precompiled::from(&characters)?,
            vocabulary: fst::raw::Fst::new(read("fst")?)?,
        })
    }

    pub fn encode(&self, text: &str) -> Vec<u32> {
        let normal = self.normaliser.normalize_string(text);
        let words = normal.split_whitespace().flat_map(|word| self.likeliest(&format!("▁{word}")));
        [START].into_iter().chain(words.take(MAX_TOKENS - 2)).chain([END]).collect()
    }

    /// The division of a word into pieces with the highest probability.
    fn likeliest(&self, word: &str) -> Vec<u32> {
        // For each end: the best score up to there, and the start and id of the last piece.
        let mut best = vec![(f64::NEG_INFINITY, 0, UNKNOWN); word.len() + 1];
        best[0].0 = 0.0;
        for (start, first) in word.char_indices() {
            let so_far = best[start].0;
            let mut offer = |end: usize, score: f64, id: u32| {
                if so_far + score > best[end].0 {
                    best[end] = (so_far + score, start, id);
                }
            };
            offer(start + first.len_utf8(), UNKNOWN_SCORE, UNKNOWN);
            let mut node = self.vocabulary.root();
            let mut output = fst::raw::Output::zero();
            for (end, byte) in (start + 1..).zip(word[start..].bytes()) {
                let Some(step) = node.find_input(byte).map(|index| node.transition(index)) else {
                    break;
                };
                node = self.vocabulary.node(step.addr);
                output = output.cat(step.out);
                if node.is_final() {
                    let entry = output.cat(node.final_output()).value();
                    offer(end, f32::from_bits((entry >> 32) as u32).into(), entry as u32);
                }
            }
        }
        let ends = std::iter::successors(Some(word.len()), |end| {
            Some(best[*end].1).filter(|start| *start > 0)
        });
        let mut ids: Vec<u32> = ends.map(|end| best[end].2).collect();
        ids.dedup_by(|a, b| (*a, *b) == (UNKNOWN, UNKNOWN));
        ids.reverse();
        ids
    }
}
