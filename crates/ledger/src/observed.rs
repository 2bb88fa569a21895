//! What a rule that is only observed would have done to a call.

use interlock_json::{ObjectWriter, WriteJson};
use serde::{Deserialize, Serialize};

/// One rule that would have stopped a call. Both texts are the catalog's, and none of a caller's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observed {
    /// The rule, in words.
    pub rule: String,
    /// The error code that the caller would have got.
    pub code: String,
}

impl Observed {
    /// `gated` or `refused`.
    pub fn would_be(&self) -> &'static str {
        if self.code == "approval_required" {
            "gated"
        } else {
            "refused"
        }
    }
}

impl WriteJson for Observed {
    fn write_json(&self, out: &mut String) {
        ObjectWriter::new()
            .field("rule", &self.rule)
            .field("would_be", self.would_be())
            .field("code", &self.code)
            .write_json(out);
    }
}
