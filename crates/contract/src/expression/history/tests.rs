use fastrand::Rng;
use interlock_json::{Json, parse, parse_object};

use super::HistoryNeed;
use crate::expression::{Expression, PastCall, Variables};

fn need(source: &str) -> Option<HistoryNeed> {
    Expression::compile(source).unwrap().history_need().cloned()
}

#[test]
fn an_expression_without_calls_needs_no_history() {
    assert_eq!(need("args.n > 1"), None);
    assert_eq!(need("[1].exists(calls, calls == 1)"), None);
}

#[test]
fn loops_that_pass_over_other_tools_need_only_their_own() {
    let cases = [
        ("calls.exists(c, c.tool == 'a')", "a"),
        ("calls.exists(c, c.args.n > 1 && 'a' == c.tool)", "a"),
        ("calls.exists_one(c, c.tool in ['a', 'b'])", "a b"),
        ("calls.exists(c, c.tool == 'a' || c.tool == 'b')", "a b"),
        (
            "calls.exists(c, c.tool in ['a', 'b'] && c.tool == 'b')",
            "b",
        ),
        ("size(calls.filter(c, c.tool == 'a')) < 3", "a"),
        ("calls.map(c, c.tool == 'a', c.args.n)", "a"),
        ("calls.all(c, c.tool != 'a' || c.args.n > 1)", "a"),
        ("calls.all(c, !(c.tool == 'a' && c.args.n > 1))", "a"),
        ("calls.all(c, !(c.tool in ['a', 'b']))", "a b"),
        (
            "calls.exists(c, c.tool == 'a' && calls.exists(d, d.tool == 'b'))",
            "a b",
        ),
    ];
    for (source, tools) in cases {
        let tools = tools.split(' ').map(String::from).collect();
        assert_eq!(need(source).unwrap().tools, Some(tools), "{source}");
    }
}

#[test]
fn any_other_use_needs_every_tool() {
    for source in [
        "size(calls) < 3",
        "calls[0].tool == 'a'",
        "calls.all(c, c.tool == 'a')",
        "calls.exists(c, c.tool != 'a')",
        "calls.exists(c, c.tool == 'a' || c.args.n > 1)",
        "calls.exists(c, c.tool == args.tool)",
        "calls.exists(c, c.tool in ['a', args.tool])",
        "calls.exists(c, c.args.tool == 'a')",
        "calls.map(c, c.tool == 'a')",
        "calls.exists(c, c.tool == 'a' && size(calls) > 1)",
        "calls.exists(c, c.tool == 'a' && calls.exists(d, c.tool == 'a'))",
        "calls.exists(c, [args].exists(c, c.tool == 'a'))",
    ] {
        assert_eq!(need(source).unwrap().tools, None, "{source}");
    }
}

#[test]
fn results_are_needed_unless_no_entry_can_show_its_own() {
    let cases = [
        ("size(calls) + calls.size() < 3", false),
        ("calls.exists(c, c.args.result == c['status'])", false),
        ("calls.filter(c, c.tool == 'a')[0].args.n == 1", false),
        ("calls.filter(c, true).map(d, d.args)", false),
        ("calls.exists(c, [args].exists(c, c.result))", false),
        ("calls.exists(c, c.result.ok)", true),
        ("calls.exists(c, c['result'].ok)", true),
        ("calls.exists(c, c[args.field].ok)", true),
        ("calls.exists(c, c.exists(field, c[field] == 1))", true),
        ("calls.exists(c, [c].exists(d, d.result.ok))", true),
        ("calls.map(c, {'call': c})[0].call.result", true),
        ("calls.filter(c, true)[0].result", true),
        ("calls[0] == calls[1]", true),
        ("calls.filter(c, true)", true),
    ];
    for (source, results) in cases {
        assert_eq!(need(source).unwrap().results, results, "{source}");
    }
}

#[test]
fn a_merged_need_serves_both() {
    let first = need("calls.exists(c, c.tool == 'a')").unwrap();
    let second = need("calls.exists(c, c.tool == 'b' && c.result.ok)").unwrap();
    let both = first.merge(&second);
    assert!(both.includes("a") && both.includes("b") && both.results);
    assert!(!both.includes("c"));
    assert!(both.merge(&need("size(calls) > 0").unwrap()).includes("c"));
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// A condition on the loop variables in `entries`. Some fail on some entries.
fn random_test(rng: &mut Rng, entries: &[&str], depth: u32) -> String {
    let inner = |rng: &mut Rng| random_test(rng, entries, depth - 1);
    match rng.u32(..if depth == 0 { 1 } else { 8 }) {
        2..=4 => format!("({} && {})", inner(rng), inner(rng)),
        5 => format!("({} || {})", inner(rng), inner(rng)),
        6 => format!("!({})", inner(rng)),
        7 => random_loop(rng, entries, depth - 1),
        _ => {
            let of_tool = [
                "$.tool == 'a'",
                "'b' == $.tool",
                "$.tool != 'a'",
                "$.tool in ['a', 'c']",
            ];
            let others = [
                "$.status == 'succeeded'",
                "$.args.n > 1",
                "$.args.n",
                "$.result.ok",
                "$['result'] == null",
                "has($.result.ok)",
                "has($.tool)",
                "'n' in $.args",
                "$ == calls[0]",
                "$ in calls",
                "[$][0].result.ok",
                "$.exists(field, $[field] == null)",
                "size(calls) > 2",
            ];
            let choices = if rng.u32(..3) > 0 {
                &of_tool[..]
            } else {
                &others
            };
            pick(rng, choices).replace('$', pick(rng, entries))
        }
    }
}

fn random_loop(rng: &mut Rng, outer: &[&str], depth: u32) -> String {
    let entry = pick(rng, &["c", "d"]);
    let entries = [outer, &[entry]].concat();
    let shapes = [
        "calls.exists($, #)",
        "calls.all($, #)",
        "calls.exists_one($, #)",
        "(size(calls.filter($, #)) > 1)",
        "(calls.filter($, #)[0].status == 'failed')",
        "calls.filter($, #).exists(e, e.result.ok)",
        "(1 in calls.map($, #, $.args.n))",
        "(true in calls.map($, #))",
    ];
    let shape = pick(rng, &shapes).replace('$', entry);
    shape.replace('#', &random_test(rng, &entries, depth))
}

/// Each call's tool, arguments, status and result.
fn random_run(rng: &mut Rng) -> Vec<[&'static str; 4]> {
    let count = rng.usize(..7);
    let call = |_| {
        [
            pick(rng, &["a", "b", "c", "d"]),
            pick(rng, &["{}", r#"{"n":1}"#, r#"{"n":2}"#]),
            pick(rng, &["succeeded", "failed"]),
            pick(rng, &["null", "1", r#"{"ok":true}"#, r#"{"ok":false}"#]),
        ]
    };
    (0..count).map(call).collect()
}

fn as_variables(run: &[[&str; 4]], need: &HistoryNeed) -> Variables {
    let mut calls = Vec::new();
    for [tool, args, status, result] in run {
        if need.includes(tool) {
            let args = parse_object(args, 8).unwrap();
            let result = if need.results {
                parse(result, 8).unwrap()
            } else {
                Json::Null
            };
            calls.push(PastCall::of_read(tool, &args, status, &result));
        }
    }
    Variables::default().with_calls(calls)
}

#[test]
fn an_expression_has_the_same_value_on_what_it_needs_as_on_the_whole_run() {
    let everything = HistoryNeed {
        tools: None,
        results: true,
    };
    let mut with_fewer_tools = 0;
    let mut without_results = 0;
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let source = random_loop(rng, &[], 3);
        let expression = Expression::compile(&source).unwrap();
        let need = expression.history_need().unwrap();
        with_fewer_tools += u32::from(need.tools.is_some());
        without_results += u32::from(!need.results);
        for _ in 0..12 {
            let run = random_run(rng);
            assert_eq!(
                expression.value(&as_variables(&run, need)),
                expression.value(&as_variables(&run, &everything)),
                "seed {seed}: {source} on {run:?}"
            );
        }
    }
    assert!(with_fewer_tools > 300, "{with_fewer_tools}");
    assert!(without_results > 300, "{without_results}");
}
