//! The embedders that add meaning to the built-in grams.

mod bert;
mod local;
mod openai;
mod pieces;

use anyhow::Result;

pub use openai::Endpoint;

use super::{Memory, Progress};
use crate::config;

pub enum Embedder<'a> {
    Local(Box<local::Model>),
    Openai(openai::Embeddings<'a>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Haste {
    /// A prompt is waiting.
    Hurry,
    Wait,
}

impl<'a> Embedder<'a> {
    /// The one in the settings, or `None` for `builtin`. It downloads and compiles nothing.
    pub fn at_hand(memory: &'a Memory<'a>) -> Result<Option<Self>> {
        Ok(match memory.settings().embedder {
            config::Embedder::Builtin => None,
            config::Embedder::Local => {
                Some(Self::Local(local::Model::open(memory.settings(), memory.paths)?.into()))
            }
            config::Embedder::Openai => Some(Self::Openai(openai::Embeddings::new(memory)?)),
        })
    }

    /// The same, after making a local model ready. Only with `download` is a missing one fetched.
    pub fn prepared(memory: &'a Memory<'a>, download: Option<Progress>) -> Result<Option<Self>> {
        if memory.settings().embedder == config::Embedder::Local {
            local::prepare(memory.settings(), memory.paths, download)?;
        }
        Self::at_hand(memory)
    }

    /// Differs for any two whose vectors cannot be compared.
    pub fn id(&self) -> i64 {
        match self {
            Self::Local(model) => model.id,
            Self::Openai(embeddings) => embeddings.id(),
        }
    }

    /// The cosine of the nearest among some unrelated texts.
    pub fn unrelated_cosine(&self) -> f32 {
        match self {
            Self::Local(_) => 0.5,
            Self::Openai(_) => 0.4,
        }
    }

    pub fn embed(&self, texts: &[&str], haste: Haste) -> Result<Vec<Vec<f32>>> {
        match self {
            Self::Local(model) => model.embed(texts),
            Self::Openai(embeddings) => embeddings.embed(texts, haste),
        }
    }
}
