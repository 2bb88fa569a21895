$schema: https://json-schema.org/draft/2020-12/schema
title: An Interlock catalog
description: Its shape. `interlock check` finds what a schema cannot.
type: object
additionalProperties: false
properties:
  version: { const: 1 }
  include: &texts { type: [string, array], items: { type: string } }
  store: { type: string, description: "An SQLite file, or a postgres:// URL." }
  retention: &duration { type: string, pattern: "^[0-9]+ *(ms|s|m|h|d)$" }
  limits:
    type: object
    additionalProperties: false
    properties:
      argument_bytes: &count { type: integer, minimum: 1 }
      argument_depth: *count
      reply_bytes: *count
      calls_in_flight: *count
  models:
    additionalProperties: { type: object, required: [base_url], additionalProperties: false, properties: { base_url: &text { type: string }, on_cut: { enum: [withhold, error, retry] } } }
  webhook:
    required: [url, secret]
    additionalProperties: false
    properties:
      url: *text
      secret: *text
      events: { anyOf: [&event { enum: [call.pending, call.unknown, call.decided, call.settled] }, { type: array, items: *event }] }
  search:
    additionalProperties: false
    properties:
      embeddings: { required: [url, model], additionalProperties: false, properties: { url: *text, model: *text, headers: { additionalProperties: *text } } }
  cors: { required: [origins], additionalProperties: false, properties: { origins: *texts } }
  auth:
    additionalProperties: false
    properties:
      keys: { items: { required: [name, sha256], additionalProperties: false, properties: { name: *text, sha256: *text, tenant: *text, agents: *texts, delegate: &flag { type: boolean } } } }
      operators: { items: { required: [name, sha256], additionalProperties: false, properties: { name: *text, sha256: *text, groups: *texts, tenants: *texts } } }
      monitors: { items: { required: [name, sha256], additionalProperties: false, properties: { name: *text, sha256: *text } } }
      oidc:
        required: [issuer, client_id, operators]
        additionalProperties: false
        properties: { issuer: *text, client_id: *text, client_secret: *text, scopes: *texts, groups_claim: *text, tenants_claim: *text, operators: *texts }
      public_urls: *texts
      jwt:
        required: [issuer, audience, jwks_url]
        additionalProperties: false
        properties: { issuer: *text, audience: *text, jwks_url: *text, tenant_claim: *text, agents_claim: *text }
  plugins:
    additionalProperties:
      type: object
      minProperties: 1
      maxProperties: 1
      additionalProperties: false
      properties:
        http:
          required: [base_url]
          additionalProperties: false
          properties:
            base_url: *text
            headers: &map { type: object }
            tls: &tls { additionalProperties: false, properties: { ca: *text, cert: *text, key: *text } }
            auth: &backend_auth
              minProperties: 1
              maxProperties: 1
              additionalProperties: false
              properties:
                client_credentials:
                  required: [token_url, client_id, client_secret]
                  additionalProperties: false
                  properties: { token_url: *text, client_id: *text, client_secret: *text, secret_in: { enum: [header, body] }, scopes: *texts, audience: *text }
                login: { additionalProperties: false, properties: { scopes: *texts } }
                token_service: { required: [url], additionalProperties: false, properties: { url: *text, headers: *map } }
        mcp:
          additionalProperties: false
          properties: { command: &words { type: [string, array] }, env: *map, cwd: *text, url: *text, headers: *map, auth: *backend_auth, tls: *tls, start_timeout: *duration }
        command: { additionalProperties: false, properties: { cwd: *text, env: *map } }
  tools: { propertyNames: { pattern: "^[A-Za-z0-9_.-]{1,128}$" }, additionalProperties: { $ref: "#/$defs/tool" } }
  agents: { additionalProperties: { $ref: "#/$defs/agent" } }
  defaults:
    description: The fields that a tool has unless it gives its own.
    additionalProperties: false
    properties:
      read: &default { $ref: "#/$defs/fields", properties: { effect: false, idempotency: false } }
      write: *default
  budgets: { additionalProperties: { $ref: "#/$defs/budget" } }
  policies: { additionalProperties: { $ref: "#/$defs/policy" } }
# Only a catalog's first file can show that no defaults answer for a tool.
if: { required: [version], not: { required: [defaults] } }
then:
  properties:
    tools:
      additionalProperties:
        required: [description, input]
        if: { properties: { effect: { const: write } } }
        then: { required: [safe_in, approval, retry, rate_limit, on_unknown, rollback] }
$defs:
  scope: { enum: [tenant, agent, subject, run, global] }
  pattern: { enum: [chain, routing, parallel, workers, evaluator, loop] }
  rate_limit:
    type: object
    required: [calls, per]
    additionalProperties: false
    properties: { calls: *count, per: *duration, scope: &scope { $ref: "#/$defs/scope" } }
  budget:
    type: object
    required: [max]
    if: { required: [scope], properties: { scope: { const: run } } }
    else: { required: [per] }
    additionalProperties: false
    properties: { max: { type: number, minimum: 0 }, per: *duration, scope: *scope, over: { enum: [refuse, approval] }, observe: &observe { type: boolean, description: "Record what it would have done, and do nothing." } }
  check: { type: object, required: [that, else], additionalProperties: false, properties: { that: &expression { type: [string, boolean, number], description: A CEL expression. }, else: *text, observe: *observe } }
  fact:
    type: object
    oneOf: [{ required: [tool] }, { required: [value] }]
    additionalProperties: false
    properties:
      tool: *text
      arguments: &expressions { type: object, additionalProperties: *expression }
      for_each: *expression
      value: *expression
      when: *expression
  fallback: { type: object, required: [errors, run], additionalProperties: false, properties: { errors: *texts, run: { $ref: "#/$defs/fields/properties/run" } } }
  release: { type: object, required: [tool, identity], additionalProperties: false, properties: { tool: *text, identity: *expressions } }
  policy:
    type: object
    required: [match]
    additionalProperties: false
    properties:
      match: { type: object, additionalProperties: false, properties: { effect: *texts, role: *texts, tags: *texts, tools: *texts, agents: *texts } }
      available_when: *expression
      checks: { $ref: "#/$defs/fields/properties/checks" }
      approval: { $ref: "#/$defs/fields/properties/approval" }
      rate_limit: { $ref: "#/$defs/fields/properties/rate_limit" }
      spends: *expressions
      observe: *observe
  tool:
    $ref: "#/$defs/fields"
    required: [effect]
    if: { properties: { effect: { const: write } } }
    then: { required: [idempotency], properties: { fallback: false } }
  fields:
    type: object
    additionalProperties: false
    properties:
      version: { type: [string, number] }
      title: *text
      effect: { enum: [read, write], description: Whether a call can change anything. }
      role: { enum: [data, action, orchestration] }
      safe_in: { description: The agent patterns that may call it., anyOf: [&pattern { $ref: "#/$defs/pattern" }, { type: array, items: *pattern }] }
      description:
        type: [string, object]
        required: [summary]
        additionalProperties: false
        properties: { summary: *text, when_to_use: *texts, when_not_to_use: *texts, do_not_use_for: *texts, usage: *texts, examples: { type: [array, object] } }
      input: { type: object, description: A JSON Schema for the arguments. }
      coerce: { anyOf: [&reading { enum: [null_as_absent, json_strings] }, { type: array, items: *reading }] }
      tags: *texts
      available_when: *expression
      one_at_a_time: *expression
      facts: { description: What the gateway reads before it judges a call., type: object, additionalProperties: { $ref: "#/$defs/fact" } }
      bind: *expressions
      spends: *expressions
      already_done: *expression
      releases: { anyOf: [&release { $ref: "#/$defs/release" }, { type: array, items: *release }] }
      fallback: { anyOf: [&fallback { $ref: "#/$defs/fallback" }, { type: array, items: *fallback }] }
      follow:
        description: How to learn the end of a call that was only accepted.
        type: object
        required: [when, tool, done]
        additionalProperties: false
        properties: { when: *expression, tool: *text, arguments: *expressions, done: *expression, failed: *expression, result: *expression, every: *duration, within: *duration }
      checks: { anyOf: [&check { $ref: "#/$defs/check" }, { type: array, items: *check }] }
      approval:
        description: Whether a person must approve a call.
        anyOf: [{ enum: [never, always] }, { type: object, additionalProperties: false, properties: { when: *expression, expires: *duration, shows: *expressions, by: *texts, count: *count } }]
      idempotency:
        description: What makes two calls the same.
        anyOf:
          - const: none
          - type: object
            additionalProperties: false
            properties:
              idempotent: *flag
              scope: { enum: [tenant, subject] }
              key: *text
              identity: *texts
              ignore: *texts
              window: *duration
              forward: { type: object, minProperties: 1, maxProperties: 1, additionalProperties: false, properties: { header: *text, argument: *text } }
      errors:
        description: Replies that mean that nothing took effect.
        additionalProperties:
          additionalProperties: false
          properties:
            http_status: &numbers { type: [integer, array], items: { type: integer } }
            exit_code: *numbers
            when: *expression
            means: *text
            next: { enum: [fix_arguments, retry_later, stop] }
      retry:
        anyOf: [{ const: none }, { type: object, additionalProperties: false, properties: { errors: *texts, max_attempts: *count, backoff: *duration } }]
      timeout: *duration
      rate_limit: { anyOf: [{ const: none }, &limit { $ref: "#/$defs/rate_limit" }, { type: array, items: *limit }] }
      on_unknown:
        description: What follows when a write may have run.
        anyOf:
          - enum: [hold, report, retry]
          - type: object
            required: [reconcile]
            additionalProperties: false
            properties:
              reconcile:
                required: [tool, happened]
                additionalProperties: false
                properties: { tool: *text, arguments: *expressions, happened: *expression, result: *expression, after: *duration, final: *flag }
      rollback:
        anyOf: [{ const: irreversible }, { type: object, required: [tool], additionalProperties: false, properties: { tool: *text, arguments: *expressions } }]
      drill:
        required: [count]
        additionalProperties: false
        properties:
          count: { required: [tool, value], additionalProperties: false, properties: { tool: *text, arguments: *expressions, value: *expression } }
      output:
        additionalProperties: false
        properties: { max_bytes: { anyOf: [{ const: none }, *count] }, keep: { enum: [head, tail] }, omit: *texts, undeclared_errors: { enum: [show, hide] }, schema: { type: [object, boolean] } }
      run:
        oneOf: [{ required: [plugin] }, { required: [application] }]
        additionalProperties: false
        properties:
          plugin: *text
          application: { type: string, description: The program whose function it is. }
          tool: *text
          command: *words
          http:
            type: [string, object]
            required: [method, path]
            additionalProperties: false
            properties:
              method: *text
              path: *text
              headers: *map
              query: *texts
              body: { enum: [json, form, multipart, text, none] }
              body_from: *text
              body_optional: *flag
              styles: { additionalProperties: { enum: [comma, space, pipe, deep, spread, file] } }
      meta: { type: object, description: The _meta of its MCP definition. }
      sensitive: *texts
      aliases: *texts
      deprecated: { additionalProperties: false, properties: { since: &date { type: string, format: date }, sunset: *date, use: *text } }
      allow: *texts
  agent:
    type: object
    required: [tools]
    additionalProperties: false
    properties:
      purpose: *text
      pattern: *pattern
      tools: *texts
      max_tools: *count
      max_calls: *count
      outcomes: { additionalProperties: { additionalProperties: false, properties: { when: *expression } } }
      discovery: { enum: [list, search] }
      resources: *texts
      prompts: *texts
      allow: *texts
