//! Logs, metrics, traces, exports and the webhook, and what none of them may hold.

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::peers::{python, script};
use crate::support::{Backend, Gateway, Project, Ran, eventually, verdict};

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const OPERATOR: [(&str, &str); 1] = [("Authorization", "Bearer operators-token")];

async fn traced(project: &Project, collector: &Backend, protocol: &str) -> Gateway {
    let mut command =
        project.command(&["serve", "--listen", "127.0.0.1:0", "--log-format", "json"]);
    command
        .env_remove("OTEL_SDK_DISABLED")
        .env("INTERLOCK_LOG", "trace")
        .env("INTERLOCK_OPERATOR_TOKEN", "operators-token");
    command
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
        .env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol);
    Gateway::start(command).await
}

#[tokio::test]
async fn a_span_stands_between_the_callers_and_the_tools_and_labels_stay_few() {
    let (backend, collector) = (Backend::start().await, Backend::start().await);
    let project = Project::with_catalog(&backend.catalog(""));
    let (gateway, parent) = (
        traced(&project, &collector, "http/protobuf").await,
        format!("00-{TRACE}-b7ad6b7169203331-01"),
    );
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "echo", "_meta": { "traceparent": parent } } });
    gateway.send("POST /mcp", &[], call.to_string()).await;
    for tool in ["made_up_1", "made_up_2"] {
        gateway
            .call_with(
                &[("traceparent", &parent), ("Interlock-Tenant", tool)],
                "default",
                tool,
                "{}",
            )
            .await;
    }
    let metrics = gateway.send("GET /metrics", &[], "").await.text;
    assert!(
        metrics.contains(
            r#"interlock_calls_total{agent="default",tool="",status="refused",code="unknown_tool"} 2"#
        ),
        "{metrics}"
    );
    assert!(
        metrics.contains(r#"interlock_call_duration_seconds_count{tool="echo"} 1"#)
            && !metrics.contains("made_up")
    );
    project.write(
        "openapi.json",
        &gateway.send("GET /v1/openapi.json", &[], "").await.text,
    );
    gateway.stop().await;

    let mut reader = project.program(python());
    reader.arg(script("telemetry.py"));
    for (number, export) in collector.seen().iter().enumerate() {
        assert_eq!(export.line, "POST /v1/traces");
        std::fs::write(project.path(&number.to_string()), &export.bytes).unwrap();
        reader.arg(number.to_string());
    }
    let spans = Ran::of(&mut reader).await.json();
    let facts = |span: &Value| {
        json!([
            span["name"],
            span["trace"],
            span["parent"],
            span["error"],
            span["service"]
        ])
    };
    assert_eq!(
        facts(&spans[0]),
        json!([
            "execute_tool echo",
            TRACE,
            "b7ad6b7169203331",
            false,
            "interlock"
        ])
    );
    assert_eq!(
        facts(&spans[2]),
        json!(["execute_tool", TRACE, "b7ad6b7169203331", true, "interlock"])
    );
    assert_eq!(
        backend.seen()[0].headers["traceparent"],
        format!("00-{TRACE}-{}-01", spans[0]["span"].as_str().unwrap())
    );
}

#[tokio::test]
async fn no_secret_and_no_sensitive_value_gets_out_but_to_the_operator_who_approves() {
    const CARD: &str = "4111 1111 \"1111\" é";
    let (backend, collector) = (Backend::start().await, Backend::start().await);
    let noisy = format!(
        r#"[sh, -c, 'echo "$API_KEY" >&2; tee /dev/stderr | {} sample-server notes']"#,
        crate::support::BINARY
    );
    let project = Project::with_catalog(&format!(
        "version: 1
webhook: {{ url: '{url}/hook', secret: '${{HOOK}}' }}
plugins:
  web: {{ http: {{ base_url: '{}', headers: {{ Authorization: 'Bearer ${{SHOP}}' }} }} }}
  noisy: {{ mcp: {{ command: {noisy}, env: {{ API_KEY: secret-of-the-server }} }} }}
tools:
  pay: &pay {{ <<: {}, input: {{ properties: {{ card: {{ type: string }} }} }}, sensitive: [card], run: {{ plugin: web, http: POST /echo }} }}
  blurt: {{ <<: *pay, run: {{ plugin: web, http: POST /blurt }} }}
  gated: {{ <<: *pay, approval: {{ when: int(args.card) > 1 }} }}
  checked: {{ <<: *pay, checks: [{{ that: int(args.card) > 1, else: No. }}] }}
  bound: {{ <<: *pay, bind: {{ number: int(args.card) }} }}
  tell: {{ <<: *pay, rollback: {{ tool: undo, arguments: {{ number: args.card }} }}, run: {{ plugin: web, http: POST /tell }} }}
  undo: {{ <<: *write, run: {{ plugin: web, http: POST /echo }} }}
  note: {{ <<: *pay, run: {{ plugin: noisy, tool: add_note }} }}",
        backend.url, crate::support::WRITE, url = collector.url
    ));
    let project = project
        .with_env("SHOP", "secret-of-the-shop")
        .with_env("HOOK", "secret-of-the-webhook");
    let (gateway, whole, mut pages) = (
        traced(&project, &collector, "http/json").await,
        json!({ "card": CARD }).to_string(),
        String::new(),
    );
    let misspelt = whole.replace("card", "crad");
    for (tool, arguments) in [
        ("pay", &*whole),
        ("blurt", &whole),
        ("checked", &whole),
        ("bound", &whole),
        ("note", &whole),
        ("pya", &whole),
        ("pay", &whole[..20]),
        ("pay", &misspelt),
    ] {
        let id = gateway
            .call_with(&[("Interlock-Run", "r")], "default", tool, arguments)
            .await["id"]
            .as_str()
            .unwrap()
            .to_owned();
        for path in ["console", "v1/admin"] {
            pages += &gateway
                .send(&format!("GET /{path}/calls/{id}"), &OPERATOR, "")
                .await
                .text;
        }
    }
    pages += &gateway.send("GET /console", &OPERATOR, "").await.text;
    assert_eq!(
        verdict(
            &gateway
                .call_with(&[("Interlock-Run", "r")], "default", "gated", &whole)
                .await
        ),
        "pending approval_required"
    );
    assert!(
        gateway
            .send("GET /console", &OPERATOR, "")
            .await
            .text
            .contains("4111 1111")
            && backend.seen()[0].body == whole
    );
    for path in [
        "/console/run?id=r",
        "/console/calls",
        "/console/catalog",
        "/metrics",
    ] {
        pages += &gateway
            .send(&format!("GET {path}"), &OPERATOR, "")
            .await
            .text;
    }
    // Of `blurt` and `note`, which are unknown, and of `gated`.
    eventually(async || {
        collector
            .seen()
            .iter()
            .filter(|seen| seen.line == "POST /hook")
            .count()
            == 3
    })
    .await;
    let told = gateway.call("default", "tell", &whole).await;
    pages += &gateway
        .send(
            &format!(
                "POST /v1/admin/calls/{}/rollback",
                told["id"].as_str().unwrap()
            ),
            &OPERATOR,
            "",
        )
        .await
        .text;
    // An operator's shell has none of the gateway's variables.
    let (export, log) = (
        Ran::of(project.command(&["calls", "export"]).env_remove("SHOP"))
            .await
            .stdout,
        gateway.log.clone(),
    );
    gateway.stop().await;

    let (log, sent) = (
        log.lock().unwrap().clone(),
        collector
            .seen()
            .into_iter()
            .map(|seen| seen.body)
            .collect::<String>(),
    );
    let lines = |text: &str| {
        text.lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .collect::<Vec<_>>()
    };
    assert!(lines(&export).len() == 11 && lines(&export).iter().all(|line| line["version"] == 1));
    assert!(
        lines(&log).iter().any(|line| line["tool"] == "blurt")
            && log.contains("says: [masked]")
            && sent.contains("execute_tool blurt")
    );
    for text in [log, sent, export, pages] {
        for secret in ["4111 1", "secret-of-the", "operators-token"] {
            assert!(
                !text.contains(secret),
                "{:?}",
                text.lines().find(|line| line.contains(secret))
            );
        }
    }
}

#[tokio::test]
async fn a_notice_is_signed_outlives_its_process_and_is_sent_until_it_is_taken() {
    let (backend, chat) = (Backend::start().await, Backend::start().await);
    let more = format!(
        "  gated: {{ <<: *write, approval: always, run: {{ plugin: web, http: POST /blurt }} }}\nwebhook: {{ url: '{}/flaky', secret: whsec_{} }}",
        chat.url,
        BASE64_STANDARD.encode([9; 25]).trim_end_matches('=')
    );
    let project = Project::with_catalog(&backend.catalog(&more));
    let pending = project.json(&["call", "gated"]).await;
    let _gateways = tokio::join!(project.serve(), project.serve());
    eventually(async || chat.seen().len() >= 2).await;
    project
        .run(&["calls", "approve", pending["id"].as_str().unwrap()])
        .await;
    eventually(async || chat.seen().len() >= 3).await;

    let (seen, key) = (chat.seen(), hmac::Key::new(hmac::HMAC_SHA256, &[9; 25]));
    for (notice, kind) in seen
        .iter()
        .zip(["call.pending", "call.pending", "call.unknown"])
    {
        let [id, time, signature] = ["id", "timestamp", "signature"]
            .map(|name| notice.headers[format!("webhook-{name}")].to_str().unwrap());
        hmac::verify(
            &key,
            format!("{id}.{time}.{}", notice.body).as_bytes(),
            &BASE64_STANDARD.decode(&signature[3..]).unwrap(),
        )
        .unwrap();
        let event: Value = serde_json::from_str(&notice.body).unwrap();
        assert_eq!(
            (event["type"].as_str(), &event["call"]["id"]),
            (Some(kind), &pending["id"])
        );
    }
    assert!(
        seen[0].headers["webhook-id"] == seen[1].headers["webhook-id"]
            && seen[1].headers["webhook-id"] != seen[2].headers["webhook-id"]
    );
}

#[test]
fn a_secret_is_masked_also_where_text_was_clipped_inside_it() {
    let mut secrets = interlock_contract::Secrets::NONE;
    secrets.add("4111111111111111");
    assert_eq!(secrets.mask("card 41111111…"), "card [masked]…");
}
