//! An OpenAI-compatible endpoint, and embeddings from one.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Haste;
use crate::memory::Memory;
use crate::quota::ledger::Budget;
use crate::store;
use crate::system::{clock, http};
use crate::text::grams::stable_hash;
use crate::text::{ProblemKind, message, tr};

const OPENAI: &str = "https://api.openai.com/v1";
const PURPOSE: &str = "memory:embedding";
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Endpoint {
    base: String,
    key: Option<String>,
}

pub struct Embeddings<'a> {
    memory: &'a Memory<'a>,
    endpoint: Endpoint,
}

#[derive(Deserialize)]
struct Item {
    index: Option<usize>,
    embedding: Vec<f32>,
}

impl Endpoint {
    pub fn new(base: &str, key_variable: &str) -> Result<Self> {
        let base = base
            .trim_end_matches('/')
            .trim_end_matches("/embeddings")
            .trim_end_matches("/chat/completions");
        let key = std::env::var(key_variable).ok().filter(|key| !key.is_empty());
        if key.is_none() && base == OPENAI {
            return Err(ProblemKind::Config.error(
                tr!(
                    "{key_variable} is not set, so {OPENAI} cannot be used",
                    "{key_variable} が未設定のため {OPENAI} を使えません"
                ),
                tr!(
                    "set it, or name another endpoint under [memory]",
                    "設定するか、[memory] で別のエンドポイントを指定してください"
                ),
            ));
        }
        Ok(Self { base: base.into(), key })
    }

    pub fn post(&self, path: &str, body: &Value, limit: Duration) -> Result<Value> {
        http::post_json(&format!("{}/{path}", self.base), self.key.as_deref(), body, limit)
    }
}

impl<'a> Embeddings<'a> {
    pub fn new(memory: &'a Memory<'a>) -> Result<Self> {
        let inherited = std::env::var("OPENAI_BASE_URL").ok().filter(|base| !base.is_empty());
        let base =
            memory.settings().embedding_endpoint.clone().or(inherited).unwrap_or(OPENAI.into());
        Ok(Self { memory, endpoint: Endpoint::new(&base, &memory.settings().api_key_env)? })
    }

    pub fn id(&self) -> i64 {
        stable_hash(&[&self.endpoint.base, &self.memory.settings().embedding_model])
    }

    pub fn embed(&self, texts: &[&str], haste: Haste) -> Result<Vec<Vec<f32>>> {
        let settings = self.memory.settings();
        let price = |tokens: f64| tokens * settings.embedding_usd_per_mtok / 1e6;
        // No token is shorter than a byte.
        let cap_usd = price(texts.iter().map(|text| text.len() as f64).sum());
        let ledger = store::open_briefly(&self.memory.paths.store())?;
        let entry = Budget::exactly(PURPOSE, cap_usd)
            .reserve(&ledger, clock::now())?
            .context("no budget")?;

        let limit = if haste == Haste::Hurry {
            Duration::from_millis(settings.embedding_timeout_ms.into())
        } else {
            PATIENCE
        };
        let body =
            json!({"model": settings.embedding_model, "input": texts, "encoding_format": "float"});
        let answer = self.endpoint.post("embeddings", &body, limit);
        if answer.as_ref().is_err_and(http::was_not_served) {
            entry.settle(&ledger, 0.0)?;
        }
        let mut answer = answer?;
        if let Some(tokens) = answer["usage"]["total_tokens"].as_f64() {
            entry.settle(&ledger, price(tokens))?;
        }
        let data = answer.get_mut("data").map(Value::take).unwrap_or_default();
        let mut items: Vec<Item> = serde_json::from_value(data).ok().with_context(|| {
            message!(
                "the endpoint's answer has no embeddings",
                "エンドポイントの応答に埋め込みがありません"
            )
        })?;
        ensure!(
            items.len() == texts.len(),
            "the endpoint gave {} embeddings for {} texts",
            items.len(),
            texts.len()
        );
        items.sort_by_key(|item| item.index);
        Ok(items.into_iter().map(|item| item.embedding).collect())
    }
}
