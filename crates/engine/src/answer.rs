//! What a caller is told.

use interlock_contract::OutputCap;
use interlock_json::{ObjectWriter, RawJson};

use crate::{Call, Output, Page, Problem, Status};

#[derive(Clone, Debug)]
pub struct Answer {
    pub id: String,
    pub tool: String,
    pub status: Status,
    pub replayed: bool,
    pub attempts: u32,
    /// A success's result, or an MCP tool's own account of its failure.
    pub output: Option<Output>,
    pub error: Option<Problem>,
    pub warnings: Vec<String>,
    /// Set if `output` is one page of the result.
    pub page: Option<Page>,
    pub(crate) cap: Option<OutputCap>,
    /// Of a success.
    pub(crate) http_status: Option<u16>,
}

impl Answer {
    pub fn of(call: &Call) -> Self {
        Answer {
            id: call.id.clone(),
            tool: call.tool.clone(),
            status: call.status,
            replayed: false,
            attempts: call.attempts,
            output: call
                .output
                .clone()
                .filter(|_| matches!(call.status, Status::Succeeded | Status::Failed)),
            page: None,
            cap: call.output_cap,
            http_status: call.http_status,
            error: if call.status == Status::Running {
                Some(Problem::still_running(&call.id))
            } else {
                call.error.clone()
            },
            warnings: call.warnings.clone(),
        }
    }

    /// Everything but the result, which MCP carries in its own fields.
    pub fn summary(&self) -> ObjectWriter {
        ObjectWriter::new()
            .field("id", &self.id)
            .field("tool", &self.tool)
            .field("status", self.status.name())
            .field("replayed", self.replayed)
            .field("attempts", self.attempts)
            .optional(
                "page",
                self.page.filter(|_| self.status == Status::Succeeded),
            )
            .optional("error", self.error.as_ref())
            .optional(
                "warnings",
                Some(&self.warnings).filter(|warnings| !warnings.is_empty()),
            )
    }

    pub fn with_result(&self) -> ObjectWriter {
        if self.status != Status::Succeeded {
            return self.summary();
        }
        let output = self.output.as_ref();
        self.summary()
            .field("result", output.map(Output::result))
            .optional("content", output.and_then(Output::rich_content))
    }

    pub fn to_json(&self) -> RawJson {
        self.with_result().finish()
    }

    /// What a model must read beside the result or the error, since it never sees the answer's fields.
    pub fn notes(&self) -> Vec<String> {
        let replay = self.replayed.then(|| {
            format!(
                "This is a replay of call {}: nothing was sent again.",
                self.id
            )
        });
        replay
            .into_iter()
            .chain(self.page.map(|page| page.in_words(self)))
            .chain(
                self.warnings
                    .iter()
                    .map(|warning| format!("Warning: {warning}")),
            )
            .collect()
    }
}
