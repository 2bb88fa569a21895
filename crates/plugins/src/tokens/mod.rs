//! A backend's bearer tokens: where they come from, and for how long they are kept.

mod account;
mod cache;
mod discovery;
mod login;
mod oauth;
mod service;
mod sign_in;
mod source;
mod token;

pub(crate) use self::account::Account;
pub(crate) use self::cache::Tokens;
pub use self::login::{Login, state_folder};
pub(crate) use self::oauth::OAuthClient;
pub(crate) use self::service::{Service, User};
pub use self::sign_in::SignIn;
pub(crate) use self::source::Source;
pub(crate) use self::token::Token;
