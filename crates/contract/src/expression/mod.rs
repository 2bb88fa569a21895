//! CEL expressions, compiled when the catalog loads.

mod functions;
mod history;
mod layout;
mod metered;
mod references;
mod shared;
mod syntax;
mod values;

use std::sync::{Arc, LazyLock};

use cel::{Context, Env, IdedExpr, Value};
use interlock_json::{Json, clip};

pub(crate) use self::functions::is_function;
pub use self::history::HistoryNeed;
use self::references::DEEPEST;
pub(crate) use self::references::References;
pub use self::values::{CallFields, Computed, PastCall, Variables};
use crate::cost_limit;

/// The parser and the evaluator both recurse, so the size of an expression is bounded.
const LONGEST: usize = 4096;
const MAX_STEPS: u32 = 500_000;

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    // Fails only for a function that is declared twice, which the tests would show.
    functions::add_to(&mut environment).ok();
    Arc::new(environment)
});

/// A compiled CEL expression. Each evaluation is held to a cost limit.
#[derive(Clone, Debug)]
pub struct Expression {
    source: String,
    program: Arc<IdedExpr>,
    loops: bool,
    history_need: Option<HistoryNeed>,
    pub(crate) references: References,
}

impl Expression {
    /// The error of an evaluation that went over the cost limit.
    pub const TOO_COSTLY: &str = "it takes too much work on these values";

    pub(crate) fn compile(source: &str) -> Result<Self, String> {
        if source.len() > LONGEST {
            return Err(format!("it is longer than {LONGEST} bytes"));
        }
        // The parser's frames are large. Its own thread gives it a known stack, and contains a panic.
        let compile = || {
            ENVIRONMENT.compile(source).map_err(|all| {
                all.errors
                    .first()
                    .map(|first| first.msg.clone())
                    .unwrap_or_default()
            })
        };
        let program = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new()
                .stack_size(64 << 20)
                .spawn_scoped(scope, compile);
            thread
                .map_err(|error| error.to_string())?
                .join()
                .unwrap_or_else(|_| Err("it cannot be parsed".into()))
        })?;
        let references = References::of(program.expression());
        if references.depth > DEEPEST {
            return Err(format!("it is nested more than {DEEPEST} levels deep"));
        }
        let reads_calls = references.variables.contains("calls");
        let history_need = reads_calls.then(|| HistoryNeed::of(program.expression()));
        let mut program = program.expression().clone();
        let loops = metered::add_steps(&mut program, false);
        Ok(Expression {
            source: source.into(),
            program: Arc::new(program),
            loops,
            history_need,
            references,
        })
    }

    /// The text that it was compiled from.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether it uses this variable, on any branch.
    pub fn reads(&self, variable: &str) -> bool {
        self.references.variables.contains(variable)
    }

    /// How much of `calls` it depends on. `None` if it does not read `calls`.
    pub fn history_need(&self) -> Option<&HistoryNeed> {
        self.history_need.as_ref()
    }

    /// Whether it may use `variable.field`, by that name or by an index.
    pub fn reads_field(&self, variable: &str, field: &str) -> bool {
        let is_quoted = ['\'', '"']
            .iter()
            .any(|quote| self.source.contains(&format!("{quote}{field}{quote}")));
        self.references
            .fields
            .contains(&(variable.into(), field.into()))
            || (self.reads(variable) && is_quoted)
    }

    /// The fields of `variable` that it names.
    pub fn fields_of<'a>(&'a self, variable: &'a str) -> impl Iterator<Item = &'a str> {
        let fields = self.references.fields.iter();
        fields
            .filter(move |(owner, _)| owner == variable)
            .map(|(_, field)| field.as_str())
    }

    /// Whether its value can change while the call stays the same.
    pub fn reads_world(&self) -> bool {
        self.reads("facts") || self.reads("now")
    }

    /// Its text on one line, so that two layouts of one expression are equal.
    pub fn one_line(&self) -> String {
        layout::one_line(&self.source)
    }

    /// Evaluates it for other expressions to use, and to JSON for the record.
    pub fn compute(&self, variables: &Variables) -> Result<(Computed, Json), String> {
        Computed::with_json(self.evaluate(variables)?)
    }

    /// An error says why there is no answer. Each caller takes its own safe side.
    pub fn holds(&self, variables: &Variables) -> Result<bool, String> {
        match self.evaluate(variables)? {
            Value::Bool(holds) => Ok(holds),
            _ => Err("it gives neither true nor false".into()),
        }
    }

    /// Evaluates it to JSON. An error says why there is no value.
    pub fn value(&self, variables: &Variables) -> Result<Json, String> {
        values::to_json(&self.evaluate(variables)?)
    }

    fn evaluate(&self, variables: &Variables) -> Result<Value, String> {
        let run = || {
            let mut context = Context::with_env(ENVIRONMENT.clone());
            for (name, value) in variables.iter().filter(|(name, _)| self.reads(name)) {
                context.add_variable_as_val(*name, value.clone());
            }
            if self.loops {
                context
                    .add_function(metered::SPEND, cost_limit::spend)
                    .map_err(|error| error.to_string())?;
            }
            Value::resolve(&self.program, &context)
                .map_err(|error| clip(&error.to_string(), 200).into_owned())
        };
        // It runs on callers' values, at times inside a transaction that other calls share.
        cost_limit::within(MAX_STEPS, run).unwrap_or_else(|| Err(Expression::TOO_COSTLY.into()))
    }
}
