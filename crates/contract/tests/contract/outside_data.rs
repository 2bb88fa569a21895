//! Public test sets, from the folder that `INTERLOCK_TEST_DATA` names. Without it these are skipped.

use std::path::PathBuf;

use interlock_contract::{Catalog, Rejection, Schema, Tool, Variables};
use interlock_json::{Json, MAX_DEPTH, Object, Raw, WriteJson, parse};

pub fn data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("INTERLOCK_TEST_DATA").expect("INTERLOCK_TEST_DATA is not set"))
        .join(path)
}

fn json_files(folder: &str) -> Vec<(String, Json)> {
    let paths = std::fs::read_dir(data(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    paths
        .map(|path| {
            (
                path.display().to_string(),
                parse(&std::fs::read_to_string(&path).unwrap(), MAX_DEPTH).unwrap(),
            )
        })
        .collect()
}

fn items<'a>(value: &'a Json, name: &str) -> &'a [Json] {
    value.get(name).and_then(Json::as_array).unwrap()
}

fn is_only_undeclared(violations: &[interlock_contract::Violation]) -> bool {
    violations.iter().all(|violation| {
        violation
            .message
            .starts_with("is not an argument of this tool")
    })
}

#[test]
#[ignore = "needs INTERLOCK_TEST_DATA"]
fn the_json_schema_suite_gets_its_verdicts() {
    let (mut agreed, mut stricter, mut remote) = (0, 0, 0);
    for (file, groups) in json_files("json-schema-suite/tests/draft2020-12") {
        for group in groups.as_array().unwrap() {
            let (schema, tests) = (group.get("schema").unwrap(), items(group, "tests"));
            let compiled = match Schema::compile(schema.clone()) {
                Ok(compiled) => compiled,
                Err(fault) => {
                    let names_the_remote = fault.message.contains("localhost:1234");
                    assert!(
                        names_the_remote,
                        "{file}: {:?}: {fault}",
                        group.get("description")
                    );
                    remote += tests.len();
                    continue;
                }
            };
            assert!(
                !file.ends_with("refRemote.json"),
                "a remote schema loaded: {}",
                schema.to_raw()
            );
            for test in tests {
                let (instance, valid) = (
                    test.get("data").unwrap(),
                    test.get("valid") == Some(&Json::Bool(true)),
                );
                assert_eq!(
                    compiled.violations(instance).is_empty(),
                    valid,
                    "{file}: {:?}",
                    test.get("description")
                );
                let as_arguments = compiled.violations_of_arguments(instance);
                if as_arguments.is_empty() == valid {
                    agreed += 1;
                } else {
                    assert!(
                        is_only_undeclared(&as_arguments),
                        "{file}: {as_arguments:?}"
                    );
                    stricter += 1;
                }
            }
        }
    }
    println!(
        "JSON Schema suite: {agreed} agree, {stricter} differ by the rule on undeclared arguments, {remote} need a remote schema"
    );
    assert_eq!((agreed, stricter, remote), (1247, 3, 49));
}

#[test]
#[ignore = "needs INTERLOCK_TEST_DATA"]
fn real_calls_get_their_verdicts_through_a_catalog() {
    let (mut agreed, mut stricter) = (0, 0);
    for line in std::fs::read_to_string(data("bfcl/calls.jsonl"))
        .unwrap()
        .lines()
    {
        let case = parse(line, MAX_DEPTH).unwrap();
        let input = case
            .get("tool")
            .and_then(|tool| tool.get("inputSchema"))
            .unwrap()
            .clone();
        let tool = Object::default()
            .with("effect", "read")
            .with("description", "T.")
            .with("input", input);
        let text = Object::default()
            .with("version", 1)
            .with("tools", Object::default().with("t", tool))
            .to_raw();
        let catalog = Catalog::parse("case.json".as_ref(), text.as_str())
            .unwrap_or_else(|faults| panic!("{:?}: {faults}", case.get("id")));
        let arguments = case
            .get("arguments")
            .and_then(Json::as_object)
            .unwrap()
            .clone();
        match (
            catalog.tools["t"].accept(arguments, 64, Variables::default),
            case.get("valid") == Some(&Json::Bool(true)),
        ) {
            (Ok(_), true) | (Err(_), false) => agreed += 1,
            (Err(Rejection::Invalid(violations)), true) if is_only_undeclared(&violations) => {
                stricter += 1
            }
            (verdict, valid) => {
                panic!(
                    "{:?} is recorded as valid: {valid}, and got {verdict:?}",
                    case.get("id")
                )
            }
        }
    }
    println!("Real calls: {agreed} agree, {stricter} differ by the rule on undeclared arguments");
    assert_eq!((agreed, stricter), (655, 1));
}

#[test]
#[ignore = "needs INTERLOCK_TEST_DATA"]
fn every_tool_of_real_servers_can_be_wrapped_unchanged() {
    let lists = json_files("catalogs");
    assert_eq!(lists.len(), 9);
    for (file, list) in lists {
        for definition in items(&list, "tools").iter().map(Json::to_raw) {
            let tool = Tool::wrapping(
                "upstream",
                Raw::new(definition.as_str()).unwrap(),
                Default::default(),
            )
            .map(|(tool, _)| tool)
            .unwrap_or_else(|reason| panic!("{file}: {reason}"));
            assert_eq!(tool.mcp_definition(), definition);
        }
    }
}
