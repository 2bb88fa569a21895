//! Arguments that arrive as paths and values. Every state on the way is a well-formed object, so only
//! `willContinue` shows a cut.

use std::collections::BTreeSet;

use interlock_json::{Json, MAX_DEPTH, Members, Object, Raw, WriteJson};

use crate::call::ToolCall;
use crate::providers::members::either;

#[derive(Default)]
pub(super) struct Pieces {
    arguments: Option<Json>,
    /// The paths of strings that are to go on.
    open: BTreeSet<String>,
    is_garbled: bool,
}

impl Pieces {
    /// Adds a part's pieces to `call`. Gives itself back if more are to come.
    pub fn add(mut self, part: &Members, call: &mut ToolCall) -> Option<Self> {
        for piece in either(part, "partialArgs", "partial_args")
            .and_then(Raw::items)
            .unwrap_or_default()
        {
            self.is_garbled |= piece
                .members()
                .and_then(|piece| self.add_piece(&piece))
                .is_none();
        }
        let goes_on = will_continue(part);
        call.is_unfinished = goes_on || self.is_garbled || !self.open.is_empty();
        if !goes_on {
            call.state(
                self.arguments
                    .as_ref()
                    .map(WriteJson::to_raw)
                    .as_ref()
                    .map(|whole| whole.as_raw()),
            );
        }
        goes_on.then_some(self)
    }

    fn add_piece(&mut self, piece: &Members) -> Option<()> {
        let path = either(piece, "jsonPath", "json_path")?.string()?;
        let values = [
            ("stringValue", "string_value"),
            ("numberValue", "number_value"),
            ("boolValue", "bool_value"),
        ];
        let value = values
            .iter()
            .find_map(|(camel, snake)| either(piece, camel, snake));
        let is_null = piece
            .get("nullValue")
            .or(piece.given("null_value"))
            .is_some();
        let continues = self.open.remove(path.as_ref());
        let slot = slot(
            self.arguments
                .get_or_insert_with(|| Object::default().into()),
            &path,
        )?;
        match (value.map(Raw::parse).transpose().ok()?, slot) {
            (Some(Json::String(more)), Json::String(so_far)) if continues => *so_far += &more,
            (Some(value), slot @ Json::Null) => *slot = value,
            (None, _) if is_null || continues => {}
            _ => return None,
        }
        self.open.extend(will_continue(piece).then(|| path.into()));
        Some(())
    }
}

fn will_continue(members: &Members) -> bool {
    either(members, "willContinue", "will_continue").is_some_and(Raw::is_true)
}

/// The value at a path such as `$.items[0]['a b']`, made if it is not there.
fn slot<'a>(mut value: &'a mut Json, path: &str) -> Option<&'a mut Json> {
    let mut rest = path.strip_prefix('$')?;
    for _ in 0..MAX_DEPTH {
        let (name, after) = match rest.as_bytes() {
            [] => return Some(value),
            [b'.', ..] => rest[1..].split_at(rest[1..].find(['.', '[']).unwrap_or(rest.len() - 1)),
            [b'[', b'\'', ..] => rest[2..]
                .split_once("']")
                .filter(|(name, _)| !name.contains('\\'))?,
            [b'[', b'"', ..] => rest[2..]
                .split_once("\"]")
                .filter(|(name, _)| !name.contains('\\'))?,
            _ => {
                let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
                (value, rest) = (item(value, index.parse().ok()?)?, after);
                continue;
            }
        };
        if *value == Json::Null {
            *value = Object::default().into();
        }
        let object = value.as_object_mut()?;
        if object.get(name).is_none() {
            object.insert(name, Json::Null);
        }
        (value, rest) = (object.get_mut(name)?, after);
    }
    None
}

fn item(value: &mut Json, index: usize) -> Option<&mut Json> {
    if *value == Json::Null {
        *value = Json::Array(Vec::new());
    }
    let Json::Array(items) = value else {
        return None;
    };
    if index == items.len() {
        items.push(Json::Null);
    }
    items.get_mut(index)
}
