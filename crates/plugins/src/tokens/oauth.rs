//! An OAuth client at one token endpoint.

use interlock_json::clip;
use interlock_web::Failure;
use oauth2::basic::{BasicClient, BasicErrorResponse};
use oauth2::{
    AuthType, ClientId, ClientSecret, EndpointNotSet, EndpointSet, RequestTokenError, TokenUrl,
};
use serde::{Deserialize, Serialize};

pub(super) type TokenClient =
    BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct OAuthClient {
    pub token_url: String,
    pub id: String,
    pub secret: Option<String>,
    pub is_secret_in_body: bool,
}

impl OAuthClient {
    pub(super) fn build(&self) -> Result<TokenClient, String> {
        let url =
            TokenUrl::new(self.token_url.clone()).map_err(|_| "the token URL cannot be used")?;
        let mut client = BasicClient::new(ClientId::new(self.id.clone())).set_token_uri(url);
        if let Some(secret) = &self.secret {
            client = client.set_client_secret(ClientSecret::new(secret.clone()));
        }
        if self.is_secret_in_body {
            client = client.set_auth_type(AuthType::RequestBody);
        }
        Ok(client)
    }
}

/// It quotes no more of a reply than its error's code.
pub(super) fn explain(error: RequestTokenError<Failure, BasicErrorResponse>) -> String {
    match error {
        RequestTokenError::ServerResponse(said) => {
            format!(
                "the token endpoint answered {}",
                clip(said.error().as_ref(), 64)
            )
        }
        RequestTokenError::Request(why) => {
            format!("the token endpoint could not be reached: {why}")
        }
        RequestTokenError::Parse(..) | RequestTokenError::Other(_) => {
            "the token endpoint's reply is not one of OAuth's".into()
        }
    }
}
