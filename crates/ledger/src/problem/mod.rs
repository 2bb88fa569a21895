//! Failure as data: a code, whether the tool ran, and what to do next.

pub mod code;
mod decisions;
mod outcomes;
mod refusals;

use interlock_contract::Next;
use interlock_json::{ObjectWriter, RawJson, WriteJson};
use serde::{Deserialize, Serialize};

/// Why a call has no result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// One of [`code`], or an error that the contract declares.
    pub code: String,
    /// What its caller should do.
    pub next: Next,
    /// Its first sentence says whether the tool ran.
    pub message: String,
    /// How long to wait before another try.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    /// An object with what a program needs to act on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<RawJson>,
}

impl Problem {
    fn new(code: &str, next: Next, message: String) -> Self {
        Problem {
            code: code.into(),
            next,
            message,
            retry_after_ms: None,
            details: None,
        }
    }

    fn not_executed(code: &str, next: Next, why: impl AsRef<str>) -> Self {
        Problem::new(code, next, format!("Not executed. {}", why.as_ref()))
    }

    /// The status of the HTTP reply that it reports.
    pub fn http_status(&self) -> Option<u16> {
        self.details
            .as_ref()?
            .as_raw()
            .get("http_status")?
            .integer()?
            .try_into()
            .ok()
    }

    /// The problem with these details, unless there are none.
    #[must_use]
    pub fn with_details(self, details: ObjectWriter) -> Self {
        Problem {
            details: (!details.is_empty()).then(|| details.finish()),
            ..self
        }
    }
}

impl WriteJson for Problem {
    fn write_json(&self, out: &mut String) {
        ObjectWriter::new()
            .field("code", &self.code)
            .field("next", self.next.name())
            .field("message", &self.message)
            .optional("retry_after_ms", self.retry_after_ms)
            .optional("details", self.details.as_ref())
            .write_json(out);
    }
}

/// `text` with a full stop, unless it has an ending of its own.
fn sentence(text: &str) -> String {
    let text = text.trim_end();
    if text.ends_with(['.', '!', '?', '…']) {
        text.into()
    } else {
        format!("{text}.")
    }
}
