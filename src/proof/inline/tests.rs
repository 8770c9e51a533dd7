use super::*;

fn graft(path: &str, code: &str, tests: &str, how: Graft) -> String {
    let [code, tests] = [code, tests].map(|text| Outline::of(path, text).unwrap());
    code.with_tests_of(&tests, how).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn rust_tests_move_onto_the_old_code_wherever_they_stand() {
    let old = "fn a() { 1 }\n#[cfg(test)]\nmod tests { fn old() {} }\nfn z() { \"#[test]\" }\n";
    let new = "#[cfg(all(unix, test))]\nuse x;\nfn a() { 2 }\n#[cfg(test)]\n\
               mod tests { fn new() {} }\n#[cfg(not(test))]\nfn b() {}\nfn z() {}\n\
               #[tokio::test]\nasync fn t() {}\n";
    let expected = "#[cfg(all(unix, test))] use x; fn a() { 1 } #[cfg(test)] \
                    mod tests { fn new() {} } fn z() { \"#[test]\" } \
                    #[tokio::test] async fn t() {}";
    assert_eq!(graft("a.rs", old, new, Graft::AllTests), expected);
    let back = "fn a() { 2 } #[cfg(test)] mod tests { fn old() {} } #[cfg(not(test))] fn b() {} \
                fn z() {}";
    assert_eq!(graft("a.rs", new, old, Graft::Replace), back);
}

#[test]
fn macros_that_make_tests_are_tests() {
    let maker = "macro_rules! t { ($n:ident) => { #[test] fn $n() {} } }";
    let new = format!(
        "fn a() {{ 2 }}\n{maker}\nt!(one);\nlazy!(b);\nproptest! {{ #[test] fn p() {{}} }}"
    );
    let expected = format!("fn a() {{ 1 }} {maker} t!(one); proptest! {{ #[test] fn p() {{}} }}");
    assert_eq!(graft("a.rs", "fn a() { 1 }\n", &new, Graft::AllTests), expected);
}

#[test]
fn a_new_module_keeps_its_tests_and_loses_its_code() {
    let new = "pub mod file;\nmod inner { fn a() {} #[test] fn t() { a() } }\n";
    let expected = "pub mod file; mod inner { #[test] fn t() { a() } }";
    assert_eq!(graft("lib.rs", "", new, Graft::AllTests), expected);
}

#[test]
fn a_doctest_moves_with_its_item_or_onto_a_stand_in() {
    let old = "impl A {\n#[inline]\nfn a() { 1 }\n}\n";
    let new =
        "impl A {\n/// ```\n/// a\n/// ```\nfn a() { 2 }\n/// ```\n/// b\n/// ```\nfn b() {}\n}\n";
    let expected = "impl A { /// ``` /// a /// ``` #[inline] fn a() { 1 } } \
                    /// ``` /// b /// ``` #[allow(warnings)] fn absent_from_base_2_b() {}";
    assert_eq!(graft("a.rs", old, new, Graft::AllTests), expected);
    let stand_in = "a.rs::absent_from_base_2_b (doctest 1)";
    assert!(is_stand_in_for(stand_in, "a.rs::A::b (doctest 1)"));
    assert!(!is_stand_in_for(stand_in, "a.rs::A::ab (doctest 1)"));
}

#[test]
fn prose_around_an_example_is_no_test() {
    for (path, text) in [
        ("a.rs", "/// PROSE\n/// ```\n/// a\n/// ```\nfn a() {}"),
        ("a.rs", "//! PROSE\n//! ```\n//! a\n//! ```\n"),
        ("a.py", "def a():\n    '''PROSE\n\n    >>> a()\n    1\n    '''\n"),
    ] {
        let tests = |text: &str| Outline::of(path, text).unwrap().tests();
        assert_eq!(tests(text), tests(&text.replace("PROSE", "Other words")));
        assert!(!tests(text).is_empty());
    }
}

#[test]
fn python_and_vitest_have_tests_in_source_too() {
    let old = "class A:\n    def a(self):\n        return 1\n";
    let new =
        "class A:\n    def a(self):\n        '''\n        >>> 2\n        '''\n        return 2\n";
    let [old, new] = [old, new].map(|text| Outline::of("a.py", text).unwrap());
    assert_eq!(old.with_tests_of(&new, Graft::AllTests), new.text.replace("return 2", "return 1"));

    let new = "const a = (n: number) => 2\nif (import.meta.vitest) { test<A>(a) }\n";
    let expected = "const a = 1 if (import.meta.vitest) { test<A>(a) }";
    assert_eq!(graft("a.ts", "const a = 1\n", new, Graft::AllTests), expected);
}

#[test]
fn an_overlay_keeps_tests_that_were_added_since() {
    let now = "#[test] fn a() {}\n#[test] fn b() {}\n";
    let expected = "#[test] fn a() { frozen } #[test] fn b() {}";
    assert_eq!(graft("a.rs", now, "#[test] fn a() { frozen }", Graft::Overlay), expected);
}
