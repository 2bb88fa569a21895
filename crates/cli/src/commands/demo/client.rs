//! JSON over HTTP, to the demo's own servers.

use std::sync::Arc;

use interlock_web::Origin;
use serde_json::Value;

use super::words::broken;
use crate::failure::Failure;

pub struct Client(Arc<Origin>);

impl Client {
    pub fn new(url: &str, token: Option<&str>) -> Result<Self, Failure> {
        crate::admin::origin(url, token).map(Client)
    }

    /// The status, and the body if it is JSON.
    pub async fn send(
        &self,
        method: &str,
        target: &str,
        body: Option<&Value>,
    ) -> Result<(u16, Value), Failure> {
        let request = self
            .0
            .request(
                method,
                target,
                body.map(Value::to_string).unwrap_or_default().into(),
            )
            .map_err(broken)?;
        let mut response = self.0.send(request, true, &|| true).await.map_err(broken)?;
        let body = response
            .body_mut()
            .collect(1 << 20)
            .await
            .map_err(broken)?
            .unwrap_or_default();
        Ok((
            response.status().as_u16(),
            serde_json::from_slice(&body).unwrap_or_default(),
        ))
    }
}
