//! The results in a study's `cells` folder. Each is a file named by what it came from and its
//! repeat, and is written once.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::study::fault::CellFault;
use crate::study::input::{parse_json, read_file};
use crate::study::judge::Outcome;
use crate::system::files;
use crate::text::{message, tr};

const FINDINGS: &str = "expectations";
const CUT_OFF: &str = "cut-off-usd.txt";

/// One run of one task in one arm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Id {
    pub key: String,
    pub repeat: u32,
}

/// What a result must say of itself, to be of use without the study that made it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    pub task: String,
    pub task_digest: String,
    pub repository: Option<String>,
    /// `MODEL::EFFORT@KEY`.
    pub configuration: String,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub label: Label,
    pub at: Timestamp,
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// Whether a run has what an expectation looks for.
#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub is_found: bool,
    /// The grader's, as is the cost.
    pub reason: Option<String>,
    pub cost_usd: Option<f64>,
}

impl Finding {
    pub fn plain(is_found: bool) -> Self {
        Self { is_found, reason: None, cost_usd: None }
    }
}

pub struct Cells(PathBuf);

impl Cells {
    pub fn of(study: &Path) -> Self {
        Self(study.join("cells"))
    }

    pub fn logs(&self, id: &Id) -> PathBuf {
        self.0.join(&id.key).join(id.repeat.to_string())
    }

    pub fn diff(&self, id: &Id) -> PathBuf {
        self.logs(id).join("change.patch")
    }

    pub fn agent_log(&self, id: &Id) -> PathBuf {
        self.logs(id).join("agent.jsonl")
    }

    pub fn is_done(&self, id: &Id) -> bool {
        self.file(id).exists()
    }

    pub fn finish(&self, id: &Id, record: &Record) -> Result<()> {
        let write = || {
            files::create_private_dir(&self.logs(id))?;
            let mut file = tempfile::NamedTempFile::new_in(self.logs(id))?;
            writeln!(file, "{}", serde_json::to_string_pretty(record)?)?;
            file.as_file().sync_data()?;
            file.persist_noclobber(self.file(id))?;
            files::remove(&self.fault_file(id))
        };
        write().with_context(|| {
            message!("cannot write {}", "{} に書き込めません", self.file(id).display())
        })
    }

    /// The cell stays missing, so the next run tries it again.
    pub fn note_fault(&self, id: &Id, fault: &CellFault) -> Result<()> {
        files::write_atomically(&self.fault_file(id), serde_json::to_string(fault)?)
    }

    pub fn fault(&self, id: &Id) -> Result<Option<CellFault>> {
        // Version 0.1.0 stored the words.
        let parse = |text: String| serde_json::from_str(&text).unwrap_or(CellFault::Quoted(text));
        Ok(files::read_text(&self.fault_file(id))?.map(parse))
    }

    /// The budget ended this run at `cap_usd`.
    pub fn note_cut_off(&self, id: &Id, cap_usd: f64) -> Result<()> {
        files::write_atomically(&self.logs(id).join(CUT_OFF), cap_usd.to_string())
    }

    pub fn cut_off_at(&self, id: &Id) -> Option<f64> {
        std::fs::read_to_string(self.logs(id).join(CUT_OFF)).ok()?.parse().ok()
    }

    pub fn has_finding(&self, id: &Id, subject: &str) -> bool {
        self.finding_file(id, subject).exists()
    }

    pub fn note_finding(&self, id: &Id, subject: &str, finding: &Finding) -> Result<()> {
        files::write_atomically(&self.finding_file(id, subject), serde_json::to_string(finding)?)
    }

    pub fn finding(&self, id: &Id, subject: &str) -> Result<Option<Finding>> {
        let path = self.finding_file(id, subject);
        let hint = || {
            tr!("delete that file to grade it again", "そのファイルを削除すると、採点し直します")
        };
        files::read_text(&path)?.map(|text| parse_json(&path, &text, hint)).transpose()
    }

    /// What each grade by a model has cost.
    pub fn grading_costs(&self) -> Vec<f64> {
        let runs = entries(&self.0).into_iter().flat_map(|key| entries(&key));
        let files = runs.flat_map(|run| entries(&run.join(FINDINGS)));
        let read = |file| serde_json::from_slice::<Finding>(&std::fs::read(file).ok()?).ok();
        files.filter_map(|file| read(file)?.cost_usd).collect()
    }

    /// Every repeat that has this key.
    pub fn records(&self, key: &str) -> Result<Vec<Record>> {
        Ok(self.numbered(key)?.into_iter().map(|(_, record)| record).collect())
    }

    /// The same with their repeats, in order.
    pub fn numbered(&self, key: &str) -> Result<Vec<(u32, Record)>> {
        let mut paths: Vec<PathBuf> = entries(&self.0.join(key));
        paths.retain(|path| path.extension().is_some_and(|end| end == "json"));
        let hint = || {
            tr!(
                "delete that file to run its cell again",
                "そのファイルを削除すると、セルを実行し直します"
            )
        };
        let mut records = vec![];
        for path in paths {
            let repeat = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
            records.push((repeat.unwrap_or(0), parse_json(&path, &read_file(&path)?, hint)?));
        }
        records.sort_by_key(|(repeat, _)| *repeat);
        Ok(records)
    }

    /// Oldest first.
    pub fn all(&self) -> Result<Vec<Record>> {
        let mut all = vec![];
        for folder in entries(&self.0) {
            all.extend(self.records(&folder.file_name().unwrap_or_default().to_string_lossy())?);
        }
        all.sort_by_key(|record| record.at);
        Ok(all)
    }

    fn file(&self, id: &Id) -> PathBuf {
        self.logs(id).with_extension("json")
    }

    fn finding_file(&self, id: &Id, subject: &str) -> PathBuf {
        self.logs(id).join(FINDINGS).join(subject).with_extension("json")
    }

    fn fault_file(&self, id: &Id) -> PathBuf {
        self.logs(id).join("fault.txt")
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
