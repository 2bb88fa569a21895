//! Generated JSON objects, built as text so that they owe nothing to the code under test.

use proptest::prelude::*;

#[derive(Clone, Debug)]
pub struct Sample {
    /// With arbitrary white space and escapes.
    pub written: String,
    /// The same value with neither, and the same digits.
    pub compact: String,
}

pub fn object() -> impl Strategy<Value = Sample> {
    let literal = r"true|false|null|-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,24})?([eE][+-]?[0-9]{1,3})?"
        .prop_map(|text| Sample {
            written: text.clone(),
            compact: text,
        });
    let value = prop_oneof![literal, string()].prop_recursive(4, 24, 4, |inner| {
        let array = (prop::collection::vec(inner.clone(), 0..4), space());
        prop_oneof![
            array.prop_map(|(items, space)| join(['[', ']'], &items, &space)),
            object_of(inner)
        ]
    });
    object_of(value)
}

fn space() -> impl Strategy<Value = String> {
    "[ \t\r\n]{0,2}"
}

fn string() -> impl Strategy<Value = Sample> {
    let character = prop_oneof![
        Just('"'),
        Just('\\'),
        Just('\n'),
        Just('}'),
        Just('😀'),
        prop::char::range(' ', '\u{10ffff}')
    ];
    prop::collection::vec((character, any::<bool>()), 0..6).prop_map(|characters| {
        let mut sample = Sample {
            written: "\"".into(),
            compact: "\"".into(),
        };
        for (character, escaped) in characters {
            let short = match character {
                '"' | '\\' => format!("\\{character}"),
                '\n' => "\\n".into(),
                other => other.into(),
            };
            let long: String = character
                .encode_utf16(&mut [0; 2])
                .iter()
                .map(|unit| format!("\\u{unit:04X}"))
                .collect();
            sample.written += if escaped { &long } else { &short };
            sample.compact += &short;
        }
        sample.written.push('"');
        sample.compact.push('"');
        sample
    })
}

fn object_of(value: impl Strategy<Value = Sample>) -> impl Strategy<Value = Sample> {
    (prop::collection::vec((string(), value), 0..5), space()).prop_map(|(mut members, space)| {
        let mut seen = std::collections::HashSet::new();
        members.retain(|(name, _)| seen.insert(name.compact.clone()));
        let member = |(name, value): (Sample, Sample)| Sample {
            written: format!("{}{space}:{space}{}", name.written, value.written),
            compact: format!("{}:{}", name.compact, value.compact),
        };
        join(
            ['{', '}'],
            &members.into_iter().map(member).collect::<Vec<_>>(),
            &space,
        )
    })
}

fn join([open, close]: [char; 2], items: &[Sample], space: &str) -> Sample {
    let written: Vec<_> = items
        .iter()
        .map(|item| format!("{}{space}", item.written))
        .collect();
    let compact: Vec<_> = items.iter().map(|item| item.compact.as_str()).collect();
    Sample {
        written: format!("{open}{space}{}{close}", written.join(",")),
        compact: format!("{open}{}{close}", compact.join(",")),
    }
}
