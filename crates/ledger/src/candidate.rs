//! A request on its way into the ledger.

use std::sync::Arc;

use interlock_contract::{Digest, Tool};

use crate::authority::Decision;
use crate::intent::Intent;
use crate::operation::{Operation, RequestNames};
use crate::problem::Problem;
use crate::run::RunKey;
use crate::state::Ticket;
use crate::store::Query;

/// All that admission needs to know of a request.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// Its id, if it turns out to be a new call.
    pub id: String,
    /// What it asks for. Admission adds the time, the run and any gate.
    pub intent: Arc<Intent>,
    /// Names the request.
    pub ticket: Ticket,
    /// An error if its tool or its arguments were refused.
    pub contract: Result<Arc<Tool>, Problem>,
    /// For a call that can repeat another.
    pub operation: Option<Operation>,
    /// For a request with an `Idempotency-Key`.
    pub request: Option<RequestNames>,
    /// The run that it names.
    pub run: Option<RunKey>,
    /// It is refused if it names none.
    pub needs_run: bool,
    /// The most calls that its run may make.
    pub budget: Option<u32>,
    /// For a compensation.
    pub undoing: Option<Undoing>,
    /// Equal keyless calls that it is known not to be a retry of.
    pub distinct_from: Vec<String>,
    /// Equal keyless calls whose answer was missed, each with whether a different write followed.
    pub overtaken: Vec<(String, bool)>,
}

/// Makes a call the compensation of another.
#[derive(Clone, Debug)]
pub struct Undoing {
    /// The id of the call to undo.
    pub original: String,
    /// Who asked for that.
    pub decision: Decision,
}

impl Candidate {
    /// What admission must see.
    pub fn query(&self) -> Query {
        let mut query = Query {
            run: self.run.clone(),
            ..Query::default()
        };
        if let Some(operation) = &self.operation {
            query.names = operation.names();
        }
        if let Some(request) = self.request {
            query.names.extend(request.all());
        }
        if let Some(undoing) = &self.undoing {
            query.names.push(undoing.name());
            query.calls.push(undoing.original.clone());
        }
        query
    }

    /// Its intent, to add to.
    pub fn intent_mut(&mut self) -> &mut Intent {
        Arc::make_mut(&mut self.intent)
    }

    /// See [`Operation::equal_name`].
    pub fn equal_name(&self) -> Option<Digest> {
        self.operation.as_ref()?.equal_name()
    }
}

impl Undoing {
    /// Every compensation of the original is bound to it.
    pub(crate) fn name(&self) -> Digest {
        Digest::of(&["undo", &self.original])
    }
}
