//! What a task must achieve, and how it is held to that: criteria and frozen tests.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::tr;

/// An acceptance criterion, with the viewpoints from which it is to be tested.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Criterion {
    /// What a user can observe once the work is done
    pub text: String,
    /// Usual cases to test
    #[serde(default)]
    pub normal: Vec<String>,
    /// Boundaries to test
    #[serde(default)]
    pub edge: Vec<String>,
    /// Wrong inputs and faults to test
    #[serde(default)]
    pub failure: Vec<String>,
}

/// The acceptance tests, which the runner saw fail before anything was implemented.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrozenTests {
    pub commit: String,
    pub paths: Vec<String>,
    /// The check failed without them too, and names no test that would tell why.
    pub failed_before: bool,
    /// The tests that failed, or their files if those did not load.
    #[serde(default)]
    pub tests: Vec<String>,
    /// The paths that the person lets the next slice change.
    #[serde(default)]
    pub may_amend: Vec<String>,
}

impl Criterion {
    /// As an item of a Markdown list. `quote` gets each of its texts.
    pub fn describe(&self, number: usize, quote: fn(&str) -> String) -> String {
        let kinds = [
            (tr!("normal", "正常系"), &self.normal),
            (tr!("edge", "境界"), &self.edge),
            (tr!("failure", "異常系"), &self.failure),
        ];
        let viewpoints = kinds.iter().flat_map(|(kind, all)| {
            all.iter().map(move |one| format!("\n    - {kind}: {}", quote(one)))
        });
        format!("{number}. {}{}", quote(&self.text), viewpoints.collect::<String>())
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.text]
            .into_iter()
            .chain(&mut self.normal)
            .chain(&mut self.edge)
            .chain(&mut self.failure)
    }
}

/// `None` for no criteria.
pub fn describe(criteria: &[Criterion], quote: fn(&str) -> String) -> Option<String> {
    let items = (1..).zip(criteria).map(|(number, criterion)| criterion.describe(number, quote));
    (!criteria.is_empty()).then(|| items.collect::<Vec<_>>().join("\n"))
}
