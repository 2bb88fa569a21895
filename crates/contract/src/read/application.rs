//! The functions of a program that uses an SDK. Each is read as one more included file.

use std::path::{Path, PathBuf};

use interlock_json::{Json, Object};

use super::declaration::{add_key, has_property};
use crate::catalog::Catalog;
use crate::fault::{Fault, Faults, Location};
use crate::source::{self, Node, Report};
use crate::template::Template;

/// A program whose functions are tools.
#[derive(Clone, Debug, Default)]
pub struct Application {
    /// Shared by the processes that may run each other's calls.
    pub name: String,
    /// A file whose tools, agents and settings join the functions.
    pub catalog: Option<PathBuf>,
    /// In place of that file's `store`.
    pub store: Option<String>,
    /// As a catalog's `defaults`, for the functions alone.
    pub defaults: Object,
    /// In the order of their declaration.
    pub functions: Vec<Function>,
}

/// One function, with its contract.
#[derive(Clone, Debug)]
pub struct Function {
    /// The tool's name.
    pub name: String,
    /// The tool's entry in a catalog, without `run`.
    pub contract: Object,
    /// Where it is declared.
    pub at: Location,
}

impl Application {
    /// The catalog that it serves.
    pub fn load(&self) -> Result<Catalog, Faults> {
        let mut faults = Vec::new();
        let root = self.root(&mut faults)?;
        let defaults = self.defaults_below(&root);
        let file = |function: &Function| function.as_file(&self.name, &defaults, &mut faults);
        let files: Vec<_> = self.functions.iter().map(file).collect();
        let mut catalog = super::read(&root, &files, Report::new(faults))?;
        if let Some(store) = &self.store {
            catalog.store = Some(Template::literal(store, &working_folder()));
        }
        // A lock that happens to be in the working folder is another catalog's.
        if self.catalog.is_none() {
            catalog.at = None;
        }
        Ok(catalog)
    }

    /// One document with the same contracts, for commands that read a file.
    pub fn document(&self) -> Result<Json, Faults> {
        let catalog = self.load()?;
        let root = self.root(&mut Vec::new())?.to_json();
        let mut tools: Object = root.entries("tools").iter().cloned().collect();
        for tool in catalog
            .tools
            .values()
            .filter(|tool| tool.application().is_some())
        {
            let mut contract = tool.source.parse().unwrap_or_default();
            if let Some(contract) = contract.as_object_mut() {
                contract.retain(|key, _| key != "policies" && key != "budgets");
            }
            tools.insert(&tool.name, contract);
        }
        let document = root.as_object().cloned().unwrap_or_default();
        Ok(document.with("tools", tools).into())
    }

    fn root(&self, faults: &mut Vec<Fault>) -> Result<Node, Fault> {
        let empty = Json::from(Object::default().with("version", 1));
        match &self.catalog {
            Some(path) => source::load(path, faults),
            None => Ok(Node::of_json(&empty, &working_folder())),
        }
    }

    /// Its own defaults, and the safest answer to each question that no default answers.
    fn defaults_below(&self, root: &Node) -> Object {
        let mut defaults = self.defaults.clone();
        if defaults.get("write").is_none() {
            defaults.insert("write", Object::default());
        }
        let of_file = root.get("defaults").and_then(|both| both.get("write"));
        if let Some(own) = defaults.get_mut("write").and_then(Json::as_object_mut) {
            for (key, safest) in [
                ("safe_in", "loop"),
                ("retry", "none"),
                ("rate_limit", "none"),
                ("on_unknown", "hold"),
                ("rollback", "irreversible"),
            ] {
                if own.get(key).is_none() && of_file.and_then(|file| file.get(key)).is_none() {
                    own.insert(key, safest);
                }
            }
        }
        defaults
    }
}

impl Function {
    /// Whether its own signature has this argument.
    pub fn takes(&self, argument: &str) -> bool {
        let input = self.contract.get("input");
        input.is_some_and(|input| has_property(input, argument))
    }

    fn as_file(&self, application: &str, defaults: &Object, faults: &mut Vec<Fault>) -> Node {
        let mut contract = self.contract.clone();
        if contract.get("run").is_some() {
            let message = "A function has no `run`: it is what runs.";
            faults.push(Fault::new(&self.at, message, "Remove it."));
        }
        contract.insert("run", Object::default().with("application", application));
        let key = self
            .contract
            .get("idempotency")
            .and_then(|rules| rules.text("key"));
        if let (Some(key), Some(input)) = (key, contract.get_mut("input"))
            && !self.takes(key)
        {
            add_key(input, key);
        }
        let file = Object::default()
            .with("defaults", defaults.clone())
            .with("tools", Object::default().with(&self.name, contract));
        Node::of_json(&file.into(), &self.at)
    }
}

/// Where relative paths start that no file holds.
fn working_folder() -> Location {
    Location::whole_file(Path::new("<the application>"))
}
