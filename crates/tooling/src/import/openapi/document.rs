//! An API's description, however many local files it is in, and following its `$ref`s.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use interlock_contract::{Fault, Location, source};
use interlock_json::{Json, Object, clip};
use percent_encoding::percent_decode_str;

const MAX_FILES: usize = 20_000;
/// More references than this in a row are a circle.
const MAX_HOPS: usize = 32;
pub(super) static NOTHING: Json = Json::Null;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Version {
    Swagger2,
    OpenApi30,
    /// Its schemas are JSON Schema 2020-12, so what stands beside a `$ref` counts.
    OpenApi31OrLater,
}

pub(super) struct Document {
    pub version: Version,
    /// The first is the one that was named. A reference to one of them reads `NUMBER#POINTER`.
    files: Vec<File>,
}

struct File {
    name: String,
    /// Or why it cannot be read.
    content: Result<Json, String>,
}

impl Document {
    pub fn load(path: &Path) -> Result<Self, Fault> {
        let root = source::load_value(path)?;
        let version = version_of(&root, path)?;
        let mut paths = IndexSet::from([canonical(path)]);
        let mut root = Some(root);
        let mut files = Vec::new();
        while let Some(path) = paths.get_index(files.len()).cloned() {
            let mut content = root.take().map_or_else(|| read(&path, files.len()), Ok);
            if let Ok(content) = &mut content {
                number_references(content, &path, &mut paths);
            }
            let name = path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into();
            files.push(File { name, content });
        }
        let document = Document { version, files };
        document.require_paths(path)?;
        Ok(document)
    }

    fn require_paths(&self, path: &Path) -> Result<(), Fault> {
        let cause = match self.resolve(self.root().get("paths").unwrap_or(&NOTHING)) {
            Ok(Json::Object(paths)) if !paths.is_empty() => return Ok(()),
            Ok(_) => "The document has no `paths`, and so no operations.".into(),
            Err(reason) => format!("The document's `paths` cannot be read: {reason}."),
        };
        let cure = "Name the API's main file, and check that it is whole.";
        Err(Fault::new(&Location::whole_file(path), cause, cure))
    }

    pub fn root(&self) -> &Json {
        let first = self
            .files
            .first()
            .and_then(|file| file.content.as_ref().ok());
        first.unwrap_or(&NOTHING)
    }

    /// A member of the root, or null.
    pub fn section(&self, name: &str) -> &Json {
        self.resolved(self.root().get(name).unwrap_or(&NOTHING))
    }

    /// What a chain of references ends in. Fails with a clause.
    pub fn resolve<'a>(&'a self, mut value: &'a Json) -> Result<&'a Json, String> {
        for _ in 0..MAX_HOPS {
            match value.text("$ref") {
                Some(reference) => value = self.target(reference)?,
                None => return Ok(value),
            }
        }
        Err("its references go in a circle".into())
    }

    /// As [`Document::resolve`], but one that cannot be followed stays.
    pub fn resolved<'a>(&'a self, value: &'a Json) -> &'a Json {
        self.resolve(value).unwrap_or(value)
    }

    /// Where one reference leads. Fails with a clause.
    pub fn target(&self, reference: &str) -> Result<&Json, String> {
        let mut hops_left = MAX_HOPS;
        self.target_within(reference, &mut hops_left)
    }

    fn target_within(&self, reference: &str, hops_left: &mut usize) -> Result<&Json, String> {
        let Some((file, pointer)) = self.split(reference) else {
            return Err(format!(
                "it needs {}, and nothing is fetched",
                clip(reference, 200)
            ));
        };
        let name = &file.name;
        let content = file.content.as_ref();
        let mut value = content.map_err(|cause| format!("it needs the file {name}: {cause}"))?;
        let missing = || {
            format!(
                "it needs #{}, which {name} does not have",
                clip(pointer, 200)
            )
        };
        let decoded = percent_decode_str(pointer).decode_utf8_lossy();
        let mut tokens = decoded.split('/');
        if tokens.next() != Some("") {
            return Err(missing());
        }
        for token in tokens {
            let step = format!("/{token}");
            // A whole section may itself be a reference.
            while value.pointer(&step).is_none() && *hops_left > 0 {
                *hops_left -= 1;
                value = self.target_within(value.text("$ref").ok_or_else(missing)?, hops_left)?;
            }
            value = value.pointer(&step).ok_or_else(missing)?;
        }
        Ok(value)
    }

    fn split<'r>(&self, reference: &'r str) -> Option<(&File, &'r str)> {
        let (number, pointer) = reference.split_once('#')?;
        Some((self.files.get(number.parse::<usize>().ok()?)?, pointer))
    }

    /// The last word of a reference, or its file's name.
    pub fn name_of<'a>(&'a self, reference: &'a str) -> &'a str {
        match self.split(reference) {
            Some((file, "")) => file.name.split('.').next().unwrap_or_default(),
            _ => reference.rsplit('/').next().unwrap_or_default(),
        }
    }

    /// A path item or a parameter, with what stands beside its `$ref` laid over it.
    pub fn inline(&self, value: &Json) -> Result<Json, String> {
        let mut whole = self
            .resolve(value)?
            .as_object()
            .cloned()
            .unwrap_or_default();
        let chain = std::iter::successors(Some(value), |link| self.target(link.text("$ref")?).ok());
        for link in chain.collect::<Vec<_>>().into_iter().rev().skip(1) {
            let beside = link.as_object().map_or(&[][..], Object::members);
            for (name, member) in beside.iter().filter(|(name, _)| name != "$ref") {
                whole.insert(name, member.clone());
            }
        }
        Ok(whole.into())
    }
}

fn version_of(root: &Json, path: &Path) -> Result<Version, Fault> {
    let stated = |key| root.get(key).map(Json::to_plain_text).unwrap_or_default();
    let (openapi, swagger) = (stated("openapi"), stated("swagger"));
    if openapi == "3" || openapi.starts_with("3.0") {
        Ok(Version::OpenApi30)
    } else if openapi.starts_with("3.") {
        Ok(Version::OpenApi31OrLater)
    } else if swagger.starts_with('2') {
        Ok(Version::Swagger2)
    } else {
        let cure = "It must have `openapi: 3.0`, `3.1` or `3.2`, or `swagger: 2.0`.";
        Err(Fault::new(
            &Location::whole_file(path),
            "This is not an OpenAPI document.",
            cure,
        ))
    }
}

fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

fn read(path: &Path, number: usize) -> Result<Json, String> {
    if number >= MAX_FILES {
        return Err(format!("only {MAX_FILES} files are read"));
    }
    // A pipe or a device might never end.
    if !path.is_file() {
        return Err("there is no such file".into());
    }
    source::load_value(path).map_err(|fault| {
        format!(
            "line {}: {}",
            fault.at.line(),
            fault.message.trim_end_matches('.')
        )
    })
}

/// Rewrites each reference to a local file with that file's number, and notes new files in `paths`.
fn number_references(value: &mut Json, own_path: &Path, paths: &mut IndexSet<PathBuf>) {
    match value {
        Json::Array(items) => {
            for item in items {
                number_references(item, own_path, paths);
            }
        }
        Json::Object(object) => {
            if let Some(Json::String(reference)) = object.get_mut("$ref") {
                let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
                let is_remote = file.contains(':') || file.starts_with("//");
                if !is_remote {
                    let path = match &*percent_decode_str(file).decode_utf8_lossy() {
                        "" => own_path.into(),
                        file => canonical(&own_path.parent().unwrap_or(own_path).join(file)),
                    };
                    *reference = format!("{}#{pointer}", paths.insert_full(path).0);
                }
            }
            for member in object.values_mut() {
                number_references(member, own_path, paths);
            }
        }
        _ => {}
    }
}
