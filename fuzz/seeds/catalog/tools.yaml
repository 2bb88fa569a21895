version: 1
plugins:
  shop: { http: { base_url: "${SHOP_URL:-http://127.0.0.1}" } }
  scripts: { command: { cwd: . } }
tools:
  find_order: &read
    effect: read
    description: { summary: Finds., when_to_use: [Always.], examples: [{ a: x }] }
    coerce: [null_as_absent, json_strings]
    input:
      type: object
      required: [a]
      properties:
        a: { type: string, pattern: "^[a-z]+$", maxLength: 9 }
        b: { type: number, multipleOf: 0.25, exclusiveMinimum: -1e3 }
        c: { type: array, uniqueItems: true, items: { $ref: "#/$defs/tree" } }
        d: { enum: [1, "1", null, [2.0]] }
      $defs:
        tree: { anyOf: [{ type: integer }, { type: object, additionalProperties: { $ref: "#/$defs/tree" } }] }
    checks: [{ that: "args.b * 2.0 < 9.0 || args.c.all(x, x > 0) || size(args.a) > 2", else: No. }]
    run: { plugin: shop, http: "GET /orders/{a}" }
  list_files:
    <<: *read
    run: { plugin: scripts, command: [ls, "{a}"] }
  pay_order:
    effect: write
    description: |
      Pays.
    input: { type: object, required: [a, key], properties: { a: { type: string }, key: { type: string } } }
    safe_in: [loop]
    approval: { when: args.a == 'x', expires: 24h }
    idempotency: { key: key, identity: [a], window: 30d, forward: { header: Idempotency-Key } }
    errors: { busy: { http_status: [423, 429], means: Busy. } }
    retry: { errors: [busy], max_attempts: 3, backoff: 200ms }
    rate_limit: [{ calls: 30, per: 1m, scope: tenant }]
    on_unknown: { reconcile: { tool: find_order, arguments: { a: call.id }, happened: result.found, after: 5s } }
    rollback: irreversible
    run: { plugin: shop, http: "POST /orders/{a}" }
agents:
  desk: { purpose: Help., tools: ["*"], max_calls: 8, outcomes: { DONE: { when: "size(calls) > 0" } } }
