//! Choosing among the ways to run a repository's tests, by what each does when it is tried.

use anyhow::Result;

use super::outcome::{Miss, Outcome, Tried};
use crate::check::detect::{Part, Way};

/// A part whose tests could not be run.
#[derive(serde::Serialize)]
pub struct LeftOut {
    pub check: String,
    pub why: String,
}

/// One way for all the parts that have one, and why the others have none.
pub fn best(
    parts: &[Part],
    attempt: impl Fn(&Way) -> Result<Outcome>,
) -> Result<(Option<Tried>, Vec<LeftOut>)> {
    let mut chosen = vec![];
    let mut left_out = vec![];
    for part in parts {
        match best_of(part, &attempt)? {
            Ok(tried) => chosen.push(tried),
            Err(miss) => {
                left_out.push(LeftOut { check: part.ways[0].check.clone(), why: miss.why })
            }
        }
    }
    if chosen.len() < 2 {
        return Ok((chosen.pop(), left_out));
    }
    let (green, red): (Vec<_>, Vec<_>) = chosen.iter().partition(|tried| tried.failing.is_empty());
    let [green, red] = [green, red].map(|all| Vec::from_iter(all.iter().map(|tried| &tried.way)));
    Ok((attempt(&joined(&green, &red))?.ok(), left_out))
}

fn best_of(part: &Part, attempt: impl Fn(&Way) -> Result<Outcome>) -> Result<Outcome> {
    let mut first = part.ways[0].clone();
    let mut best = attempt(&first)?;
    let lacks_setup = |outcome: &Outcome| outcome.as_ref().is_err_and(|miss| miss.is_in_setup);
    if lacks_setup(&best) && part.other_setup.is_some() {
        first.setup = part.other_setup.clone();
        best = attempt(&first)?;
    }
    if lacks_setup(&best) {
        return Ok(best);
    }
    for way in &part.ways[1..] {
        if way.is_fallback && best.as_ref().is_ok_and(|best| best.failing.is_empty()) {
            continue;
        }
        if let Ok(other) = attempt(&Way { setup: first.setup.clone(), ..way.clone() })?
            && is_better(&other, &best)
        {
            best = Ok(other);
        }
    }
    Ok(best)
}

/// A check does not win by leaving out the tests that fail.
fn is_better(other: &Tried, best: &Outcome) -> bool {
    match best {
        Ok(best) => {
            let [ours, theirs] = [other, best].map(|tried| (tried.passed, tried.failing.len()));
            ours != theirs && ours.0 >= theirs.0 && ours.1 <= theirs.1
        }
        Err(Miss { passed, names_tests, .. }) => {
            other.passed * 2 >= *passed && (other.passed > 0 || !names_tests)
        }
    }
}

/// The `red` ones have tests that already fail. They come last, so that their exit code hides no
/// other's failure, and none keeps the next from running.
pub fn joined(green: &[&Way], red: &[&Way]) -> Way {
    let all = || green.iter().chain(red);
    let mut setups: Vec<&str> = all().filter_map(|way| way.setup.as_deref()).collect();
    setups.dedup();
    let as_one = |way: &&Way| match way.check.contains(';') && !way.check.starts_with('(') {
        true => format!("({})", way.check),
        false => way.check.clone(),
    };
    let mut checks: Vec<String> = green.iter().map(as_one).collect();
    if red.len() > 1 {
        let each: String = red.iter().map(|way| format!("{} || failed=1; ", as_one(way))).collect();
        checks.push(format!("(failed=0; {each}exit $failed)"));
    } else {
        checks.extend(red.iter().map(as_one));
    }
    Way {
        setup: (!setups.is_empty()).then(|| setups.join(" && ")),
        check: checks.join(" && "),
        junit: all().find_map(|way| way.junit.clone()),
        ..Way::default()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// A check is written as `PASSED/FAILED`, with `!` if it is a miss and `?` if it is a fallback.
    fn choose(setups: [&str; 2], checks: &str) -> (String, usize) {
        let ways = checks.split(' ').map(|check| Way {
            setup: Some(setups[0].into()),
            check: check.into(),
            is_fallback: check.starts_with('?'),
            ..Way::default()
        });
        let part = Part { ways: ways.collect(), other_setup: Some(setups[1].into()) };
        let attempts = RefCell::new(0);
        let outcome = best_of(&part, |way| {
            *attempts.borrow_mut() += 1;
            let counts = way.check.trim_matches(['?', '!']).split_once('/').unwrap();
            let [passed, failed]: [usize; 2] = [counts.0, counts.1].map(|it| it.parse().unwrap());
            let is_in_setup = way.setup.as_deref() == Some("bad");
            Ok(if is_in_setup || way.check.ends_with('!') {
                let names_tests = passed + failed > 0;
                Err(Miss { why: String::new(), passed, names_tests, is_in_setup })
            } else {
                let failing = vec![String::new(); failed];
                Ok(Tried { way: way.clone(), passed, failing, warnings: vec![] })
            })
        });
        (outcome.unwrap().map(|it| it.way.check).unwrap_or_default(), attempts.into_inner())
    }

    #[test]
    fn the_check_with_most_tests_is_chosen_in_few_attempts() {
        for (setups, checks, chosen, attempts) in [
            (["ok"; 2], "9/0 ?20/0", "9/0", 1),
            (["ok"; 2], "9/0 20/0", "20/0", 2),
            (["ok"; 2], "9/0 20/1", "9/0", 2),
            (["ok"; 2], "9/1 ?3/0", "9/1", 2),
            (["ok"; 2], "9/1 ?9/0 ?9/0", "?9/0", 2),
            (["ok"; 2], "90/60! ?5/0 ?80/0", "?80/0", 3),
            (["ok"; 2], "0/3! ?0/0", "", 2),
            (["ok"; 2], "0/0! ?0/0", "?0/0", 2),
            (["bad", "ok"], "0/0! ?4/0", "?4/0", 3),
            (["bad"; 2], "1/0 ?4/0", "", 2),
        ] {
            assert_eq!(choose(setups, checks), (chosen.into(), attempts), "{setups:?} {checks}");
        }
    }
}
