//! The check that spares a task with `--if-failing` its agent.

use anyhow::Result;

use super::context::SliceContext;
use super::{branch, confine, prove};
use crate::night::context::Context;
use crate::proof::unexcused;
use crate::system::files;
use crate::task::Task;

/// Whether the check passes where `task` would begin. Its first slice reuses the run.
pub fn passes(night: Context, task: &Task) -> Result<bool> {
    let base = branch::starting_commit(night, task)?;
    // Slice 0 is no slice, so these logs stay apart.
    let context = SliceContext::new(night, task, 0)?;
    // An audit can come to fail on the same commit.
    files::remove(&prove::base_file(night.paths, task))?;
    let scope = confine::scope(&context, task, &base)?;
    let result = prove::prover(&context, task, scope).on_base(&base)?;
    Ok(unexcused(&result, &task.spec.known_failing).is_none())
}
