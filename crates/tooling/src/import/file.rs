//! Adds drafts to a catalog's text. Every line that is there stays as it is.

use std::collections::HashSet;
use std::path::Path;

use interlock_contract::source::{self, Kind, Node};
use interlock_contract::{Catalog, Fault, Faults, Location, Tool};
use interlock_json::{Json, Object};

use super::decision::{Question, questions};
use super::draft::{Draft, shared_answers};
use super::source::Source;
use super::yaml;

/// Starts a comment that remembers what was drafted, so that a tool which was deleted or renamed stays so.
const MEMORY: &str = "# imported from ";
const NEW_FILE: &str = "# Drafted by `interlock import`. Settle each REVIEW, then run `interlock check` and `interlock lock`.\nversion: 1\n";

/// What an import has made of a file.
pub struct Imported {
    /// It loads.
    pub text: String,
    /// The names of the tools that are new in it.
    pub added: Vec<String>,
    /// The plugin that they use, if the file already had one of its name.
    pub reused: Option<String>,
    /// How many were there already.
    pub known: usize,
    /// What a person has to decide about the new tools.
    pub questions: Vec<Question>,
    /// The new tools that do not enforce all that their source says.
    pub weakened: Vec<String>,
}

/// `before` is the text of the file at `path`, if there is one.
pub fn add_to(path: &Path, before: Option<&str>, mut source: Source) -> Result<Imported, Faults> {
    let existing = before.filter(|text| !text.trim().is_empty());
    let original = existing.unwrap_or(NEW_FILE);
    let mut text = original
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n");
    let catalog = Catalog::parse(path, &text)?;
    let all = source.drafts.len();
    drop_known(&mut source, &catalog, &text);
    let mut imported = Imported {
        text: original.into(),
        added: Vec::new(),
        reused: None,
        known: all - source.drafts.len(),
        questions: Vec::new(),
        weakened: Vec::new(),
    };
    if source.drafts.is_empty() {
        return Ok(imported);
    }

    let plugin = source.plugin.as_str();
    for draft in &source.drafts {
        let is_taken = catalog.tools.contains_key(catalog.name_of(&draft.name));
        let name = if is_taken {
            format!("{plugin}_{}", draft.name)
        } else {
            draft.name.clone()
        };
        if !draft.losses.is_empty() {
            imported.weakened.push(name.clone());
        }
        imported.added.push(name);
    }
    let named = || imported.added.iter().zip(&source.drafts);
    if catalog.plugins.contains_key(plugin) {
        imported.reused = Some(plugin.into());
    } else {
        let review = format!("REVIEW: {}", source.review);
        text = append(path, &text, "plugins", |out, indent| {
            yaml::entry(out, indent, plugin, &source.settings, Some(&review))
        })?;
    }
    let mut own_answers = Object::default();
    if source.drafts.iter().any(Draft::is_write) {
        (text, own_answers) = with_defaults(path, text)?;
    }
    text = append(path, &text, "tools", |out, indent| {
        for (name, draft) in named() {
            write(out, indent, name, draft, plugin, &own_answers);
        }
    })?;
    text.push('\n');
    for drafts in source.drafts.chunks(4) {
        let names: Vec<_> = drafts.iter().map(|draft| draft.name.as_str()).collect();
        text += &format!("{MEMORY}{plugin}: {}\n", names.join(" "));
    }
    imported.questions =
        questions(named().map(|(name, draft)| (name.as_str(), &draft.decisions[..])));
    for question in &imported.questions {
        text += &format!("\n{}", question.as_comment());
    }
    Catalog::parse(path, &text)?;
    imported.text = saved_like(original, text);
    Ok(imported)
}

/// Gives the file `defaults` for writes, unless it has its own. Also gives the safe answers that
/// those do not give, which each drafted write must then have itself.
fn with_defaults(path: &Path, text: String) -> Result<(String, Object), Faults> {
    let file = source::parse(path, text.clone(), &mut Vec::new())?.to_json();
    let mut answers = shared_answers();
    let Some(defaults) = file.get("defaults") else {
        let text = append(path, &text, "defaults", |out, indent| {
            yaml::entry(out, indent, "write", &answers.into(), None);
        })?;
        return Ok((text, Object::default()));
    };
    answers
        .retain(|key, safe| defaults.get("write").and_then(|given| given.get(key)) != Some(safe));
    Ok((text, answers))
}

/// With the original's byte order mark and line ends.
fn saved_like(original: &str, mut text: String) -> String {
    if original.contains("\r\n") {
        text = text.replace('\n', "\r\n");
    }
    if original.starts_with('\u{feff}') {
        text.insert(0, '\u{feff}');
    }
    text
}

/// Drops the drafts that the catalog has, under any name, or once had.
fn drop_known(source: &mut Source, catalog: &Catalog, text: &str) {
    let plugin = source.plugin.as_str();
    let start = format!("{MEMORY}{plugin}: ");
    let memories = text.lines().filter_map(|line| line.strip_prefix(&start));
    let remembered: HashSet<_> = memories.flat_map(|names| names.split(' ')).collect();
    let run_of = |tool: &Tool| Some(tool.source.parse().ok()?.get("run")?.canonical());
    let runs: HashSet<_> = catalog
        .tools
        .values()
        .filter_map(|tool| run_of(tool))
        .collect();
    source.drafts.retain(|draft| {
        let namesake = catalog.tools.get(catalog.name_of(&draft.name));
        let is_ours = namesake.is_some_and(|tool| {
            tool.run
                .as_ref()
                .is_none_or(|run| run.plugin() == Some(plugin))
        });
        let has_same_run = runs.contains(&run(draft, plugin, "").canonical());
        !(is_ours || has_same_run || remembered.contains(draft.name.as_str()))
    });
}

fn run(draft: &Draft, plugin: &str, name: &str) -> Json {
    let own = draft
        .run
        .members()
        .iter()
        .filter(|(key, value)| key != "tool" || value.as_str() != Some(name))
        .cloned();
    Json::from(
        std::iter::once(("plugin".to_owned(), plugin.into()))
            .chain(own)
            .collect::<Object>(),
    )
}

fn write(
    out: &mut String,
    indent: usize,
    name: &str,
    draft: &Draft,
    plugin: &str,
    own_answers: &Object,
) {
    let mut heading = String::new();
    yaml::entry(&mut heading, indent, name, &Json::Null, None);
    *out += &format!("\n{}\n", heading.trim_end_matches(" null\n"));
    let losses = draft.losses.iter().map(|loss| format!("REVIEW: {loss}"));
    let comment = losses
        .chain(draft.remarks.clone())
        .collect::<Vec<_>>()
        .join("; ");
    let answers = own_answers.members().iter().filter(|_| draft.is_write());
    for (key, value) in draft.fields.members().iter().chain(answers) {
        let has_comment = key == "input" && !comment.is_empty();
        yaml::entry(out, indent + 2, key, value, has_comment.then_some(&comment));
    }
    yaml::entry(out, indent + 2, "run", &run(draft, plugin, name), None);
}

/// Adds entries at the end of a top-level section, which is begun if need be.
fn append(
    path: &Path,
    text: &str,
    section: &str,
    write: impl FnOnce(&mut String, usize),
) -> Result<String, Faults> {
    let text = format!("{}\n", text.strip_suffix('\n').unwrap_or(text));
    let Node {
        kind: Kind::Map(entries),
        ..
    } = source::parse(path, text.clone(), &mut Vec::new())?
    else {
        return Ok(text);
    };
    let line_start = |at: &Location| text[..at.offset()].rfind('\n').map_or(0, |end| end + 1);
    let indent_of = |at: &Location| {
        Some(at.offset() - line_start(at))
            .filter(|_| text[line_start(at)..at.offset()].trim().is_empty())
    };
    let not_block = || {
        let cure = "Import into a new file with -o, and name that under `include`.";
        Fault::new(
            &Location::whole_file(path),
            format!("Nothing can be added to `{section}` without rewriting it."),
            cure,
        )
    };
    if text.trim_start().starts_with('{')
        || entries
            .iter()
            .any(|entry| indent_of(&entry.key_at) != Some(0))
    {
        return Err(not_block().into());
    }
    let position = entries.iter().position(|entry| entry.key == section);
    let next = position
        .and_then(|position| entries.get(position + 1))
        .map_or(text.len(), |next| next.key_at.offset());
    // Comments and blank lines before the next section belong to it.
    let trailing = text[..next]
        .split_inclusive('\n')
        .rev()
        .take_while(|line| line.trim().is_empty() || line.starts_with('#'));
    let end = next - trailing.map(str::len).sum::<usize>();
    let mut out = text[..end].to_owned();
    let indent = match position.map(|position| &entries[position].value.kind) {
        None => {
            out += &format!("\n{section}:\n");
            2
        }
        Some(Kind::Map(inner)) if !inner.is_empty() => {
            indent_of(&inner[0].key_at).ok_or_else(not_block)?
        }
        Some(_) => {
            out = out.replacen(&format!("\n{section}: {{}}"), &format!("\n{section}:"), 1);
            2
        }
    };
    write(&mut out, indent);
    Ok(out + &text[end..])
}
