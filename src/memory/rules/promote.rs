//! Writing a rule or a recipe into the project's instructions, where the whole team gets it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::agent;
use crate::memory::heuristics::error_line;
use crate::memory::recall::recipes;
use crate::memory::recipe::failure::Failure;
use crate::system::files;
use crate::text::{Language, markdown, message, tr};

const HEADINGS: [&str; 2] = ["## Learned rules", "## 学んだルール"];

/// The files of instructions that the checkout has, less one that only imports or links to
/// another. With none, it is `usual`.
pub fn files_in(root: &Path, usual: &str) -> Vec<PathBuf> {
    let names = agent::instructions_files();
    let imports_another = |name: &str| {
        let text = fs::read_to_string(root.join(name)).unwrap_or_default();
        let mut imports = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
        imports.any(|it| names.contains(&it.trim_start_matches("./")) && root.join(it).is_file())
    };
    let present = names.iter().filter(|name| root.join(name).is_file() && !imports_another(name));
    let mut found: Vec<PathBuf> = present.map(|name| files::resolve(&root.join(name))).collect();
    found.dedup();
    if found.is_empty() { vec![root.join(usual)] } else { found }
}

/// As an item of a list. An agent would import the file that `@name` names, and skip a comment.
pub fn of_rule(text: &str) -> String {
    let is_live = |word: &str| (word.starts_with('@') || word.contains('<')) && !word.contains('`');
    let inert = |word: &str| if is_live(word) { markdown::code(word) } else { word.into() };
    let pieces = text.split('`').enumerate().map(|(place, piece)| match place % 2 {
        0 => piece.split(' ').map(inert).collect::<Vec<_>>().join(" "),
        _ => piece.into(),
    });
    pieces.collect::<Vec<_>>().join("`")
}

pub fn of_recipe(failure: &Failure) -> Option<String> {
    let top = "$(git rev-parse --show-toplevel)";
    let fix = markdown::code(&recipes::with_root(&failure.advice(|_| false)?, top));
    let error = markdown::code(&error_line::cleaned(failure.errors.first()?));
    Some(match failure.fix()?.replaces {
        true => tr!(
            "If a command fails with {error}, use {fix} instead.",
            "{error} で失敗したら、代わりに {fix} を使う。"
        ),
        false => tr!(
            "If a command fails with {error}, run {fix} first.",
            "{error} で失敗したら、先に {fix} を実行する。"
        ),
    })
}

/// Adds `item` to our section of `file`, and changes nothing else.
pub fn write(file: &Path, item: &str) -> Result<()> {
    let is_new = files::read_text(file)?.is_none();
    // As it is, with any byte order mark.
    let text = if is_new { String::new() } else { fs::read_to_string(file)? };
    files::rewrite(file, &with_item(&text, item))?;
    if is_new {
        fs::set_permissions(file, fs::Permissions::from_mode(0o644))
            .with_context(|| message!("cannot write {}", "{} に書き込めません", file.display()))?;
    }
    Ok(())
}

fn with_item(text: &str, item: &str) -> String {
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let item = format!("- {item}");
    let mut lines: Vec<String> = text.split_inclusive('\n').map(Into::into).collect();
    if lines.iter().any(|line| line.trim_end() == item) {
        return text.into();
    }
    if let Some(last) = lines.last_mut().filter(|last| !last.ends_with('\n')) {
        last.push_str(end);
    }
    let is_ours =
        |line: &String| HEADINGS.contains(&line.trim_start_matches('\u{feff}').trim_end());
    match lines.iter().position(is_ours) {
        Some(heading) => {
            let section = lines[heading + 1..].iter().take_while(|line| !line.starts_with('#'));
            let filled = section.enumerate().filter(|(_, line)| !line.trim().is_empty()).last();
            lines.insert(heading + 1 + filled.map_or(0, |(place, _)| place + 1), item + end);
        }
        None => {
            lines.extend(lines.last().is_some_and(|last| last != end).then(|| end.into()));
            let heading = HEADINGS[usize::from(Language::current() == Language::Ja)];
            lines.push(format!("{heading}{end}{end}{item}{end}"));
        }
    }
    lines.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_joins_our_section_and_the_rest_stays_as_it_was() {
        for (before, after) in [
            ("", "## Learned rules\n\n- New\n"),
            ("\u{feff}# A\r\nb", "\u{feff}# A\r\nb\r\n\r\n## Learned rules\r\n\r\n- New\r\n"),
            ("## Learned rules\n\n- Old\n\n# B\n", "## Learned rules\n\n- Old\n- New\n\n# B\n"),
            ("- New\n", "- New\n"),
        ] {
            assert_eq!(with_item(before, "New"), after);
        }
    }

    #[test]
    fn a_rule_imports_no_file_and_opens_no_comment() {
        assert_eq!(of_rule("Ask @a/b <!-- or `x @c`"), "Ask `@a/b` `<!--` or `x @c`");
    }
}
