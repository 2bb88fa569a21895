version: 1
store: ${STORE}
retention: 3650d
auth:
  # The keys are ann-key and bob-key.
  keys:
    - { name: ann, tenant: acme, sha256: 21fdbeecb49c56644f6cc4444328f5da14132c8a38fd86aad19b4da9e521a79c }
    - { name: bob, tenant: acme, sha256: 9b94dc1a51a38769f135edf04033ad7f2f487b6c25929be7a861cfc1ab10cf98 }
plugins:
  web: { http: { base_url: "${BACKEND}" } }
tools:
  pay: &write
    effect: write
    description: Pay for an order.
    input: { type: object, required: [key, order], additionalProperties: true }
    run: &echo { plugin: web, http: POST /echo }
    safe_in: [loop]
    approval: { when: has(args.large), expires: 3650d }
    idempotency: { key: key, identity: [order], ignore: [note], window: 3650d }
    errors: { no_order: { http_status: 404 }, busy: { http_status: 429 } }
    retry: { errors: [busy], backoff: 3m }
    rate_limit: none
    on_unknown: hold
    rollback: { tool: note, arguments: { order: "'undo ' + result.order" } }
    sensitive: [card]
  pay_and_look:
    <<: *write
    on_unknown:
      reconcile: { tool: look, arguments: { order: args.order }, happened: result.order == args.order, after: 3s }
  note: &keyless
    <<: *write
    input: { type: object }
    approval: never
    idempotency: none
    on_unknown: report
    rollback: irreversible
  close:
    <<: *keyless
    checks:
      - that: calls.exists(c, c.tool == 'look' && c.result.order == args.order)
        else: Look first.
  hand_off: { <<: *keyless, role: orchestration, on_unknown: hold }
  look: &read { effect: read, description: Look at an order., input: { type: object }, run: *echo }
  report: { <<: *read, output: { max_bytes: 1024 } }
  quote: { <<: *read, rate_limit: [{ calls: 2, per: 3650d }, { calls: 1, per: 3650d, scope: run }] }
agents:
  default:
    tools: ["*"]
    outcomes: { DONE: {} }
