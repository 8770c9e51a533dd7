//! After the agent has run `yonabe memory propose`: the hook is outside any sandbox, so it can
//! store what the command could not, and only a hook can show the person something.

use std::path::Path;

use anyhow::Result;

use crate::agent::claude::hooks;
use crate::memory::Memory;
use crate::memory::recall::Audience;
use crate::memory::rules::proposal::{HANDED_OVER, Proposal};
use crate::memory::tables::lessons::Source;
use crate::system::shell::{self, Action, UNKNOWN};
use crate::text::{plain, tr};

pub fn is_in(command: &str) -> bool {
    command.contains("memory") && command.contains("propose") && command.contains("yonabe")
}

/// Returns what the person should see.
pub fn follow_up(
    memory: &Memory,
    audience: &Audience,
    ran: &hooks::Ran,
    is_slice: bool,
) -> Result<Option<String>> {
    let Audience { scope, conversation, .. } = *audience;
    // The text is taken from the command, so no output can supply one.
    let calls = calls_in(&ran.command).into_iter().filter(|_| ran.output.contains(HANDED_OVER));
    for (text, is_asked_for) in calls {
        let is_with_the_person = !is_slice && hooks::is_attended();
        let proposal = Proposal {
            text: &text,
            source: if is_slice { Source::Slice } else { Source::Agent },
            asked_in: (is_asked_for && is_with_the_person).then_some(conversation),
            ..Proposal::default()
        };
        memory.propose(scope, proposal)?;
    }
    let rules = memory.take_rules_to_show(scope, conversation)?;
    let lines = rules.iter().map(|rule| {
        tr!(
            "yonabe memory: a new rule, \"{}\" (`yonabe memory forget L{}` undoes it)",
            "yonabe メモリ: ルール「{}」を追加しました（取り消しは `yonabe memory forget L{}`）",
            plain::inert(&rule.text),
            rule.id
        )
    });
    Ok(lines.reduce(|all, line| format!("{all}\n{line}")))
}

/// The text of each proposal, and whether it is marked as asked for.
fn calls_in(script: &str) -> Vec<(String, bool)> {
    let call = |words: Vec<String>| {
        let arguments = words.iter().skip_while(|word| *word != "propose").skip(1);
        let (flags, text): (Vec<&str>, Vec<&str>) = arguments
            .map(String::as_str)
            .partition(|word| ["--asked", "--json", "--"].contains(word));
        let is_ours = words[0].starts_with("yonabe") && words.iter().any(|word| word == "memory");
        let text = text.join(" ");
        (is_ours && !text.is_empty() && !text.contains(UNKNOWN))
            .then(|| (text, flags.contains(&"--asked")))
    };
    let steps = shell::steps(script, Path::new("/"), &[]).into_iter();
    let runs = steps.filter_map(|step| match step.action {
        Action::Run(words) => Some(words),
        Action::Redirect(_) => None,
    });
    runs.filter(|words| !words.is_empty()).filter_map(call).collect()
}
