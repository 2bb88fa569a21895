//! What the guard does after a cut turn, under each `on_cut`.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::{Gateway, Project, Scripted, reply};

const CUT: &str = r#"{"n": 125"#;
const WHOLE: &str = r#"{"n": 12500}"#;
const DOWN: &str = "an HTTP 500";

struct Guarded {
    model: Scripted,
    guard: Gateway,
    _project: Project,
}

/// The model writes each of `tries` in turn, and then its last again.
async fn guarded(on_cut: &str, tries: &'static [&'static str]) -> Guarded {
    let asked = AtomicUsize::new(0);
    let model = Scripted::start(move |_| {
        let position = asked.fetch_add(1, Ordering::SeqCst);
        let arguments = tries[position.min(tries.len() - 1)];
        let stop = if arguments == CUT { "length" } else { "tool_calls" };
        let call = json!({ "id": "c", "type": "function", "function": { "name": "pay", "arguments": arguments } });
        let body = json!({
            "choices": [{ "finish_reason": stop, "message": { "role": "assistant", "tool_calls": [call] } }],
            "usage": { "prompt_tokens": 100 + position, "completion_tokens": 10 },
        });
        let status = if arguments == DOWN { 500 } else { 200 };
        reply(status, &[], body.to_string())
    })
    .await;
    let project = Project::with_catalog(&format!(
        "version: 1\nmodels: {{ m: {{ base_url: '{}', on_cut: {on_cut} }} }}",
        model.url
    ));
    Guarded {
        model,
        guard: project.serve().await,
        _project: project,
    }
}

impl Guarded {
    async fn ask(&self, more: Value) -> (u16, Value) {
        let mut request = json!({
            "messages": [{ "role": "user", "content": "Pay." }],
            "tools": [{ "type": "function", "function": { "name": "pay" } }],
        });
        let fields = request.as_object_mut().unwrap();
        fields.extend(more.as_object().unwrap().clone());
        let headers = [("Idempotency-Key", "k"), ("Authorization", "Bearer sk")];
        let route = "POST /models/m/chat/completions";
        let response = self.guard.send(route, &headers, request.to_string()).await;
        (response.status, response.json())
    }
}

fn arguments_in(reply: &Value) -> &Value {
    &reply["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"]
}

#[tokio::test]
async fn only_a_reply_that_was_changed_has_the_marker() {
    let guarded = guarded("withhold", &[CUT, WHOLE]).await;
    let (_, changed) = guarded.ask(json!({})).await;
    let marker = &changed["interlock"];
    assert_eq!([&marker["withheld"], &marker["retries"]], [1, 0]);
    assert!(marker["reason"].is_string() && arguments_in(&changed).is_null());
    assert_eq!(guarded.ask(json!({})).await.1.get("interlock"), None);
}

#[tokio::test]
async fn error_gives_a_status_that_no_sdk_retries() {
    let (status, body) = guarded("error", &[CUT]).await.ask(json!({})).await;
    assert_eq!(status, 400);
    assert_eq!(body["error"]["code"], "tool_call_withheld");
    assert_eq!(body["interlock"]["withheld"], 1);
}

#[tokio::test]
async fn retry_tells_the_model_why_and_sums_the_usage_in_the_marker() {
    let guarded = guarded("retry", &[CUT, WHOLE]).await;
    let (_, reply) = guarded.ask(json!({})).await;
    assert_eq!(arguments_in(&reply), WHOLE);
    assert_eq!(reply["usage"]["prompt_tokens"], 101);
    let marker = &reply["interlock"];
    assert_eq!([&marker["withheld"], &marker["retries"]], [0, 1]);
    let summed = json!({ "prompt_tokens": 201, "completion_tokens": 20 });
    assert_eq!(marker["usage"], summed);

    let second = &guarded.model.seen()[1];
    assert!(second.body.contains("(pay) was withheld"), "{second:?}");
    assert_eq!(second.headers["authorization"], "Bearer sk");
    assert!(!second.headers.contains_key("idempotency-key"));
}

#[tokio::test]
async fn retry_withholds_when_its_tries_run_out_or_the_model_fails() {
    let always_cut: &[&str] = &[CUT];
    for (tries, requests) in [(always_cut, 3), (&[CUT, DOWN], 2)] {
        let guarded = guarded("retry", tries).await;
        let (status, reply) = guarded.ask(json!({})).await;
        assert_eq!((status, guarded.model.seen().len()), (200, requests));
        assert!(arguments_in(&reply).is_null(), "{reply}");
        assert_eq!(reply["interlock"]["withheld"], 1);
    }
}

#[tokio::test]
async fn a_request_that_could_repeat_an_effect_is_not_made_again() {
    for more in [
        json!({ "tools": [{ "type": "function", "function": { "name": "pay" } }, { "type": "web_search" }] }),
        json!({ "web_search_options": {} }),
        json!({ "conversation": "c1" }),
        json!({ "previous_response_id": "r1" }),
    ] {
        let guarded = guarded("retry", &[CUT, WHOLE]).await;
        let (_, reply) = guarded.ask(more.clone()).await;
        assert_eq!(guarded.model.seen().len(), 1, "{more}");
        assert_eq!(reply["interlock"]["withheld"], 1);
    }
}
