//! What keeps happening in a project.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;

use crate::memory::Memory;
use crate::memory::heuristics::error_line;
use crate::memory::tables::scopes::Scope;

pub struct RecurringError {
    /// Cleaned, as for a model.
    pub line: String,
    pub conversations: usize,
    /// An action after which it went away.
    pub fix: Option<String>,
}

impl Memory<'_> {
    /// The errors that more than one conversation has met from `since` on, the commonest first.
    pub fn recurring_errors(&self, scope: Scope, since: Timestamp) -> Result<Vec<RecurringError>> {
        let mut by_error = BTreeMap::<String, (RecurringError, BTreeSet<String>)>::new();
        for stored in self
            .experiences(scope, u32::MAX)?
            .into_iter()
            .filter(|stored| stored.experience.timestamp >= since)
        {
            let experience = &stored.experience;
            let Some(error) =
                experience.outcome.error_summary.as_ref().or(experience.state.error.as_ref())
            else {
                continue;
            };
            let first = || {
                (
                    RecurringError {
                        line: error_line::cleaned(error),
                        conversations: 0,
                        fix: None,
                    },
                    BTreeSet::new(),
                )
            };
            let (known, conversations) =
                by_error.entry(error_line::normalised(error)).or_insert_with(first);
            // An imported experience is of no conversation, and counts by itself.
            conversations.insert(
                Some(experience.conversation.clone())
                    .filter(|name| !name.is_empty())
                    .unwrap_or(stored.id.to_string()),
            );
            known.conversations = conversations.len();
            if experience.advice() == Some(true) && experience.action.may_be_given() {
                known.fix.get_or_insert(experience.action.label());
            }
        }
        let mut errors: Vec<RecurringError> = by_error
            .into_values()
            .map(|(error, _)| error)
            .filter(|error| error.conversations > 1)
            .collect();
        errors.sort_by_key(|error| std::cmp::Reverse(error.conversations));
        Ok(errors)
    }
}
