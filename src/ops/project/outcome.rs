//! What came of trying one way to run the tests.

use anyhow::Result;

use crate::check::detect::Way;
use crate::check::{ALL_TESTS, SetupFailed, without_parents};
use crate::night::base_trial::{self, BaseTrial};
use crate::text::{plain, tr, trn};

/// With more, the machine lacks something, and a list of them would only hide that.
const MAX_FAILING: usize = 50;
const FIRST_LINES: usize = 5;
const LAST_LINES: usize = 8;

pub type Outcome = Result<Tried, Miss>;

/// A way that works, but perhaps for a few tests.
pub struct Tried {
    pub way: Way,
    pub passed: usize,
    pub failing: Vec<String>,
    pub warnings: Vec<String>,
}

/// A way that does not work.
#[derive(Default)]
pub struct Miss {
    pub why: String,
    pub passed: usize,
    pub names_tests: bool,
    pub is_in_setup: bool,
}

/// It fails only on Ctrl-C.
pub fn of(way: &Way, trial: Result<BaseTrial>) -> Result<Outcome> {
    let BaseTrial { result, problems, mut warnings } = match trial {
        Ok(trial) => trial,
        Err(error) => {
            let is_in_setup = error.is::<SetupFailed>();
            let why = shortened(&base_trial::problem(error)?);
            return Ok(Err(Miss { why, is_in_setup, ..Miss::default() }));
        }
    };
    let green = result.tests.iter().filter(|(_, status)| status.is_green());
    let passed = without_parents(green.map(|(name, _)| name.clone())).len();
    let failing = result.red();
    let has_few_failures = (1..=passed.min(MAX_FAILING)).contains(&failing.len())
        && !result.was_cut()
        && failing.iter().all(|test| test != ALL_TESTS);
    if problems.is_empty() && (result.passed() || has_few_failures) {
        warnings.extend(cautions(passed, &failing, &result.leftovers));
        return Ok(Ok(Tried { way: way.clone(), passed, failing, warnings }));
    }
    let why = problems.into_iter().next().unwrap_or_else(|| {
        let ending = match failing.is_empty() || result.tests.is_empty() {
            true => result.run.result(),
            false => counts(passed, failing.len()),
        };
        format!("{ending}\n{}", result.run.output)
    });
    let names_tests = !result.tests.is_empty() || failing.iter().any(|test| test != ALL_TESTS);
    Ok(Err(Miss { why: shortened(&why), passed, names_tests, is_in_setup: false }))
}

fn cautions(passed: usize, failing: &[String], leftovers: &[String]) -> Vec<String> {
    let nameless = (passed == 0).then(|| {
        tr!(
            "the check names no test: there is none yet, or its runner is not one that yonabe \
             reads, and work is then proven only by the exit code",
            "チェックがテスト名を出力しません。テストがまだないか、yonabe が読めないランナーです。\
             後者の場合、証明は終了コードだけで行います"
        )
    });
    let excused = (!failing.is_empty()).then(|| {
        tr!(
            "work can be verified while the known failing tests fail; once they pass, take them \
             out of known_failing",
            "既知の失敗のテストが失敗したままでも検証済みになります。\
             直ったら known_failing から外してください"
        )
    });
    let littered = (!leftovers.is_empty()).then(|| {
        tr!(
            "add to .gitignore what the check writes, or an agent that runs it may commit it: {}",
            "チェックが書き出すファイルを .gitignore に追加してください。\
             エージェントがコミットするおそれがあります: {}",
            plain::listing(leftovers, str::to_owned)
        )
    });
    [nameless, excused, littered].into_iter().flatten().collect()
}

/// An installer names the cause first, and a test runner last. The log has the rest.
fn shortened(text: &str) -> String {
    let mut lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    if lines.len() > FIRST_LINES + LAST_LINES + 1 {
        lines.splice(FIRST_LINES..lines.len() - LAST_LINES, ["…"]);
    }
    Vec::from_iter(lines.iter().map(|line| plain::head(line, 300))).join("\n")
}

fn counts(passed: usize, failed: usize) -> String {
    tr!("Tests: {passed} passed, {failed} failed.", "テスト: 成功 {passed} 件、失敗 {failed} 件。")
}

impl Tried {
    pub fn summary(&self) -> String {
        let passed = self.passed;
        match (passed, self.failing.len()) {
            (0, _) => {
                tr!("It passes, and names no test.", "成功しました。テスト名は出力されません。")
            }
            (_, 0) => trn!(
                passed,
                "{passed} test passes.",
                "{passed} tests pass.",
                "テスト {passed} 件が成功しました。"
            ),
            (_, failed) => counts(passed, failed),
        }
    }
}
