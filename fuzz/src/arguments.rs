//! The strict parser against serde_json, the splitter against the strict parser, and validation.

use std::sync::LazyLock;

use interlock_contract::{Catalog, Variables};
use interlock_json::{Json, MAX_DEPTH, ParseError, Raw, WriteJson, parse, parse_object};

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    Catalog::parse(
        "interlock.yaml".as_ref(),
        include_str!("../seeds/catalog/tools.yaml"),
    )
    .unwrap()
});

pub fn check(text: &str) {
    match parse(text, MAX_DEPTH) {
        Ok(value) => {
            serde_json::from_str::<serde::de::IgnoredAny>(text).unwrap();
            assert_eq!(
                parse(value.to_raw().as_str(), MAX_DEPTH)
                    .unwrap()
                    .to_raw()
                    .as_str(),
                value.to_raw().as_str()
            );
            assert_eq!(
                parse(&value.pretty(), MAX_DEPTH).unwrap().canonical(),
                value.canonical()
            );
            splits_into(Raw::new(text).unwrap(), &value);
        }
        Err(ParseError::Truncated { .. }) => assert!(Raw::new(text).is_err()),
        Err(_) => {}
    }
    let Ok(object) = parse_object(text, 64) else {
        return;
    };
    let whole = text.trim_end();
    for (cut, _) in whole.char_indices().step_by(1 + whole.len() / 16) {
        assert!(
            matches!(
                parse_object(&whole[..cut], 64),
                Err(ParseError::Truncated { .. })
            ),
            "{cut}"
        );
    }
    for tool in CATALOG.tools.values() {
        if let Ok(accepted) = tool.accept(object.clone(), 64, Variables::default)
            && accepted.warnings().is_empty()
        {
            assert_eq!(accepted.given().to_raw().as_str(), object.to_raw().as_str());
        }
        let variables = Variables::default().with_object("args", &object);
        tool.rules
            .checks
            .iter()
            .for_each(|check| drop(check.that.holds(&variables)));
    }
}

fn splits_into(raw: Raw<'_>, value: &Json) {
    match value {
        Json::Object(object) => {
            let members = raw.members().unwrap();
            assert!(members.iter().map(|(name, _)| name).eq(object.names()));
            members
                .iter()
                .zip(object.members())
                .for_each(|((_, raw), (_, value))| splits_into(raw, value));
        }
        Json::Array(items) => {
            let parts = raw.items().unwrap();
            assert_eq!(parts.len(), items.len());
            parts
                .into_iter()
                .zip(items)
                .for_each(|(raw, value)| splits_into(raw, value));
        }
        Json::String(text) => assert_eq!(raw.string().unwrap(), *text),
        _ => assert_eq!(raw.text(), value.to_raw().as_str()),
    }
}
