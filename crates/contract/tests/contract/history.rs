//! How much of a run a tool's and an agent's rules read.

use interlock_contract::HistoryNeed;

use crate::{VALID, changed, load};

#[test]
fn a_tool_needs_what_its_checks_and_its_approval_read() {
    let rules = r#"approval: { when: "!calls.exists(c, c.tool == 'find' && c.result.ok)" }
    checks:
      - { that: "args.order != ''", else: Name one. }
      - { that: "calls.all(c, c.tool != 'pay')", else: Pay once. }"#;
    let catalog = load(&changed("approval: never", rules)).unwrap();
    let need = HistoryNeed {
        tools: Some(["find".into(), "pay".into()].into()),
        results: true,
    };
    assert_eq!(catalog.tools["pay"].history_need(), Some(need));
    assert_eq!(catalog.tools["find"].history_need(), None);
}

#[test]
fn an_agent_needs_what_its_outcomes_read() {
    let agents = r#"agents:
  clerk:
    pattern: loop
    tools: [find, pay]
    outcomes:
      PAID: { when: "calls.exists(c, c.tool == 'pay')" }
      FOUND: { when: "calls.exists(c, c.tool == 'find')" }
  reader: { pattern: loop, tools: [find] }
"#;
    let catalog = load(&format!("{VALID}{agents}")).unwrap();
    let need = HistoryNeed {
        tools: Some(["find".into(), "pay".into()].into()),
        results: false,
    };
    assert_eq!(catalog.agents["clerk"].history_need(), Some(need));
    assert_eq!(catalog.agents["reader"].history_need(), None);
}
