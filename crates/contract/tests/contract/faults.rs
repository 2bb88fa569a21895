//! Each fault is reported once, on its line, with its cure.

use crate::{VALID, changed, load};

/// `(from, to, line, what the message and cure say)`.
pub fn assert_faults(cases: &[(&str, &str, usize, &str)]) {
    for (from, to, line, says) in cases {
        let faults = load(&changed(from, to))
            .err()
            .unwrap_or_else(|| panic!("it loads with {to}"));
        assert_eq!(faults.0.len(), 1, "{to}: {faults}");
        assert_eq!(faults.0[0].at.line(), *line, "{to}: {faults}");
        assert!(faults.to_string().contains(says), "{to}: {faults}");
    }
}

#[test]
fn the_starting_point_loads_without_its_environment() {
    let catalog = load(VALID).unwrap();
    assert_eq!(catalog.agents["default"].tools, ["find", "pay"]);
}

#[test]
fn a_write_that_leaves_out_one_of_its_seven_answers_does_not_load() {
    for answer in [
        "safe_in",
        "approval",
        "idempotency",
        "retry",
        "rate_limit",
        "on_unknown",
        "rollback",
    ] {
        let line = VALID
            .lines()
            .find(|line| line.trim_start().starts_with(answer))
            .unwrap();
        assert_faults(&[(
            line,
            "",
            11,
            &format!("The write `pay` does not answer `{answer}`"),
        )]);
    }
}

#[test]
fn unknown_and_repeated_keys() {
    assert_faults(&[
        ("approval:", "aproval:", 19, "Did you mean `approval`?"),
        (
            "{ key: key }",
            "{ key: key, identiy: all }",
            20,
            "Did you mean `identity`?",
        ),
        ("base_url", "baseUrl", 3, "Did you mean `base_url`?"),
        (
            "version: 1",
            "version: 1\ncolour: red",
            2,
            "Use one of: version, include",
        ),
        (
            "retry: none",
            "retry: none\n    retry: none",
            22,
            "`retry` is repeated; it first stands on line 21",
        ),
        (
            "q: { type: string }",
            "q: { type: string, type: number }",
            9,
            "`type` is repeated",
        ),
    ]);
}

#[test]
fn values_of_the_wrong_form() {
    assert_faults(&[
        ("version: 1", "version: 2", 1, "upgrade Interlock"),
        ("effect: read", "effect: reed", 7, "one of: read, write"),
        (
            "retry: none",
            "retry: none\n    timeout: 10",
            22,
            "a duration such as",
        ),
        ("  find:", "  find me:", 6, "1 to 128 of"),
        ("  find:", "  get_result:", 6, "built-in"),
        ("${SHOP_URL}", "${SHOP URL}", 3, "${NAME:-fallback}"),
        ("${SHOP_URL}", "shop.example", 3, "http:// or https://"),
        ("[server]", "npx -y server", 4, "no shell splits it"),
        (
            "description: Finds.",
            "description: Use it: often",
            8,
            "not valid YAML",
        ),
        (
            "q: { type: string }",
            "q: { type: text }",
            9,
            "not a usable JSON Schema",
        ),
        (
            "q: { type: string }",
            "q: { $ref: 'https://example.com/q' }",
            9,
            "none is ever fetched",
        ),
        (
            "input: { type: object,",
            "input: { type: array,",
            9,
            "always an object",
        ),
        (
            "input: { type: object,",
            "input: { $schema: 'https://example.com/mine', type: object,",
            9,
            "is not draft",
        ),
        (
            "POST /orders/{order}",
            "POST /orders/{order",
            25,
            "each { has its }",
        ),
        ("POST /orders", "SEND /orders", 25, "not an HTTP method"),
        (
            "version: 1",
            "version: 1\nlimits: { argument_depth: 0 }",
            2,
            "from 1 to 128",
        ),
    ]);
}

#[test]
fn names_that_point_at_nothing() {
    let with = |field: &str| format!("retry: none\n    {field}");
    assert_faults(&[
        ("plugin: shop", "plugin: shops", 25, "Did you mean `shop`?"),
        ("{order}", "{ordr}", 25, "Did you mean `order`?"),
        (
            "{ key: key }",
            "{ key: key, identity: [orders] }",
            20,
            "Did you mean `order`?",
        ),
        (
            "{ key: key }",
            "{ key: key, ignore: [notes] }",
            20,
            "Did you mean `note`?",
        ),
        (
            "retry: none",
            &with("bind: { t: caller.tennant }"),
            22,
            "Did you mean `tenant`?",
        ),
        (
            "retry: none",
            &with("bind: { t: eu }"),
            22,
            "Text needs quotes",
        ),
        (
            "retry: none",
            &with("bind: { t: args.oder }"),
            22,
            "Did you mean `order`?",
        ),
        (
            "retry: none",
            &with("bind: { t: caller.tenant.shout() }"),
            22,
            "`shout` is not a function",
        ),
        (
            "retry: none",
            &with("bind: { t: '1 +' }"),
            22,
            "not a valid expression",
        ),
        (
            "retry: none",
            &with("errors: { e: { when: call.tool == 'pays' } }"),
            22,
            "Did you mean `pay`?",
        ),
        (
            "version: 1",
            "version: 1\nagents: { a: { tools: [fnd] } }",
            2,
            "Did you mean `find`?",
        ),
        (
            "version: 1",
            "version: 1\ninclude: [missing/*.yaml]",
            2,
            "No file matches",
        ),
    ]);
}

#[test]
fn one_pass_finds_every_fault_in_line_order() {
    let text = VALID
        .replace("effect: read", "effect: reed")
        .replace("approval:", "aproval:")
        .replace("plugin: shop", "plugin: shp")
        .replace("base_url", "url");
    let faults = load(&text).unwrap_err();
    assert_eq!(
        faults
            .0
            .iter()
            .map(|fault| (fault.at.line(), fault.tool.as_deref()))
            .collect::<Vec<_>>(),
        [
            (3, None),
            (7, Some("find")),
            (19, Some("pay")),
            (25, Some("pay"))
        ]
    );
    let shown = faults.render(false);
    assert!(
        shown.contains("interlock.yaml:19:5")
            && shown.contains("aproval: never")
            && shown.ends_with("interlock.yaml has 4 faults."),
        "{shown}"
    );
}

#[test]
fn no_prefix_or_damaged_line_of_a_catalog_panics() {
    let prefixes = VALID
        .char_indices()
        .step_by(3)
        .map(|(cut, _)| VALID[..cut].to_owned());
    let damaged = ["[]", "{}", "", "é", "1e400", "[[a]]", "*x", "!a b"]
        .into_iter()
        .flat_map(|value| {
            VALID.lines().filter_map(move |line| {
                Some(changed(
                    line,
                    &format!("{}: {value}", line.split_once(':')?.0),
                ))
            })
        });
    let refused = prefixes
        .chain(damaged)
        .filter_map(|text| load(&text).err())
        .inspect(|faults| assert!(faults.render(false).contains("interlock.yaml")))
        .count();
    assert!(refused > 300, "{refused}");
}

#[test]
fn yaml_that_only_looks_right_is_explained() {
    for (to, says) in [
        ("version:\u{a0}1", "Line 1 has a no-break space"),
        ("```yaml\nversion: 1", "Line 1 is a Markdown fence"),
    ] {
        assert!(
            load(&changed("version: 1", to))
                .unwrap_err()
                .to_string()
                .contains(says),
            "{to}"
        );
    }
}
