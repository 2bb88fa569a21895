//! A backend's credentials: a service account's, each user's own, files, and client certificates.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::peers::{first_line, module, python_http_server};
use crate::support::{Backend, Nginx, Project, Scripted, Team, WRITE, free_port, reply, verdict};

fn catalog(plugin: &str, rest: &str) -> String {
    format!(
        "version: 1\nplugins: {{ crm: {plugin} }}\ntools:\n  pay: {{ <<: {WRITE}, run: {{ plugin: crm, http: POST /tell }} }}\n{rest}"
    )
}

#[tokio::test]
async fn a_service_account_gets_its_token_from_a_real_provider_and_no_reply_repeats_it() {
    let home = Project::empty();
    let mut provider = home.program("node");
    provider
        .arg(module(&home, "identity_provider.mjs"))
        .arg("http://127.0.0.1/unused");
    let (_provider, issuer) = first_line(provider).await;
    let backend = Backend::start().await;
    let account = format!(
        "{{ token_url: '{issuer}/token', client_id: interlock, client_secret: '${{file:secret}}' }}"
    );
    let plugin = format!(
        "{{ http: {{ base_url: '{}', auth: {{ client_credentials: {account} }} }} }}",
        backend.url
    );
    let project = Project::with_catalog(&catalog(&plugin, ""));
    assert!(
        project
            .run(&["serve"])
            .await
            .stderr
            .contains("The file secret cannot be read")
    );

    project.write("secret", "wrong-secret");
    let gateway = project.serve().await;
    let answer = gateway.call("default", "pay", "{}").await;
    assert_eq!(verdict(&answer), "failed upstream_unreachable");
    assert!(
        answer["error"]["message"]
            .as_str()
            .unwrap()
            .contains("invalid_client")
    );
    assert!(backend.seen().is_empty());

    project.write("secret", "\u{feff}the-client-secret\r\n");
    assert_eq!(gateway.reload(&project).await.status, 200);
    let answer = gateway.call("default", "pay", "{}").await;
    let sent = backend.seen()[0].headers["authorization"]
        .to_str()
        .unwrap()
        .replace("Bearer ", "");
    assert!(
        answer["result"]
            .as_str()
            .unwrap()
            .contains("Bearer [masked]"),
        "{answer}"
    );
    assert!(
        !String::from_utf8_lossy(&std::fs::read(project.path(".interlock/ledger.db-wal")).unwrap())
            .contains(&sent)
    );
}

#[tokio::test]
async fn each_user_has_a_token_that_is_renewed_once_and_is_no_part_of_an_operation() {
    let generation = Arc::new(AtomicUsize::new(1));
    let (issuing, checking) = (generation.clone(), generation.clone());
    let service = Scripted::start(move |seen| {
        let asked: Value = serde_json::from_str(&seen.body).unwrap();
        let token = format!(
            "token-of-{}-{issuing:?}",
            asked["subject"].as_str().unwrap()
        );
        let status = if asked["subject"] == "nobody" {
            404
        } else {
            200
        };
        reply(
            status,
            &[],
            json!({ "token": token, "expires_in": 3600 }).to_string(),
        )
    })
    .await;
    let backend = Scripted::start(move |seen| {
        let token = seen.headers["authorization"].to_str().unwrap();
        reply(
            if token.ends_with(&format!("-{checking:?}")) {
                200
            } else {
                401
            },
            &[],
            "{}",
        )
    })
    .await;
    let auth = format!(
        "{{ token_service: {{ url: '{}', headers: {{ X-Key: k }} }} }}",
        service.url
    );
    let keyed = "  keyed: { <<: *write, input: { required: [key] }, idempotency: { key: key }, run: { plugin: crm, http: POST /keyed } }\n";
    let plugin = format!(
        "{{ http: {{ base_url: '{}', auth: {auth} }} }}",
        backend.url
    );
    let project = Project::with_catalog(&catalog(&plugin, &(keyed.to_owned() + &Team::auth())));
    let gateway = project.serve().await;
    let call = async |user: &str, key: usize| {
        let headers = [
            ("Authorization", "Bearer web-app"),
            ("Interlock-Subject", user),
        ];
        gateway
            .call_with(
                &headers,
                "default",
                "keyed",
                &format!(r#"{{"key":"{key}"}}"#),
            )
            .await
    };
    assert_eq!(verdict(&call("ann", 0).await), "succeeded");
    assert_eq!(verdict(&call("bob", 0).await), "succeeded");
    assert_eq!(
        verdict(&call("nobody", 0).await),
        "failed upstream_unreachable"
    );
    assert_eq!(
        service.seen()[0].body,
        r#"{"plugin":"crm","tenant":"acme","subject":"ann"}"#
    );
    assert_eq!(
        backend.seen()[1].headers["authorization"],
        "Bearer token-of-bob-1"
    );

    generation.store(2, Ordering::SeqCst);
    for answer in join_all((1..=64).map(|key| call("ann", key))).await {
        assert_eq!(
            (verdict(&answer), &answer["attempts"]),
            ("succeeded".into(), &json!(1))
        );
    }
    assert_eq!(service.seen().len(), 4);
    let taken = backend
        .seen()
        .into_iter()
        .filter(|seen| seen.headers["authorization"] == "Bearer token-of-ann-2");
    assert_eq!(taken.count(), 64);
    assert_eq!(verdict(&call("ann", 0).await), "succeeded replayed");
}

#[tokio::test]
async fn users_with_tokens_of_their_own_share_no_mcp_session() {
    let home = Project::empty();
    let (_server, port) = python_http_server(&home, &["--legacy"]).await;
    let service = Scripted::start(|_| reply(200, &[], r#"{"token":"a-token"}"#)).await;
    let project = Project::with_catalog(&format!(
        "version: 1
plugins: {{ notes: {{ mcp: {{ url: 'http://127.0.0.1:{port}/mcp', auth: {{ token_service: {{ url: '{}' }} }} }} }} }}
tools:
  add: {{ effect: read, description: A., input: {{ type: object }}, run: {{ plugin: notes, tool: add }} }}
{}",
        service.url,
        Team::auth()
    ));
    let gateway = project.serve().await;
    for user in ["ann", "bob", "ann"] {
        let headers = [
            ("Authorization", "Bearer web-app"),
            ("Interlock-Subject", user),
        ];
        assert_eq!(
            verdict(
                &gateway
                    .call_with(&headers, "default", "add", r#"{"a":1,"b":2}"#)
                    .await
            ),
            "succeeded"
        );
    }
    let asked = service
        .seen()
        .into_iter()
        .map(|seen| serde_json::from_str::<Value>(&seen.body).unwrap()["subject"].clone());
    assert_eq!(Vec::from_iter(asked), ["ann", "bob"]);
}

#[tokio::test]
async fn a_backend_that_wants_a_client_certificate_gets_it() {
    let backend = Backend::start().await;
    let nginx = Nginx::start(
        free_port(),
        &[&backend.url],
        "ssl_client_certificate ca.pem; ssl_verify_client on;",
    )
    .await;
    for (tls, expected) in [
        (
            "{ cert: client.pem, key: client.key }",
            "failed upstream_unreachable",
        ),
        ("{ ca: ca.pem }", "failed upstream_error"),
        (
            "{ ca: ca.pem, cert: client.pem, key: '${file:client.key}' }",
            "succeeded",
        ),
    ] {
        let plugin = format!("{{ http: {{ base_url: '{}', tls: {tls} }} }}", nginx.url);
        nginx.home.write("interlock.yaml", &catalog(&plugin, ""));
        assert_eq!(
            verdict(&nginx.home.json(&["call", "pay", "{}"]).await),
            expected,
            "{tls}"
        );
    }
    assert_eq!(backend.seen().len(), 1);
    nginx.home.edit("file:client.key", "file:server.key");
    assert!(
        nginx
            .home
            .run(&["call", "pay", "{}"])
            .await
            .stderr
            .contains("do not go together")
    );
}

#[tokio::test]
async fn check_warns_of_a_bound_token() {
    let tools = "  a: { <<: *write, bind: { access_token: caller.claims.t }, run: { plugin: crm, http: POST /a } }
  b: { <<: *write, bind: { client_token: call.id }, run: { plugin: crm, http: POST /b } }";
    let project = Project::with_catalog(&catalog(
        "{ http: { base_url: 'http://127.0.0.1:1' } }",
        tools,
    ));
    let findings = project.run(&["check", "--json"]).await.stdout;
    assert!(
        findings.contains("binds `access_token`") && !findings.contains("binds `client_token`")
    );
}
