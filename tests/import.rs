//! `import`, and the tutorial that starts with it.

use serde_json::{Value, json};

use crate::support::{BINARY, Backend, Project, Ran, outside_data, peers, verdict};

const API: &str = r##"openapi: 3.1.0
info: { title: Shop }
security: [{ key: [] }]
components:
  securitySchemes: { key: { type: apiKey, in: header, name: X-Key } }
  parameters: { id: { name: id, in: path, required: true, schema: { type: string } } }
paths:
  /orders/{id}:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      operationId: get_order
      parameters:
        - { name: fields, in: query, explode: false, schema: { type: array, items: { type: string } } }
        - { name: X-Locale, in: header, schema: { type: string } }
    post:
      operationId: pay_order
      parameters: [{ name: Idempotency-Key, in: header, schema: { type: string } }]
      requestBody:
        content: { application/x-www-form-urlencoded: { schema: { properties: { note: { type: string } } } } }
"##;

/// Imports with every approval lifted, as a user would after the review.
async fn imported(project: &Project, file: &str, backend: &Backend) {
    let ran = project
        .run(&["import", "openapi", file, "--base-url", &backend.url])
        .await;
    assert!(ran.status == 0 && ran.stderr.is_empty(), "{ran:?}");
    project.edit("approval: always", "approval: never");
}

async fn sent(project: &Project, backend: &Backend, tool: &str, arguments: Value) -> String {
    let answer = project.json(&["call", tool, &arguments.to_string()]).await;
    assert_eq!(verdict(&answer), "succeeded", "{answer}");
    let seen = backend.seen().pop().unwrap();
    assert!(
        seen.headers
            .get("idempotency-key")
            .is_none_or(|key| key == answer["id"].as_str().unwrap())
    );
    format!("{} {}", seen.line, seen.body).trim().into()
}

#[tokio::test]
async fn imported_operations_send_their_parameters_forms_and_credentials() {
    let (project, backend) = (
        Project::empty().with_env("SHOP_KEY", "secret"),
        Backend::start().await,
    );
    project.write("api.yaml", API);
    imported(&project, "api.yaml", &backend).await;
    let read = json!({ "id": "a/1", "fields": ["x", "y"], "X_Locale": "de" });
    assert_eq!(
        sent(&project, &backend, "get_order", read).await,
        "GET /orders/a%2F1?fields=x,y"
    );
    let write = json!({ "id": "1", "note": "a&b" });
    assert_eq!(
        sent(&project, &backend, "pay_order", write).await,
        "POST /orders/1 note=a%26b"
    );
    let seen = backend.seen();
    assert!(seen[0].headers["x-locale"] == "de" && seen[0].headers["x-key"] == "secret");
    assert!(seen[1].headers.contains_key("idempotency-key"));
}

#[tokio::test]
async fn an_operation_whose_id_is_in_another_script_is_named_by_its_path() {
    let project = Project::empty();
    project.write("api.yaml", &API.replace("get_order", "получить_заказ"));
    let added = &project.json(&["import", "openapi", "api.yaml"]).await["added"];
    assert_eq!(*added, json!(["get_orders_by_id", "pay_order"]));
}

#[tokio::test]
async fn a_second_run_adds_only_what_is_new_and_keeps_every_edit() {
    let project = Project::empty();
    project.write("api.yaml", API);
    let import = async |more: &[&str]| {
        project
            .json(&[&["import", "openapi", "api.yaml"], more].concat())
            .await["added"]
            .clone()
    };
    assert_eq!(import(&["--only", "get_*"]).await, json!(["get_order"]));
    project.edit("  get_order:", "  # Mine.\n  find_order:");
    let edited = project.read("interlock.yaml");
    assert_eq!(
        [import(&[]).await, import(&[]).await],
        [json!(["pay_order"]), json!([])]
    );
    let after = project.read("interlock.yaml");
    assert!(
        edited
            .lines()
            .filter(|line| !line.starts_with("# imported"))
            .all(|line| after.contains(line))
    );
}

#[tokio::test]
#[ignore = "needs INTERLOCK_TEST_DATA"]
async fn every_public_tool_list_imports_whole_and_loads() {
    let files: Vec<_> = glob::glob(&outside_data("catalogs/*.json"))
        .unwrap()
        .flatten()
        .collect();
    assert_eq!(files.len(), 9);
    for file in files {
        let (project, list) = (Project::empty(), std::fs::read_to_string(&file).unwrap());
        let added = project
            .json(&["import", "tools", file.to_str().unwrap()])
            .await["added"]
            .clone();
        let listed = serde_json::from_str::<Value>(&list).unwrap()["tools"]
            .as_array()
            .unwrap()
            .len();
        assert_eq!(
            (
                added.as_array().unwrap().len(),
                project.run(&["check"]).await.status
            ),
            (listed, 0)
        );
    }
}

#[tokio::test]
#[ignore = "needs INTERLOCK_TEST_DATA"]
async fn petstore_and_adyen_operations_send_the_right_requests() {
    let backend = Backend::start().await;
    let project = Project::empty()
        .with_env("PETSTORE_PETSTORE_AUTH", "t")
        .with_env("PETSTORE_API_KEY", "k");
    imported(&project, &outside_data("openapi/petstore.yaml"), &backend).await;
    for (tool, arguments, request) in [
        (
            "findPetsByTags",
            json!({ "tags": ["a", "b"] }),
            "GET /pet/findByTags?tags=a&tags=b",
        ),
        (
            "addPet",
            json!({ "name": "Rex", "photoUrls": [] }),
            r#"POST /pet {"name":"Rex","photoUrls":[]}"#,
        ),
        (
            "updatePetWithForm",
            json!({ "petId": 7, "name": "Bo" }),
            "POST /pet/7?name=Bo",
        ),
        ("deletePet", json!({ "petId": 7 }), "DELETE /pet/7"),
        (
            "createUsersWithListInput",
            json!({ "body": [{ "id": 1 }] }),
            r#"POST /user/createWithList [{"id":1}]"#,
        ),
        (
            "updateUser",
            json!({ "username": "a", "body": { "username": "b" } }),
            r#"PUT /user/a {"username":"b"}"#,
        ),
    ] {
        assert_eq!(sent(&project, &backend, tool, arguments).await, request);
    }

    let project = Project::empty().with_env("ADYEN_CHECKOUT_API_KEY_AUTH", "k");
    imported(
        &project,
        &outside_data("openapi/adyen-checkout-v71.json"),
        &backend,
    )
    .await;
    assert_eq!(
        project
            .read("interlock.yaml")
            .matches("header: Idempotency-Key")
            .count(),
        22
    );
    let refund = json!({ "amount": { "currency": "EUR", "value": 5 }, "merchantAccount": "m", "paymentPspReference": "P1" });
    assert_eq!(
        sent(
            &project,
            &backend,
            "post-payments-paymentPspReference-refunds",
            refund
        )
        .await,
        r#"POST /payments/P1/refunds {"amount":{"currency":"EUR","value":5},"merchantAccount":"m"}"#
    );
    let headers = backend.seen().pop().unwrap().headers;
    assert!(headers["x-api-key"] == "k" && headers.contains_key("idempotency-key"));
}

#[tokio::test]
#[ignore = "needs INTERLOCK_TEST_DATA"]
async fn each_of_adyens_example_bodies_is_sent_unchanged() {
    let project = Project::empty();
    let mut script = project.program(peers::python());
    script.args([
        &peers::script("openapi_examples.py"),
        BINARY,
        &outside_data("openapi/adyen-checkout-v71.json"),
    ]);
    let counts = Ran::of(&mut script).await.json();
    assert!(counts["unchanged"].as_u64() > Some(50), "{counts}");
    assert_eq!([&counts["changed"], &counts["refused"]], [&json!([]); 2]);
}

/// Its shell blocks run in order. Its one YAML block stands in for the tool of that name, and each `# →` comment
/// must be in what is printed.
#[tokio::test]
async fn the_tutorial_works_as_written() {
    let (project, mut script) = (
        Project::empty(),
        "trap 'kill $(jobs -p) 2>/dev/null' EXIT\n".to_owned(),
    );
    let tutorial = include_str!("../docs/tutorial.md");
    for (kind, text) in tutorial
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'))
    {
        match kind {
            "sh" => script += text,
            _ => {
                project.write("edit", text);
                script += "sed '/^  write_file:/,$d' interlock.yaml | cat - edit > edited && mv edited interlock.yaml\n";
            }
        }
    }
    let script = script
        .replace("npx -y @modelcontextprotocol/server-filesystem", &peers::filesystem_server())
        .replace("interlock serve &", "interlock serve --listen 127.0.0.1:0 2>log & until grep -q listening log; do sleep 0.1; done")
        .replace("approve ID", "approve $(interlock calls list --status pending | awk 'NR==2 {print $1}'); until [ -s work/plan.md ]; do sleep 0.1; done");
    let path = format!(
        "{}:{}",
        BINARY.trim_end_matches("interlock"),
        peers::search_path()
    );
    let ran = Ran::of(
        project
            .program("bash")
            .args(["-c", &format!("exec 2>&1\n{script}")])
            .env("PATH", path),
    )
    .await;
    let mut rest = ran.stdout.as_str();
    for expected in tutorial
        .lines()
        .filter_map(|line| Some(line.split_once("# → ")?.1))
    {
        rest = rest
            .split_once(expected)
            .unwrap_or_else(|| panic!("{expected} is not in:\n{}", ran.stdout))
            .1;
    }
    assert_eq!(project.read("work/plan.md"), "Ship it.");
}

#[tokio::test]
async fn a_second_api_keeps_its_own_address_and_odd_parameters_are_sent_as_they_are_described() {
    let (project, backend) = (
        Project::empty().with_env("OTHER_KEY", "k"),
        Backend::start().await,
    );
    project.write("api.yaml", API);
    project.run(&["import", "openapi", "api.yaml"]).await;
    let more = "  /elsewhere: { servers: [{ url: 'http://127.0.0.1:1' }], delete: {} }
  /m/{id}:
    put:
      parameters:
        - { name: id, in: path, style: matrix, schema: { allOf: [{ enum: [a] }] } }
        - { name: ids, in: query, explode: false, schema: { type: [array, 'null'] } }
      requestBody:
        content:
          application/json:
            schema: { allOf: [{ properties: { made: { readOnly: true }, n: {} } }, { required: [made], properties: { n: { maximum: 5 } } }] }
";
    project.write("api.yaml", &format!("{API}{more}"));
    let imported = project
        .json(&[
            "import",
            "openapi",
            "api.yaml",
            "--plugin",
            "other",
            "--base-url",
            &backend.url,
        ])
        .await;
    assert_eq!(
        imported["added"],
        json!(["other_get_order", "other_pay_order", "put_m_by_id"])
    );
    assert_eq!(imported["left_out"][0]["tool"], "DELETE /elsewhere");
    project.edit("approval: always", "approval: never");
    assert_eq!(
        sent(
            &project,
            &backend,
            "put_m_by_id",
            json!({ "id": "a", "ids": [1, 2], "n": 5 })
        )
        .await,
        r#"PUT /m/;id=a?ids=1,2 {"n":5}"#
    );
    assert_eq!(
        verdict(
            &project
                .json(&["call", "put_m_by_id", r#"{"id":"a","n":6}"#])
                .await
        ),
        "refused arguments_invalid"
    );
}
