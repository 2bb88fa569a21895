//! Builds the tree from the YAML parser's events, with anchors and merge keys.

use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{Event, Parser, ScalarStyle, Span, Tag};
use interlock_json::Json;

use super::node::{Entry, Kind, Node};
use super::scalar;
use crate::fault::{Fault, Location, SourceFile};

const DEEPEST: usize = 100;
/// How much aliases may add to a file, counting 32 for a node and 1 for a byte of text.
const ALIAS_BUDGET: usize = 32 << 20;

pub(super) fn parse(file: &Arc<SourceFile>, faults: &mut Vec<Fault>) -> Result<Node, Fault> {
    let mut builder = Builder {
        file,
        faults,
        open: Vec::new(),
        anchors: HashMap::new(),
        alias_budget: ALIAS_BUDGET,
        root: None,
    };
    for next in Parser::new_from_str(&file.text) {
        let (event, span) = next.map_err(|error| {
            let at = builder.locate(Span::empty(*error.marker()));
            let cure = likely_cure(file.text.lines().take(at.line()));
            Fault::new(
                &at,
                format!("This is not valid YAML: {}.", error.info()),
                cure,
            )
        })?;
        let at = builder.locate(span);
        builder.take(event, at)?;
    }
    let empty = || {
        Fault::new(
            &Location::whole_file(&file.path),
            "The file is empty.",
            "Start it with `version: 1`, or write one with `interlock init`.",
        )
    };
    builder.root.ok_or_else(empty)
}

struct Builder<'a> {
    file: &'a Arc<SourceFile>,
    faults: &'a mut Vec<Fault>,
    open: Vec<Collection>,
    anchors: HashMap<usize, Node>,
    alias_budget: usize,
    root: Option<Node>,
}

/// A list, or a map as keys and values in turn.
struct Collection {
    at: Location,
    anchor: usize,
    items: Vec<Node>,
}

impl Builder<'_> {
    fn locate(&self, span: Span) -> Location {
        let text = &self.file.text;
        let [start, end] = [span.start, span.end]
            .map(|marker| text.floor_char_boundary(marker.byte_offset().unwrap_or(0)));
        Location {
            file: self.file.clone(),
            start,
            end,
        }
    }

    fn take(&mut self, event: Event, at: Location) -> Result<(), Fault> {
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                self.refuse_custom(tag.as_deref(), &at);
                let is_text = !matches!(style, ScalarStyle::Plain { .. })
                    || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let resolved = if is_text {
                    Json::from(&*value)
                } else {
                    scalar::resolve(&value)
                };
                self.place(
                    Node {
                        at,
                        kind: Kind::Scalar {
                            text: value.into(),
                            value: resolved,
                        },
                    },
                    anchor_id,
                )
            }
            Event::SequenceStart { anchor_id, tag, .. }
            | Event::MappingStart { anchor_id, tag, .. } => {
                self.refuse_custom(tag.as_deref(), &at);
                if self.open.len() >= DEEPEST {
                    return Err(too_deep(&at));
                }
                self.open.push(Collection {
                    at,
                    anchor: anchor_id,
                    items: Vec::new(),
                });
                Ok(())
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Collection { at, anchor, items }) = self.open.pop() else {
                    return Ok(());
                };
                let kind = if matches!(event, Event::MappingEnd { .. }) {
                    Kind::Map(self.entries(items))
                } else {
                    Kind::List(items)
                };
                self.place(Node { at, kind }, anchor)
            }
            Event::Alias { anchor_id, .. } => {
                let cyclic = || {
                    Fault::new(
                        &at,
                        "This alias stands inside its own anchor.",
                        "Use $ref for a schema that contains itself.",
                    )
                };
                let node = self.anchors.get(&anchor_id).ok_or_else(cyclic)?.clone();
                self.charge(&node, &at)?;
                self.place(node, 0)
            }
            _ => Ok(()),
        }
    }

    fn refuse_custom(&mut self, tag: Option<&Tag>, at: &Location) {
        if let Some(tag) = tag.filter(|tag| tag.is_custom()) {
            let message = format!(
                "YAML reads {} as a tag, and a catalog has none.",
                tag.original()
            );
            self.faults.push(Fault::new(
                at,
                message,
                "Put quotes around a value that starts with !.",
            ));
        }
    }

    /// Pays for a copy of `node`.
    fn charge(&mut self, node: &Node, at: &Location) -> Result<(), Fault> {
        let (size, depth) = measure(node);
        if self.open.len() + depth > DEEPEST {
            return Err(too_deep(at));
        }
        let bomb = || {
            Fault::new(
                at,
                "The file's aliases expand to too much text.",
                "Nest fewer aliases inside each other.",
            )
        };
        self.alias_budget = self.alias_budget.checked_sub(size).ok_or_else(bomb)?;
        Ok(())
    }

    fn place(&mut self, node: Node, anchor: usize) -> Result<(), Fault> {
        if anchor != 0 {
            self.charge(&node, &node.at)?;
            self.anchors.insert(anchor, node.clone());
        }
        match (self.open.last_mut(), &self.root) {
            (Some(parent), _) => parent.items.push(node),
            // An empty document, as after a closing `---`.
            (None, _)
                if matches!(
                    node.kind,
                    Kind::Scalar {
                        value: Json::Null,
                        ..
                    }
                ) => {}
            (None, None) => self.root = Some(node),
            (None, Some(_)) => {
                return Err(Fault::new(
                    &node.at,
                    "A second YAML document starts here.",
                    "Remove the --- line, or move the rest to a file under `include`.",
                ));
            }
        }
        Ok(())
    }

    fn entries(&mut self, items: Vec<Node>) -> Vec<Entry> {
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        let mut seen: HashMap<String, Location> = HashMap::new();
        let mut items = items.into_iter();
        while let (Some(key), Some(value)) = (items.next(), items.next()) {
            let Kind::Scalar { text, .. } = key.kind else {
                self.faults.push(Fault::new(
                    &key.at,
                    "This key is not text.",
                    "Put quotes around text that starts with { or [.",
                ));
                continue;
            };
            if let Some(first) = seen.get(&text) {
                let message = format!(
                    "`{text}` is repeated; it first stands on line {}.",
                    first.line()
                );
                self.faults
                    .push(Fault::new(&key.at, message, "Keep one of the two."));
                continue;
            }
            seen.insert(text.clone(), key.at.clone());
            if text == "<<" {
                merged = self.merged_entries(value);
            } else {
                entries.push(Entry {
                    key: text,
                    key_at: key.at,
                    value,
                });
            }
        }
        entries.extend(merged.into_iter().filter(|entry| {
            seen.insert(entry.key.clone(), entry.key_at.clone())
                .is_none()
        }));
        entries
    }

    fn merged_entries(&mut self, source: Node) -> Vec<Entry> {
        match source.kind {
            Kind::Map(entries) => entries,
            Kind::List(sources) => sources
                .into_iter()
                .flat_map(|source| self.merged_entries(source))
                .collect(),
            Kind::Scalar { .. } => {
                self.faults.push(Fault::new(
                    &source.at,
                    "`<<` merges maps, and this is not one.",
                    "Write `<<: *anchor`.",
                ));
                Vec::new()
            }
        }
    }
}

fn too_deep(at: &Location) -> Fault {
    Fault::new(
        at,
        format!("The file is nested more than {DEEPEST} levels deep."),
        "Flatten the schema with $defs and $ref.",
    )
}

/// Size and depth.
fn measure(node: &Node) -> (usize, usize) {
    let add = |(size, depth): (usize, usize), (inner_size, inner_depth): (usize, usize)| {
        (size + inner_size, depth.max(inner_depth + 1))
    };
    match &node.kind {
        Kind::Scalar { text, .. } => (32 + text.len(), 0),
        Kind::List(items) => items.iter().map(measure).fold((32, 1), add),
        Kind::Map(entries) => entries.iter().fold((32, 1), |sum, entry| {
            add(add(sum, (entry.key.len(), 0)), measure(&entry.value))
        }),
    }
}

/// A parser stumbles some way past the cause, so the lines up to there are searched for the usual ones.
fn likely_cure<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let culprit = lines.zip(1..).find_map(|(line, number)| {
        let lookalike = line.contains('：')
            || line.contains(":\u{a0}")
            || line
                .trim_start_matches(' ')
                .starts_with(['\u{a0}', '\u{3000}']);
        let found = if line.trim_start_matches(' ').starts_with('\t') {
            "is indented with a tab: use spaces"
        } else if line.trim_start().starts_with("//") {
            "is a // comment, which neither JSON nor YAML has: remove it"
        } else if lookalike {
            "has a no-break space or a full-width colon: type a plain one"
        } else {
            return None;
        };
        Some(format!("Line {number} {found}."))
    });
    culprit.unwrap_or_else(|| "Check the indentation, and put quotes around text that holds ': ', ' #' or, inside { } and [ ], a comma or brace.".into())
}
