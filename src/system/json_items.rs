//! Reading a JSON array, or one value after another, an item at a time.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use anyhow::Result;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::text::tr;

const MAX_ITEM_BYTES: usize = 64 << 20;

pub struct Item<'a> {
    pub json: &'a RawValue,
    /// Where it begins.
    pub line: usize,
    /// Its place, if it is in an array.
    pub index: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct NotJson {
    pub line: usize,
    pub column: usize,
    pub cause: String,
}

/// It has read up to this line, and this much of the present item.
#[derive(Default)]
struct Place {
    newlines: Cell<usize>,
    bytes: Cell<usize>,
}

struct Counted<'a, R>(R, &'a Place);

struct Items<'a> {
    place: &'a Place,
    visit: &'a mut dyn FnMut(Item) -> Result<()>,
    failure: Option<anyhow::Error>,
}

/// An array may stand in an object, under the key `wrapper`. Returns whether there was any JSON.
/// An error is [`NotJson`], or one of `visit`'s.
pub fn each(
    source: impl Read,
    wrapper: &str,
    mut visit: impl FnMut(Item) -> Result<()>,
) -> Result<bool> {
    let mut source = BufReader::new(source);
    if source.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
        source.consume(3);
    }
    let place = Place::default();
    let mut items = Items { place: &place, visit: &mut visit, failure: None };
    let mut has_any = false;
    loop {
        let ahead = source.fill_buf()?;
        let spaces = ahead.len() - ahead.trim_ascii_start().len();
        if ahead.is_empty() {
            return Ok(has_any);
        } else if spaces > 0 {
            io::copy(&mut Counted(&mut source, &place).take(spaces as u64), &mut io::sink())?;
            continue;
        }
        has_any = true;
        let dense = ahead.iter().filter(|byte| !byte.is_ascii_whitespace());
        let opening = format!("{{\"{wrapper}\":[");
        let is_list = ahead[0] == b'[' || dense.take(opening.len()).eq(opening.as_bytes());
        let is_other_text = ahead[0] >= 0xfe || ahead.get(1) == Some(&0);
        let lines_before = place.newlines.get();
        let mut json = serde_json::Deserializer::from_reader(Counted(&mut source, &place));
        let read = match is_list {
            true => (&mut items).deserialize(&mut json),
            false => de::Deserialize::deserialize(&mut json).and_then(|it| items.take(it, None)),
        };
        if let Err(error) = read {
            let words = error.to_string();
            let cause = match words.split(" at line ").next().unwrap_or_default() {
                words if is_other_text || words.contains("unicode code point") => tr!(
                    "it is not UTF-8 text; save it as UTF-8",
                    "UTF-8 のテキストではありません。UTF-8 で保存してください"
                ),
                words if error.is_io() => words.into(),
                words => tr!(
                    "not valid JSON, which has no comments or final commas: {words}",
                    "JSON として読めません（コメントや末尾のカンマは使えません）: {words}"
                ),
            };
            let line = lines_before + error.line().max(1);
            return Err(items
                .failure
                .unwrap_or(NotJson { line, column: error.column(), cause }.into()));
        }
    }
}

impl Items<'_> {
    fn take<E: de::Error>(&mut self, json: Box<RawValue>, index: Option<usize>) -> Result<(), E> {
        self.place.bytes.set(0);
        let line = self.place.newlines.get() + 1 - json.get().matches('\n').count();
        self.failure = (self.visit)(Item { json: &json, line, index }).err();
        self.failure.as_ref().map_or(Ok(()), |_| Err(E::custom("refused")))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Items<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Items<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        let items = std::iter::from_fn(|| array.next_element().transpose());
        items.zip(1..).try_for_each(|(json, index)| self.take(json?, Some(index)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        object.next_key::<IgnoredAny>()?;
        object.next_value_seed(self)?;
        while object.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {}
        Ok(())
    }
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Place { newlines, bytes } = self.1;
        let count = self.0.read(buffer)?;
        newlines.update(|it| it + buffer[..count].iter().filter(|byte| **byte == b'\n').count());
        bytes.update(|it| it + count);
        match bytes.get() > MAX_ITEM_BYTES {
            true => Err(io::Error::other(tr!(
                "an item is larger than 64 MiB",
                "1 件が 64 MiB を超えています"
            ))),
            false => Ok(count),
        }
    }
}
