//! Records as text, for any database.

use interlock_engine::{Call, StoreError};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) fn encode(record: &impl Serialize) -> Result<String, StoreError> {
    serde_json::to_string(record).map_err(|error| StoreError(format!("a record cannot be encoded: {error}")))
}

pub(crate) fn decode<T: DeserializeOwned>(text: &str) -> Result<T, StoreError> {
    serde_json::from_str(text)
        .map_err(|error| StoreError(format!("a record in the ledger is damaged: {error}")))
}

/// The record, and its output apart.
pub(crate) fn encode_call(call: &Call) -> Result<(String, Option<String>), StoreError> {
    Ok((encode(call)?, call.output.as_ref().map(encode).transpose()?))
}

pub(crate) fn decode_call(record: &str, output: Option<&str>) -> Result<Call, StoreError> {
    let mut call: Call = decode(record)?;
    call.output = output.map(decode).transpose()?;
    Ok(call)
}
