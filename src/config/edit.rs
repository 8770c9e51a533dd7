//! Changing `config.toml` while keeping the person's comments and layout.

use std::path::Path;

use anyhow::Result;
use toml_edit::{DocumentMut, Item, Table, Value};

use crate::system::files;

/// Sets the key at `keys`, making tables on the way. The file must be valid settings.
pub fn set(file: &Path, keys: &[&str], value: impl Into<Value>) -> Result<()> {
    set_all(file, vec![(keys.into(), value.into())])
}

/// The same for several keys, all or none.
pub fn set_all(file: &Path, changes: Vec<(Vec<&str>, Value)>) -> Result<()> {
    let mut document: DocumentMut = files::read_text(file)?.unwrap_or_default().parse()?;
    changes.into_iter().for_each(|(keys, value)| put(&mut document, &keys, value));
    files::rewrite(file, &document.to_string())
}

fn put(document: &mut DocumentMut, keys: &[&str], mut value: Value) {
    let mut item = document.as_item_mut();
    for key in keys {
        if item.is_none() {
            let mut table = Table::new();
            table.set_implicit(true);
            *item = Item::Table(table);
        }
        item = &mut item[key];
    }
    if let Some(old) = item.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(value);
}
