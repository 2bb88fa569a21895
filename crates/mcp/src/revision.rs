//! What an older client is given in place of things that its revision lacks.

use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};

use crate::version::Version;

impl Version {
    /// A content block, or text that stands for it.
    pub fn fit_block(self, block: Raw<'_>) -> RawJson {
        if self >= Version::WITH_LINKS {
            return block.to_raw();
        }
        let members = block.members().unwrap_or_default();
        let text = match members.string("type").as_deref() {
            Some("resource_link") => link_in_words(&members),
            Some("audio") if self < Version::WITH_AUDIO => {
                let kind = members.string("mimeType").unwrap_or_default();
                format!("[Audio ({kind}) is left out: this client's revision of MCP has none.]")
            }
            _ => return block.to_raw(),
        };
        text_block(&text)
    }

    /// Whether its clients read this `structuredContent`.
    pub fn takes_structured(self, content: Raw<'_>) -> bool {
        self.is_modern() || (self >= Version::WITH_LINKS && content.is_object())
    }

    /// A prompt's message.
    pub(crate) fn fit_message(self, message: Raw<'_>) -> RawJson {
        match message.members().zip(message.get("content")) {
            Some((members, content)) => members
                .without(&["content"])
                .field("content", self.fit_block(content))
                .finish(),
            None => message.to_raw(),
        }
    }

    /// An array of tools' definitions. A legacy client rejects the whole list for one schema that
    /// its revision does not allow.
    pub(crate) fn fit_tools(self, tools: RawJson) -> RawJson {
        let definitions = tools.as_raw().items().unwrap_or_default();
        if self.is_modern() || definitions.iter().all(|tool| is_legacy_tool(*tool)) {
            return tools;
        }
        let fitted: Vec<_> = definitions.into_iter().map(legacy_tool).collect();
        fitted.to_raw()
    }
}

/// A content block of plain text.
pub fn text_block(text: &str) -> RawJson {
    ObjectWriter::new()
        .field("type", "text")
        .field("text", text)
        .finish()
}

fn link_in_words(link: &Members) -> String {
    let uri = link.string("uri").unwrap_or_default();
    let about = ["name", "description"].map(|member| link.string(member));
    let about: Vec<_> = about.into_iter().flatten().collect();
    format!("A resource is at {uri} ({}).", about.join(": "))
}

fn is_legacy_tool(tool: Raw<'_>) -> bool {
    let tool = tool.members().unwrap_or_default();
    let mut schemas = ["inputSchema", "outputSchema"]
        .into_iter()
        .filter_map(|name| tool.get(name));
    schemas.all(|schema| {
        let schema = schema.members().unwrap_or_default();
        let properties = schema.object("properties");
        is_of_object(&schema) && properties.iter().all(|(_, property)| property.is_object())
    })
}

fn legacy_tool(tool: Raw<'_>) -> RawJson {
    let Some(members) = tool.members().filter(|_| !is_legacy_tool(tool)) else {
        return tool.to_raw();
    };
    let output = Some(members.object("outputSchema")).filter(is_of_object);
    members
        .without(&["inputSchema", "outputSchema"])
        .field("inputSchema", legacy_schema(&members.object("inputSchema")))
        .optional("outputSchema", output.as_ref().map(legacy_schema))
        .finish()
}

fn is_of_object(schema: &Members) -> bool {
    schema.string("type").is_some_and(|kind| kind == "object")
}

/// The same schema, with an object for each property that is `true` or `false`.
fn legacy_schema(schema: &Members) -> ObjectWriter {
    if schema.get("properties").is_none() {
        return schema.without(&[]);
    }
    let properties = schema.object("properties");
    let as_object = |property: Raw| match property.text() {
        "true" => ObjectWriter::new().finish(),
        "false" => ObjectWriter::new()
            .field("not", ObjectWriter::new())
            .finish(),
        _ => property.to_raw(),
    };
    let properties = properties
        .iter()
        .map(|(name, property)| (name, as_object(property)));
    schema
        .without(&["properties"])
        .field("properties", ObjectWriter::new().fields(properties))
}
