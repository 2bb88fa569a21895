//! How arguments become a command line.

use interlock_contract::{Catalog, Faults, Run, Variables};
use interlock_json::parse_object;

fn catalog(words: &str) -> Result<Catalog, Faults> {
    let input = "{ required: [a], properties: { a: {}, b: {} } }";
    let tool = format!(
        "{{ effect: read, description: T., input: {input}, run: {{ plugin: p, command: {words} }} }}"
    );
    super::load(&format!(
        "version: 1\nplugins: {{ p: {{ command: {{}} }} }}\ntools: {{ t: {tool} }}"
    ))
}

/// `None` if the arguments are invalid.
fn words(line: &str, arguments: &str) -> Option<Vec<String>> {
    let tool = catalog(line).unwrap().tools["t"].clone();
    let accepted = tool
        .accept(parse_object(arguments, 9).unwrap(), 9, Variables::default)
        .ok()?;
    let Some(Run::Command { line, .. }) = &tool.run else {
        panic!()
    };
    Some(line.words(accepted.given()))
}

#[test]
fn a_value_stays_one_word_and_never_becomes_an_option() {
    assert_eq!(
        words(r#"[x, "{a}", "--b={b}"]"#, r#"{"a":"; rm * $(x) {b}"}"#).unwrap(),
        ["; rm * $(x) {b}"]
    );
    assert_eq!(
        words(r#"[x, "--a={a}", --, "{b}"]"#, r#"{"a":-1.50,"b":"-rf"}"#).unwrap(),
        ["--a=-1.50", "--", "-rf"]
    );
    for arguments in [
        r#"{"a":"-rf"}"#,
        r#"{"a":-1}"#,
        r#"{"a":"","b":"-rf"}"#,
        r#"{"a":"x\u0000"}"#,
        r#"{"a":null}"#,
    ] {
        assert_eq!(
            words(r#"[x, "{a}{a}", "{b}"]"#, arguments),
            None,
            "{arguments}"
        );
    }
    assert_eq!(words(r#"[x, "{a}{b}"]"#, r#"{"a":"","b":"-rf"}"#), None);
}

#[test]
fn a_scripts_own_braces_are_text() {
    let line = r#"[x, '{"k": {a}}', "${HOME} { print } {{b}}"]"#;
    assert_eq!(
        words(line, r#"{"a":1}"#).unwrap(),
        [r#"{"k": 1}"#, "${HOME} { print } {b}"]
    );
}

#[test]
fn a_line_that_a_call_could_bend_does_not_load() {
    let cases = [
        (r#"["{a}"]"#, "cannot choose the program"),
        (r#"[x, "{c}"]"#, "not an argument"),
        (r#"[x, "{b}", "{a}"]"#, "would take its place"),
        (r#"[x, --out, "{b}"]"#, "would take its place"),
        ("x {a}", "no shell splits it"),
    ];
    for (line, expected) in cases {
        let line = if line.starts_with('[') {
            line.into()
        } else {
            format!("'{line}'")
        };
        assert!(
            catalog(&line).unwrap_err().to_string().contains(expected),
            "{line}"
        );
    }
}
