//! A catalog, and what your program adds to it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use interlock_contract::{Catalog, Faults};
use interlock_engine as engine;
use interlock_runtime::{Extension, StartError};

use crate::error::Error;
use crate::tool::Tool;
use crate::wrapper::{Wrapped, Wrapper};

type Around =
    Box<dyn Fn(&str, Arc<dyn engine::Capability>) -> Arc<dyn engine::Capability> + Send + Sync>;

/// The tools of a catalog file and of your program, for [`Gateway::start`](crate::Gateway::start). What is added
/// here holds across every reload.
pub struct Registry {
    catalog: PathBuf,
    tools: IndexMap<String, Tool>,
    wrappers: Vec<(String, Around)>,
}

/// One tool's contract, as it was loaded.
#[derive(Clone, Debug)]
pub struct Contract(Arc<interlock_contract::Tool>);

impl Registry {
    /// The file is read when the registry is listed or started.
    pub fn new(catalog: impl AsRef<Path>) -> Self {
        Registry {
            catalog: catalog.as_ref().into(),
            tools: IndexMap::new(),
            wrappers: Vec::new(),
        }
    }

    /// Adds a tool, in place of any that was registered under its name.
    pub fn register(&mut self, tool: Tool) -> &mut Self {
        self.tools.insert(tool.name.clone(), tool);
        self
    }

    /// Puts `wrapper` around each tool that `pattern` matches: a name, or a glob such as `refund_*`. A later
    /// wrapper goes around an earlier one. A pattern that matches no tool fails the start.
    pub fn wrap(&mut self, pattern: &str, wrapper: impl Wrapper) -> &mut Self {
        let wrapper = Arc::new(wrapper);
        let around: Around = Box::new(move |tool, inner| {
            Arc::new(Wrapped {
                tool: tool.into(),
                wrapper: wrapper.clone(),
                inner,
            })
        });
        self.wrappers.push((pattern.into(), around));
        self
    }

    /// Loads the catalog, and gives its tools and then the registered ones.
    pub fn list(&self) -> Result<Vec<Contract>, Error> {
        let catalog = self.load().map_err(Error::start)?;
        Ok(catalog.tools.into_values().map(Contract).collect())
    }

    /// As [`Registry::list`], for one tool.
    pub fn get(&self, name: &str) -> Result<Option<Contract>, Error> {
        Ok(self
            .list()?
            .into_iter()
            .find(|contract| contract.name() == name))
    }

    pub(crate) fn load(&self) -> Result<Catalog, Faults> {
        Catalog::load_with(
            &self.catalog,
            &self
                .tools
                .values()
                .filter_map(|tool| tool.declaration.clone())
                .collect::<Vec<_>>(),
        )
    }
}

impl Extension<()> for Registry {
    fn provides(&self, tool: &str) -> bool {
        self.tools.contains_key(tool)
    }

    fn register(
        &self,
        catalog: &Catalog,
        registry: &mut engine::Registry,
    ) -> Result<(), StartError> {
        for (name, tool) in &self.tools {
            let misfit = || {
                StartError::Other(format!(
                    "`{name}` is registered as a tool of the catalog. Declare it there, without `run`."
                ))
            };
            registry.register(
                catalog
                    .tools
                    .get(name)
                    .filter(|tool| tool.run.is_none())
                    .ok_or_else(misfit)?
                    .clone(),
                tool.capability.clone(),
            );
        }
        for (pattern, around) in &self.wrappers {
            let glob = glob::Pattern::new(pattern).ok();
            let names: Vec<_> = catalog
                .tools
                .keys()
                .filter(|name| glob.as_ref().is_some_and(|glob| glob.matches(name)))
                .collect();
            if names.is_empty() {
                return Err(StartError::Other(format!(
                    "A wrapper is for `{pattern}`, and no tool has such a name. Correct the pattern."
                )));
            }
            names
                .into_iter()
                .for_each(|name| registry.wrap(name, |inner| around(name, inner)));
        }
        Ok(())
    }
}

impl Contract {
    /// The name by which it is called.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether a call can change anything.
    pub fn is_write(&self) -> bool {
        self.0.is_write()
    }

    /// What a model is shown: the tool's MCP definition, as JSON.
    pub fn definition(&self) -> String {
        self.0.mcp_definition().into_string()
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry")
            .field("catalog", &self.catalog)
            .finish_non_exhaustive()
    }
}
