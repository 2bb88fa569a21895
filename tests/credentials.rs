//! Keys, tokens and operators, on every route.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use interlock_contract::Digest;
use interlock_engine::{Clock, SystemClock};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use crate::support::{Backend, Gateway, Project, Scripted, eventually, reply, verdict};

/// An identity provider with one key at a time.
struct Provider {
    url: String,
    key: Arc<Mutex<(String, EcdsaKeyPair)>>,
}

fn new_key() -> EcdsaKeyPair {
    EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap()
}

impl Provider {
    async fn start() -> Self {
        let key = Arc::new(Mutex::new(("1".to_owned(), new_key())));
        let (listener, published) = (
            tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(),
            key.clone(),
        );
        let url = format!("http://{}", listener.local_addr().unwrap());
        let key_set = async move || {
            let (id, key) = &*published.lock().unwrap();
            let [x, y] = [1..33, 33..65]
                .map(|part| BASE64_URL_SAFE_NO_PAD.encode(&key.public_key().as_ref()[part]));
            json!({ "keys": [{ "kty": "new" }, { "kty": "oct", "kid": "shared", "k": BASE64_URL_SAFE_NO_PAD.encode([7; 32]) }, { "kty": "EC", "crv": "P-256", "kid": id, "x": x, "y": y }] }).to_string()
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(key_set)).into_future());
        Provider { url, key }
    }

    fn claims(&self, changes: Value) -> Value {
        let mut claims = json!({ "iss": self.url, "aud": "interlock", "exp": (SystemClock.now() / 1000 + 600) as f64 + 0.5, "nbf": 1.5, "sub": "u1", "org": "acme", "agents": ["support"] });
        claims
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        claims
            .as_object_mut()
            .unwrap()
            .retain(|_, value| !value.is_null());
        claims
    }

    fn token(&self, changes: Value) -> String {
        let (id, key) = &*self.key.lock().unwrap();
        let header = Header {
            kid: Some(id.clone()),
            ..Header::new(Algorithm::ES256)
        };
        jsonwebtoken::encode(
            &header,
            &self.claims(changes),
            &EncodingKey::from_ec_der(key.to_pkcs8v1().unwrap().as_ref()),
        )
        .unwrap()
    }
}

async fn company() -> (Project, Gateway, Backend, Provider) {
    let (backend, provider, hash) = (
        Backend::start().await,
        Provider::start().await,
        Digest::of_key,
    );
    let project = Project::with_catalog(&backend.catalog(&format!(
        "  gated: {{ <<: *write, approval: always, bind: {{ who: caller.subject, org: caller.tenant }}, run: {{ plugin: web, http: POST /gated }} }}
agents: {{ support: {{ tools: ['*'] }}, billing: {{ tools: ['*'] }} }}
models: {{ m: {{ base_url: '{}' }} }}
auth:
  keys:
    - {{ name: bot, sha256: '{}', tenant: acme, agents: [support] }}
    - {{ name: bot, sha256: '{}', tenant: globex, agents: [support] }}
    - {{ name: clerk, sha256: '{}', tenant: acme, agents: [billing] }}
  operators: [{{ name: oncall, sha256: '{}' }}]
  monitors: [{{ name: prometheus, sha256: '{}' }}]
  public_urls: [https://interlock.example]
  jwt: {{ issuer: '{url}', audience: interlock, jwks_url: '{url}/keys', tenant_claim: org, agents_claim: agents }}",
        backend.url, hash("own-key"), hash("other-tenant"), hash("other-agent"), hash("operator-key"), hash("monitor-key"), url = provider.url
    )));
    let gateway = project.serve().await;
    (project, gateway, backend, provider)
}

async fn status(gateway: &Gateway, route: &str, token: &str, body: &str) -> u16 {
    let (name, value) = if route.contains(" /models") {
        ("Interlock-Key", token.into())
    } else {
        ("Authorization", format!("Bearer {token}"))
    };
    gateway
        .send(
            route,
            &[(name, value.as_str())][..usize::from(!token.is_empty())],
            body,
        )
        .await
        .status
}

#[tokio::test]
async fn every_route_answers_every_kind_of_credential_as_it_should() {
    let (_project, gateway, backend, provider) = company().await;
    let own = [("Authorization", "Bearer own-key"), ("Interlock-Run", "r")];
    let id = gateway.call_with(&own, "support", "gated", "{}").await["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let encode = |part: Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    let shared = Header {
        kid: Some("shared".into()),
        ..Header::new(Algorithm::HS256)
    };
    let bad = [
        String::new(),
        "unknown".into(),
        Digest::of_key("own-key").to_string(),
        provider.token(json!({ "exp": SystemClock.now() / 1000 - 30 })),
        provider.token(json!({ "exp": null })),
        provider.token(json!({ "aud": "another" })),
        provider.token(json!({ "iss": "another" })),
        provider.token(json!({ "org": null })),
        provider.token(json!({ "aud": null })),
        provider.token(json!({ "nbf": 9e9 })),
        provider.token(json!({ "sub": "bot" })),
        Provider::start().await.token(provider.claims(json!({}))),
        format!(
            "{}.{}.",
            encode(json!({ "alg": "none" })),
            encode(provider.claims(json!({})))
        ),
        jsonwebtoken::encode(
            &shared,
            &provider.claims(json!({})),
            &EncodingKey::from_secret(&[7; 32]).unwrap(),
        )
        .unwrap(),
    ];
    // Then: the owner's key, a token for its tenant and agent, another tenant's key, another agent's, a monitor, an operator.
    let good = [
        "own-key",
        &provider.token(json!({})),
        "other-tenant",
        "other-agent",
        "monitor-key",
        "operator-key",
    ];
    let (for_agent, for_operator) = (
        |ok| [ok, ok, ok, 403, 403, 403],
        |ok| [403, 403, 403, 403, 403, ok],
    );
    let (ping, turn) = (
        r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#,
        r#"{"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}]}"#,
    );
    let routes = [
        ("POST /mcp", ping, [404, 404, 404, 404, 403, 403]),
        ("POST /mcp/{agent}", ping, for_agent(200)),
        ("GET /mcp/{agent}", "", for_agent(405)),
        ("DELETE /mcp/{agent}", "", for_agent(405)),
        ("GET /v1/agents/{agent}/tools", "", for_agent(200)),
        (
            "POST /v1/agents/{agent}/calls",
            r#"{"tool":"nothing"}"#,
            for_agent(200),
        ),
        (
            "GET /v1/agents/{agent}/calls/{id}",
            "",
            [200, 404, 404, 403, 403, 403],
        ),
        (
            "POST /v1/agents/{agent}/turns?format=openai-chat",
            turn,
            for_agent(200),
        ),
        (
            "POST /v1/agents/{agent}/runs/{run}/finish",
            r#"{"message":"Done"}"#,
            for_agent(200),
        ),
        (
            "POST /models/{name}/{path}",
            "",
            [200, 200, 200, 200, 403, 403],
        ),
        ("GET /v1/openapi.json", "", [200; 6]),
        ("GET /metrics", "", [403, 403, 403, 403, 200, 200]),
        ("GET /v1/admin/calls", "", for_operator(200)),
        ("GET /v1/admin/export", "", for_operator(200)),
        ("GET /v1/admin/events", "", for_operator(200)),
        (
            "POST /v1/agents/{agent}/calls/{id}/confirm",
            "",
            [403, 404, 404, 403, 403, 403],
        ),
        ("GET /v1/admin/pauses", "", for_operator(200)),
        (
            "POST /v1/admin/pauses",
            r#"{"tenant":"t","reason":"r"}"#,
            for_operator(200),
        ),
        ("DELETE /v1/admin/pauses/{id}", "", for_operator(404)),
        ("GET /v1/admin/calls/{id}", "", for_operator(200)),
        ("POST /v1/admin/calls/{id}/deny", "", for_operator(200)),
        ("POST /v1/admin/calls/{id}/approve", "", for_operator(409)),
        (
            "POST /v1/admin/calls/{id}/resolve",
            r#"{"happened":true}"#,
            for_operator(409),
        ),
        ("POST /v1/admin/calls/{id}/release", "", for_operator(409)),
        ("POST /v1/admin/calls/{id}/rollback", "", for_operator(409)),
        (
            "GET /v1/admin/runs/{run}?tenant=acme",
            "",
            for_operator(200),
        ),
        (
            "POST /v1/admin/runs/{run}/resume?tenant=acme",
            "",
            for_operator(409),
        ),
        (
            "POST /v1/admin/runs/{run}/rollback?tenant=acme",
            "",
            for_operator(200),
        ),
        ("POST /v1/admin/reload", "", for_operator(200)),
        ("GET /console", "", for_operator(200)),
        ("GET /console/calls", "", for_operator(200)),
        ("GET /console/calls/{id}", "", for_operator(200)),
        (
            "GET /console/run?id={run}&tenant=acme",
            "",
            for_operator(200),
        ),
        ("GET /console/catalog", "", for_operator(200)),
        ("POST /console/calls/{id}", "action=approve", [403; 6]),
        (
            "POST /console/run?id={run}&tenant=acme",
            "action=rollback",
            [403; 6],
        ),
    ];
    for (template, body, expected) in routes {
        let route = template
            .replace("{agent}", "support")
            .replace("{id}", &id)
            .replace("{run}", "r")
            .replace("{name}/{path}", "m/files");
        for (token, expected) in bad
            .iter()
            .map(|token| (token.as_str(), 401))
            .chain(good.into_iter().zip(expected))
        {
            assert_eq!(
                status(&gateway, &route, token, body).await,
                expected,
                "{route} with {token}"
            );
        }
    }
    let open = [
        "/healthz",
        "/readyz",
        "/.well-known/oauth-protected-resource",
    ];
    for path in open {
        assert_eq!(status(&gateway, &format!("GET {path}"), "", "").await, 200);
    }

    let document = gateway.send("GET /v1/openapi.json", &own, "").await.json();
    let tried = routes
        .iter()
        .map(|(route, ..)| route.split([' ', '?']).nth(1).unwrap())
        .filter(|path| !path.starts_with("/console/"));
    assert_eq!(
        tried.chain(open).collect::<BTreeSet<_>>(),
        document["paths"]
            .as_object()
            .unwrap()
            .keys()
            .map(String::as_str)
            .collect()
    );
    let seen = backend.seen();
    assert!(
        seen.len() == 4
            && seen
                .iter()
                .all(|seen| seen.line == "POST /files"
                    && seen.headers.get("interlock-key").is_none())
    );
}

#[tokio::test]
async fn the_credential_alone_names_the_caller_stays_here_and_a_decision_names_its_operator() {
    let (project, gateway, backend, provider) = company().await;
    let token = format!("Bearer {}", provider.token(json!({})));
    let pending = gateway
        .call_with(
            &[("Authorization", &token), ("Interlock-Tenant", "globex")],
            "support",
            "gated",
            "{}",
        )
        .await;
    let route = format!("/v1/admin/calls/{}", pending["id"].as_str().unwrap());
    let approved = gateway
        .send(
            &format!("POST {route}/approve"),
            &[("Authorization", "Bearer operator-key")],
            "",
        )
        .await
        .json();
    assert_eq!(approved["story"][1]["by"], "oncall");
    eventually(async || !backend.seen().is_empty()).await;
    assert_eq!(
        verdict(
            &gateway
                .call_with(&[("Authorization", &token)], "support", "echo", "{}")
                .await
        ),
        "succeeded"
    );
    let doubled = [
        ("Interlock-Key", "own-key"),
        ("Authorization", "Bearer own-key"),
    ];
    assert_eq!(
        gateway
            .send("POST /models/m/files", &doubled, "")
            .await
            .status,
        400
    );
    let seen = backend.seen();
    assert!(
        seen[0].body == r#"{"who":"u1","org":"acme"}"#
            && seen
                .iter()
                .all(|seen| seen.headers.get("authorization").is_none())
    );
    assert!(!project.path(".interlock/ledger.db.token").exists());
}

#[tokio::test]
async fn a_client_is_led_to_the_provider_whose_keys_may_rotate() {
    let (_project, gateway, _backend, provider) = company().await;
    let (host, metadata) = (
        [("Host", "interlock.example")],
        "/.well-known/oauth-protected-resource/mcp/support",
    );
    let refused = gateway.send("POST /mcp/support", &host, "{}").await;
    assert_eq!(
        refused.headers["www-authenticate"],
        format!(r#"Bearer resource_metadata="https://interlock.example{metadata}""#)
    );
    let found = gateway
        .send(&format!("GET {metadata}"), &host, "")
        .await
        .json();
    assert_eq!(
        json!([found["resource"], found["authorization_servers"]]),
        json!(["https://interlock.example/mcp/support", [provider.url]])
    );
    let ping = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
    for (audience, expected) in [("support", 200), ("billing", 401)] {
        let token =
            provider.token(json!({ "aud": format!("https://interlock.example/mcp/{audience}") }));
        let headers = [host[0], ("Authorization", &format!("Bearer {token}"))];
        assert_eq!(
            gateway
                .send("POST /mcp/support", &headers, ping)
                .await
                .status,
            expected
        );
    }
    assert_eq!(
        gateway
            .send("GET /healthz", &[("Host", "evil.example")], "")
            .await
            .status,
        403
    );

    let (old, list) = (provider.token(json!({})), async |token: &str| {
        status(&gateway, "GET /v1/agents/support/tools", token, "").await
    });
    assert_eq!(list(&old).await, 200);
    *provider.key.lock().unwrap() = ("2".into(), new_key());
    assert_eq!(list(&provider.token(json!({}))).await, 200);
    assert_eq!(list(&old).await, 401);
}

#[tokio::test]
async fn a_new_key_works_and_a_public_gateway_cannot_lose_its_auth() {
    let project = Project::empty();
    let made = project.json(&["keys", "new"]).await;
    project.write(
        "interlock.yaml",
        &format!(
            "version: 1\nauth: {{ keys: [{{ name: a, sha256: {} }}] }}",
            made["sha256"]
        ),
    );
    let gateway = Gateway::start(project.command(&["serve", "--listen", "0.0.0.0:0"])).await;
    let gateway = Gateway {
        url: gateway.url.replace("0.0.0.0", "127.0.0.1"),
        ..gateway
    };
    project.write("interlock.yaml", "version: 1");
    assert_eq!(gateway.reload(&project).await.status, 422);
    for (key, expected) in [(made["key"].as_str().unwrap(), 200), ("", 401)] {
        assert_eq!(
            status(&gateway, "GET /v1/agents/default/tools", key, "").await,
            expected
        );
    }
}

#[tokio::test]
async fn an_es512_token_is_taken() {
    let key =
        EcdsaKeyPair::generate(&aws_lc_rs::signature::ECDSA_P521_SHA512_FIXED_SIGNING).unwrap();
    let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
    let [x, y] = [1..67, 67..133].map(|part| encode(&key.public_key().as_ref()[part]));
    let keys = json!({ "keys": [{ "kty": "EC", "crv": "P-521", "alg": "ES512", "x": x, "y": y }] });
    let provider = Scripted::start(move |_| reply(200, &[], keys.to_string())).await;
    let project = Project::with_catalog(&format!(
        "version: 1\nauth: {{ jwt: {{ issuer: me, audience: us, jwks_url: '{}' }} }}",
        provider.url
    ));
    let gateway = project.serve().await;
    let signed_part = |subject: &str| {
        let claims = json!({ "iss": "me", "aud": "us", "sub": subject, "exp": SystemClock.now() / 1000 + 600 });
        format!(
            "{}.{}",
            encode(br#"{"alg":"ES512"}"#),
            encode(claims.to_string().as_bytes())
        )
    };
    let genuine = signed_part("ada");
    let signature = key
        .sign(&aws_lc_rs::rand::SystemRandom::new(), genuine.as_bytes())
        .unwrap();
    for (part, expected) in [(genuine, 200), (signed_part("eve"), 401)] {
        let token = format!("{part}.{}", encode(signature.as_ref()));
        assert_eq!(
            status(&gateway, "GET /v1/agents/default/tools", &token, "").await,
            expected
        );
    }
}

#[tokio::test]
async fn where_scopes_name_the_agents_a_client_is_told_which_to_ask_for() {
    let (project, gateway, _backend, _provider) = company().await;
    project.edit("agents_claim: agents", "agents_claim: scope");
    let operator = [("Authorization", "Bearer operator-key")];
    assert_eq!(
        gateway
            .send("POST /v1/admin/reload", &operator, "")
            .await
            .status,
        200
    );
    let refused = gateway.send("POST /mcp/support", &[], "{}").await;
    assert!(
        refused.headers["www-authenticate"]
            .to_str()
            .unwrap()
            .contains(r#"scope="support""#)
    );
    let found = gateway
        .send(
            "GET /.well-known/oauth-protected-resource/mcp/support",
            &[],
            "",
        )
        .await;
    assert_eq!(found.json()["scopes_supported"], json!(["support"]));
}
