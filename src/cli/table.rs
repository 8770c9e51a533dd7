//! Rows in aligned columns. On a terminal they are wrapped, but never within a number, id, URL or
//! command.

use comfy_table::{Table, presets};
use textwrap::core::{Word, display_width};
use textwrap::{Options, WordSeparator, WordSplitter};

use crate::text::plain;

const GAP: usize = 2;
/// A column of prose that is narrower is harder to read than no table.
const NARROWEST: usize = 18;

/// `header` may be empty.
pub fn table(header: &[String], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    lay_out(0, header, rows, terminal_width())
}

pub fn indented(indent: u16, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    lay_out(indent, &[], rows, terminal_width())
}

fn terminal_width() -> Option<usize> {
    terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into())
}

fn lay_out(
    indent: u16,
    header: &[String],
    rows: impl IntoIterator<Item = Vec<String>>,
    width: Option<usize>,
) -> String {
    let clean =
        |row: Vec<String>| row.iter().map(|cell| plain::inert(cell).replace('\t', " ")).collect();
    let mut rows: Vec<Vec<String>> =
        (!header.is_empty()).then(|| header.to_vec()).into_iter().chain(rows).map(clean).collect();
    if let Some(room) = width.map(|width| width.saturating_sub(indent.into())) {
        let Some(widths) = widths_within(room, &rows) else {
            return blocks(indent.into(), header, &rows[usize::from(!header.is_empty())..], room);
        };
        for (cell, width) in rows.iter_mut().flat_map(|row| row.iter_mut().zip(&widths)) {
            *cell = textwrap::fill(cell, wrapping(*width));
        }
    }
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    let last = table.column_count().saturating_sub(1);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((
            if index == 0 { indent } else { 0 },
            if index == last { 0 } else { GAP as u16 },
        ));
    }
    table.trim_fmt()
}

/// Narrows the widest column until all fit. `None` if they cannot.
fn widths_within(room: usize, rows: &[Vec<String>]) -> Option<Vec<usize>> {
    let lines = |column: usize| {
        rows.iter().filter_map(move |row| row.get(column)).flat_map(|cell| cell.lines())
    };
    let count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut widths: Vec<usize> =
        (0..count).map(|column| lines(column).map(display_width).max().unwrap_or(0)).collect();
    let least = |column| {
        lines(column)
            .flat_map(words)
            .map(|word| display_width(word.word))
            .fold(NARROWEST, usize::max)
    };
    let least: Vec<usize> = (0..count).map(least).collect();
    for _ in room..widths.iter().sum::<usize>() + GAP * count.saturating_sub(1) {
        let widest = (0..count)
            .filter(|column| widths[*column] > least[*column])
            .max_by_key(|column| widths[*column])?;
        widths[widest] -= 1;
    }
    Some(widths)
}

/// Each row as its first cell, with the others below it.
fn blocks(indent: usize, header: &[String], rows: &[Vec<String>], room: usize) -> String {
    let mut lines = vec![];
    for (column, cell) in
        rows.iter().flat_map(|row| row.iter().enumerate()).filter(|(_, cell)| !cell.is_empty())
    {
        let label = header.get(column).map(|name| format!("{name}: ")).unwrap_or_default();
        let margin = " ".repeat(indent + if column == 0 { 0 } else { GAP });
        lines.push(textwrap::fill(
            &(label + cell),
            wrapping(indent + room).initial_indent(&margin).subsequent_indent(&margin),
        ));
    }
    lines.join("\n")
}

fn wrapping(width: usize) -> Options<'static> {
    Options::new(width)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation)
        .word_separator(WordSeparator::Custom(words))
}

/// Unicode's own rules would also break at the slashes of a URL and the hyphens of an id.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let is_command =
        ["yonabe ", "gh ", "glab ", "git "].iter().any(|program| line.starts_with(program))
            && line.is_ascii()
            || line.starts_with("yonabe queue");
    let is_wide = |c: char| c >= '\u{2e80}';
    let may_break = move |(before, (_, after)): &(char, (usize, char))| {
        let clings = *after == ' ' || "、。）」：".contains(*after) || "（「".contains(*before);
        !is_command && !clings && (*before == ' ' || is_wide(*before) || is_wide(*after))
    };
    let ends = line
        .chars()
        .zip(line.char_indices().skip(1))
        .filter(may_break)
        .map(|(_, (at, _))| at)
        .chain([line.len()]);
    Box::new(ends.scan(0, |start, end| Some(Word::from(&line[std::mem::replace(start, end)..end]))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn at_any_width_lines_fit_and_ids_numbers_urls_and_commands_stay_whole() {
        let whole = [
            "search-finds-products-545d",
            "0.9203",
            "https://github.com/a/b/pull/12",
            "yonabe queue retry t --now",
        ];
        let goal = "商品を名前で検索できるようにして、結果が空のときは案内を表示する";
        let row =
            [whole[0], whole[1], goal, &format!("the draft PR {} is open\n{}", whole[2], whole[3])]
                .map(String::from);
        for width in 36..200 {
            let text = lay_out(
                2,
                &["ID", "p", "ゴール", "NOTE"].map(String::from),
                [row.to_vec()],
                Some(width),
            );
            assert!(text.lines().all(|line| display_width(line) <= width), "{width}\n{text}");
            assert!(
                whole.iter().all(|part| text.contains(part))
                    && goal.chars().all(|c| text.contains(c)),
                "{text}"
            );
        }
    }
}
