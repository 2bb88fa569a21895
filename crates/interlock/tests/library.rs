//! The public library, as its users call it.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use interlock::{Attempt, Call, Claims, Gateway, Registry, Status, Tool, ToolError, User, Wrapper};
use interlock_support_desk::{Shop, catalog_for};

#[tokio::test]
async fn a_gateway_in_process_holds_calls_to_the_catalog() {
    let folder = tempfile::tempdir().unwrap();
    let shop = Shop::open(&folder.path().join("shop.db")).unwrap();
    let url = shop.listen("127.0.0.1:0").await.unwrap();
    let path = folder.path().join("interlock.yaml");
    std::fs::write(&path, catalog_for(&url)).unwrap();
    let gateway = Gateway::open(&path).await.unwrap();
    assert!(
        gateway.tools("support").unwrap().contains("refund_order")
            && gateway.tools("other").is_none()
    );

    let refund = Call::new(
        "support",
        "refund_order",
        r#"{"order_id":"A1002","amount_cents":4200,"idempotency_key":"k"}"#,
    )
    .tenant("acme")
    .run("1");
    assert_eq!(
        gateway
            .call(refund.clone().stop_reason("length"))
            .await
            .error_code(),
        Some("arguments_truncated")
    );
    let (first, second) = (
        gateway.call(refund.clone()).await,
        gateway.call(refund).await,
    );
    assert_eq!(
        (
            first.status(),
            first.replayed(),
            second.replayed(),
            second.id()
        ),
        (Status::Succeeded, false, true, first.id())
    );
    assert!(second.to_json().contains(&first.result().unwrap()));
    assert_eq!(
        shop.refunds()
            .unwrap()
            .iter()
            .map(|refund| refund.tenant.as_str())
            .collect::<Vec<_>>(),
        ["acme"]
    );
    gateway.close().await;

    assert!(
        Gateway::open(folder.path().join("missing.yaml"))
            .await
            .unwrap_err()
            .to_string()
            .contains("no such file")
    );
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Job {
    fate: String,
}

const WRITE: &str = "{ effect: write, description: W., safe_in: [loop], approval: never, idempotency: { key: KEY },
    retry: none, rate_limit: none, on_unknown: hold, rollback: irreversible, errors: { full: { when: \"response.text == 'full'\" } } }";

fn registry(folder: &tempfile::TempDir, key: &str) -> Registry {
    std::fs::write(
        folder.path().join("interlock.yaml"),
        "version: 1\nagents: { a: { tools: [work] } }",
    )
    .unwrap();
    let work = async |job: Job| match job.fate.as_str() {
        "panic" => std::panic::resume_unwind(Box::new(())),
        "question mark" => Ok("x".parse::<u32>()?),
        "fine" => Ok(1),
        other => Err(ToolError::no_effect(other)),
    };
    let mut registry = Registry::new(folder.path().join("interlock.yaml"));
    registry.register(Tool::function("work", &WRITE.replace("KEY", key), work));
    registry
}

struct Counting(Arc<AtomicU32>);

impl Wrapper for Counting {
    async fn before(&self, _: &Attempt) -> Result<(), String> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}

#[tokio::test]
async fn a_function_and_its_wrapper_run_inside_the_guards_and_across_a_reload() {
    let (folder, attempts) = (tempfile::tempdir().unwrap(), Arc::new(AtomicU32::new(0)));
    let mut registry = registry(&folder, "key");
    registry.wrap("w*", Counting(attempts.clone()));
    let gateway = Gateway::start(registry).await.unwrap();
    gateway.reload().await.unwrap();
    let cases = [
        ("\"fine\"", None),
        ("\"fine\"", None),
        ("5", Some("arguments_invalid")),
        ("\"full\"", Some("full")),
        ("\"no\"", Some("upstream_error")),
        ("\"question mark\"", Some("outcome_unknown")),
        ("\"panic\"", Some("outcome_unknown")),
    ];
    for (fate, code) in cases {
        let answer = gateway
            .call(Call::new(
                "a",
                "work",
                format!(r#"{{"fate":{fate},"key":{:?}}}"#, fate),
            ))
            .await;
        assert_eq!(answer.error_code(), code, "{fate}");
    }
    assert_eq!(attempts.load(Ordering::Relaxed), 5);
}

#[tokio::test]
async fn what_would_silently_not_apply_fails_the_start() {
    let folder = tempfile::tempdir().unwrap();
    let mut misspelt = registry(&folder, "key");
    misspelt.wrap("wrok", Counting(Arc::default()));
    for (registry, expected) in [
        (misspelt, "no tool has such a name"),
        (registry(&folder, "fate"), "stays with the gateway"),
    ] {
        assert!(
            Gateway::start(registry)
                .await
                .unwrap_err()
                .to_string()
                .contains(expected)
        );
    }
}

#[tokio::test]
async fn claims_decide_which_tools_a_user_has() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("interlock.yaml");
    let catalog = r#"version: 1
plugins: { shell: { command: {} } }
tools:
  get_fares:
    effect: read
    description: Get the fares.
    input: { type: object }
    available_when: "'travel' in caller.claims.desks"
    run: { plugin: shell, command: [echo, "1"] }"#;
    std::fs::write(&path, catalog).unwrap();
    let gateway = Gateway::open(&path).await.unwrap();
    for (claims, has_it) in [(r#"{"desks":["travel"]}"#, true), ("{}", false)] {
        let claims = Claims::from_json(claims).unwrap();
        let listed = gateway.tools_for(&User::of("default").claims(&claims));
        assert_eq!(listed.unwrap().contains("get_fares"), has_it);
        let call = Call::new("default", "get_fares", "{}").claims(&claims);
        let refusal = (!has_it).then_some("unknown_tool");
        assert_eq!(gateway.call(call).await.error_code(), refusal);
    }
    gateway.close().await;
}
