//! A call as text, for any database.

use interlock_engine::{Call, StoreError};

/// The record, and its output apart.
pub(crate) fn encode(call: &Call) -> Result<(String, Option<String>), StoreError> {
    let failed = |error| StoreError(format!("the call {} cannot be encoded: {error}", call.id));
    let output = call.output.as_ref().map(serde_json::to_string).transpose().map_err(failed)?;
    Ok((serde_json::to_string(call).map_err(failed)?, output))
}

pub(crate) fn decode(record: &str, output: Option<&str>) -> Result<Call, StoreError> {
    let damaged = |error| StoreError(format!("a record in the ledger is damaged: {error}"));
    let mut call: Call = serde_json::from_str(record).map_err(damaged)?;
    call.output = output.map(serde_json::from_str).transpose().map_err(damaged)?;
    Ok(call)
}
