//! Tasks whose acceptance tests come first: freezing those once they fail, and keeping them so.

use anyhow::Result;

use super::verdict::Evidence;
use crate::night::Runner;
use crate::system::git::Git;
use crate::task::criteria::FrozenTests;
use crate::task::slices::Slice;
use crate::task::{Handoff, Outcome, Proof, Task, Warning};
use crate::text::tr;
use crate::workspace::Worktree;
use crate::workspace::changes::{self, Action};

/// What a slice that was to write the tests has come to, once it says that it has.
pub struct Judged {
    pub outcome: Outcome,
    pub handoff: Handoff,
    pub frozen: Option<FrozenTests>,
}

/// `usual` is the outcome that the slice would have in any other task. Pure.
pub fn judge(usual: Outcome, evidence: &Evidence, proof: Option<&Proof>) -> Option<Judged> {
    if !matches!(
        usual,
        Outcome::Verified | Outcome::Unverified | Outcome::FalseClaim | Outcome::Failure
    ) {
        return None;
    }
    let proof = proof?;
    let tests = evidence
        .changes
        .iter()
        .filter(|change| change.is_test() && change.action != Action::Deleted);
    let paths: Vec<String> = tests.map(|change| change.path.clone()).collect();
    let flaw = match () {
        () if paths.is_empty() => tr!(
            "No test file was added or changed.",
            "テストファイルが追加も変更もされていません。"
        ),
        () if proof.on_commit.passed() => tr!(
            "The check passes, so the tests prove nothing or the feature was implemented too.",
            "チェックが成功しています。テストが何も確かめていないか、機能まで実装されています。"
        ),
        () if proof.on_commit.exit_code.is_none_or(|code| code == 126 || code == 127)
            || proof.on_commit.timed_out =>
        {
            tr!(
                "The check did not fail: it could not run, or timed out.",
                "チェックは失敗したのではなく、実行できないか時間切れでした。"
            )
        }
        () => {
            let handoff = Handoff {
                reason: tr!(
                    "The acceptance tests are written, fail, and are now frozen.",
                    "受け入れテストを作成し、失敗を確認して固定しました。"
                ),
                next_step: tr!(
                    "Implement the goal, so that they pass as they are.",
                    "テストを変えずに通るよう、ゴールを実装してください。"
                ),
                ..Handoff::default()
            };
            return Some(Judged {
                outcome: Outcome::Deferred,
                handoff,
                frozen: Some(FrozenTests {
                    commit: proof.commit.clone(),
                    paths,
                    failed_before: !proof.on_base.passed(),
                }),
            });
        }
    };
    let next_step = tr!(
        "Leave only tests, which the check runs and which fail.",
        "チェックで実行され、失敗するテストだけを残してください。"
    );
    Some(Judged {
        outcome: Outcome::Failure,
        handoff: Handoff { reason: flaw, next_step, ..Handoff::default() },
        frozen: None,
    })
}

impl Runner<'_> {
    /// Undoes what the agent of `slice` did to the frozen tests. The person's own edits stay.
    pub fn restore_frozen_tests(&self, task: &mut Task, slice: &Slice) -> Result<Option<Warning>> {
        let (Some(frozen), Some(from), Some(work)) =
            (&task.progress.frozen_tests, &slice.from_commit, &task.progress.work)
        else {
            return Ok(None);
        };
        let repo = Git::at(&task.repo);
        let edited = changes::between(&repo, from, &work.head)?
            .into_iter()
            .filter(|change| change.action != Action::Added);
        let edited: Vec<String> =
            edited.map(|change| change.path).filter(|path| frozen.paths.contains(path)).collect();
        let Some(worktree) =
            Worktree::open(&repo, &self.paths.worktree(&task.id)).filter(|_| !edited.is_empty())
        else {
            return Ok(None);
        };
        worktree.restore(from, &edited)?;
        self.save_work(task, "Put back the frozen acceptance tests")?;
        Ok(Some(Warning::FrozenTestsRestored(edited)))
    }
}
