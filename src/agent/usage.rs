//! What a run has used: dollars, tokens and quota.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub usd: f64,
    pub basis: CostBasis,
    /// False on a subscription, where dollars are only the API's equivalent. `None` if the run
    /// has shown neither.
    pub billed: Option<bool>,
}

/// What pays for a run in place of the subscription, each with where it is set.
#[derive(Clone, Debug, PartialEq)]
pub enum Payer {
    Key(String),
    /// A cloud or another provider that the person has chosen.
    Provider(String),
    /// One that only the work's own files name.
    ForeignProvider(String),
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            usd: self.usd + other.usd,
            basis: if self.basis == other.basis { self.basis } else { CostBasis::Estimated },
            billed: self
                .billed
                .max(other.billed)
                .filter(|billed| *billed || self.billed == other.billed),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CostBasis {
    Reported,
    Estimated,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    /// Without the cached ones.
    pub input: u64,
    pub cached_input: u64,
    pub output: u64,
}

impl std::ops::Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input + other.input,
            cached_input: self.cached_input + other.cached_input,
            output: self.output + other.output,
        }
    }
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug)]
pub struct Prices {
    pub input: f64,
    pub cached_input: f64,
    pub output: f64,
}

impl Prices {
    pub fn of(self, tokens: Tokens) -> f64 {
        let input = tokens.input as f64 * self.input;
        let cached_input = tokens.cached_input as f64 * self.cached_input;
        (input + cached_input + tokens.output as f64 * self.output) / 1e6
    }
}

/// How much of one of the subscription's windows is used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct QuotaWindow {
    pub span: Span,
    pub used_percent: f64,
    pub resets_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::IntoStaticStr, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Span {
    FiveHour,
    SevenDay,
}
