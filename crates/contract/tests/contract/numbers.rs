//! Validation rounds no number, in a schema or in a value.

use fastrand::Rng;
use interlock_contract::Schema;
use interlock_json::parse;

const DRAFT_4: &str = "http://json-schema.org/draft-04/schema#";
const LATER_DRAFTS: [&str; 4] = [
    "http://json-schema.org/draft-06/schema#",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2019-09/schema",
    "https://json-schema.org/draft/2020-12/schema",
];

fn compile(draft: &str, keywords: &str) -> Result<Schema, String> {
    let text = format!(r#"{{"$schema":"{draft}",{keywords}}}"#);
    Schema::compile(parse(&text, 64).unwrap()).map_err(|violation| violation.message)
}

fn messages(schema: &Schema, value: &str) -> Vec<String> {
    let violations = schema.violations(&parse(value, 64).unwrap());
    violations
        .into_iter()
        .map(|violation| violation.message)
        .collect()
}

/// Each case is keywords, the values that they admit and those that they refuse, between spaces.
fn assert_verdicts(draft: &str, cases: &[(&str, &str, &str)]) {
    for (keywords, valid, invalid) in cases {
        let schema = compile(draft, keywords).unwrap();
        for (values, expected) in [(valid, true), (invalid, false)] {
            for value in values.split_whitespace() {
                assert_eq!(
                    messages(&schema, value).is_empty(),
                    expected,
                    "{draft} {keywords} {value}"
                );
            }
        }
    }
}

#[test]
fn keywords_of_every_draft_are_exact() {
    let cases = [
        (
            r#""maximum":100"#,
            r#"100 1e2 -1e400 1e-999999999 "x""#,
            "100.00000000000000000001 1e400 1e999999999",
        ),
        (r#""minimum":0"#, "0 -0.0 1e-400", "-1e-400 -1e999999999"),
        (
            r#""minimum":18446744073709551617,"maximum":18446744073709551618"#,
            "18446744073709551617 1.8446744073709551618e19",
            "18446744073709551616 18446744073709551619",
        ),
        (
            r#""minimum":0.1,"maximum":0.10000000000000000001"#,
            "0.10 0.100000000000000000005",
            "0.09999999999999999999 0.10000000000000000002",
        ),
        (
            r#""minimum":1e400,"maximum":1e999999999"#,
            "10e399 1e999999999",
            "9e399 2e999999999 1e20",
        ),
        (
            r#""multipleOf":0.01"#,
            "19.99 0 -0.07 1e400 1e999999999",
            "0.001 19.990000000000000000001 1e-999999999",
        ),
        (
            r#""multipleOf":3"#,
            "18446744073709551618 3e999999999",
            "18446744073709551617 1e999999999",
        ),
        (r#""multipleOf":1024"#, "1e10 1e999999999", "1e9"),
        (r#""multipleOf":1e-400"#, "1 3e-400", "1e-401"),
        (r#""multipleOf":1e999999999"#, "0 20e999999999", "1e400"),
        (
            r#""multipleOf":18446744073709551617"#,
            "36893488147419103234 18446744073709551617e400",
            "36893488147419103232 1e999999999",
        ),
        (
            r#""enum":[1,"a",null,1e400,2e400]"#,
            r#"1.0 "a" null 10e399 2e400"#,
            r#"1.00000000000000000001 3e400 1e20 "1" true [1]"#,
        ),
        (
            r#""enum":[{"a":[9007199254740993],"b":0.1}]"#,
            r#"{"b":0.10,"a":[9007199254740993.0]}"#,
            r#"{"b":0.1,"a":[9007199254740992]}"#,
        ),
        (r#""enum":["a",[null]]"#, "[null]", "1e400 [1e400]"),
        (
            r#""uniqueItems":true"#,
            r#"[18446744073709551616,18446744073709551617] [1e400,2e400] [1,"1",true]"#,
            r#"[1e400,10e399] [1,1.0] [{"a":1,"b":2},{"b":2,"a":1}]"#,
        ),
        (
            r#""type":"integer""#,
            "18446744073709551617",
            "1.00000000000000000001 1e-999999999",
        ),
        (
            r##""allOf":[{"$ref":"#/elsewhere"}],"elsewhere":{"maximum":1e400}"##,
            "1e400",
            "2e400",
        ),
        (r#""maxLength":18446744073709551617"#, r#""abc""#, ""),
    ];
    assert_verdicts(DRAFT_4, &cases);
    for draft in LATER_DRAFTS {
        assert_verdicts(draft, &cases);
    }
}

#[test]
fn keywords_of_later_drafts_are_exact() {
    let cases = [
        (r#""exclusiveMinimum":0"#, "1e-400", "0 -1e-400"),
        (
            r#""exclusiveMaximum":1e400"#,
            "9.99999999999999999999e399",
            "1e400",
        ),
        (
            r#""const":18446744073709551617"#,
            "18446744073709551617.0",
            "18446744073709551616",
        ),
        (
            r#""type":["integer","null"]"#,
            "1.0 1e400 1e999999999",
            "18446744073709551616.5",
        ),
        (r#""items":{"type":"integer"}"#, "[1e400]", "[1e-400]"),
        (
            r#""maxLength":2.0,"default":2.00000000000000000001"#,
            r#""ab""#,
            r#""abc""#,
        ),
    ];
    for draft in LATER_DRAFTS {
        assert_verdicts(draft, &cases);
    }
}

#[test]
fn draft_4_keeps_its_own_meanings() {
    let cases = [
        (
            r#""minimum":1e400,"exclusiveMinimum":true"#,
            "2e400",
            "1e400",
        ),
        (
            r#""maximum":1e400,"exclusiveMaximum":false"#,
            "1e400",
            "2e400",
        ),
        (r#""const":1"#, "2", ""),
        (
            r##""$ref":"#/definitions/a","definitions":{"a":{"const":1}}"##,
            "2",
            "",
        ),
        (r#""type":"integer""#, "1", "1.0 1e400"),
        (
            r#""$ref":"http://json-schema.org/draft-04/schema#""#,
            r#"{"multipleOf":1e-400}"#,
            r#"{"multipleOf":0}"#,
        ),
    ];
    assert_verdicts(DRAFT_4, &cases);
    let embedded = format!(
        r#""enum":[1,2,3],"$ref":"urn:old","$defs":{{"old":{{"id":"urn:old","$id":"urn:old","$schema":"{DRAFT_4}","const":1,"maximum":3,"exclusiveMaximum":true}}}}"#
    );
    assert_verdicts(LATER_DRAFTS[3], &[(&embedded, "1 2", "0 3")]);
}

#[test]
fn a_refusal_quotes_the_schemas_own_digits() {
    for (keywords, expected) in [
        (r#""minimum":10.10"#, "is less than the minimum of 10.10"),
        (
            r#""maximum":-1e400"#,
            "is greater than the maximum of -1e400",
        ),
        (
            r#""exclusiveMinimum":5"#,
            "is less than or equal to the minimum of 5",
        ),
        (
            r#""exclusiveMaximum":5"#,
            "is greater than or equal to the maximum of 5",
        ),
        (r#""multipleOf":0.3"#, "is not a multiple of 0.3"),
        (
            r#""const":18446744073709551617"#,
            "must be 18446744073709551617",
        ),
        (r#""enum":["a",1.50]"#, r#"must be one of ["a",1.50]"#),
    ] {
        let schema = compile(LATER_DRAFTS[3], keywords).unwrap();
        assert_eq!(messages(&schema, "5"), [expected]);
    }
}

#[test]
fn a_number_that_only_rounds_to_a_usable_one_is_refused() {
    for keywords in [
        r#""minLength":1.00000000000000000001"#,
        r#""minLength":-1e400"#,
        r#""multipleOf":-1e-400"#,
        r##""$ref":"#/elsewhere","elsewhere":{"multipleOf":0}"##,
        r##""$ref":"#/elsewhere","elsewhere":{"minimum":"1"}"##,
        &format!(r#""multipleOf":{}"#, "7".repeat(5000)),
    ] {
        assert!(compile(LATER_DRAFTS[3], keywords).is_err(), "{keywords}");
    }
}

#[test]
fn a_million_digits_are_judged() {
    let schema = compile(LATER_DRAFTS[3], r#""minimum":0.5,"multipleOf":7"#).unwrap();
    let sevens = "7".repeat(1_000_000);
    assert_eq!(messages(&schema, &sevens), [""; 0]);
    assert_eq!(
        messages(&schema, &(sevens + "1")),
        ["is not a multiple of 7"]
    );
}

#[test]
fn bounds_and_multiples_agree_with_integer_arithmetic() {
    let mut rng = Rng::with_seed(1);
    // A number's text, and its value in millionths.
    let mut number = |digits: std::ops::Range<i128>| {
        let digits = rng.i128(digits);
        let exponent = rng.u32(0..9);
        (
            format!("{digits}e{}", i64::from(exponent) - 6),
            digits * 10_i128.pow(exponent),
        )
    };
    for _ in 0..200 {
        let (limit_text, limit) = number(1..40);
        let at_least = compile(LATER_DRAFTS[3], &format!(r#""minimum":{limit_text}"#)).unwrap();
        let multiple = compile(LATER_DRAFTS[3], &format!(r#""multipleOf":{limit_text}"#)).unwrap();
        for _ in 0..50 {
            let (text, value) = number(-200..200);
            assert_eq!(
                messages(&at_least, &text).is_empty(),
                value >= limit,
                "{text} {limit_text}"
            );
            assert_eq!(
                messages(&multiple, &text).is_empty(),
                value % limit == 0,
                "{text} {limit_text}"
            );
        }
    }
}
