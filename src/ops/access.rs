//! The refusal inside a slice.

use std::ops::Deref;

use anyhow::Result;

use super::{App, Caller};
use crate::agent;
use crate::day::launch::Launch;
use crate::exec;
use crate::night::SliceDir;
use crate::store::{backup, health};
use crate::text::{ProblemKind, tr};

/// Proof that this process was not started by a slice, or by any other unattended run.
#[derive(Clone, Copy)]
pub struct Permit(());

impl Permit {
    pub fn get() -> Result<Self> {
        if !is_inside_a_run() {
            return Ok(Self(()));
        }
        let hint = match SliceDir::around_us() {
            Some(_) => tr!(
                "end the slice with `yonabe done` or `yonabe defer`",
                "`yonabe done` か `yonabe defer` でスライスを終えてください"
            ),
            None => tr!(
                "an unattended run cannot use it; say in your answer what the person should do",
                "無人の実行からは使えません。ユーザーにしてほしいことは回答に書いてください"
            ),
        };
        Err(ProblemKind::Refused.error(
            tr!(
                "this command changes state, which is not allowed inside a slice",
                "このコマンドは状態を変更するため、スライスの中では使えません"
            ),
            hint,
        ))
    }

    /// For a decision that not even the agent of a conversation may make.
    pub fn for_the_person() -> Result<Self> {
        let permit = Self::get()?;
        if !agent::is_our_caller() && Launch::around_us().is_none() {
            return Ok(permit);
        }
        Err(ProblemKind::Refused.error(
            tr!(
                "only the person can approve a plan or review work, and this runs inside an agent",
                "計画の承認とレビューができるのはユーザーだけです。\
                 エージェントの中からは実行できません"
            ),
            tr!(
                "run it in a terminal of your own; a conversation's plan is approved in plan mode",
                "別のターミナルで実行してください。会話の計画はプランモードで承認できます"
            ),
        ))
    }
}

/// Reviews, briefs, the weekly job and grading are unattended too, but have no slice's folder.
fn is_inside_a_run() -> bool {
    SliceDir::around_us().is_some() || exec::is_unattended()
}

/// The [`App`] of one who may change tasks and plans: it takes a [`Permit`] and a sound store.
///
/// That check reads the whole store. `tick` and `start` have no time for it and take a bare
/// permit; the runner checks before each slice.
pub struct Writer(App);

impl Writer {
    pub fn open(caller: &dyn Caller) -> Result<Self> {
        Permit::get()?;
        let app = App::open(caller)?;
        health::ensure_sound(&app.db)?;
        Ok(Self(app))
    }
}

impl Deref for Writer {
    type Target = App;

    fn deref(&self) -> &App {
        &self.0
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // The change itself is stored, and `doctor` tells of backups that fail.
        let _ = backup::after_changes(&self.db);
    }
}
