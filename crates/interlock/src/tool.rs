//! A tool that your program runs itself.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use interlock_contract::Declaration;
use interlock_engine as engine;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::capability::{Adapter, Attempt, Caller, Capability, ToolError};

/// Beyond this many callers, what was built first is built again when it is next needed.
const CALLERS_KEPT: usize = 1024;

/// A tool to [register](crate::Registry::register).
///
/// A `contract` is the tool's entry of a catalog, in YAML, without `run`. It is checked with the catalog, whose
/// agents and other tools can name it.
#[derive(Clone)]
#[must_use]
pub struct Tool {
    pub(crate) name: String,
    /// `None` if the catalog has the contract.
    pub(crate) declaration: Option<Declaration>,
    pub(crate) capability: Arc<dyn engine::Capability>,
}

impl Tool {
    /// A function of one argument. The contract has no `input`: that is derived from the argument's type, and
    /// gains the contract's key.
    ///
    /// ```
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Sum {
    ///     a: i32,
    ///     b: i32,
    /// }
    ///
    /// let contract = "{ effect: read, description: Add two numbers. }";
    /// let add = interlock::Tool::function("add", contract, async |Sum { a, b }| Ok(i64::from(a) + i64::from(b)));
    /// ```
    pub fn function<A, R, F>(
        name: &str,
        contract: &str,
        function: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize,
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
    {
        Tool::new(
            name,
            contract,
            Function(
                move |_: &Caller, arguments| function(arguments),
                PhantomData,
            ),
        )
        .taking::<A>()
    }

    /// As [`Tool::function`], for a function that needs something of each caller's own, such as a tenant's
    /// connection. `build` makes that at the caller's first call, and no other caller's call is given it.
    pub fn per_caller<S, A, R, F>(
        name: &str,
        contract: &str,
        build: impl Fn(&Caller) -> S + Send + Sync + 'static,
        function: impl Fn(Arc<S>, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: Send + Sync + 'static,
        A: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize,
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
    {
        let built = Mutex::new(IndexMap::new());
        let own = move |caller: &Caller| {
            let mut built = built.lock().unwrap_or_else(PoisonError::into_inner);
            let who = [&caller.0.tenant, &caller.0.agent, &caller.0.subject].map(String::clone);
            let own = Arc::clone(built.entry(who).or_insert_with(|| Arc::new(build(caller))));
            if built.len() > CALLERS_KEPT {
                built.shift_remove_index(0);
            }
            own
        };
        Tool::new(
            name,
            contract,
            Function(
                move |caller: &Caller, arguments| function(own(caller), arguments),
                PhantomData,
            ),
        )
        .taking::<A>()
    }

    /// Any capability, with a contract that has an `input`.
    pub fn new(name: &str, contract: &str, capability: impl Capability) -> Self {
        let declaration = Declaration {
            name: name.into(),
            contract: contract.into(),
            input: None,
        };
        Tool {
            declaration: Some(declaration),
            ..Tool::in_catalog(name, capability)
        }
    }

    /// Any capability, for a tool that the catalog declares without a `run`.
    pub fn in_catalog(name: &str, capability: impl Capability) -> Self {
        Tool {
            name: name.into(),
            declaration: None,
            capability: Arc::new(Adapter {
                tool: name.into(),
                capability,
            }),
        }
    }

    fn taking<A: JsonSchema>(mut self) -> Self {
        let mut schema = schemars::schema_for!(A);
        // They name the Rust type and the default draft, which tell a model nothing.
        schema.remove("title");
        schema.remove("$schema");
        let input =
            interlock_json::parse(&schema.as_value().to_string(), interlock_json::MAX_DEPTH)
                .unwrap_or_default();
        self.declaration
            .iter_mut()
            .for_each(|declaration| declaration.input = Some(input.clone()));
        self
    }
}

struct Function<C, A>(C, PhantomData<fn(A)>);

impl<C, A, R, F> Capability for Function<C, A>
where
    C: Fn(&Caller, A) -> F + Send + Sync + 'static,
    A: DeserializeOwned + Send + 'static,
    R: Serialize,
    F: Future<Output = Result<R, ToolError>> + Send,
{
    async fn attempt(&self, attempt: &Attempt) -> Result<String, ToolError> {
        let arguments = serde_json::from_str(attempt.arguments()).map_err(ToolError::no_effect)?;
        Ok(serde_json::to_string(
            &self.0(attempt.caller(), arguments).await?,
        )?)
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
