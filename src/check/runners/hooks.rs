//! The files in `hooks/`: putting them where a check loads them, and reading what they report.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::go;
use crate::check::results::{Sightings, TestStatus};
use crate::check::{Suite, junit};
use crate::exec::Policy;
use crate::system::{files, process};

const FILES: [(&str, &str); 13] = [
    ("wrapper.sh", include_str!("hooks/wrapper.sh")),
    ("node.cjs", include_str!("hooks/node.cjs")),
    ("report.cjs", include_str!("hooks/report.cjs")),
    ("node_test.cjs", include_str!("hooks/node_test.cjs")),
    ("jest.cjs", include_str!("hooks/jest.cjs")),
    ("vitest.mjs", include_str!("hooks/vitest.mjs")),
    ("playwright.cjs", include_str!("hooks/playwright.cjs")),
    ("python/sitecustomize.py", include_str!("hooks/sitecustomize.py")),
    ("python/yonabe_report.py", include_str!("hooks/yonabe_report.py")),
    ("python/yonabe_pytest.py", include_str!("hooks/yonabe_pytest.py")),
    ("python/yonabe_unittest.py", include_str!("hooks/yonabe_unittest.py")),
    ("python/yonabe-0.dist-info/METADATA", "Metadata-Version: 2.1\nName: yonabe\nVersion: 0\n"),
    ("python/yonabe-0.dist-info/entry_points.txt", "[pytest11]\nyonabe = yonabe_pytest\n"),
];
const WRAPPED: [&str; 9] =
    ["python", "python3", "pytest", "coverage", "uv", "poetry", "node", "go", "cargo"];
/// What pytest writes by itself, for when it is started in a way that loses the plugin.
const PYTEST_REPORT: &str = "pytest.xml";

pub struct Hooks {
    folder: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    Test(String, TestStatus),
    LoadError(String),
    Import(PathBuf),
}

/// `policy`, with the hooks in `folder` to read and their reports to write.
pub fn allowing_hooks(policy: Policy, folder: &Path) -> Result<Policy> {
    files::create_private_dir(&folder.join("reports"))?;
    Ok(policy.reading(folder).writing(&folder.join("reports")))
}

impl Hooks {
    /// Has `command`, which is to run in `root`, load them.
    pub fn install(suite: &Suite, root: &Path, command: &mut Command) -> Result<Self> {
        let folder = suite.scratch;
        for part in ["bin", "reports"] {
            files::make_empty(&folder.join(part))?;
        }
        files::create_private_dir(&folder.join("python/yonabe-0.dist-info"))?;
        // Left as they are, they stay in the interpreters' caches from run to run.
        for (name, text) in FILES.iter().filter(|(name, _)| !folder.join(name).exists()) {
            fs::write(folder.join(name), text)?;
        }
        fs::set_permissions(folder.join("wrapper.sh"), fs::Permissions::from_mode(0o700))?;
        for name in WRAPPED.into_iter().filter(|name| process::find(name).is_some()) {
            symlink("../wrapper.sh", folder.join("bin").join(name))?;
        }
        let checkout = files::resolve(suite.persons_checkout);
        let terms = json!({"root": root, "checkout": checkout, "only": suite.only});
        fs::write(folder.join("run.json"), terms.to_string())?;

        let node_hook = folder.join("node.cjs").to_string_lossy().replace('\\', "\\\\");
        // pytest expands the variable, which is set only for a pytest that a test starts.
        let xml = folder.join("reports/$YONABE_IN_TEST").join(PYTEST_REPORT);
        let pytest_flags = shell_words::join([
            &format!("--junitxml={}", xml.display()),
            "--override-ini=junit_family=xunit1",
            "--continue-on-collection-errors",
        ]);
        let go_flags = go::flags(suite.only);
        command
            .env("PATH", before("PATH", folder.join("bin")))
            .env("PYTHONPATH", before("PYTHONPATH", folder.join("python")))
            .env("YONABE_CHECKOUT", checkout)
            .env("PYTEST_ADDOPTS", after("PYTEST_ADDOPTS", &pytest_flags))
            .env("NODE_OPTIONS", after("NODE_OPTIONS", &format!("--require \"{node_hook}\"")))
            .env("GOFLAGS", after("GOFLAGS", &go_flags))
            .env("YONABE_GOFLAGS", go_flags)
            .env("CARGO_TERM_QUIET", "false")
            .env("NEXTEST_STATUS_LEVEL", "skip")
            .env_remove("YONABE_IN_TEST");
        Ok(Self { folder: folder.into() })
    }

    /// The files that are written as the check starts, and as Playwright's tests do.
    pub fn start_marks(&self) -> [PathBuf; 2] {
        ["run.json", "reports/playwright-started"].map(|name| self.folder.join(name))
    }

    pub fn is_named_in(&self, line: &str) -> bool {
        line.contains("generated xml file") && line.contains(&*self.folder.to_string_lossy())
    }

    /// The files that hold what `go test` and `cargo test` have printed.
    pub fn copied_outputs(&self) -> Vec<PathBuf> {
        self.reports("out")
    }

    fn reports(&self, ending: &str) -> Vec<PathBuf> {
        let files = files::plain_files(&self.folder.join("reports"));
        files.filter(|file| file.extension().is_some_and(|found| found == ending)).collect()
    }

    /// Returns the files that were imported from the person's checkout.
    pub fn collect(&self, seen: &mut Sightings) -> Result<BTreeSet<PathBuf>> {
        let mut imports = BTreeSet::new();
        for report in self.reports("jsonl") {
            // A kill may have cut the last line short.
            let text = fs::read(report)?;
            for record in text.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice) {
                match record {
                    Record::Test(name, status) => seen.add(name, status),
                    Record::LoadError(name) => seen.add_load_error(name),
                    Record::Import(file) => drop(imports.insert(file)),
                }
            }
        }
        if !seen.has_any(|name| name.contains(".py::") || name.ends_with(".py"))
            && let outermost = Path::new("$YONABE_IN_TEST").join(PYTEST_REPORT)
            && let Some(report) = self.reports("xml").iter().find(|it| it.ends_with(&outermost))
            && let Ok(xml) = fs::read_to_string(report)
        {
            junit::read_pytests(&xml, seen);
        }
        Ok(imports)
    }
}

/// The list of folders in `variable`, with `folder` in front.
fn before(variable: &str, folder: PathBuf) -> OsString {
    let mut list = folder.into_os_string();
    if let Some(theirs) = std::env::var_os(variable).filter(|theirs| !theirs.is_empty()) {
        list.extend([OsString::from(":"), theirs]);
    }
    list
}

/// The person's flags in `variable`, and then ours.
fn after(variable: &str, flags: &str) -> String {
    format!("{} {flags}", std::env::var(variable).unwrap_or_default()).trim_start().into()
}
