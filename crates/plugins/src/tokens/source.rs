//! The three places that a token can come from.

use super::account::Account;
use super::login::Login;
use super::service::{Service, User};
use super::token::Token;

#[derive(PartialEq)]
pub(crate) enum Source {
    Account(Account),
    Login(Login),
    Service(Service),
}

impl Source {
    /// A token other than `spent`. Fails with the reason, which never quotes a reply.
    pub(super) async fn issue(
        &self,
        user: Option<&User>,
        spent: Option<&Token>,
    ) -> Result<Token, String> {
        match self {
            Source::Account(account) => account.issue().await,
            Source::Login(login) => login.issue(spent).await,
            Source::Service(service) => service.issue(user).await,
        }
    }
}
