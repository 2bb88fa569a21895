//! Ordinary HTTP that a tidy mock never speaks: codings, charsets, bytes, redirects and proxies.

use std::time::Duration;

use axum::body::{Body, Bytes};
use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::support::{Backend, Gateway, Project, Scripted, WRITE, gzip, reply, verdict};

const JSON: (&str, &str) = ("content-type", "application/json");
const GZIP: (&str, &str) = ("content-encoding", "gzip");

fn breaking_off() -> Body {
    let start = futures_util::stream::iter([Ok(Bytes::from(r#"{"id":"#))]);
    let cut = futures_util::stream::once(async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        Err(std::io::Error::other("cut"))
    });
    Body::from_stream(start.chain(cut))
}

async fn shop() -> (Project, Gateway, Scripted) {
    let backend = Scripted::start(|seen| match seen.line.trim_start_matches("POST /") {
        "gzip" => reply(200, &[JSON, GZIP], gzip(r#"{"ok":false}"#)),
        "twice" => reply(
            200,
            &[JSON, ("content-encoding", "gzip, GZIP")],
            gzip(gzip(r#"{"ok":false}"#)),
        ),
        "swelling" => reply(200, &[GZIP], gzip(" ".repeat(200_000))),
        "garbled" => reply(200, &[JSON, GZIP], r#"{"ok":false}"#),
        "lax" => reply(200, &[JSON], r#"{"ok":false,"rate":NaN}"#),
        "doubled" => reply(200, &[JSON], r#"{"ok":false,"a":1,"a":2}"#),
        "queued" => reply(
            202,
            &[JSON, ("location", "/jobs/7/status")],
            r#"{"status":"queued"}"#,
        ),
        "spaced" => reply(
            200,
            &[("content-type", "application/csv ; charset=latin1")],
            &b"K\xf6ln"[..],
        ),
        "latin" => reply(
            200,
            &[("content-type", "text/plain; charset=ISO-8859-1")],
            &b"K\xf6ln"[..],
        ),
        "png" => reply(200, &[("content-type", "image/png")], &b"\x89PNG\xff"[..]),
        "created" => reply(
            201,
            &[
                ("location", "/refunds/7"),
                ("set-cookie", "session=private"),
            ],
            "",
        ),
        "half_conflict" => reply(409, &[JSON], breaking_off()),
        "half_success" => reply(200, &[JSON], breaking_off()),
        "traceback" => reply(400, &[], "Traceback: /srv/shop.py"),
        status => reply(status.parse().unwrap(), &[("location", "/refunds/")], ""),
    })
    .await;
    let project = Project::with_catalog(&format!(
        "version: 1
limits: {{ reply_bytes: 100000 }}
plugins: {{ web: {{ http: {{ base_url: '{}' }} }} }}
tools:
  post: &post
    <<: {WRITE}
    input: {{ required: [path] }}
    errors: {{ declined: {{ when: 'response.body.ok == false' }}, conflict: {{ http_status: 409 }} }}
    run: {{ plugin: web, http: 'POST /{{path}}' }}
  discreet: {{ <<: *post, output: {{ undeclared_errors: hide }} }}",
        backend.url
    ));
    let gateway = project.serve().await;
    (project, gateway, backend)
}

async fn post(gateway: &Gateway, path: &str) -> Value {
    gateway
        .call("default", "post", &json!({ "path": path }).to_string())
        .await
}

#[tokio::test]
async fn a_body_is_decoded_before_it_is_judged_or_measured() {
    let (_project, gateway, _backend) = shop().await;
    assert_eq!(verdict(&post(&gateway, "gzip").await), "failed declined");
    assert_eq!(verdict(&post(&gateway, "twice").await), "failed declined");
    assert_eq!(
        verdict(&post(&gateway, "garbled").await),
        "unknown outcome_unknown"
    );
    for unjudged in ["lax", "doubled"] {
        assert_eq!(
            verdict(&post(&gateway, unjudged).await),
            "unknown outcome_unknown"
        );
    }
    assert_eq!(post(&gateway, "spaced").await["result"], "Köln");
    let swollen = post(&gateway, "swelling").await;
    assert!(
        swollen["result"].is_null() && swollen.to_string().contains("over the limit"),
        "{swollen}"
    );
    assert_eq!(post(&gateway, "latin").await["result"], "Köln");

    let picture = post(&gateway, "png").await;
    let image = json!({ "type": "image", "mimeType": "image/png", "data": "iVBOR/8=" });
    assert_eq!(picture["content"][1], image, "{picture}");
}

#[tokio::test]
async fn a_location_is_told_and_never_followed() {
    let (_project, gateway, backend) = shop().await;
    let created = post(&gateway, "created").await;
    assert_eq!(created["result"], json!({ "location": "/refunds/7" }));
    assert!(!created.to_string().contains("private"));

    let (failed, unknown) = ("failed upstream_error", "unknown outcome_unknown");
    for (status, expected) in [
        ("301", failed),
        ("307", failed),
        ("308", failed),
        ("302", unknown),
        ("303", unknown),
    ] {
        let answer = post(&gateway, status).await;
        assert_eq!(verdict(&answer), expected, "{answer}");
        assert!(
            answer["error"]["message"]
                .as_str()
                .unwrap()
                .contains("/refunds/"),
            "{answer}"
        );
    }
    assert_eq!(backend.seen().len(), 6);
    assert!(
        post(&gateway, "queued").await["warnings"]
            .to_string()
            .contains("/jobs/7/status")
    );
}

#[tokio::test]
async fn a_declared_status_is_an_answer_without_its_body_and_half_a_success_is_not() {
    let (_project, gateway, _backend) = shop().await;
    assert_eq!(
        verdict(&post(&gateway, "half_conflict").await),
        "failed conflict"
    );
    assert_eq!(
        verdict(&post(&gateway, "half_success").await),
        "unknown outcome_unknown"
    );
}

#[tokio::test]
async fn undeclared_error_text_can_be_kept_from_the_model_and_stays_in_the_ledger() {
    let (project, gateway, _backend) = shop().await;
    assert!(
        post(&gateway, "traceback")
            .await
            .to_string()
            .contains("shop.py")
    );
    let hidden = gateway
        .call("default", "discreet", r#"{"path":"traceback"}"#)
        .await;
    assert_eq!(verdict(&hidden), "failed upstream_error");
    assert!(!hidden.to_string().contains("shop.py"), "{hidden}");

    let id = hidden["id"].as_str().unwrap();
    let fetched = gateway
        .send(&format!("GET /v1/agents/default/calls/{id}"), &[], "")
        .await;
    assert!(
        fetched.status == 200 && !fetched.text.contains("shop.py"),
        "{fetched:?}"
    );
    assert!(
        project
            .run(&["calls", "show", id])
            .await
            .stdout
            .contains("shop.py")
    );
}

#[tokio::test]
async fn the_environments_proxy_is_obeyed_in_either_case_and_for_loopback_too() {
    let (backend, proxy) = (Backend::start().await, Backend::start().await);
    let project = Project::with_catalog(&backend.catalog(""));
    let call = async |variables: &[(&str, &str)]| {
        let mut command = project.command(&["--json", "call", "echo"]);
        command.envs(variables.iter().copied());
        verdict(&crate::support::Ran::of(&mut command).await.json())
    };
    let with_login = proxy.url.replace("//", "//me:secret@");
    assert_eq!(call(&[("HTTP_PROXY", &proxy.url)]).await, "succeeded");
    assert_eq!(call(&[("http_proxy", &with_login)]).await, "succeeded");
    let seen = proxy.seen();
    assert_eq!(seen[0].line, format!("POST {}/echo", backend.url));
    assert_eq!(seen[1].headers["proxy-authorization"], "Basic bWU6c2VjcmV0");
    assert!(backend.seen().is_empty());

    call(&[
        ("HTTP_PROXY", &proxy.url),
        ("no_proxy", "example.org,127.0.0.1"),
    ])
    .await;
    call(&[("HTTPS_PROXY", &proxy.url)]).await;
    for exception in ["*", backend.url.trim_start_matches("http://")] {
        call(&[
            ("HTTP_PROXY", &proxy.url),
            ("no_proxy", ""),
            ("NO_PROXY", exception),
        ])
        .await;
    }
    let unreadable = project
        .with_env("HTTP_PROXY", "http://a b")
        .run(&["call", "echo"])
        .await;
    assert!(
        unreadable.status != 0 && unreadable.stderr.contains("proxy"),
        "{unreadable:?}"
    );
    assert_eq!((proxy.seen().len(), backend.seen().len()), (2, 4));
}

#[tokio::test]
async fn https_goes_through_a_tunnel_and_a_refused_tunnel_has_sent_nothing() {
    let (backend, proxy) = (
        Backend::start().await,
        Scripted::start(|_| reply(403, &[], "")).await,
    );
    let project = Project::with_catalog(&backend.catalog("").replace("http://", "https://"));
    let answer = project
        .with_env("https_proxy", &proxy.url)
        .json(&["call", "echo"])
        .await;
    assert_eq!(verdict(&answer), "failed upstream_unreachable");
    assert_eq!(proxy.lines()[0], backend.url.replace("http://", "CONNECT "));
}

#[tokio::test]
async fn only_the_commas_inside_an_item_are_escaped_and_an_empty_list_clears() {
    let backend = Backend::start().await;
    let tool = "  tag:
    <<: *write
    input: { required: [ids] }
    run: { plugin: web, http: { method: POST, path: '/things/{ids}', query: [colours], body: form, styles: { colours: comma } } }";
    let project = Project::with_catalog(&backend.catalog(tool));
    let arguments = json!({ "ids": [1, "a,b"], "colours": ["red", "a,b"], "tags": [] });
    project.run(&["call", "tag", &arguments.to_string()]).await;
    let seen = &backend.seen()[0];
    assert_eq!(
        (&*seen.line, &*seen.body),
        ("POST /things/1,a%2Cb?colours=red,a%2Cb", "tags=")
    );
}

#[tokio::test]
async fn unclosed_json_is_told_to_be_shorter_only_if_the_turn_was_cut() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(""));
    let gateway = project.serve().await;
    for (stop, is_for_length) in [("tool_calls", false), ("length", true)] {
        let call = json!({ "tool": "echo", "arguments": r#"{"a": 1"#, "stop_reason": stop });
        let answer = gateway
            .send("POST /v1/agents/default/calls", &[], call.to_string())
            .await
            .json();
        assert_eq!(verdict(&answer), "refused arguments_truncated");
        let message = answer["error"]["message"].as_str().unwrap();
        assert_eq!(
            message.contains("with less") || message.contains("shorter"),
            is_for_length,
            "{message}"
        );
        assert!(is_for_length || message.contains("not closed"), "{message}");
    }
}

#[tokio::test]
async fn tracestate_travels_with_traceparent() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(""));
    let parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let headers = [("traceparent", parent), ("tracestate", "shop=7,other=x")];
    project
        .serve()
        .await
        .call_with(&headers, "default", "echo", "{}")
        .await;
    assert_eq!(backend.seen()[0].headers["tracestate"], "shop=7,other=x");
}
