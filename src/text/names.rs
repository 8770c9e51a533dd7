//! File names as text. git allows any bytes in one, and must get the same ones back.
//!
//! Each byte that is not UTF-8 becomes a private character at the very end of Unicode.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

const FIRST: u32 = 0x10_ff00;

pub fn text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(
            chunk.invalid().iter().flat_map(|byte| char::from_u32(FIRST + u32::from(*byte))),
        );
    }
    text
}

pub fn bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match byte_of(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

pub fn path(text: &str) -> PathBuf {
    OsString::from_vec(bytes(text)).into()
}

/// For showing, as git does.
pub fn escaped(text: &str) -> String {
    text.chars().map(|c| byte_of(c).map_or(c.into(), |byte| format!("\\{byte:o}"))).collect()
}

fn byte_of(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(FIRST)?).ok().filter(|byte| !byte.is_ascii())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_in_shift_jis_comes_back_as_it_was() {
        let name = b"tests/\x93\xfa\x96\x7b \xe5\xa4\x9c.csv";
        assert_eq!(bytes(&text(name)), name);
        assert_eq!(escaped(&text(name)), r"tests/\223\372\226{ 夜.csv");
    }
}
