//! The strict parser against known faults, and against generated objects.
#![allow(clippy::unwrap_used)]

use interlock_json::{ParseError, Raw, WriteJson, parse, parse_object};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

mod generate;

fn verdict(text: &str) -> &'static str {
    match parse_object(text, 64) {
        Ok(_) => "accepted",
        Err(ParseError::Truncated { .. }) => "truncated",
        Err(ParseError::Malformed { .. }) => "malformed",
        Err(ParseError::TooDeep { .. }) => "too deep",
    }
}

#[test]
fn tells_cut_from_malformed() {
    for text in [
        "",
        " ",
        "{",
        r#"{"a":tru"#,
        r#"{"a":-"#,
        r#"{"a":1e"#,
        r#"{"a":"\ud83d"#,
        r#"{"a":"\ud83d\"#,
    ] {
        assert_eq!(verdict(text), "truncated", "{text}");
    }
    let malformed = [
        r#"{"a":1,}"#,
        r#"{"a":[1,]}"#,
        r#"{"a":1}{"a":1}"#,
        r#"{"a":1,"a":2}"#,
        r#"{"a":1,"\u0061":2}"#,
        r#"{"x":[{"a":1,"a":2}]}"#,
        r#"{"a":"\ud83d"}"#,
        r#"{"a":"\ude00"}"#,
        r#"{"a":"\ud83d\u0041"}"#,
        r#"{"a":"\é"}"#,
        r#"{"a":01}"#,
        r#"{"a":1.}"#,
        r#"{"a":NaN}"#,
        "{'a':1}",
        "{\"a\":\"line\nbreak\"}",
        "[1",
        "null",
        "\u{feff}{}",
    ];
    for text in malformed {
        assert_eq!(verdict(text), "malformed", "{text}");
    }
}

#[test]
fn finds_a_repeated_key_in_a_wide_object() {
    let members: String = (0..100).map(|n| format!(r#""k{n}":0,"#)).collect();
    assert_eq!(verdict(&format!(r#"{{{members}"k100":0}}"#)), "accepted");
    assert_eq!(verdict(&format!(r#"{{{members}"k7":0}}"#)), "malformed");
}

#[test]
fn depth_is_bounded_exactly() {
    let nested = |arrays: usize| format!(r#"{{"a":{}{}}}"#, "[".repeat(arrays), "]".repeat(arrays));
    assert_eq!(verdict(&nested(63)), "accepted");
    assert_eq!(verdict(&nested(64)), "too deep");
    assert_eq!(verdict(&nested(1_000_000)), "too deep");
}

#[test]
fn names_the_member_that_was_cut() {
    let error = parse_object(r#"{"id":1,"reason":{"text":"too la"#, 64).unwrap_err();
    assert_eq!(
        error,
        ParseError::Truncated {
            inside: Some("reason".into())
        }
    );
}

#[test]
fn the_canonical_form_is_fixed() {
    let value = parse(r#"{"b":[1.0,12500,0.10],"a":"\u00e9\n"}"#, 64).unwrap();
    assert_eq!(value.canonical(), r#"{"a":"é\n","b":[1,125e2,1e-1]}"#);
}

#[test]
fn raw_text_loses_its_line_breaks_and_nothing_else() {
    let raw = Raw::new("{\r\n  \"a\": 10.10,\n  \"b\": \" x\\n\"\n}\n")
        .unwrap()
        .to_raw();
    assert_eq!(raw.as_str(), r#"{"a": 10.10,"b": " x\n"}"#);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(500) })]

    #[test]
    fn every_proper_prefix_of_an_object_is_truncated(sample in generate::object()) {
        for (cut, _) in sample.written.char_indices() {
            prop_assert_eq!(verdict(&sample.written[..cut]), "truncated", "{}", &sample.written[..cut]);
        }
    }

    #[test]
    fn what_is_accepted_keeps_its_values_order_and_digits(sample in generate::object()) {
        let object = parse_object(&sample.written, 64).unwrap();
        prop_assert_eq!(object.to_raw().into_string(), sample.compact);
    }

    #[test]
    fn nothing_is_accepted_that_another_parser_refuses(sample in generate::object(), at: usize, other: char) {
        let mut characters: Vec<char> = sample.written.chars().collect();
        let at = at % characters.len();
        characters[at] = other;
        let text: String = characters.into_iter().collect();
        prop_assert!(verdict(&text) != "accepted" || Raw::new(&text).is_ok(), "{}", text);
    }
}
