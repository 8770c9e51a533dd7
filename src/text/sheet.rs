//! A CSV file as people and spreadsheets save it: any usual separator, a title above the header,
//! blank rows, other spellings of the headings, and numbers with commas or currency signs.

use std::borrow::Cow;
use std::cell::OnceCell;

use anyhow::Result;
use csv::{ReaderBuilder, StringRecord};

use super::{ProblemKind, plain, tr};

const SEPARATORS: [u8; 3] = *b",;\t";
const MAX_ROWS_ABOVE_HEADER: usize = 20;
const MAX_LINE_BYTES: usize = 1 << 20;
const BLANKS: [&str; 7] = ["na", "n/a", "#n/a", "nan", "null", "none", "-"];

pub struct Sheet<'a> {
    name: String,
    text: &'a str,
    separator: u8,
    headings: Vec<String>,
    header_row: usize,
    has_decimal_commas: OnceCell<Option<bool>>,
}

/// A column's names. The first is the one that messages use.
pub type Names = &'static [&'static str];

#[derive(Clone, Copy)]
pub struct Column {
    place: usize,
    name: &'static str,
}

pub struct Row<'a> {
    sheet: &'a Sheet<'a>,
    record: &'a StringRecord,
}

impl<'a> Sheet<'a> {
    /// The header is the first row with the most of the `required` columns. It must have them all.
    pub fn open<const N: usize>(
        name: &str,
        text: &'a str,
        required: [Names; N],
    ) -> Result<(Self, [Column; N])> {
        if let Some(place) =
            text.lines().position(|line| line.split('\r').any(|part| part.len() > MAX_LINE_BYTES))
        {
            return Err(ProblemKind::Input.error(
                tr!(
                    "{name}, row {}: it is longer than 1 MiB",
                    "{name} の {} 行目: 1 MiB を超えています",
                    place + 1
                ),
                tr!("check that this is a CSV file", "CSV ファイルかどうか確認してください"),
            ));
        }
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            let rows = reader(text, separator)
                .into_records()
                .take(MAX_ROWS_ABOVE_HEADER)
                .flatten()
                .enumerate();
            rows.map(move |(header_row, record)| {
                let headings = record.iter().map(heading).collect();
                Self {
                    name: name.into(),
                    text,
                    separator,
                    headings,
                    header_row,
                    has_decimal_commas: OnceCell::new(),
                }
            })
        });
        let missing =
            |sheet: &Self| required.iter().filter(|names| sheet.column(names).is_none()).count();
        let hint = || {
            let names = required.map(|names| names[0]).join(", ");
            tr!(
                "its header row needs these columns, once each: {names}",
                "見出し行に次の列が 1 つずつ必要です: {names}"
            )
        };
        let Some(sheet) = candidates.min_by_key(missing) else {
            return Err(ProblemKind::Input.error(tr!("{name} is empty", "{name} が空です"), hint()));
        };
        let mut columns = [Column { place: 0, name: "" }; N];
        let row = sheet.header_row + 1;
        for (column, names) in columns.iter_mut().zip(required) {
            let fault = |cause: String| {
                ProblemKind::Input.error(
                    tr!("{name}, row {row}: {cause}", "{name} の {row} 行目: {cause}"),
                    hint(),
                )
            };
            *column = sheet.column(names).ok_or_else(|| {
                fault(tr!("there is no column `{}`", "列 `{}` がありません", names[0]))
            })?;
            if sheet.headings[column.place + 1..].contains(&sheet.headings[column.place]) {
                return Err(fault(tr!(
                    "the column `{}` is there twice",
                    "列 `{}` が重複しています",
                    names[0]
                )));
            }
        }
        Ok((sheet, columns))
    }

    pub fn column(&self, names: Names) -> Option<Column> {
        let place = names
            .iter()
            .find_map(|name| self.headings.iter().position(|known| *known == heading(name)))?;
        Some(Column { place, name: names[0] })
    }

    /// Calls `read` with each row below the header that is not blank.
    pub fn each_row(&self, mut read: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let mut reader = reader(self.text, self.separator);
        let mut record = StringRecord::new();
        let mut passed = 0;
        while reader.read_record(&mut record)? {
            passed += 1;
            if record.iter().all(|cell| cell.trim().is_empty()) {
                continue;
            }
            let is_header = || record.iter().map(heading).eq(self.headings.iter().cloned());
            // Only a header has no cell that is a number, and this spares the other rows the
            // comparison.
            let may_repeat_header =
                !record.iter().any(|cell| cell.starts_with(|c: char| c.is_ascii_digit()));
            if passed <= self.header_row + 1 || may_repeat_header && is_header() {
                continue;
            }
            let row = Row { sheet: self, record: &record };
            let is_a_row = |line: &str| {
                line.matches(char::from(self.separator)).count() + 1 == self.headings.len().max(2)
            };
            if record.as_slice().contains('\n')
                && record.iter().any(|cell| cell.lines().skip(1).any(is_a_row))
            {
                return Err(row.fault(
                    &tr!(
                        "a quote opens here, and takes in the rows below",
                        "ここで始まる引用符が、下の行まで取り込んでいます"
                    ),
                    tr!("close it, or remove it", "引用符を閉じるか削除してください"),
                ));
            }
            if record.iter().skip(self.headings.len()).any(|cell| !cell.trim().is_empty()) {
                return Err(row.fault(
                    &tr!("it has more cells than the header", "見出しよりセルが多くあります"),
                    tr!(
                        "put quotes around a value that holds the separator",
                        "区切り文字を含む値は引用符で囲んでください"
                    ),
                ));
            }
            read(&row)?;
        }
        Ok(())
    }

    /// What the numbers that can be read in only one way say of the others.
    fn has_decimal_commas(&self) -> Option<bool> {
        *self.has_decimal_commas.get_or_init(|| {
            let mark = |cell: &str| {
                let (whole, fraction) = cell.trim().rsplit_once([',', '.'])?;
                let is_number =
                    [whole, fraction].iter().all(|digits| digits.parse::<u64>().is_ok());
                (is_number && (fraction.len() != 3 || whole == "0")).then(|| cell.contains(','))
            };
            let mut rows = reader(self.text, self.separator).into_records().flatten();
            rows.find_map(|row| row.iter().find_map(mark))
        })
    }
}

impl Row<'_> {
    /// As a spreadsheet or an editor numbers it.
    pub fn number(&self) -> u64 {
        let start = self.record.position().expect("a row that was read");
        // The reader's position is before the blank lines, and the end of a CRLF, that it passed
        // over.
        let passed = self.sheet.text.as_bytes()[start.byte() as usize..]
            .iter()
            .take_while(|byte| b"\r\n".contains(byte));
        start.line() + passed.filter(|byte| **byte == b'\n').count() as u64
    }

    pub fn cell(&self, column: Column) -> &str {
        self.record.get(column.place).unwrap_or_default().trim()
    }

    /// A cell that must not be blank, without the apostrophe of [`cell_of`].
    pub fn text(&self, column: Column) -> Result<&str> {
        match self.cell(column) {
            "" => Err(self.blank(column)),
            text => Ok(text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)),
        }
    }

    /// `None` for a blank. Per cents become fractions, and true and false 1 and 0.
    pub fn decimal(&self, column: Column) -> Result<Option<f64>> {
        self.value(column, false)
    }

    pub fn count(&self, column: Column) -> Result<Option<u32>> {
        if let Ok(count) = self.cell(column).parse() {
            return Ok(Some(count));
        }
        match self.value(column, true)? {
            Some(count) if f64::from(count as u32) != count => Err(self.bad_cell(
                column,
                tr!("give a whole number, 0 or more", "0 以上の整数にしてください"),
            )),
            count => Ok(count.map(|count| count as u32)),
        }
    }

    /// A cost, which is never negative.
    pub fn dollars(&self, column: Column) -> Result<Option<f64>> {
        match self.decimal(column)? {
            Some(..0.0) => Err(self.bad_cell(
                column,
                tr!(
                    "a cost cannot be negative: correct it, or leave it blank if it is unknown",
                    "費用は負にできません。直すか、不明なら空欄にしてください"
                ),
            )),
            dollars => Ok(dollars),
        }
    }

    pub fn blank(&self, column: Column) -> anyhow::Error {
        self.fault(
            &tr!("{} is blank", "{} が空欄です", column.name),
            tr!("fill it in, or delete the row", "入力するか、その行を削除してください"),
        )
    }

    pub fn bad_cell(&self, column: Column, hint: String) -> anyhow::Error {
        self.fault(
            &tr!(
                "{} is `{}`",
                "{} が `{}` です",
                column.name,
                plain::headline(self.cell(column), 60)
            ),
            hint,
        )
    }

    pub fn fault(&self, cause: &str, hint: String) -> anyhow::Error {
        let name = &self.sheet.name;
        let row = self.number();
        ProblemKind::Input
            .error(tr!("{name}, row {row}: {cause}", "{name} の {row} 行目: {cause}"), hint)
    }

    fn value(&self, column: Column, is_count: bool) -> Result<Option<f64>> {
        let cell = self.cell(column);
        let could_be_grouped = cell.len() > 4 && cell.as_bytes()[cell.len() - 4] == b'.';
        if let Some(plain) =
            cell.parse::<f64>().ok().filter(|value| value.is_finite() && !could_be_grouped)
        {
            return Ok(Some(plain));
        }
        let folded = plain::fold(cell).replace('−', "-");
        match folded.as_str() {
            blank if blank.is_empty() || BLANKS.contains(&blank) => return Ok(None),
            "true" | "yes" => return Ok(Some(1.0)),
            "false" | "no" => return Ok(Some(0.0)),
            _ => {}
        }
        let mut digits = folded
            .replace("usd", "")
            .replace("us$", "")
            .replace(['$', '%', ' ', '\'', ')'], "")
            .replace('(', "-");
        if let Some(at) = digits.rfind([',', '.']) {
            let mark = char::from(digits.as_bytes()[at]);
            let other = if mark == ',' { '.' } else { ',' };
            let whole = digits[..at].trim_start_matches('-');
            let groups =
                match digits.len() - at == 4 && !whole.contains(other) && !whole.starts_with('0') {
                    false => false,
                    true if whole.contains(mark) => true,
                    true if whole.len() > 3 || whole.is_empty() => false,
                    true => match self.sheet.has_decimal_commas() {
                        Some(has_commas) => has_commas != (mark == ','),
                        None if mark == '.' || is_count => mark == ',',
                        None => {
                            return Err(self.bad_cell(
                                column,
                                tr!(
                                    "its comma could mark decimals or thousands: write it as 1.234 \
                                 or 1234",
                                    "カンマが小数点か桁区切りか分かりません。1.234 か 1234 \
                                 の形にしてください"
                                ),
                            ));
                        }
                    },
                };
            digits = if groups {
                digits.replace(mark, "")
            } else {
                digits.replace(other, "").replace(mark, ".")
            };
        }
        let value = digits.parse::<f64>().ok().filter(|value| value.is_finite());
        let value = value.ok_or_else(|| {
            self.bad_cell(
                column,
                tr!("give a number, such as 12 or 0.35", "12 や 0.35 のような数値にしてください"),
            )
        })?;
        Ok(Some(if folded.contains('%') { value / 100.0 } else { value }))
    }
}

/// `text` as a cell that a spreadsheet will not take for a formula.
pub fn cell_of(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

fn is_formula(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@'])
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(text.as_bytes())
}

fn heading(text: &str) -> String {
    plain::fold(text).replace(|c: char| !c.is_alphanumeric(), "")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn costs(text: &str) -> Result<Vec<(u64, Option<f64>)>> {
        let (sheet, [_, cost]) = Sheet::open("a.csv", text, [&["task"], &["cost_usd"]])?;
        let mut costs = vec![];
        sheet.each_row(|row| row.dollars(cost).map(|usd| costs.push((row.number(), usd))))?;
        Ok(costs)
    }

    #[test]
    fn a_spreadsheets_file_reads_like_a_clean_one() {
        for (text, row) in [
            ("task,cost_usd\na,1234.5", 2),
            ("sep=;\r\nMy runs;;\r\n;;\r\n Task ;Cost (USD);\r\n\r\na;1.234,50;\r\n;;\r\n", 6),
            ("cost_usd\ttask\n$1,234.50\ta\ncost_usd\ttask\n", 2),
            ("\"task\",\"cost_usd\"\n\"a\",\"１２３４．５\"", 2),
        ] {
            assert_eq!(costs(text).unwrap(), [(row, Some(1234.5))], "{text}");
        }
        assert_eq!(
            costs("task;cost_usd\na;1,234\nb;0,5\nc;N/A").unwrap(),
            [(2, Some(1.234)), (3, Some(0.5)), (4, None)]
        );
        assert_eq!(costs("task,cost_usd\na,1.234").unwrap(), [(2, Some(1.234))]);
    }

    #[test]
    fn what_is_wrong_or_ambiguous_names_its_row() {
        for (text, message) in [
            ("task,price\na,1", "a.csv, row 1: there is no column `cost_usd`"),
            ("task,cost_usd,Task\na,1,b", "a.csv, row 1: the column `task` is there twice"),
            ("task,cost_usd\r\na,1\r\nb,-1", "a.csv, row 3: cost_usd is `-1`"),
            ("task,cost_usd\na,\"1,234\"", "a.csv, row 2: cost_usd is `1,234`"),
            ("task,cost_usd\na,1,5", "a.csv, row 2: it has more cells than the header"),
            ("task,cost_usd\na,inf", "a.csv, row 2: cost_usd is `inf`"),
            ("", "a.csv is empty"),
        ] {
            assert_eq!(costs(text).unwrap_err().to_string(), message);
        }
    }
}
