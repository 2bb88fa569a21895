//! Policies, and tools that only some callers have.

use interlock_engine::{Action, CallRequest, Caller};
use interlock_json::Object;

use crate::bench::{Bench, KEYED, pass, read, request, verdict, write};

async fn as_agent(bench: &Bench, agent: &str, tool: &str, arguments: &str) -> String {
    let caller = Caller::anonymous("acme", agent);
    verdict(
        &bench
            .engine
            .call(CallRequest {
                caller,
                ..request(tool, arguments)
            })
            .await,
    )
}

#[tokio::test(start_paused = true)]
async fn a_policy_tightens_the_tools_and_agents_that_it_matches() {
    let tools = write(
        "pay",
        "tags: [money], checks: [{ that: args.n < 9, else: No. }]",
    ) + &write("tip", "tags: [money]")
        + &write("note", "");
    let rest = "agents: { default: { tools: ['*'] }, intern: { tools: ['*'] } }
policies:
  money: { match: { tags: ['mon*'] }, checks: [{ that: args.n > 0, else: No. }], rate_limit: { calls: 2, per: 1h } }
  interns: { match: { agents: [intern], effect: write }, approval: always }";
    let bench = Bench::new(&(tools + rest)).await;
    for (agent, tool, n, expected) in [
        ("default", "pay", 0, "refused check_failed"),
        ("default", "pay", 9, "refused check_failed"),
        ("default", "note", 0, "succeeded"),
        ("intern", "note", 0, "pending approval_required"),
        ("default", "pay", 1, "succeeded"),
        ("default", "tip", 1, "succeeded"),
        ("default", "tip", 2, "refused rate_limited"),
    ] {
        assert_eq!(
            as_agent(&bench, agent, tool, &format!(r#"{{"n":{n}}}"#)).await,
            expected,
            "{agent} {tool} {n}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_of_the_night_still_counts_in_the_morning() {
    // The clock starts at 08:00 UTC.
    let policy = "policies: { early: { match: {}, approval: { when: now.getHours() < 9, shows: { Sum: args.n } } } }";
    let bench = Bench::new(&(write("pay", "") + policy)).await;
    let pending = bench.call("pay", r#"{"n":1}"#).await;
    let gate = bench.engine.find(&pending.id).await.unwrap().gate.unwrap();
    assert_eq!(gate.why, "now.getHours() < 9, by the policy early");
    pass("1h").await;
    assert_eq!(bench.verdict("pay", r#"{"n":2}"#).await, "succeeded");
    assert_eq!(
        bench.decide(&pending.id, Action::Approve).await,
        "succeeded"
    );
}

#[tokio::test(start_paused = true)]
async fn an_unavailable_tool_is_as_one_that_is_not_there_but_for_a_replay() {
    let pay = write(
        "pay",
        &format!(
            "{KEYED}, available_when: caller.claims.may, rate_limit: {{ calls: 9, per: 1h, scope: run }}"
        ),
    );
    let bench = Bench::new(&(pay + &read("peek", ""))).await;
    let member = Caller {
        claims: Object::default().with("may", true),
        ..Caller::anonymous("acme", "default")
    };
    let run = Some(interlock_engine::RunName::Named("r".into()));
    let paid = CallRequest {
        caller: member.clone(),
        run,
        ..request("pay", r#"{"key":1}"#)
    };
    assert_eq!(verdict(&bench.engine.call(paid).await), "succeeded");
    assert_eq!(
        bench.verdict("pay", r#"{"key":1}"#).await,
        "succeeded replayed"
    );
    let mut of_another = request("pay", r#"{"key":1}"#);
    of_another.caller.subject = "another".into();
    assert_eq!(
        verdict(&bench.engine.call(of_another).await),
        "refused unknown_tool"
    );
    for (tool, arguments) in [
        ("pay", r#"{"key":2}"#),
        ("pay", r#"{"key":1,"n":2}"#),
        ("pay", "{"),
        ("pai", "{}"),
    ] {
        let error = bench.call(tool, arguments).await.error.unwrap();
        assert_eq!(
            (&*error.code, error.details.unwrap().as_str()),
            ("unknown_tool", r#"{"nearest":["peek"]}"#)
        );
    }
    let generation = bench.engine.generation();
    for (caller, has_it) in [
        (member, true),
        (Caller::anonymous("acme", "default"), false),
    ] {
        assert_eq!(
            generation
                .mcp_tools_for(&caller)
                .unwrap()
                .as_str()
                .contains("\"pay\""),
            has_it
        );
        assert_eq!(
            generation.search(&caller, "pay", 5).await.len(),
            usize::from(has_it)
        );
    }
}
