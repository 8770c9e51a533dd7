//! How a recipe is shown.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::cli::ui;
use crate::memory::recall::recipes;
use crate::memory::recipe::vote::Case;
use crate::ops::memory::Project;
use crate::text::{plain, tr, when};

/// The newest of each group that agrees, with the number of its conversations. Most votes first.
pub fn distinct(cases: Vec<Case>) -> Vec<(Case, usize)> {
    let mut groups: Vec<(Case, BTreeSet<String>)> = vec![];
    for case in cases {
        let conversation = case.failure.conversation.clone();
        match groups.iter_mut().find(|(first, _)| first.failure.agrees_with(&case.failure)) {
            Some((first, conversations)) => {
                conversations.insert(conversation);
                first.promoted_to = first.promoted_to.take().or(case.promoted_to);
            }
            None => groups.push((case, [conversation].into())),
        }
    }
    groups.sort_by_key(|(_, conversations)| std::cmp::Reverse(conversations.len()));
    groups.into_iter().map(|(case, conversations)| (case, conversations.len())).collect()
}

pub fn json(case: &Case) -> Value {
    let failure = &case.failure;
    json!({
        "id": format!("R{}", case.id),
        "timestamp": failure.at,
        "conversation": failure.conversation,
        "failed": recipes::with_root(&failure.command, "ROOT"),
        "errors": failure.errors,
        "fix": fix_of(case),
        "replaces": failure.fix().map(|fix| fix.replaces),
        "promoted_to": case.promoted_to,
    })
}

pub fn row(case: &Case, conversations: usize) -> Vec<String> {
    let standing = match &case.promoted_to {
        Some(file) => tr!("in {file}", "{file} に記載"),
        None => format!("n={conversations}"),
    };
    let error = case.failure.errors.first().map_or("", String::as_str);
    let [error, fix] = [error, &fix_of(case)].map(|text| plain::headline(text, 60));
    vec![format!("R{}", case.id), standing, error, fix]
}

pub fn details(case: &Case, project: &Project) -> String {
    let failure = &case.failure;
    let at = when::show(failure.at, &project.config.zone());
    let how = match failure.fix().is_some_and(|fix| fix.replaces) {
        true => tr!("passed instead", "代わりに成功"),
        false => tr!("made it pass", "その後に成功"),
    };
    let rows = [
        [tr!("recipe", "レシピ"), format!("R{}, {at} {}", case.id, failure.conversation)],
        [tr!("failed", "失敗"), recipes::with_root(&failure.command, "ROOT")],
        [tr!("error", "エラー"), failure.errors.first().cloned().unwrap_or_default()],
        [how, fix_of(case)],
    ];
    ui::table(&[], rows.map(Vec::from))
}

fn fix_of(case: &Case) -> String {
    case.failure.fix().map(|fix| recipes::with_root(&fix.command, "ROOT")).unwrap_or_default()
}
