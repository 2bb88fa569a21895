//! Settings that read the environment: `${NAME}` and `${NAME:-fallback}`.

use std::path::PathBuf;

use crate::fault::{Fault, Location};

/// A setting whose variables are read only when its value is needed.
#[derive(Clone, Debug)]
pub struct Template {
    parts: Vec<Part>,
    /// Where the setting is written.
    pub at: Location,
}

#[derive(Clone, Debug)]
enum Part {
    Text(String),
    Variable {
        name: String,
        fallback: Option<String>,
    },
}

impl Template {
    pub(crate) fn parse(text: &str, at: &Location) -> Result<Self, Fault> {
        let malformed = || {
            let cure =
                "Write ${NAME} or ${NAME:-fallback}, or $${ for the two characters themselves.";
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
            let (name, fallback) = inside
                .split_once(":-")
                .map_or((inside, None), |(name, or)| (name, Some(or.into())));
            let is_name =
                !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_name || inside.contains("${") {
                return Err(malformed());
            }
            parts.extend([
                Part::Text(before.into()),
                Part::Variable {
                    name: name.into(),
                    fallback,
                },
            ]);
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

    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| {
            if let Part::Variable { name, .. } = part {
                Some(name.as_str())
            } else {
                None
            }
        })
    }

    /// The value, if it needs no variable.
    pub(crate) fn constant(&self) -> Option<String> {
        self.parts
            .iter()
            .map(|part| {
                if let Part::Text(text) = part {
                    Some(text.as_str())
                } else {
                    None
                }
            })
            .collect()
    }

    /// As in a shell, the fallback also stands in for a variable that is set but empty.
    pub fn resolve(&self, environment: &dyn Fn(&str) -> Option<String>) -> Result<String, Fault> {
        let value = |part: &Part| match part {
            Part::Text(text) => Ok(text.clone()),
            Part::Variable { name, fallback } => match (environment(name), fallback) {
                (Some(value), _) if !value.is_empty() => Ok(value),
                (_, Some(fallback)) => Ok(fallback.clone()),
                (Some(empty), None) => Ok(empty),
                (None, None) => Err(Fault::new(
                    &self.at,
                    format!("The environment variable {name} is not set."),
                    format!("Set it, or give a fallback: ${{{name}:-VALUE}}."),
                )),
            },
        };
        self.parts.iter().map(value).collect()
    }

    /// The folder at which this setting starts, if it is a relative path.
    pub fn folder(&self) -> PathBuf {
        self.at.folder()
    }
}
