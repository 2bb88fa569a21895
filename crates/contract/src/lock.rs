//! `interlock.lock`: the tools that callers were promised, and the upstream tools that they rest on.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use interlock_json::{Json, Object};
use jiff::civil::Date;

use crate::catalog::Catalog;
use crate::diff::{self, Change, Surfaces};
use crate::fault::{Fault, Faults, Location};
use crate::route::Run;
use crate::source;
use crate::tool::{Tool, day_of};

pub(crate) const FILE: &str = "interlock.lock";

/// What a lock file holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lock {
    /// The tools and the agents as they were when they were locked.
    pub locked: Surfaces,
    /// By plugin and the upstream's own name: its definition.
    pub pins: IndexMap<(String, String), Json>,
    /// Names that once meant a tool.
    pub retired: Vec<String>,
    /// The breaking changes that were allowed, each with its reason.
    pub exceptions: Vec<Json>,
}

impl Catalog {
    /// `None` for a catalog that came from no file.
    pub fn lock_path(&self) -> Option<PathBuf> {
        Some(self.at.as_ref()?.path().with_file_name(FILE))
    }

    /// The plugin and the upstream's own name of each MCP tool and fallback.
    pub fn upstream_tools(&self) -> impl Iterator<Item = (&Tool, (String, String))> {
        self.tools.values().flat_map(|tool| {
            tool.runs().filter_map(|run| match run {
                Run::Mcp { plugin, tool: name } => Some((&**tool, (plugin.clone(), name.clone()))),
                _ => None,
            })
        })
    }

    /// The catalog's lock, unless the catalog breaks it.
    pub fn honoured_lock(&self, now: i64) -> Result<Lock, Faults> {
        let lock = Lock::of(self)?;
        let forbidden = lock
            .changes(self, now)
            .into_iter()
            .filter(Change::is_forbidden);
        let faults: Vec<_> = forbidden
            .filter_map(|change| self.fault_of(&change))
            .collect();
        if faults.is_empty() {
            Ok(lock)
        } else {
            Err(Faults(faults))
        }
    }

    /// A forbidden change as a fault, at its tool or else at the catalog's start. `None` if neither has a
    /// location.
    pub fn fault_of(
        &self,
        Change {
            tool,
            kind,
            message,
            ..
        }: &Change,
    ) -> Option<Fault> {
        let at = self
            .tools
            .get(self.name_of(tool))
            .map_or(&self.at, |tool| &tool.at)
            .as_ref()?;
        let cure = match *kind {
            "name_reused" => {
                "Choose another name: an old caller would reach a different tool.".into()
            }
            _ => format!(
                "Undo that, or deprecate the tool and add a new one, or run: interlock lock --allow-breaking {tool} --reason TEXT"
            ),
        };
        Some(Fault {
            tool: Some(tool.clone()),
            ..Fault::new(at, format!("`{tool}` is locked. {message}"), cure)
        })
    }
}

impl Lock {
    /// An empty one if the catalog has none.
    pub fn of(catalog: &Catalog) -> Result<Lock, Faults> {
        match catalog.lock_path().filter(|path| path.exists()) {
            Some(path) => Lock::from_json(
                &source::load_value(&path).map_err(|_| damaged(&path))?,
                &path,
            ),
            None => Ok(Lock::default()),
        }
    }

    /// Reads a parsed lock file. `path` only locates its faults.
    pub fn from_json(file: &Json, path: &Path) -> Result<Lock, Faults> {
        if file
            .get("version")
            .is_some_and(|version| *version != 1.into())
        {
            return Err(Fault::new(
                &Location::whole_file(path),
                "This lock is of a later version.",
                "Upgrade Interlock.",
            )
            .into());
        }
        let tools = file
            .get("locked")
            .and_then(Json::as_object)
            .ok_or_else(|| damaged(path))?
            .members();
        if tools
            .iter()
            .any(|(_, tool)| tool.get("input").is_none() || tool.text("effect").is_none())
        {
            return Err(damaged(path).into());
        }
        let pins = file.entries("upstream").iter().flat_map(|(plugin, tools)| {
            tools
                .as_object()
                .into_iter()
                .flat_map(Object::members)
                .map(|(name, pin)| ((plugin.clone(), name.clone()), pin.clone()))
        });
        Ok(Lock {
            locked: Surfaces {
                tools: tools.iter().cloned().collect(),
                agents: file
                    .get("agents")
                    .map(|_| file.entries("agents").iter().cloned().collect()),
            },
            pins: pins.collect(),
            retired: file
                .list("retired")
                .iter()
                .filter_map(Json::as_str)
                .map(String::from)
                .collect(),
            exceptions: file.list("exceptions").to_vec(),
        })
    }

    /// How the catalog differs from the lock, but for tools that were locked as deprecated and are past their sunset.
    pub fn changes(&self, catalog: &Catalog, now: i64) -> Vec<Change> {
        if self.locked.tools.is_empty() && self.retired.is_empty() {
            return Vec::new();
        }
        let is_over = |tool: &Json| {
            Some(
                tool.get("deprecated")?
                    .text("sunset")?
                    .parse::<Date>()
                    .ok()?
                    < day_of(now),
            )
        };
        let mut changes = diff::compare(&self.locked, &Surfaces::of(catalog));
        let serves = |name: &str| {
            let tool = catalog.tools.get(catalog.name_of(name));
            tool.is_some_and(|tool| {
                tool.deprecated
                    .as_ref()
                    .is_none_or(|deprecation| !deprecation.is_over(now))
            })
        };
        // One that is brought back must be what it was.
        changes.retain(|change| {
            self.locked.tools.get(&change.tool).and_then(is_over) != Some(true)
                || serves(&change.tool)
        });
        for change in changes
            .iter_mut()
            .filter(|change| change.kind == "deprecation_changed" && !serves(&change.tool))
        {
            (change.breaking, change.message) = (
                true,
                "Its new sunset has already passed, so its calls are refused.".into(),
            );
        }
        let reused = self
            .retired
            .iter()
            .filter(|name| catalog.tools.contains_key(catalog.name_of(name)));
        let message = "Its name was retired, and is in use again.";
        changes
            .extend(reused.map(|name| Change::of(name, "name_reused", message).breaking_if(true)));
        changes
    }
}

fn damaged(path: &Path) -> Fault {
    let cure = "Restore it from version control; after a merge conflict, take either side and run `interlock lock`.";
    Fault::new(
        &Location::whole_file(path),
        "This is not a lock that Interlock wrote.",
        cure,
    )
}
