//! `#[test]` and `#[cfg(test)]` items, macros that make tests, and doctests.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::{Item, Kind, Syntax};

pub static SYNTAX: Syntax = Syntax {
    items,
    examples,
    replace_docs: |_, _, docs| docs.into(),
    stand_in: |name, docs| format!("\n{docs}#[allow(warnings)]\nfn {name}() {{}}\n"),
};

static FOR_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    let condition = r"cfg\((?:all\((?:[^()]|\([^()]*\))*?)?\b(?:doc)?test\s*[,)]";
    let marker = r"(?:\w+::)*(?:test|rstest|test_case|quickcheck|proptest|wasm_bindgen_test)\b";
    Regex::new(&format!(r"#!?\[\s*(?:{condition}|{marker})")).expect("tested")
});

fn items(text: &str) -> Vec<Item> {
    let mut reader = Reader { text, items: vec![], test_macros: vec![] };
    if let Some(tree) = super::parse(tree_sitter_rust::LANGUAGE.into(), text) {
        reader.read(tree.root_node(), "");
    }
    reader.items
}

struct Reader<'a> {
    text: &'a str,
    items: Vec<Item>,
    test_macros: Vec<&'a str>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, list: Node, parent: &str) {
        // Attributes and comments are siblings of the item that they belong to.
        let mut leading: Vec<Node> = vec![];
        let mut is_all_tests = false;
        for node in list.named_children(&mut list.walk()) {
            let source = self.source(node);
            match node.kind() {
                "line_comment" if source.starts_with("//!") => self.read_inner_docs(node, parent),
                "line_comment" if source.starts_with("///") => leading.push(node),
                "attribute_item" => leading.push(node),
                "line_comment" | "block_comment" => {}
                // The semicolon after a macro's call.
                "empty_statement" => {
                    if let Some(last) = self.items.iter_mut().rfind(|item| item.parent == parent) {
                        last.range.end = node.end_byte();
                    }
                }
                kind => {
                    is_all_tests |= kind == "inner_attribute_item" && FOR_TESTS.is_match(source);
                    self.read_item(node, &std::mem::take(&mut leading), parent, is_all_tests);
                }
            }
        }
    }

    fn read_item(&mut self, node: Node, leading: &[Node], parent: &str, is_all_tests: bool) {
        let field = |name| node.child_by_field_name(name).map(|child| self.source(child));
        let source = self.source(node);
        let name = field("name").or(field("type").filter(|_| node.kind() == "impl_item"));
        let called = source.split_once('!').map(|(name, _)| name.trim());
        let makes_tests = match node.kind() {
            "macro_definition" | "macro_invocation" | "expression_statement" => {
                has_test_function(source) && !source.contains("pub ")
                    || called.is_some_and(|name| self.test_macros.contains(&name))
            }
            _ => false,
        };
        let is_marked = |attribute: &Node| {
            attribute.kind() == "attribute_item" && FOR_TESTS.is_match(self.source(*attribute))
        };
        let kind = match node.kind() {
            _ if is_all_tests || makes_tests || leading.iter().any(is_marked) => Kind::Test,
            "mod_item" => Kind::Module,
            _ => Kind::Code,
        };
        let start = leading.first().unwrap_or(&node).start_byte();
        let comments = leading.iter().skip_while(|node| node.kind() != "line_comment");
        let comments: Vec<_> = comments.take_while(|node| node.kind() == "line_comment").collect();
        let docs = comments.first().zip(comments.last());
        let body =
            node.child_by_field_name("body").filter(|body| body.kind() == "declaration_list");
        let words: String = name.unwrap_or(source).split_whitespace().collect();
        let key =
            format!("{parent}/{} {} {words}", node.kind(), field("trait").unwrap_or_default());
        if makes_tests {
            self.test_macros.extend(name);
        }
        let word = |c: char| c.is_alphanumeric() || c == '_';
        self.items.push(Item {
            name: name.unwrap_or_default().split(|c| !word(c)).next().unwrap_or_default().into(),
            key: key.clone(),
            parent: parent.into(),
            range: start..node.end_byte(),
            kind,
            docs: docs.map_or(start..start, |(first, last)| first.start_byte()..last.end_byte()),
            body: body.map(|body| body.start_byte() + 1..body.end_byte() - 1),
        });
        if let Some(body) = body.filter(|_| kind != Kind::Test) {
            self.read(body, &key);
        }
    }

    /// A run of `//!` lines is one item, and a test if it has an example.
    fn read_inner_docs(&mut self, line: Node, parent: &str) {
        let key = format!("{parent}/docs");
        if self.items.last().is_none_or(|last| last.key != key) {
            let range = line.byte_range();
            self.items.push(Item { key, parent: parent.into(), range, ..Item::default() });
        }
        let is_fence = self.source(line).contains("```");
        if let Some(docs) = self.items.last_mut() {
            docs.range.end = line.end_byte();
            docs.kind = if is_fence { Kind::Test } else { docs.kind };
        }
    }

    fn source(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }
}

fn has_test_function(source: &str) -> bool {
    FOR_TESTS.find_iter(source).any(|mark| !mark.as_str().contains("cfg("))
}

fn examples(docs: &str) -> String {
    let mut is_inside = false;
    let lines = docs.lines().filter(|line| {
        let is_fence = line.trim_start().trim_start_matches(['/', '!', ' ']).starts_with("```");
        is_inside ^= is_fence;
        is_inside || is_fence
    });
    lines.map(|line| format!("{}\n", line.trim())).collect()
}
