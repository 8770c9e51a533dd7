//! A repository's pull request template.

use anyhow::Result;

use crate::system::git::Git;

/// The template in `commit`, from the places where GitHub looks, in any letter case.
pub fn template(git: &Git, commit: &str) -> Result<Option<String>> {
    let listing = [
        "ls-tree",
        "-z",
        "--name-only",
        commit,
        ".",
        ".github/",
        "docs/",
        ".github/PULL_REQUEST_TEMPLATE/",
    ];
    let paths = git.list(&listing)?;
    let single = [".github/", "", "docs/"].into_iter().find_map(|folder| {
        let names = [".md", ".txt"].map(|end| format!("{folder}pull_request_template{end}"));
        paths.iter().find(|path| names.contains(&path.to_lowercase()))
    });
    // Of a folder of templates we use one only if there is no choice to make.
    let in_folder: Vec<&String> =
        paths.iter().filter(|path| path.starts_with(".github/PULL_REQUEST_TEMPLATE/")).collect();
    let Some(path) = single.or(in_folder.first().copied().filter(|_| in_folder.len() == 1)) else {
        return Ok(None);
    };
    let text = git.ask(&["cat-file", "blob", &format!("{commit}:{path}")])?;
    Ok(text.map(|text| text.trim_start_matches('\u{feff}').replace('\r', "") + "\n"))
}
