//! Records as text, for any database.

use interlock_engine::{Call, Output, StoreError};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) fn encode(record: &impl Serialize) -> Result<String, StoreError> {
    let mut text = Vec::with_capacity(1024);
    let unfit =
        |error: &dyn std::error::Error| StoreError(format!("a record cannot be encoded: {error}"));
    serde_json::to_writer(&mut text, record).map_err(|error| unfit(&error))?;
    String::from_utf8(text).map_err(|error| unfit(&error))
}

pub(crate) fn decode<T: DeserializeOwned>(text: &str) -> Result<T, StoreError> {
    serde_json::from_str(text)
        .map_err(|error| StoreError(format!("a record in the ledger is damaged: {error}")))
}

/// The record, and its output apart.
pub(crate) fn encode_call(call: &Call) -> Result<(String, Option<String>), StoreError> {
    Ok((encode(call)?, call.output.as_ref().map(encode_output)))
}

pub(crate) fn decode_call(record: &str, output: Option<&str>) -> Result<Call, StoreError> {
    let mut call: Call = decode(record)?;
    call.output = output.map(decode).transpose()?;
    Ok(call)
}

/// As serde would write it, but with one copy of what may be a large text.
fn encode_output(output: &Output) -> String {
    let (kind, text) = match output {
        Output::Value(text) => ("value", text),
        Output::Mcp(text) => ("mcp", text),
    };
    ["{\"", kind, "\":", text.as_str(), "}"].concat()
}
