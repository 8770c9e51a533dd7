//! Which tests passed, from JUnit XML. A mined task's `grade.py` reads it the same way.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use roxmltree::{Document, Node};

use crate::system::files;

/// Of two results under one name, the worse counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestStatus {
    Passed,
    /// It passed only when the runner tried it again.
    Flaky,
    Skipped,
    Failed,
}

pub type TestResults = BTreeMap<String, TestStatus>;

/// From all reports in `folder`. One that a crash has cut short says nothing.
pub fn read(folder: &Path) -> Result<TestResults> {
    let mut results = TestResults::new();
    for name in files::tree(folder)? {
        add(&String::from_utf8_lossy(&std::fs::read(folder.join(name))?), &mut results);
    }
    Ok(results)
}

fn add(xml: &str, results: &mut TestResults) {
    let Ok(report) = Document::parse(xml) else { return };
    for case in report.descendants().filter(|node| node.has_tag_name("testcase")) {
        let parts =
            ["classname", "name"].map(|name| case.attribute(name).filter(|part| !part.is_empty()));
        let id = parts.into_iter().flatten().collect::<Vec<_>>().join("::");
        let status = case.children().map(status_of).max().unwrap_or(TestStatus::Passed);
        results.entry(id).and_modify(|known| *known = status.max(*known)).or_insert(status);
    }
}

fn status_of(remark: Node) -> TestStatus {
    match remark.tag_name().name() {
        "failure" | "error" => TestStatus::Failed,
        "skipped" => TestStatus::Skipped,
        "flakyFailure" | "flakyError" => TestStatus::Flaky,
        _ => TestStatus::Passed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_report_is_read() {
        let mut results = TestResults::new();
        for xml in [
            r#"<testsuites><testsuite name="pytest">
                 <testcase classname="tests.test_a" name="test_x[1&amp;2]"/>
                 <testcase classname="" name="tests.test_b"><error message="collection"/></testcase>
                 <testcase classname="tests.test_a" name="test_y"><skipped/></testcase>
               </testsuite></testsuites>"#,
            r#"<testsuites name="nextest-run"><testsuite>
                 <testcase name="a::b" classname="shop::cli">
                   <flakyFailure/><system-out>failure</system-out>
                 </testcase>
               </testsuite></testsuites>"#,
            r#"<testsuite>
                 <testcase classname="cart adds" name="cart adds"><failure>no</failure></testcase>
                 <testcase classname="cart adds" name="cart adds"></testcase>
               </testsuite>"#,
            r#"<testsuite><testcase classname="cut" name="short"/>"#,
        ] {
            add(xml, &mut results);
        }
        let found: Vec<String> =
            results.iter().map(|(id, status)| format!("{id} {status:?}")).collect();
        let expected = [
            "cart adds::cart adds Failed",
            "shop::cli::a::b Flaky",
            "tests.test_a::test_x[1&2] Passed",
            "tests.test_a::test_y Skipped",
            "tests.test_b Failed",
        ];
        assert_eq!(found, expected);
    }
}
