//! A proof in words, for the PR, the terminal and the next slice.

use crate::check::screenshots::MAX_COUNT;
use crate::task::proof::{Counts, Hold, Kind, TestReport};
use crate::task::{Proof, Strength};
use crate::text::plain::listing;
use crate::text::{tr, trn};

type Quote = fn(&str) -> String;

/// Why work with this proof is verified, or is not. It goes on from a word for the status.
pub fn grounds(proof: &Proof, is_refactor: bool, quote: Quote) -> String {
    let empty = TestReport::default();
    let tests = proof.tests.as_ref().unwrap_or(&empty);
    match (proof.strength(), proof.kind) {
        (Strength::ProvesChange, Some(Kind::Tests)) => trn!(
            tests.red_to_green_count,
            "the runner saw {} test fail without this change's code and pass with it.",
            "the runner saw {} tests fail without this change's code and pass with it.",
            "この変更のコードがなければ失敗し、あれば成功するテスト {} 件を\
             ランナーが確認しました。",
            tests.red_to_green_count
        ),
        (Strength::ProvesChange, _) => tr!(
            "the check fails without this change and passes with it. This is the weaker kind of \
             proof: an exit code, and no named test.",
            "チェックはこの変更がなければ失敗し、あれば成功します。\
             終了コードだけでテスト名のない、弱いほうの証拠です。"
        ),
        (Strength::NothingBroke, _) if is_refactor => tr!(
            "this is a refactor, and the runner saw the check pass.",
            "リファクタリングであり、ランナーがチェックの成功を確認しました。"
        ),
        (Strength::NothingBroke, _) if !tests.unstable.is_empty() => tr!(
            "the tests that went from red to green did not do so a second time.",
            "失敗から成功に変わったテストが、再実行では同じ結果になりませんでした。"
        ),
        (Strength::NothingBroke, _) if !proof.on_base.passed() && proof.on_commit.passed() => tr!(
            "the check passes, but no test and no exit code shows that the code is why.",
            "チェックは成功しますが、コードのおかげだと示すテストも終了コードもありません。"
        ),
        (Strength::NothingBroke, _) => tr!(
            "the check passes, but proves only that nothing broke.",
            "チェックは成功しますが、壊れていないことしか示せません。"
        ),
        (Strength::StillFailing, _) => tr!(
            "tests fail before and after this change: {}. `known_failing` would let it be \
             verified.",
            "変更の前後どちらでも失敗するテストがあります: {}。`known_failing` \
             に挙げれば検証済みにできます。",
            listing(&tests.still_failing, quote)
        ),
        (Strength::BreaksBaseTests, _) => tr!(
            "the base's tests no longer hold as it wrote them: {}.",
            "ベースのテストが、元の形のままでは通りません: {}。",
            listing(&proof.broken, quote)
        ),
        (Strength::ImportsCheckout, _) => tr!(
            "the check imports the repository's own checkout, and so says nothing of this commit.",
            "チェックが手元のチェックアウトを import しているため、このコミットの検証になりません。"
        ),
        (Strength::Fails, _) => tr!("the check fails.", "チェックが失敗します。"),
    }
}

/// A line for each thing that there is to say of its tests and hunks.
pub fn facts(proof: &Proof, quote: Quote) -> Vec<String> {
    let line = |(label, names): (String, &[String])| {
        (!names.is_empty()).then(|| format!("{label}: {}", listing(names, quote)))
    };
    let mut lines = vec![];
    if let Some(tests) = &proof.tests {
        lines.extend(line((tr!("Red to green", "失敗から成功へ"), &tests.red_to_green)));
        let [before, after] = [tests.before, tests.after].map(counts);
        lines.push(tr!(
            "Tests before: {before}. After: {after}.",
            "変更前: {before}。変更後: {after}。"
        ));
        let lists: [(String, &[String]); 8] = [
            (tr!("Failing", "失敗"), &tests.failing),
            (tr!("Failing before and after", "変更の前後とも失敗"), &tests.still_failing),
            (tr!("Still failing, as excused", "既知の失敗として除外"), &tests.known_failing),
            (tr!("Not the same twice", "再実行で結果が変化"), &tests.unstable),
            (tr!("Rewritten, as the old form fails", "書き直し（元の形は失敗）"), &tests.rewritten),
            (tr!("Removed", "削除"), &tests.removed),
            (tr!("Skipped", "スキップ"), &tests.skipped),
            (tr!("Changed", "変更"), &tests.changed),
        ];
        lines.extend(lists.into_iter().filter_map(line));
    }
    lines.extend(line((
        tr!(
            "Look here first, as no test notices it",
            "どのテストも気づかない箇所（まずここを確認）"
        ),
        &proof.hunks_that_are(Hold::Unnoticed),
    )));
    lines.extend(hunk_counts(proof));
    let count = proof.screenshots.len();
    lines.extend((count > 0).then(|| {
        tr!(
            "Screenshots: {count}, which {} shows before and after.",
            "スクリーンショット: {count} 枚。{} で変更の前後を比べられます。",
            quote("yonabe review")
        )
    }));
    lines.extend((count >= MAX_COUNT).then(|| {
        tr!(
            "Only a run's first {MAX_COUNT} screenshots are looked at.",
            "確認するスクリーンショットは、各実行の最初の {MAX_COUNT} 枚だけです。"
        )
    }));
    let has = |hold| proof.hunks.iter().any(|hunk| hunk.hold == hold);
    if proof.kind == Some(Kind::Tests) && has(Hold::NeededToBuild) && !has(Hold::Held) {
        lines.push(tr!(
            "The tests were seen only to need the new code to build. Read what they assert.",
            "確認できたのは、テストのビルドに新しいコードが要ることだけです。\
             アサーションを読んでください。"
        ));
    }
    lines
}

fn hunk_counts(proof: &Proof) -> Option<String> {
    let holds = [Hold::Held, Hold::NeededToBuild, Hold::Unnoticed, Hold::NotTried].into_iter();
    let parts = holds.filter_map(|hold| {
        let count = proof.hunks_that_are(hold).len();
        let words = hold.words();
        (count > 0).then(|| tr!("{count} {words}", "{words} {count} 個"))
    });
    let parts = parts.collect::<Vec<_>>().join(&tr!(", ", "、"));
    (!parts.is_empty()).then(|| tr!("Hunks of code: {parts}.", "コードのハンク: {parts}。"))
}

fn counts(counts: Option<Counts>) -> String {
    match counts {
        None => tr!("none ran", "実行なし"),
        Some(Counts { passed, failed, skipped }) => tr!(
            "{passed} passed, {failed} failed, {skipped} skipped",
            "成功 {passed}、失敗 {failed}、スキップ {skipped}"
        ),
    }
}
