//! The providers' limits on a list of tools, and OpenAI's on one strict schema.

use interlock_json::{Json, Object};

use super::flatten::{list, properties, types};
use crate::format::Format;

#[derive(Default)]
struct Size {
    depth: usize,
    properties: usize,
    enum_values: usize,
    /// Of names and enum values.
    characters: usize,
    /// Of the longest enum that has over 250 values.
    characters_of_long_enum: usize,
}

pub(super) fn most_tools(format: Format) -> usize {
    match format {
        Format::OpenAiChat | Format::OpenAiResponses => 128,
        Format::Gemini => 512,
        Format::Anthropic | Format::Bedrock => usize::MAX,
    }
}

/// A clause on the first limit that a flat schema is over.
pub(super) fn broken_by(schema: &Object, format: Format) -> Option<String> {
    if !matches!(format, Format::OpenAiChat | Format::OpenAiResponses) {
        return None;
    }
    let mut size = Size::default();
    size.add(schema, 0);
    let limits = [
        (size.depth, 10, "levels of nesting depth"),
        (size.properties, 5000, "properties"),
        (size.enum_values, 1000, "enum values"),
        (
            size.characters,
            120_000,
            "characters of names and enum values",
        ),
        (
            size.characters_of_long_enum,
            15_000,
            "characters in an enum of over 250 values",
        ),
    ];
    let (found, most, what) = limits.into_iter().find(|(found, most, _)| found > most)?;
    Some(format!(
        "its schema has {found} {what}, and OpenAI's limit is {most}"
    ))
}

impl Size {
    fn add(&mut self, schema: &Object, objects_around: usize) {
        let depth = objects_around + usize::from(types(schema).contains(&"object"));
        self.depth = self.depth.max(depth);

        let values = list(schema, "enum");
        let characters = values
            .iter()
            .map(|value| value.to_plain_text().chars().count());
        let characters: usize = characters.sum();
        self.enum_values += values.len();
        self.characters += characters;
        if values.len() > 250 {
            self.characters_of_long_enum = self.characters_of_long_enum.max(characters);
        }

        for (name, _) in properties(schema) {
            self.properties += 1;
            self.characters += name.chars().count();
        }
        let members = properties(schema).iter().map(|(_, member)| member);
        let inner = members
            .chain(list(schema, "anyOf"))
            .chain(schema.get("items"));
        for inner in inner.filter_map(Json::as_object) {
            self.add(inner, depth);
        }
    }
}
