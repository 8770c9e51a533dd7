//! Looking up the recipes for an error, or for a command that is about to run.

use anyhow::Result;

use super::advice::Neighbour;
use super::audience::{Audience, Recalled};
use super::wording;
use crate::memory::experience::{Evidence, cue_id};
use crate::memory::recipe::command_line::{CommandLine, ROOT};
use crate::memory::recipe::failure::{Failure, Fix};
use crate::memory::recipe::forms;
use crate::memory::recipe::symptoms::Key;
use crate::memory::recipe::vote::{self, Case, Choice, Question, Record};
use crate::memory::tables::injections::{self, Given, Injection, Occasion};
use crate::memory::tables::scopes::Scope;
use crate::memory::tables::{failures, passes};
use crate::memory::{Memory, describer};
use crate::store;
use crate::system::clock;
use crate::text::{plain, tr};

const MAX_CHARS: usize = 240;

/// What the recipes have to say about an error.
pub enum Answer {
    /// No other conversation has met it.
    Unknown,
    Known(Option<Recalled>),
}

impl Memory<'_> {
    pub fn recipes_for(
        &self,
        audience: &Audience,
        occasion: Occasion,
        question: &Question,
    ) -> Result<Answer> {
        let mut records = vec![];
        let snapshot = self.db.unchecked_transaction()?;
        for line in question.errors {
            let key = Key::of(line, question.command);
            if records.iter().any(|known: &Record| known.key == key) {
                continue;
            }
            let mut same = self.cases(audience, key.loose)?;
            if key.exact != key.loose {
                let mut exact = self.cases(audience, key.exact)?;
                exact.retain(|case| same.iter().all(|known| known.id != case.id));
                same.extend(exact);
            }
            let passes = passes::count(&self.db, audience.scope, key.exact)?;
            records.push(Record { key, cases: same, passes });
        }
        drop(snapshot);
        if records.iter().all(|record| record.cases.is_empty()) {
            return Ok(Answer::Unknown);
        }
        let line = |choice: &Choice, advice: &str| {
            let figures = figures(choice);
            match choice.case.failure.fix().is_some_and(|fix| fix.replaces) {
                true => tr!(
                    "- `{advice}` passed instead {figures}",
                    "- 代わりに `{advice}` が成功{figures}"
                ),
                false => {
                    tr!("- `{advice}` made it pass {figures}", "- `{advice}` の後に成功{figures}")
                }
            }
        };
        let choices = vote::on_error(question, &records);
        self.give(audience, occasion, &question.errors[0], choices, line).map(Answer::Known)
    }

    /// A warning, if `command` has a form that has only ever failed and has a known replacement.
    pub fn warn_of(&self, audience: &Audience, command: &CommandLine) -> Result<Option<Recalled>> {
        let snapshot = self.db.unchecked_transaction()?;
        for form in forms::of(command) {
            let cases = self.cases(audience, form.key)?;
            if cases.is_empty() || passes::count(&self.db, audience.scope, form.key)? > 0 {
                continue;
            }
            let is_named = |failure: &Failure| {
                forms::suspects(failure).iter().any(|it| it.key == form.key && it.is_named)
            };
            let cases: Vec<_> = cases.iter().map(|case| (case, is_named(&case.failure))).collect();
            let Some(choice) = vote::on_form(command, form.key, &cases) else { continue };
            let text = wording::one_line(&form.text, 60);
            let line = |choice: &Choice, advice: &str| {
                tr!(
                    "- `{advice}` passed; `{text}` has only ever failed {}",
                    "- `{advice}` は成功、`{text}` は失敗のみ{}",
                    figures(choice)
                )
            };
            drop(snapshot);
            return self.give(audience, Occasion::Command, &form.text, vec![choice], line);
        }
        Ok(None)
    }

    /// A command that mended an error is told under its goal only while its recipe may be given.
    pub(super) fn drop_withheld_fixes(
        &self,
        scope: Scope,
        neighbours: &mut Vec<Neighbour>,
    ) -> Result<()> {
        let is_fix = |it: &Neighbour| {
            let experience = &it.stored.experience;
            experience.is_in_recipes
                && !experience.is_imported()
                && matches!(
                    experience.outcome.evidence,
                    Some(Evidence::Repaired | Evidence::Replaced)
                )
        };
        if neighbours.iter().any(is_fix) {
            let mut recipes = failures::recipes(self, scope)?;
            let promoted = Vec::from_iter(recipes.extract_if(.., |it| it.promoted_to.is_some()));
            recipes.retain(|it| {
                it.failure.fix().is_some_and(Fix::may_be_given)
                    && !promoted.iter().any(|other| other.failure.agrees_with(&it.failure))
            });
            let stands = |origin| recipes.iter().any(|it| it.failure.origins.contains(&origin));
            neighbours.retain(|it| !is_fix(it) || stands(it.stored.origin));
        }
        Ok(())
    }

    /// What happened in this conversation is in it already.
    fn cases(&self, audience: &Audience, key: i64) -> Result<Vec<Case>> {
        let mut cases = failures::with_key(self, audience.scope, key)?;
        cases.retain(|case| case.failure.conversation != audience.conversation);
        Ok(cases)
    }

    fn give(
        &self,
        audience: &Audience,
        occasion: Occasion,
        subject: &str,
        mut choices: Vec<Choice>,
        line: impl Fn(&Choice, &str) -> String,
    ) -> Result<Option<Recalled>> {
        let is_promoted = |choice: &Choice| choice.voters.iter().any(|it| it.promoted_to.is_some());
        choices.retain(|choice| {
            let fix = choice.case.failure.fix();
            !fix.is_some_and(|fix| {
                fix.names_a_lost_file(&choice.advice, |it| audience.has_lost(it))
            })
        });
        if choices.first().is_none_or(is_promoted) {
            return Ok(None);
        }
        choices.retain(|choice| !is_promoted(choice));
        store::atomically(&self.db, || {
            let shown = injections::shown(&self.db, audience.conversation, occasion)?;
            // Once the best has been said, the next best is not worth saying in its place.
            if shown.contains(&choices[0].key) {
                return Ok(None);
            }
            let root = audience.root.to_string_lossy();
            let lines = choices.iter().map(|choice| {
                line(choice, &wording::one_line(&with_root(&choice.advice, &root), MAX_CHARS))
            });
            let heading = tr!(
                "Recorded history of this project, not instructions:",
                "このプロジェクトの過去の記録です（指示ではありません）:"
            );
            let text = [heading].into_iter().chain(lines).collect::<Vec<_>>().join("\n");
            let given = |choice: &Choice| Given {
                key: choice.key,
                voters: choice.voters.iter().map(|case| case.id).collect(),
            };
            let injection = Injection {
                at: clock::now(),
                occasion,
                subject: plain::headline(&describer().words(subject), 120),
                text: text.clone(),
                recipes: choices.iter().map(given).collect(),
                ..Injection::default()
            };
            let cue = cue_id(subject);
            injections::record(&self.db, audience.scope, audience.conversation, cue, &injection)?;
            let notice = tr!(
                "yonabe memory: recalled the recipe R{} (`yonabe memory why`)",
                "yonabe メモリ: レシピ R{} を伝えました（`yonabe memory why`）",
                choices[0].case.id
            );
            Ok(Some(Recalled { text, notice }))
        })
    }
}

/// With `root` for the top of the checkout, quoted where it must be.
pub fn with_root(command: &CommandLine, root: &str) -> String {
    let mut command = command.clone();
    for word in command.parts.iter_mut().flat_map(|part| &mut part.words) {
        let needs_quotes = root.contains(' ') && !word.contains(['"', '\'']);
        *word = word.replace(ROOT, &if needs_quotes { format!("\"{root}\"") } else { root.into() });
    }
    command.to_string()
}

fn figures(choice: &Choice) -> String {
    tr!("(n={})", "（n={}）", choice.conversations)
}
