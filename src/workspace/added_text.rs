//! The text that commits add, in pieces of a bounded size.

use std::io::{BufRead, BufReader, Read};
use std::ops::{ControlFlow, Range};

use anyhow::Result;

use super::versions::{self, Version};
use super::{changes, lfs};
use crate::system::git::Git;
use crate::system::process;
use crate::text::names;

const PIECE_BYTES: usize = 64 << 10;
/// What a piece repeats of the one before it, so that no secret is cut in two.
const OVERLAP_BYTES: usize = 4 << 10;

/// A part of a hunk with its context, a file's name, or a commit's message.
#[derive(Default)]
pub struct Piece {
    pub commit: String,
    pub path: String,
    pub text: String,
    added: Vec<Range<usize>>,
}

impl Piece {
    pub fn is_added(&self, range: &Range<usize>) -> bool {
        self.added.iter().any(|added| added.start < range.end && range.start < added.end)
    }

    fn push(&mut self, text: &str, is_added: bool) {
        let start = self.text.len();
        // Without them, text in UTF-16 reads like any other.
        self.text += &text.replace('\0', "");
        self.added.extend(is_added.then_some(start..self.text.len()));
    }

    fn keep_last(&mut self, bytes: usize) {
        let cut = self.text.ceil_char_boundary(self.text.len().saturating_sub(bytes));
        self.text.drain(..cut);
        self.added.retain(|added| added.end > cut);
        for added in &mut self.added {
            *added = added.start.saturating_sub(cut)..added.end - cut;
        }
    }
}

/// `commits` has one on each line.
pub fn each(
    git: &Git,
    commits: &str,
    versions: &[Version],
    mut visit: impl FnMut(&Piece) -> Result<ControlFlow<()>>,
) -> Result<()> {
    // For a diff, git would hold each of them in memory several times.
    let large = versions::large_paths(git, versions)?;
    for Version { commit, path, blob, .. } in versions.iter().filter(|it| large.contains(&*it.path))
    {
        let Some(blob) = blob else { continue };
        let blob = Git::output(&mut git.command(&["cat-file", "blob", blob]))?;
        let text = path.as_bytes().chain(&b"\n"[..]).chain(blob.or_error("git cat-file")?.stdout);
        if in_whole_file(commit, path, text, &mut visit)?.is_break() {
            return Ok(());
        }
    }
    // `--text` and the `--no-` flags keep a committed .gitattributes from hiding a file.
    let mut command = git.command(&[
        "diff-tree",
        "--stdin",
        "--always",
        "--root",
        "--cc",
        "--unified=3",
        "--text",
        "--no-textconv",
        "--no-ext-diff",
        "--no-prefix",
        "--format=commit %H%n%w(0,1,1)%B",
    ]);
    command.args(changes::all_but(large).iter().map(|spec| names::path(spec)));
    let patches =
        Git::output(command.stdin(process::input(commits)?))?.or_error("git diff-tree")?;
    let mut patches = BufReader::new(patches.stdout);
    let mut piece = Piece::default();
    // How many columns of +/- precede a line: one for each parent in a hunk, none outside.
    let mut columns = 0;
    let mut starts_a_line = true;
    // Whether the present line is added. `None` if it is removed.
    let mut is_added = None;
    loop {
        let mut bytes = vec![];
        patches.by_ref().take(PIECE_BYTES as u64).read_until(b'\n', &mut bytes)?;
        let line = String::from_utf8_lossy(&bytes);
        let is_header = ["commit ", "diff --", "@@"].iter().any(|start| line.starts_with(start));
        let ends_piece = line.is_empty() || starts_a_line && is_header;
        if ends_piece || piece.text.len() >= PIECE_BYTES {
            let is_over = !piece.added.is_empty()
                && (visit(&piece)?.is_break() || in_lfs_file(git, &piece, &mut visit)?.is_break());
            if is_over || line.is_empty() {
                return Ok(());
            }
            piece.keep_last(if ends_piece { 0 } else { OVERLAP_BYTES });
        }
        let mut text = &*line;
        if !starts_a_line {
            // The rest of a long line.
        } else if let Some(id) = line.strip_prefix("commit ") {
            piece.commit = id.trim_end().into();
            piece.path = "(commit message)".into();
            (columns, is_added) = (0, None);
        } else if let Some(names) = line.strip_prefix("diff --") {
            piece.path = last_name(names.trim_end()).into();
            (columns, is_added) = (0, Some(true));
        } else if line.starts_with("@@") {
            columns = line.bytes().take_while(|byte| *byte == b'@').count() - 1;
            is_added = None;
        } else if columns > 0 {
            let marks;
            (marks, text) = line.split_at_checked(columns).unwrap_or_default();
            is_added = (!marks.contains(['-', '\\'])).then(|| !marks.contains(' '));
        } else {
            // A message is indented, and git's own words are not.
            is_added = line.starts_with(' ').then_some(true);
        }
        is_added.inspect(|is_added| piece.push(text, *is_added));
        starts_a_line = line.ends_with('\n');
    }
}

/// The text that LFS would upload, if `pointer` stands for such a file. Binary ones can be huge.
fn in_lfs_file(
    git: &Git,
    pointer: &Piece,
    visit: &mut impl FnMut(&Piece) -> Result<ControlFlow<()>>,
) -> Result<ControlFlow<()>> {
    let id = pointer.text.lines().find_map(|line| line.strip_prefix("oid sha256:"));
    let Some(mut file) = id.and_then(|id| lfs::open(git, id)).map(BufReader::new) else {
        return Ok(ControlFlow::Continue(()));
    };
    let bytes = if file.fill_buf()?.contains(&0) { PIECE_BYTES as u64 } else { u64::MAX };
    in_whole_file(&pointer.commit, &pointer.path, file.take(bytes), visit)
}

fn in_whole_file(
    commit: &str,
    path: &str,
    mut file: impl Read,
    visit: &mut impl FnMut(&Piece) -> Result<ControlFlow<()>>,
) -> Result<ControlFlow<()>> {
    let mut piece = Piece { commit: commit.into(), path: path.into(), ..Piece::default() };
    loop {
        let mut bytes = vec![];
        file.by_ref().take(PIECE_BYTES as u64).read_to_end(&mut bytes)?;
        piece.keep_last(OVERLAP_BYTES);
        piece.push(&String::from_utf8_lossy(&bytes), true);
        let flow = visit(&piece)?;
        if flow.is_break() || bytes.len() < PIECE_BYTES {
            return Ok(flow);
        }
    }
}

/// With no renames, `git NAME NAME` has one name twice. `cc NAME` has it once.
fn last_name(names: &str) -> &str {
    match names.split_once(' ') {
        Some(("git", twice)) => twice.get(twice.len() / 2 + 1..).unwrap_or(twice),
        other => other.map_or(names, |(_, name)| name),
    }
}
