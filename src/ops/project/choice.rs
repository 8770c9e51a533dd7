//! Choosing among the ways to run a repository's tests, by what each does when it is tried.

use anyhow::Result;

use crate::check::detect::{Part, Way};
use crate::check::{ALL_TESTS, without_parents};
use crate::night::base_trial::BaseTrial;
use crate::text::{plain, tr, trn};

/// With more, the machine lacks something, and a list of them would only hide that.
const MAX_FAILING: usize = 50;

/// A way that works, but perhaps for a few tests.
pub struct Tried {
    pub way: Way,
    pub passed: usize,
    pub failing: Vec<String>,
    pub warnings: Vec<String>,
}

/// Or why the way does not work.
type Outcome = Result<Tried, String>;

impl Tried {
    pub(super) fn of(way: &Way, BaseTrial { result, problems, warnings }: BaseTrial) -> Outcome {
        if !problems.is_empty() {
            return Err(problems.join("\n"));
        }
        let green = result.tests.iter().filter(|(_, status)| status.is_green());
        let passed = without_parents(green.map(|(name, _)| name.clone())).len();
        let failing = result.red();
        let has_few_failures = (1..=passed.min(MAX_FAILING)).contains(&failing.len())
            && !result.was_cut()
            && failing.iter().all(|test| test != ALL_TESTS);
        if result.passed() || has_few_failures {
            return Ok(Self { way: way.clone(), passed, failing, warnings });
        }
        Err(format!("{}\n{}", result.run.result(), plain::tail(&result.run.output, 600)))
    }

    pub fn summary(&self) -> String {
        let passed = self.passed;
        let failed = self.failing.len();
        match (passed, failed) {
            (0, _) => {
                tr!("It passes, and names no test.", "成功しました。テスト名は出力されません。")
            }
            (_, 0) => trn!(
                passed,
                "{passed} test passes.",
                "{passed} tests pass.",
                "テスト {passed} 件が成功しました。"
            ),
            _ => tr!(
                "Tests: {passed} passed, {failed} failed.",
                "テスト: 成功 {passed} 件、失敗 {failed} 件。"
            ),
        }
    }
}

/// One way for all the parts that have one, and why the others have none.
pub fn best(
    parts: &[Part],
    attempt: impl Fn(&Way) -> Result<Outcome>,
) -> Result<(Option<Tried>, Vec<(String, String)>)> {
    let mut chosen = vec![];
    let mut left_out = vec![];
    for part in parts {
        match best_of(part, &attempt)? {
            Ok(tried) => chosen.push(tried),
            Err(why) => left_out.push((part.ways[0].check.clone(), why)),
        }
    }
    if chosen.len() < 2 {
        return Ok((chosen.pop(), left_out));
    }
    let has_failures = chosen.iter().any(|tried| !tried.failing.is_empty());
    Ok((attempt(&joined(chosen.iter().map(|tried| &tried.way), has_failures))?.ok(), left_out))
}

/// The one under which most tests pass and, of equals, fewest fail.
fn best_of(part: &Part, attempt: impl Fn(&Way) -> Result<Outcome>) -> Result<Outcome> {
    let merit = |tried: &Tried| (tried.passed, std::cmp::Reverse(tried.failing.len()));
    let mut best = attempt(&part.ways[0])?;
    for way in &part.ways[1..] {
        if way.is_fallback && best.as_ref().is_ok_and(|best| best.failing.is_empty()) {
            continue;
        }
        if let Ok(other) = attempt(way)?
            && !best.as_ref().is_ok_and(|best| merit(best) >= merit(&other))
        {
            best = Ok(other);
        }
    }
    Ok(best)
}

/// With `goes_on`, a part that fails does not keep the next from running.
pub fn joined<'a>(ways: impl Iterator<Item = &'a Way> + Clone, goes_on: bool) -> Way {
    let mut setups: Vec<&str> = ways.clone().filter_map(|way| way.setup.as_deref()).collect();
    setups.dedup();
    let checks =
        ways.clone().map(|way| match way.check.contains(';') && !way.check.starts_with('(') {
            true => format!("({})", way.check),
            false => way.check.clone(),
        });
    let check = match goes_on {
        true => {
            checks.map(|check| format!("{check} || failed=1; ")).collect::<String>()
                + "exit ${failed:-0}"
        }
        false => checks.collect::<Vec<_>>().join(" && "),
    };
    Way {
        setup: (!setups.is_empty()).then(|| setups.join(" && ")),
        check,
        junit: ways.clone().find_map(|way| way.junit.clone()),
        ..Way::default()
    }
}
