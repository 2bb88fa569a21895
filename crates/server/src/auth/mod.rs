//! Whose a credential is.

mod access;
mod challenge;
mod credential;
mod jwks;
mod jwt;
mod public_key;

pub(crate) use access::Access;
pub use access::OperatorToken;
pub(crate) use challenge::METADATA_PATH;
pub(crate) use credential::{Credential, Grant, bearer};
