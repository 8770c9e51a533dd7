//! Finding a task's fail-to-pass and pass-to-pass tests, by running them before and after the
//! change.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Rejection;
use crate::check::{CheckResult, TestResults, TestStatus};
use crate::study::tasks::copy::WorkingCopy;
use crate::study::tasks::verify::Lists;
use crate::text::plain;

pub struct Sorted {
    pub lists: Lists,
    pub flaky: usize,
}

/// Each side is run `runs` times, and a test whose result varies is dropped.
pub fn sort(copy: &WorkingCopy, runs: u32) -> Result<Result<Sorted, Rejection>> {
    let before = |with_hidden: bool| {
        copy.rewind()?;
        anyhow::Ok(copy.test(with_hidden)?.tests)
    };
    let after = || {
        copy.rewind()?;
        copy.apply_solution()?;
        copy.test(true)
    };
    let CheckResult { tests: first, run, .. } = after()?;
    let without_junit = copy.reported()?.is_empty();
    let output = || plain::tail(&run.output, 400).into_owned();
    // A file that cannot be imported is reported as one failed test.
    if !first.values().any(|status| status.is_green()) {
        return Ok(Err(Rejection::NoReport(output())));
    }
    let mut afters = vec![first];
    let mut befores = vec![before(true)?];
    if lists(&afters, &befores, &TestResults::new()).lists.f2p_node_ids.is_empty() {
        let fails = afters[0].values().any(|status| *status == TestStatus::Failed);
        return Ok(Err(if fails {
            Rejection::FailsAfterToo(output())
        } else {
            Rejection::NothingFailsBefore
        }));
    }
    // New tests that do not compile take the old ones with them, and those are no work for the
    // agent.
    let has_vanished = afters[0].keys().any(|id| !befores[0].contains_key(id));
    let untouched = if has_vanished { before(false)? } else { TestResults::new() };
    for _ in 1..runs {
        befores.push(before(true)?);
    }
    for _ in 1..runs {
        afters.push(after()?.tests);
    }
    let sorted = Some(lists(&afters, &befores, &untouched))
        .filter(|sorted| !sorted.lists.f2p_node_ids.is_empty());
    let mut sorted = sorted.unwrap_or_else(|| lists(&afters, &befores, &TestResults::new()));
    sorted.lists.without_junit = without_junit;
    Ok(if sorted.lists.f2p_node_ids.is_empty() {
        Err(Rejection::OnlyFlakyTests)
    } else {
        Ok(sorted)
    })
}

/// `untouched` is the run of the base's own tests.
fn lists(afters: &[TestResults], befores: &[TestResults], untouched: &TestResults) -> Sorted {
    let mut sorted = Sorted { lists: Lists::default(), flaky: 0 };
    for id in afters.iter().flat_map(TestResults::keys).collect::<BTreeSet<_>>() {
        let steady = |runs: &[TestResults]| {
            let status = runs[0].get(id).copied();
            (status != Some(TestStatus::Flaky)
                && runs.iter().all(|run| run.get(id).copied() == status))
            .then_some(status)
        };
        match (steady(befores), steady(afters)) {
            (None, _) | (_, None) => sorted.flaky += 1,
            (_, Some(after)) if after != Some(TestStatus::Passed) => {}
            (Some(Some(TestStatus::Passed)), _) => sorted.lists.p2p_node_ids.push(id.clone()),
            (Some(None), _) if untouched.get(id) == Some(&TestStatus::Passed) => {
                sorted.lists.p2p_node_ids.push(id.clone())
            }
            _ => sorted.lists.f2p_node_ids.push(id.clone()),
        }
    }
    sorted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_sorted_by_how_they_do_on_each_side() {
        let run = |passed: &str, failed: &str| -> TestResults {
            let with = |names: &str, status| {
                names.split_whitespace().map(|name| (name.into(), status)).collect::<Vec<_>>()
            };
            [with(passed, TestStatus::Passed), with(failed, TestStatus::Failed)]
                .concat()
                .into_iter()
                .collect()
        };
        let afters = [
            run("fixed kept new old coin dice", "broken"),
            run("fixed kept new old dice", "broken coin"),
        ];
        let befores =
            [run("kept", "fixed broken coin dice"), run("kept dice", "fixed broken coin")];
        let Sorted { lists, flaky } = lists(&afters, &befores, &run("old fixed", ""));
        assert_eq!(
            (lists.f2p_node_ids.join(" "), lists.p2p_node_ids.join(" "), flaky),
            ("fixed new".into(), "kept old".into(), 2)
        );
    }
}
