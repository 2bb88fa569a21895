//! What an operation's draft sends, and what is left out.

use serde_json::json;

use crate::support::{Api, Project};

const INVALID: &str = "refused arguments_invalid";

#[tokio::test]
async fn local_files_are_followed_and_what_cannot_be_had_is_left_out_by_name() {
    let document = "openapi: 3.0.3
paths:
  /pets/{id}: { $ref: paths/pet.yaml }
  /owners/{id}: { delete: { $ref: 'paths/my%20owner.json#/remove' } }
  /gone: { delete: { $ref: paths/gone.yaml } }
  /far: { $ref: 'https://api.example/far.yaml' }
  /round: { $ref: '#/paths/~1round' }
  /half: { post: { requestBody: { content: { application/json: { schema: { items: { $ref: '#/nowhere' } } } } } } }
components: { parameters: { id: { name: id, in: path, schema: { type: integer } } } }";
    let pet = "parameters: [{ $ref: '../api.yaml#/components/parameters/id' }]
put: { operationId: put_pet, requestBody: { content: { application/json: { schema: { $ref: ../pet.yaml } } } } }";
    let api = Api::of_files(&[
        ("api.yaml", document),
        ("paths/pet.yaml", pet),
        (
            "pet.yaml",
            "properties: { age: { maximum: 30 }, mother: { $ref: '#' } }",
        ),
        (
            "paths/my owner.json",
            r#"{"remove":{"parameters":[{"name":"why","in":"query","required":true}]}}"#,
        ),
    ])
    .await;
    assert_eq!(
        api.call("put_pet", json!({ "id": 1, "mother": { "age": 3 } }))
            .await,
        r#"PUT /pets/1 {"mother":{"age":3}}"#
    );
    assert_eq!(
        api.call("put_pet", json!({ "id": 1, "mother": { "age": 31 } }))
            .await,
        INVALID
    );
    assert_eq!(
        api.call("delete_owners_by_id", json!({ "id": "a" })).await,
        INVALID
    );
    assert_eq!(
        api.left_out(),
        [
            "DELETE /gone: it needs the file gone.yaml: there is no such file",
            "/far: it needs https://api.example/far.yaml, and nothing is fetched",
            "/round: its references go in a circle",
            "POST /half: it needs #/nowhere, which api.yaml does not have",
        ]
    );
}

#[tokio::test]
async fn every_constraint_is_kept() {
    let api = Api::of("3.1.0", "
components: { schemas: { n: { type: integer, minimum: 1 } } }
paths:
  /a:
    post:
      parameters: [{ name: n, in: query, schema: { $ref: '#/components/schemas/n', maximum: 5 } }]
      requestBody:
        content:
          application/json:
            schema:
              properties:
                labels: { patternProperties: { '^x-': { type: string } }, additionalProperties: false }
                either: { oneOf: [{ required: [a] }, { required: [b] }] }
                word: { not: { const: all }, if: { pattern: ^a }, then: { maxLength: 3 } }
                list: { contains: { const: 1 }, prefixItems: [true], items: false }").await;
    let valid = json!({ "n": 5, "labels": { "x-a": "b" }, "either": { "a": 1 }, "word": "ant", "list": [1] });
    assert!(api.call("post_a", valid).await.starts_with("POST /a?n=5 {"));
    for invalid in [
        json!({ "n": 6 }),
        json!({ "n": 0 }),
        json!({ "labels": { "x-a": 1 } }),
        json!({ "either": { "a": 1, "b": 1 } }),
        json!({ "word": "all" }),
        json!({ "word": "ants" }),
        json!({ "list": [2] }),
        json!({ "list": [1, 1] }),
    ] {
        assert_eq!(
            api.call("post_a", invalid.clone()).await,
            INVALID,
            "{invalid}"
        );
    }
}

#[tokio::test]
async fn a_body_that_is_not_required_is_whole_or_not_sent() {
    let api = Api::of(
        "3.0.3",
        "
paths:
  /close/{id}:
    post:
      operationId: close
      requestBody:
        required: false
        content:
          application/json:
            schema: { required: [reason], properties: { reason: {}, note: {} } }
            example: { reason: r, undeclared: 1 }",
    )
    .await;
    assert_eq!(
        api.call("close", json!({ "id": "1" })).await,
        "POST /close/1"
    );
    assert!(!api.last().headers.contains_key("content-type"));
    let example = json!({ "id": "1", "reason": "r", "undeclared": 1 });
    assert_eq!(
        api.call("close", example).await,
        r#"POST /close/1 {"reason":"r","undeclared":1}"#
    );
    assert_eq!(
        api.call("close", json!({ "id": "1", "note": "n" })).await,
        INVALID
    );
    assert_eq!(
        api.call("close", json!({ "id": "1", "reason": "r", "misspelt": 1 }))
            .await,
        INVALID
    );
}

#[tokio::test]
async fn a_relative_server_keeps_its_path_and_a_credential_hides_only_its_own_parameter() {
    let api = Api::of("3.0.3", "
servers: [{ url: /api/v3 }]
security: [{ key: [] }]
components: { securitySchemes: { key: { type: apiKey, in: header, name: Token } } }
paths: { /a: { get: { parameters: [{ name: token, in: query }, { name: token, in: header, required: true }] } } }").await;
    assert_eq!(
        api.call("get_a", json!({ "token": "page2" })).await,
        "GET /api/v3/a?token=page2"
    );
    assert_eq!(api.last().headers["token"], "secret");
}

#[tokio::test]
async fn a_binary_member_is_a_file_part_with_a_name() {
    let api = Api::of("3.0.3", "
paths:
  /photo: { put: { requestBody: { content: { image/png: {} } } } }
  /files:
    post:
      requestBody:
        content:
          multipart/form-data:
            schema: { properties: { purpose: { type: string }, file: { type: string, format: binary } } }").await;
    let file = json!({ "filename": "a.png", "content_type": "image/png", "base64": "iVBOR/8=" });
    let sent = api
        .call("post_files", json!({ "file": file, "purpose": "logo" }))
        .await;
    assert!(
        sent.contains(r#"name="file"; filename="a.png""#) && sent.contains("image/png"),
        "{sent}"
    );
    assert!(
        api.last()
            .bytes
            .windows(5)
            .any(|bytes| bytes == b"\x89PNG\xff")
    );
    assert!(
        api.call("post_files", json!({ "file": "text" }))
            .await
            .contains(r#"filename="file""#)
    );
    assert_eq!(
        api.left_out(),
        ["PUT /photo: its body is image/png, which cannot be sent"]
    );
}

#[tokio::test]
async fn what_3_2_adds_is_drafted_or_left_out_and_no_required_input_is_dropped() {
    let api = Api::of("3.2.0", "
paths:
  /a:
    query: { requestBody: { required: true, content: { application/json: { schema: { properties: { q: {} } } } } } }
    additionalOperations: { COPY: {} }
    get:
      parameters:
        - name: all
          in: querystring
          required: true
          content: { application/x-www-form-urlencoded: { schema: { type: object, required: [x] } } }
    put: { parameters: [{ name: all, in: querystring, required: true, content: { application/json: {} } }] }
    delete: { parameters: [{ name: session, in: cookie, required: true }] }").await;
    assert_eq!(
        api.call("query_a", json!({ "q": 1 })).await,
        r#"QUERY /a {"q":1}"#
    );
    assert_eq!(
        api.call("get_a", json!({ "all": { "x": 1 } })).await,
        "GET /a?x=1"
    );
    assert_eq!(api.call("get_a", json!({})).await, INVALID);
    assert_eq!(
        api.left_out(),
        [
            "PUT /a: its required querystring parameter all cannot be sent",
            "DELETE /a: its required cookie parameter session cannot be sent",
            "COPY /a: COPY cannot be sent",
        ]
    );
}

#[tokio::test]
async fn swagger_2_is_imported_with_its_forms_lists_and_media_types() {
    let document = "swagger: '2.0'
basePath: /v2
security: [{ key: [] }]
securityDefinitions: { key: { type: basic } }
definitions: { pet: { properties: { name: { type: string, x-nullable: true } } } }
paths:
  /pets/{ids}:
    parameters: [{ name: ids, in: path, required: true, type: array, items: { type: integer } }]
    get:
      parameters:
        - { name: tags, in: query, type: array, items: { type: string } }
        - { name: kind, in: query, type: array, collectionFormat: multi, items: { enum: [a, b] } }
    patch:
      consumes: [application/merge-patch+json]
      parameters: [{ name: pet, in: body, required: true, schema: { $ref: '#/definitions/pet' } }]
    post: { parameters: [{ name: age, in: formData, required: true, type: integer, maximum: 30 }] }
    put: { parameters: [{ name: photo, in: formData, type: file }] }";
    let api = Api::of_files(&[("api.yaml", document)]).await;
    let filter = json!({ "ids": [1, 2], "kind": ["a", "b"], "tags": ["x", "y"] });
    assert_eq!(
        api.call("get_pets_by_ids", filter).await,
        "GET /v2/pets/1,2?kind=a&kind=b&tags=x,y"
    );
    assert_eq!(
        api.call("patch_pets_by_ids", json!({ "ids": [1], "name": null }))
            .await,
        r#"PATCH /v2/pets/1 {"name":null}"#
    );
    assert_eq!(
        api.last().headers["content-type"],
        "application/merge-patch+json"
    );
    assert_eq!(api.last().headers["authorization"], "Basic secret");
    assert_eq!(
        api.call("post_pets_by_ids", json!({ "ids": [1], "age": 3 }))
            .await,
        "POST /v2/pets/1 age=3"
    );
    assert_eq!(
        api.call("post_pets_by_ids", json!({ "ids": [1], "age": 31 }))
            .await,
        INVALID
    );
    assert!(
        api.call("put_pets_by_ids", json!({ "ids": [1], "photo": "x" }))
            .await
            .contains("filename=")
    );
}

#[tokio::test]
async fn a_file_in_a_markdown_fence_is_said_to_be_so() {
    let project = Project::with_catalog("Here it is:\n\n```yaml\nversion: 1\n```\n");
    project.write("api.json", "```json\n{\"openapi\": \"3.1.0\"}\n```\n");
    for command in [
        &["check"][..],
        &["import", "openapi", "api.json", "-o", "new.yaml"],
    ] {
        let ran = project.run(command).await;
        assert!(
            ran.status != 0 && format!("{ran:?}").contains("Markdown fence"),
            "{ran:?}"
        );
    }
}

#[tokio::test]
async fn a_filter_that_would_vanish_or_split_on_the_wire_is_refused() {
    let api = Api::of(
        "3.1.0",
        "
components:
  pathItems:
    inner: { delete: {} }
    outer:
      $ref: '#/components/pathItems/inner'
      parameters:
        - { name: where, in: query, required: true, schema: { type: [object, 'null'] } }
        - { name: names, in: query, style: spaceDelimited, schema: { type: array } }
paths: { /a: { $ref: '#/components/pathItems/outer' } }",
    )
    .await;
    assert_eq!(
        api.call(
            "delete_a",
            json!({ "where": { "x": 1 }, "names": ["a", "b"] })
        )
        .await,
        "DELETE /a?names=a%20b&x=1"
    );
    for invalid in [
        json!({}),
        json!({ "where": {} }),
        json!({ "where": null }),
        json!({ "where": { "x": 1 }, "names": ["a b"] }),
    ] {
        assert_eq!(api.call("delete_a", invalid).await, INVALID);
    }
}
