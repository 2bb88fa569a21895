//! Settings that read the environment: `${NAME}`, `${file:PATH}`, and either with `:-fallback`.

use std::path::PathBuf;

use crate::fault::{Fault, Location};

const LARGEST_FILE: u64 = 1 << 20;

type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A setting whose variables and files are read only when its value is needed.
#[derive(Clone, Debug)]
pub struct Template {
    parts: Vec<Part>,
    /// Where the setting is written.
    pub at: Location,
}

#[derive(Clone, Debug)]
enum Part {
    Text(String),
    Input {
        input: Input,
        fallback: Option<String>,
    },
}

#[derive(Clone, Debug)]
enum Input {
    Variable(String),
    File(String),
}

impl Template {
    pub(crate) fn parse(text: &str, at: &Location) -> Result<Self, Fault> {
        let malformed = || {
            let cure = "Write ${NAME}, ${NAME:-fallback} or ${file:PATH}, or $${ for the two characters themselves.";
            Fault::new(at, "This ${ does not start an environment variable.", cure)
        };
        let mut parts = Vec::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                parts.push(Part::Text(format!("{before}${{")));
                rest = after;
                continue;
            }
            let (inside, after) = after.split_once('}').ok_or_else(malformed)?;
            if inside.contains("${") {
                return Err(malformed());
            }
            let (name, fallback) = inside
                .split_once(":-")
                .map_or((inside, None), |(name, or)| (name, Some(or.into())));
            let input = Input::parse(name).ok_or_else(malformed)?;
            parts.extend([Part::Text(before.into()), Part::Input { input, fallback }]);
            rest = after;
        }
        parts.push(Part::Text(rest.into()));
        Ok(Template {
            parts,
            at: at.clone(),
        })
    }

    pub(crate) fn literal(text: &str, at: &Location) -> Self {
        Template {
            parts: vec![Part::Text(text.into())],
            at: at.clone(),
        }
    }

    /// The name or path of each input that can be read, with its value.
    pub(crate) fn inputs(&self, environment: Environment) -> Vec<(&str, String)> {
        let mut inputs = Vec::new();
        for part in &self.parts {
            if let Part::Input { input, .. } = part
                && let Ok(value) = input.read(&self.at, environment)
            {
                let (Input::Variable(name) | Input::File(name)) = input;
                inputs.push((name.as_str(), value));
            }
        }
        inputs
    }

    /// The value, if it needs no input.
    pub(crate) fn constant(&self) -> Option<String> {
        let texts = self.parts.iter().map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            Part::Input { .. } => None,
        });
        texts.collect()
    }

    /// As in a shell, the fallback also stands in for a value that is there but empty.
    pub fn resolve(&self, environment: Environment) -> Result<String, Fault> {
        let value = |part: &Part| match part {
            Part::Text(text) => Ok(text.clone()),
            Part::Input { input, fallback } => {
                match (input.read(&self.at, environment), fallback) {
                    (Ok(value), _) if !value.is_empty() => Ok(value),
                    (_, Some(fallback)) => Ok(fallback.clone()),
                    (empty_or_missing, None) => empty_or_missing,
                }
            }
        };
        self.parts.iter().map(value).collect()
    }

    /// The value without space at its ends. An empty one is a fault.
    pub fn resolve_filled(&self, environment: Environment) -> Result<String, Fault> {
        let text = self.resolve(environment)?.trim().to_owned();
        if text.is_empty() {
            let cure = "Set the environment variable or fill the file that it reads.";
            return Err(Fault::new(&self.at, "This is empty.", cure));
        }
        Ok(text)
    }

    /// The text of the file that the value names.
    pub fn read_named_file(&self, environment: Environment) -> Result<String, Fault> {
        Input::File(self.resolve_filled(environment)?).read(&self.at, environment)
    }

    /// The folder at which this setting starts, if it is a relative path.
    pub fn folder(&self) -> PathBuf {
        self.at.folder()
    }
}

impl Input {
    fn parse(name: &str) -> Option<Self> {
        if let Some(path) = name.strip_prefix("file:") {
            return (!path.is_empty()).then(|| Input::File(path.into()));
        }
        let is_name_part = |c: char| c.is_ascii_alphanumeric() || c == '_';
        (!name.is_empty() && name.chars().all(is_name_part)).then(|| Input::Variable(name.into()))
    }

    fn read(&self, at: &Location, environment: Environment) -> Result<String, Fault> {
        match self {
            Input::Variable(name) => environment(name).ok_or_else(|| {
                Fault::new(
                    at,
                    format!("The environment variable {name} is not set."),
                    format!("Set it, or give a fallback: ${{{name}:-VALUE}}."),
                )
            }),
            Input::File(path) => read_file(&at.folder().join(path)).map_err(|why| {
                Fault::new(
                    at,
                    format!("The file {path} cannot be read: {why}."),
                    "Check its path, which starts at this file's folder, and its permissions.",
                )
            }),
        }
    }
}

/// Without the byte order mark and the last line break that editors add.
fn read_file(path: &std::path::Path) -> std::io::Result<String> {
    let file = path.metadata()?;
    if !file.is_file() || file.len() > LARGEST_FILE {
        return Err(std::io::Error::other("it is no plain file of up to 1 MB"));
    }
    let text = std::fs::read_to_string(path)?;
    let text = text.trim_start_matches('\u{feff}');
    Ok(text.trim_end_matches(['\r', '\n']).into())
}
