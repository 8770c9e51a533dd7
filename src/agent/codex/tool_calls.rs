//! Commands from the model's own calls, which is all that an older rollout has of them.

use serde_json::Value;

use crate::agent::transcript_event::{Act, Ended, TranscriptEvent};

/// The error is the name of a tool whose command we cannot find.
pub fn read(item: &Value) -> Result<Vec<TranscriptEvent>, String> {
    let id = || item["call_id"].as_str().unwrap_or_default().to_owned();
    let event = match item["type"].as_str().unwrap_or_default() {
        "function_call" => {
            let tool = item["name"].as_str().unwrap_or_default();
            let arguments = item["arguments"].as_str().unwrap_or_default();
            let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
            let line = arguments["cmd"].as_str().or(arguments["command"].as_str());
            match (tool, line.map(String::from).or_else(|| script(&arguments["command"]))) {
                ("write_stdin", _) => {
                    let process = arguments["session_id"].to_string().replace('"', "");
                    Some(TranscriptEvent::Polled { id: id(), process })
                }
                ("exec_command" | "shell" | "shell_command" | "container.exec", script) => {
                    Some(TranscriptEvent::Call { id: id(), act: Act::Run(script.ok_or(tool)?) })
                }
                _ => None,
            }
        }
        "local_shell_call" => {
            let script = script(&item["action"]["command"]).ok_or("local_shell_call")?;
            Some(TranscriptEvent::Call { id: id(), act: Act::Run(script) })
        }
        "function_call_output" => item["output"].as_str().map(|output| of_output(id(), output)),
        _ => None,
    };
    Ok(Vec::from_iter(event))
}

/// The command without the `bash -lc` around it.
pub fn script(command: &Value) -> Option<String> {
    let words: Vec<String> = match command.as_str() {
        Some(line) => shell_words::split(line).ok()?,
        None => serde_json::from_value(command.clone()).ok()?,
    };
    Some(match &words[..] {
        [_, flag, script] if flag == "-lc" || flag == "-c" => script.clone(),
        _ => shell_words::join(&words),
    })
}

fn of_output(id: String, text: &str) -> TranscriptEvent {
    let (head, output) = text.split_once("Output:\n").unwrap_or((text, ""));
    let field = |name| head.lines().find_map(|line| line.strip_prefix(name));
    if let Some(process) = field("Process running with session ID ") {
        return TranscriptEvent::Detached { id, process: process.into() };
    }
    let code = field("Process exited with code ").or(field("Exit code: "));
    let result = code.map(|code| (code == "0", output.to_owned())).or_else(|| {
        // The oldest are JSON.
        let json: Value = serde_json::from_str(text).ok()?;
        Some((json["metadata"]["exit_code"].as_i64()? == 0, json["output"].as_str()?.into()))
    });
    let ended = match result {
        Some((true, output)) => Ended::Passed(output),
        Some((false, output)) => Ended::Failed(output),
        None if head.contains("rejected by user") => Ended::Rejected(None),
        None => Ended::Void,
    };
    TranscriptEvent::Result { id, ended }
}
