//! A service account's token, by OAuth's client credentials grant.

use interlock_web::{Tls, fetch};
use oauth2::{Scope, TokenResponse};

use super::oauth::{OAuthClient, explain};
use super::token::Token;

#[derive(PartialEq)]
pub(crate) struct Account {
    pub client: OAuthClient,
    pub scopes: Vec<String>,
    pub audience: Option<String>,
    pub tls: Tls,
}

impl Account {
    pub(super) async fn issue(&self) -> Result<Token, String> {
        let client = self.client.build()?;
        let scopes = self.scopes.iter().cloned().map(Scope::new);
        let mut request = client.exchange_client_credentials().add_scopes(scopes);
        if let Some(audience) = &self.audience {
            request = request.add_extra_param("audience", audience);
        }
        let http = |request| fetch(request, self.tls.clone());
        let issued = request.request_async(&http).await.map_err(explain)?;
        Token::lasting(issued.access_token().secret(), issued.expires_in())
    }
}
