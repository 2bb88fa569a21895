//! What the model is shown.

use crate::{changed, load, read_tool};

#[test]
fn five_sections_follow_the_summary_and_examples_lose_their_key() {
    let described = "
      summary: Pays.
      when_to_use: [When asked., When due.]
      when_not_to_use: To look, use find.
      do_not_use_for: Gifts.
      usage: In cents.
      examples: [{ order: A1, key: k-1 }]";
    let expected = "Pays.

WHEN TO USE
- When asked.
- When due.

WHEN NOT TO USE
- To look, use find.

DO NOT USE FOR
- Gifts.

USAGE
- In cents.
- Give each new operation a new key, and reuse it when you retry: a repeat returns the first result and does nothing twice.
- Of a result over 32768 bytes you get the start; get_result has the rest.

EXAMPLES
- {\"order\":\"A1\"}";
    let catalog = load(&changed(" Pays.", described)).unwrap();
    assert_eq!(catalog.tools["pay"].model_description(), expected);
    assert_eq!(
        read_tool("input: {}, output: { max_bytes: none }").model_description(),
        "T."
    );
}

#[test]
fn hints_follow_the_contract() {
    let hints = |text: &str, tool: &str| {
        load(text).unwrap().tools[tool]
            .mcp_definition()
            .as_raw()
            .get("annotations")
            .unwrap()
            .text()
            .to_owned()
    };
    assert_eq!(hints(crate::VALID, "find"), r#"{"readOnlyHint":true}"#);
    assert_eq!(
        hints(crate::VALID, "pay"),
        r#"{"readOnlyHint":false,"idempotentHint":false}"#
    );
    assert_eq!(
        hints(&changed("{ key: key }", "{ idempotent: true }"), "pay"),
        r#"{"readOnlyHint":false,"idempotentHint":true}"#
    );
}

#[test]
fn a_bound_argument_leaves_no_trace() {
    let tool = read_tool(
        "bind: { owner: caller.tenant }, input: { type: object, required: [owner, q], properties: { owner: {}, q: {} } }",
    );
    assert!(
        !tool.mcp_definition().as_str().contains("owner"),
        "{}",
        tool.mcp_definition()
    );
}
