//! Which tests passed, from JUnit XML. A mined task's `grade.py` reads it the same way.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use roxmltree::{Document, Node};

use super::results::{Sightings, TestResults, TestStatus};
use crate::system::files;

/// From all reports in `folder`. One that a crash has cut short says nothing.
pub fn read(folder: &Path) -> Result<TestResults> {
    let mut results = TestResults::new();
    for report in files::plain_files(folder) {
        add(&String::from_utf8_lossy(&fs::read(report)?), &mut results);
    }
    Ok(results)
}

/// From the reports in `folder` that `glob` matches.
pub fn read_matching(folder: &Path, glob: &str) -> Result<TestResults> {
    let mut results = TestResults::new();
    for report in matching(folder, glob)? {
        add(&String::from_utf8_lossy(&fs::read(report)?), &mut results);
    }
    Ok(results)
}

/// A report that was committed, copied or left by an earlier run says nothing of this one.
pub fn remove_matching(folder: &Path, glob: &str) -> Result<()> {
    let is_report = |file: &PathBuf| {
        fs::read(file).is_ok_and(|xml| String::from_utf8_lossy(&xml).contains("<testcase"))
    };
    matching(folder, glob)?.into_iter().filter(is_report).try_for_each(|file| files::remove(&file))
}

fn matching(folder: &Path, glob: &str) -> Result<Vec<PathBuf>> {
    let glob = files::glob(glob)?;
    let paths = files::own_files(folder);
    Ok(paths.filter(|path| path.strip_prefix(folder).is_ok_and(|own| glob.is_match(own))).collect())
}

/// pytest's own report, under the names that its command line takes.
pub fn read_pytests(xml: &str, seen: &mut Sightings) {
    let Ok(report) = Document::parse(xml) else { return };
    for case in report.descendants().filter(|node| node.has_tag_name("testcase")) {
        let [file, class, name] =
            ["file", "classname", "name"].map(|name| case.attribute(name).unwrap_or_default());
        let status = case.children().map(status_of).max().unwrap_or(TestStatus::Passed);
        let module = file.trim_end_matches(".py").replace('/', ".");
        match class.strip_prefix(&module).unwrap_or(class).trim_start_matches('.') {
            _ if class.is_empty() && status == TestStatus::Failed => {
                seen.add_load_error(file.into())
            }
            _ if class.is_empty() => {}
            "" => seen.add(format!("{file}::{name}"), status),
            class => seen.add(format!("{file}::{}::{name}", class.replace('.', "::")), status),
        }
    }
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
