//! A tool's `description`.

use interlock_json::Json;

use crate::source::Setting;
use crate::tool::Description;

pub(super) fn read(setting: Setting) -> Option<Description> {
    if !setting.is_map() {
        return Some(Description {
            summary: setting.prose()?,
            ..Description::default()
        });
    }
    let fields = setting.fields(&[
        "summary",
        "when_to_use",
        "when_not_to_use",
        "do_not_use_for",
        "usage",
        "examples",
    ])?;
    let lines = |key| fields.items(key).iter().filter_map(line).collect();
    let example = |item: &Setting| match item.node.to_json() {
        Json::Object(arguments) => Some(arguments),
        _ => item.expected("a list of maps, each the arguments of one call"),
    };
    Some(Description {
        when_to_use: lines("when_to_use"),
        when_not_to_use: lines("when_not_to_use"),
        do_not_use_for: lines("do_not_use_for"),
        usage: lines("usage"),
        examples: fields
            .items("examples")
            .iter()
            .filter_map(example)
            .collect(),
        summary: fields
            .required(
                "summary",
                "Add one or two sentences on what the tool does and returns.",
            )?
            .prose()?,
    })
}

fn line(setting: &Setting) -> Option<String> {
    if setting.is_map() {
        return setting.expected("text, in quotes if it holds ': '");
    }
    setting.prose()
}
