//! Reading a frozen selection, in either format.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::agent_layer;
use super::selection::{SCHEMA, Selection};
use crate::study::input::{parse_json, read_file};
use crate::text::{ProblemKind, tr};

impl Selection {
    /// Reads ours, or Agent Layer's.
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_file(path)?;
        let hint = || {
            tr!(
                "make it anew with `yonabe study select --out`",
                "`yonabe study select --out` で作り直してください"
            )
        };
        let fault = |cause: String| {
            ProblemKind::Input.error(format!("{}: {cause}", path.display()), hint())
        };
        let outline: Value = parse_json(path, &text, hint)?;
        let selection: Self = match outline["schema"].as_str() {
            Some(SCHEMA) => parse_json(path, &text, hint)?,
            Some(agent_layer::SCHEMA) => {
                agent_layer::File::into_selection(parse_json(path, &text, hint)?).map_err(fault)?
            }
            _ => {
                return Err(fault(tr!(
                    "it is not a selection of yonabe's or Agent Layer's",
                    "yonabe や Agent Layer の選択ファイルではありません"
                )));
            }
        };
        selection.flaw().map_or(Ok(selection), |flaw| Err(fault(flaw)))
    }
}
