//! Whose a credential is.

mod access;
mod challenge;
mod claims;
mod credential;
mod jwks;
mod jwt;
mod oidc;
mod operator;
mod public_key;

pub(crate) use access::Access;
pub use access::OperatorToken;
pub(crate) use challenge::METADATA_PATH;
pub(crate) use credential::{Credential, Grant, bearer};
pub(crate) use oidc::{Departure, Provider};
pub(crate) use operator::Operator;
