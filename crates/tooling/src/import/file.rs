//! Adds drafts to a catalog's text. Every line that is there stays as it is.

use std::path::Path;

use interlock_contract::source::{self, Kind, Node};
use interlock_contract::{Catalog, Fault, Faults, Location};
use interlock_json::{Json, Object};

use super::draft::{Draft, Source};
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
}

/// `before` is the text of the file at `path`, if there is one.
pub fn add_to(path: &Path, before: Option<&str>, mut source: Source) -> Result<Imported, Faults> {
    let original = before
        .filter(|text| !text.trim().is_empty())
        .unwrap_or(NEW_FILE);
    let mut text = original
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n");
    let catalog = Catalog::parse(path, &text)?;
    let memory = |line: &str| {
        line.strip_prefix(MEMORY)?
            .split_once(": ")
            .map(|(plugin, names)| (plugin.to_owned(), names.to_owned()))
    };
    let memories: Vec<_> = text.lines().filter_map(memory).collect();
    let remembers = |plugin: &str, name: &str| {
        memories
            .iter()
            .any(|(of, names)| of == plugin && names.split(' ').any(|known| known == name))
    };
    let (plugin, all) = (source.plugin.as_str(), source.drafts.len());
    let is_taken = |name: &str| catalog.tools.contains_key(catalog.name_of(name));
    let is_anothers = |name: &str| {
        catalog
            .tools
            .get(name)
            .and_then(|tool| tool.run.as_ref())
            .is_some_and(|run| run.plugin() != plugin)
    };
    let runs: Vec<_> = catalog
        .tools
        .values()
        .filter_map(|tool| Some(tool.source.parse().ok()?.get("run")?.canonical()))
        .collect();
    let is_known = |draft: &Draft| {
        remembers(plugin, &draft.name)
            || (is_taken(&draft.name) && !is_anothers(&draft.name))
            || runs.contains(&run(draft, plugin, "").canonical())
    };
    source.drafts.retain(|draft| !is_known(draft));
    if source.drafts.is_empty() && before.is_some_and(|text| !text.trim().is_empty()) {
        return Ok(Imported {
            text: original.into(),
            added: Vec::new(),
            reused: None,
            known: all,
        });
    }

    let name_of = |draft: &Draft| {
        if is_taken(&draft.name) {
            format!("{plugin}_{}", draft.name)
        } else {
            draft.name.clone()
        }
    };
    if !catalog.plugins.contains_key(plugin) {
        let review = format!("REVIEW: {}", source.review);
        text = append(path, &text, "plugins", |out, indent| {
            yaml::entry(out, indent, plugin, &source.settings, Some(&review))
        })?;
    }
    text = append(path, &text, "tools", |out, indent| {
        source
            .drafts
            .iter()
            .for_each(|draft| write(out, indent, &name_of(draft), draft, plugin));
    })?;
    text.push('\n');
    for drafts in source.drafts.chunks(4) {
        text += &format!(
            "{MEMORY}{plugin}: {}\n",
            drafts
                .iter()
                .map(|draft| draft.name.as_str())
                .collect::<Vec<_>>()
                .join(" ")
        );
    }
    Catalog::parse(path, &text)?;
    let mark = if original.starts_with('\u{feff}') {
        "\u{feff}"
    } else {
        ""
    };
    Ok(Imported {
        text: format!(
            "{mark}{}",
            if original.contains("\r\n") {
                text.replace('\n', "\r\n")
            } else {
                text
            }
        ),
        added: source.drafts.iter().map(name_of).collect(),
        reused: catalog.plugins.contains_key(plugin).then(|| plugin.into()),
        known: all - source.drafts.len(),
    })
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

fn write(out: &mut String, indent: usize, name: &str, draft: &Draft, plugin: &str) {
    let mut heading = String::new();
    yaml::entry(&mut heading, indent, name, &Json::Null, None);
    *out += &format!("\n{}\n", heading.trim_end_matches(" null\n"));
    for (key, value, review) in &draft.fields {
        yaml::entry(
            out,
            indent + 2,
            key,
            value,
            review
                .as_ref()
                .map(|review| format!("REVIEW: {review}"))
                .as_deref(),
        );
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
