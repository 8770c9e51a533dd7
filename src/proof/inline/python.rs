//! Doctests, and `TestCase` classes beside the code.

use std::ops::Range;

use tree_sitter::Node;

use super::{Item, Kind, Syntax};

pub static SYNTAX: Syntax = Syntax {
    items,
    examples,
    replace_docs,
    stand_in: |name, docs| format!("\n\ndef {name}():\n    {docs}\n"),
};

fn items(text: &str) -> Vec<Item> {
    let mut items = vec![];
    if let Some(tree) = super::parse(tree_sitter_python::LANGUAGE.into(), text) {
        let module = tree.root_node();
        let docs = docstring(module);
        items.push(Item { key: "module".into(), range: docs.clone(), docs, ..Item::default() });
        read(module, "", text, &mut items);
    }
    items
}

fn read(block: Node, parent: &str, text: &str, items: &mut Vec<Item>) {
    for node in block.named_children(&mut block.walk()) {
        let definition = node.child_by_field_name("definition").unwrap_or(node);
        let field = |name| definition.child_by_field_name(name);
        let source = |node: Node| &text[node.byte_range()];
        let Some((name, body)) = field("name").zip(field("body")) else {
            // A new class goes after the imports that it needs.
            if parent.is_empty() && node.kind().starts_with("import") {
                let key = source(node).into();
                items.push(Item { key, range: node.byte_range(), ..Item::default() });
            }
            continue;
        };
        let is_test = field("superclasses").is_some_and(|all| source(all).contains("TestCase"));
        let key = format!("{parent}/{}", source(name));
        items.push(Item {
            name: source(name).into(),
            key: key.clone(),
            parent: parent.into(),
            range: node.byte_range(),
            kind: if is_test && parent.is_empty() { Kind::Test } else { Kind::Code },
            docs: docstring(body),
            body: None,
        });
        if definition.kind() == "class_definition" && !is_test {
            read(body, &key, text, items);
        }
    }
}

fn docstring(block: Node) -> Range<usize> {
    let first = block.named_children(&mut block.walk()).find(|node| node.kind() != "comment");
    let Some(first) = first else { return block.end_byte()..block.end_byte() };
    let is_string = first.kind() == "expression_statement"
        && first.named_child(0).is_some_and(|node| node.kind() == "string");
    if is_string { first.byte_range() } else { first.start_byte()..first.start_byte() }
}

fn replace_docs(text: &str, old: &Range<usize>, docs: &str) -> String {
    let indent = text[..old.start].rsplit('\n').next().unwrap_or_default();
    match docs {
        "" => "\"\"".into(),
        _ if !old.is_empty() => docs.into(),
        _ if indent.trim().is_empty() => format!("{docs}\n{indent}"),
        // As in `def one(): return 1`.
        _ => format!("{docs}; "),
    }
}

fn examples(docs: &str) -> String {
    let mut is_inside = false;
    let lines = docs.lines().map(|line| line.trim().trim_matches('"')).filter(|line| {
        is_inside = line.starts_with(">>>") || is_inside && !line.is_empty();
        is_inside
    });
    lines.map(|line| format!("{line}\n")).collect()
}
