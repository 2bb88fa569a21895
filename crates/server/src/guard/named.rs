//! `/models/{name}/…`: the guard for one of a catalog's models.

use axum::extract::{Request, State};
use http::HeaderMap;
use interlock_json::clip;

use super::proxy::Proxy;
use crate::doors::Doors;
use crate::rejection::{Handled, Rejection};

const PREFIX: &str = "/models/";

pub(crate) async fn named(State(doors): State<Doors>, request: Request) -> Handled {
    let current = doors.current();
    let key = request
        .headers()
        .get("Interlock-Key")
        .and_then(|key| key.to_str().ok())
        .map(|key| key.trim_start_matches("Bearer ").trim());
    let wanted = "a caller's key or token, in the header Interlock-Key";
    let grant = doors
        .grant(&current.parts.access, key, wanted, None)
        .await?;
    if grant.is_some() && key.is_some_and(|key| is_passed_on(key, request.headers())) {
        return Err(Rejection::bad_request(
            "The gateway's credential is also in a header that would go to the model's API. Put your provider's key there.",
        ));
    }

    let rest = request.uri().path().trim_start_matches(PREFIX);
    let name = rest.split('/').next().unwrap_or_default();
    let (origin, on_cut) = current.parts.models.get(name).ok_or_else(|| {
        Rejection::not_found(format!(
            "There is no model {:?}. Add it to the catalog's `models`.",
            clip(name, 128)
        ))
    })?;
    let proxy = Proxy {
        name: name.into(),
        origin,
        on_cut,
        limits: current.generation.catalog.limits,
        capacity: doors.guard_capacity().clone(),
        metrics: doors.metrics().clone(),
    };
    drop(current);
    let own_bytes = PREFIX.len() + name.len();
    proxy.forward(request, own_bytes).await
}

fn is_passed_on(key: &str, headers: &HeaderMap) -> bool {
    let passed_on = headers
        .iter()
        .filter(|(name, _)| !name.as_str().starts_with("interlock-"));
    let mut values = passed_on.filter_map(|(_, value)| value.to_str().ok());
    values.any(|value| value.split(' ').any(|word| word == key))
}
