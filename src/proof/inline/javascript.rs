//! Vitest's `if (import.meta.vitest) { … }`.

use super::{Item, Kind, Syntax};

const GUARD: &str = "import.meta.vitest";

pub static SYNTAX: Syntax = Syntax {
    items,
    examples: |_| String::new(),
    replace_docs: |_, _, docs| docs.into(),
    stand_in: |_, _| String::new(),
};

fn items(text: &str) -> Vec<Item> {
    // So that a new block goes after all the code.
    let end = text.len()..text.len();
    let mut items = vec![Item { key: "end".into(), range: end, ..Item::default() }];
    let language = tree_sitter_typescript::LANGUAGE_TSX;
    if let Some(tree) = text.contains(GUARD).then(|| super::parse(language.into(), text)).flatten()
    {
        let program = tree.root_node();
        for node in program.named_children(&mut program.walk()) {
            let condition = node.child_by_field_name("condition");
            if condition.is_some_and(|condition| text[condition.byte_range()].contains(GUARD)) {
                let range = node.byte_range();
                items.push(Item { key: GUARD.into(), range, kind: Kind::Test, ..Item::default() });
            }
        }
    }
    items
}
