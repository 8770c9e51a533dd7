//! The patch between two commits, file by file, as git prints it.

use anyhow::Result;

use crate::system::git::Git;

pub struct FilePatch {
    pub path: String,
    /// It differs from `path` after a rename.
    pub old_path: String,
    /// From `diff --git` to the first hunk.
    pub header: Vec<String>,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub kind: Kind,
    /// With its sign.
    pub raw: String,
    /// Its number on each side or, on a side that lacks it, that of the next line there.
    pub old: usize,
    pub new: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The `@@` line.
    Hunk,
    Context,
    Added,
    Removed,
    /// "No newline at end of file".
    Remark,
}

/// `with_binary` adds the content of binary files, which `git apply` needs.
pub fn between(git: &Git, from: &str, to: &str, with_binary: bool) -> Result<Vec<FilePatch>> {
    let form = if with_binary { "--binary" } else { "--patch" };
    let output =
        git.run(&["diff-tree", "-r", "-M", "-z", "--raw", form, "--no-color", from, to])?;
    // The names come first, where no quoting changes them.
    let (names, patch) = output.split_once("\0\0").unwrap_or_default();
    let mut names = names.split('\0');
    let mut files = vec![];
    while let Some((status, old_path)) = names.next().zip(names.next()) {
        let status = status.rsplit(' ').next().unwrap_or_default();
        let path =
            if status.starts_with('R') { names.next().unwrap_or(old_path) } else { old_path };
        // A file that becomes a link is printed as one that goes and one that comes.
        for _ in 0..if status == "T" { 2 } else { 1 } {
            files.push(FilePatch {
                path: path.into(),
                old_path: old_path.into(),
                header: vec![],
                lines: vec![],
            });
        }
    }
    let lines: Vec<&str> = patch.split('\n').collect();
    for (file, lines) in
        files.iter_mut().zip(lines.chunk_by(|_, next| !next.starts_with("diff --git ")))
    {
        let (header, body) =
            lines.split_at(lines.iter().take_while(|it| !it.starts_with("@@")).count());
        file.header = header.iter().map(|line| line.to_string()).collect();
        file.lines = numbered(body);
    }
    // Its last line is empty, and has been trimmed.
    if let Some(last) =
        files.last_mut().filter(|it| it.header.iter().any(|it| it == "GIT binary patch"))
    {
        last.header.push(String::new());
    }
    Ok(files)
}

fn numbered(lines: &[&str]) -> Vec<Line> {
    let [mut old, mut new] = [0, 0];
    let line = |raw: &&str| {
        let kind = match raw.as_bytes().first() {
            Some(b'@') => Kind::Hunk,
            Some(b'+') => Kind::Added,
            Some(b'-') => Kind::Removed,
            Some(b'\\') => Kind::Remark,
            _ => Kind::Context,
        };
        if kind == Kind::Hunk {
            let start =
                |side: usize| raw.split(' ').nth(side)?[1..].split(',').next()?.parse().ok();
            [old, new] = [1, 2].map(|side| start(side).unwrap_or(1).max(1));
        }
        let line = Line { kind, raw: raw.to_string(), old, new };
        old += usize::from(matches!(kind, Kind::Context | Kind::Removed));
        new += usize::from(matches!(kind, Kind::Context | Kind::Added));
        line
    };
    lines.iter().map(line).collect()
}

impl Line {
    pub fn text(&self) -> &str {
        if self.kind == Kind::Hunk { &self.raw } else { self.raw.get(1..).unwrap_or_default() }
    }

    pub fn is_change(&self) -> bool {
        matches!(self.kind, Kind::Added | Kind::Removed)
    }
}
