//! A server that wants its user to open a URL, put to a client in a form that it has declared.

use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};

use crate::message::RpcError;
use crate::profile::Profile;

pub(crate) const ELICIT: &str = "elicitation/create";

/// How the keys of the questions start that we ask in a server's place.
const OUR_QUESTION: &str = "interlock-url-";

/// Whether the user would not open a URL of [`requests_for`]. The server never hears that answer.
pub(crate) fn is_declined(answers: &RawJson) -> bool {
    let answers = answers.as_raw().members().unwrap_or_default();
    let mut ours = answers
        .iter()
        .filter(|(key, _)| key.starts_with(OUR_QUESTION));
    ours.any(|(_, answer)| answer.get("action").and_then(Raw::string).as_deref() != Some("accept"))
}

/// The params of an elicitation, as a form that shows the URL if the client takes no URL.
pub(crate) fn fit(params: &Members, profile: &Profile) -> RawJson {
    if params.given("url").is_none() || profile.takes_urls() {
        return params.without(&[]).finish();
    }
    let no_fields = ObjectWriter::new()
        .field("type", "object")
        .field("properties", ObjectWriter::new());
    params
        .without(&["mode", "url", "elicitationId", "message", "requestedSchema"])
        .field("message", in_words(params))
        .field("requestedSchema", no_fields)
        .finish()
}

/// The `inputRequests` of a modern server, each fitted.
pub(crate) fn fit_all(requests: Raw<'_>, profile: &Profile) -> RawJson {
    let Some(requests) = requests.members() else {
        return requests.to_raw();
    };
    let fitted = |request: Raw| match request.members() {
        Some(members)
            if members
                .string("method")
                .is_some_and(|method| method == ELICIT) =>
        {
            members
                .without(&["params"])
                .field("params", fit(&members.object("params"), profile))
                .finish()
        }
        _ => request.to_raw(),
    };
    let requests = requests.iter().map(|(key, request)| (key, fitted(request)));
    ObjectWriter::new().fields(requests).finish()
}

/// The `inputRequests` that stand for the error -32042, which only 2025-11-25 has.
pub(crate) fn requests_for(error: &RpcError, profile: &Profile) -> Option<ObjectWriter> {
    let mut requests = ObjectWriter::new();
    for (number, elicitation) in elicitations(error).iter().enumerate() {
        let request = ObjectWriter::new()
            .field("method", ELICIT)
            .field("params", fit(elicitation, profile));
        requests = requests.field(&format!("{OUR_QUESTION}{number}"), request);
    }
    (!requests.is_empty()).then_some(requests)
}

/// The error -32042 as text, with each URL.
pub(crate) fn error_in_words(error: &RpcError) -> String {
    let mut lines = vec![error.message.clone()];
    lines.extend(elicitations(error).iter().map(in_words));
    lines.push("Nothing was done. Call again once the user has been there.".into());
    lines.join("\n")
}

fn elicitations(error: &RpcError) -> Vec<Members<'_>> {
    let data = error.data.as_ref().and_then(|data| data.as_raw().members());
    let listed = data.unwrap_or_default().list("elicitations");
    listed.into_iter().filter_map(Raw::members).collect()
}

fn in_words(elicitation: &Members) -> String {
    let message = elicitation.string("message").unwrap_or_default();
    let url = elicitation.string("url").unwrap_or_default();
    format!("{message}\n\nOpen this address in a browser: {url}")
}
