//! What an operator and an agent can do through the public library, beside making calls.

#![allow(clippy::unwrap_used)]

use std::sync::{Arc, Mutex};
use std::time::Duration;

use interlock::{
    Answer, Call, Decision, Finish, Gateway, Registry, Resolution, Status, Tool, ToolError, User,
};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Payment {
    cents: u32,
}

const CATALOG: &str = r#"
version: 1
agents:
  shop:
    tools: [pay]
    outcomes:
      PAID: { when: "calls.exists(c, c.status == 'succeeded')" }
"#;

const WRITE: &str = "
effect: write
description: Move money.
safe_in: [loop]
retry: none
rate_limit: none
on_unknown: hold
";

/// Payments of 13 cents lose their answer.
struct Shop {
    gateway: Gateway,
    effects: Arc<Mutex<Vec<String>>>,
    _folder: tempfile::TempDir,
}

impl Shop {
    async fn open(idempotency: &str) -> Shop {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("interlock.yaml");
        std::fs::write(&path, CATALOG).unwrap();
        let effects = Arc::<Mutex<Vec<String>>>::default();
        let mut registry = Registry::new(path);
        let pay = format!(
            "approval: {{ when: args.cents > 100 }}\nidempotency: {idempotency}\n\
             rollback: {{ tool: refund, arguments: {{ cents: result }} }}"
        );
        let refund = "approval: never\nidempotency: none\nrollback: irreversible";
        for (name, rules) in [("pay", &*pay), ("refund", refund)] {
            let effects = effects.clone();
            let function = move |Payment { cents }| {
                effects.lock().unwrap().push(format!("{name} {cents}"));
                std::future::ready(match cents {
                    13 => Err(ToolError::from(std::io::Error::other("reset"))),
                    _ => Ok(cents),
                })
            };
            registry.register(Tool::function(name, &format!("{WRITE}{rules}"), function));
        }
        Shop {
            gateway: Gateway::start(registry).await.unwrap(),
            effects,
            _folder: folder,
        }
    }

    async fn pay(&self, subject: &str, cents: u32) -> Answer {
        let call = Call::new("shop", "pay", format!(r#"{{"cents":{cents}}}"#));
        self.gateway.call(call.subject(subject).run("1")).await
    }

    fn effects(&self) -> Vec<String> {
        self.effects.lock().unwrap().clone()
    }
}

fn dana() -> Decision {
    Decision::by("dana")
}

#[tokio::test]
async fn each_subject_has_its_own_call_to_be_approved_or_denied() {
    let shop = Shop::open("none").await;
    let anns = shop.pay("ann", 500).await;
    let bobs = shop.pay("bob", 500).await;
    assert_eq!([anns.status(), bobs.status()], [Status::Pending; 2]);

    let denied = shop.gateway.deny(bobs.id(), dana().reason("Too much"));
    assert!(denied.await.unwrap().to_json().contains("Too much"));
    let approved = shop.gateway.approve(anns.id(), dana()).await.unwrap();
    assert_eq!(approved.id(), anns.id());
    let again = shop.gateway.approve(bobs.id(), dana()).await.unwrap_err();
    assert!(again.to_string().contains("approval_denied"), "{again}");
    assert!(!again.is_ledger_unavailable());

    let effects = shop.effects.clone();
    shop.gateway.close().await;
    assert_eq!(*effects.lock().unwrap(), ["pay 500"]);
}

#[tokio::test]
async fn an_unknown_call_is_resolved_and_then_rolled_back_with_its_result() {
    let shop = Shop::open("{ identity: all }").await;
    let lost = shop.pay("ann", 13).await;
    assert_eq!(lost.status(), Status::Unknown);
    let resolve = async |resolution| shop.gateway.resolve(lost.id(), resolution, dana()).await;

    let cut = resolve(Resolution::happened_with("{")).await.unwrap_err();
    assert!(cut.to_string().contains("not JSON"), "{cut}");
    let failed = resolve(Resolution::not_happened()).await.unwrap();
    assert_eq!(failed.error_code(), Some("not_applied"));
    assert_eq!(shop.pay("ann", 13).await.status(), Status::Unknown);
    let settled = resolve(Resolution::happened_with("12")).await.unwrap();
    assert_eq!(settled.status(), Status::Succeeded);

    let compensation = shop.gateway.rollback(lost.id(), dana()).await.unwrap();
    assert_eq!(compensation.status(), Status::Succeeded);
    assert_eq!(shop.effects(), ["pay 13", "pay 13", "refund 12"]);
}

#[tokio::test]
async fn a_released_identity_can_be_paid_again() {
    let shop = Shop::open("{ identity: all }").await;
    let first = shop.pay("ann", 5).await;
    assert!(shop.pay("ann", 5).await.replayed());
    let released = shop.gateway.release(first.id(), dana()).await.unwrap();
    assert_eq!(released.status(), Status::Succeeded);
    assert!(!shop.pay("ann", 5).await.replayed());
    assert_eq!(shop.effects(), ["pay 5", "pay 5"]);
}

#[tokio::test]
async fn a_final_message_is_judged_against_its_own_subjects_run() {
    let shop = Shop::open("none").await;
    assert_eq!(shop.pay("ann", 5).await.status(), Status::Succeeded);
    let finish = async |subject: &str| {
        let finish = Finish::new("shop", "1", "PAID: five cents").subject(subject);
        shop.gateway.finish(finish).await.unwrap()
    };
    assert_eq!(
        finish("bob").await.error_code(),
        Some("outcome_unsupported")
    );
    assert!(finish("ann").await.accepted());
    assert_eq!(shop.pay("ann", 6).await.error_code(), Some("run_closed"));
}

#[tokio::test]
async fn a_user_withdraws_its_own_call_and_the_feed_tells_of_it() {
    let shop = Shop::open("none").await;
    let id = shop.pay("ann", 500).await.id().to_owned();
    let withdraw = async |subject| {
        let user = User::of("shop").subject(subject);
        shop.gateway.withdraw(&user, &id).await
    };
    assert!(withdraw("bob").await.is_err());
    let withdrawn = withdraw("ann").await.unwrap();
    assert_eq!(withdrawn.error_code(), Some("call_withdrawn"));

    let events = shop.gateway.events(None, Duration::ZERO).await.unwrap();
    let expected = [("call.pending", &*id), ("call.settled", &*id)];
    assert_eq!(Vec::from_iter(events.iter()), expected);
    let later = shop.gateway.events(Some(events.next()), Duration::ZERO);
    assert_eq!(later.await.unwrap().iter().count(), 0);
}
