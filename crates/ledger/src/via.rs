//! How the gateway knows who made a decision.

use serde::{Deserialize, Serialize};

/// How a person is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    /// By their own key of `auth.operators`.
    Key,
    /// By a sign-in with `auth.oidc`.
    Oidc,
    /// As the call's own user.
    Subject,
    /// By the gateway's own token, which anyone who runs it may have.
    Token,
    /// By the word of the program that the gateway is part of.
    Program,
    /// By a name that was only claimed, straight on the store.
    Store,
}

impl Via {
    /// As stories spell it.
    pub fn name(self) -> &'static str {
        match self {
            Via::Key => "key",
            Via::Oidc => "oidc",
            Via::Subject => "subject",
            Via::Token => "token",
            Via::Program => "program",
            Via::Store => "store",
        }
    }
}
