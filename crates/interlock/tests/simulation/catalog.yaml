version: 1
# The simulation gives each tool its capability. A fallback only needs a plugin to name.
plugins: { web: { http: { base_url: "http://backend" } } }
budgets:
  short: { max: 300, per: 8s }
  long: { max: 200, per: 1h, over: approval }
tools:
  held: &write
    effect: write
    description: Pays for an order.
    input: { required: [key] }
    safe_in: [loop]
    approval: never
    idempotency: { key: key, identity: [order] }
    errors: { busy: { http_status: 429 } }
    retry: { errors: [busy, upstream_unreachable], max_attempts: 3, backoff: 100ms }
    rate_limit: none
    timeout: 2s
    on_unknown: hold
    rollback: { tool: undo, arguments: { order: call.id } }
  reconciled:
    <<: *write
    on_unknown:
      reconcile: &reconcile { tool: find, arguments: { id: call.id }, happened: result.found, after: 500ms }
  final:
    <<: *write
    # Longer than a lease, so that a send can wait for its slot past one.
    timeout: 15s
    on_unknown: { reconcile: { <<: *reconcile, final: true } }
  deduplicated:
    <<: *write
    idempotency: { key: key, identity: [order], forward: { argument: key } }
    on_unknown: retry
  gated:
    <<: *write
    approval: &approval { when: args.cents > 0, expires: 8s }
    retry: none
  checked:
    <<: *write
    checks:
      - that: "!calls.exists(c, c.tool == 'checked' && c.status != 'failed')"
        else: Pay once in a run.
  limited:
    <<: *write
    rate_limit: { calls: 1, per: 4s, scope: tenant }
  keyless: &keyless
    <<: *write
    input: {}
    idempotency: none
  gated_keyless:
    <<: *keyless
    approval: *approval
  locked: &locked
    <<: *write
    one_at_a_time: args.order
    facts: { order: { tool: peek, arguments: { order: args.order } } }
    checks: [{ that: facts.order.is_open, else: It is closed. }]
    bind: { seen: facts.order.effects }
  locked_keyless: { <<: *locked, input: {}, idempotency: none }
  gated_locked: { <<: *locked, approval: *approval }
  spending_keyless: { <<: *keyless, spends: { short: args.cents } }
  spending: { <<: *write, spends: { short: args.cents, long: args.cents } }
  followed:
    <<: *write
    spends: { short: args.cents }
    follow:
      when: response.status == 202
      tool: job
      arguments: { id: call.id }
      done: result == 'done'
      failed: result == 'failed'
      every: 1s
      within: 12s
  peek:
    effect: read
    description: Reads an order.
    input: {}
    timeout: 2s
    run: &run { plugin: web, http: GET /order }
    fallback: [{ errors: [upstream_unreachable, upstream_error], run: *run }]
  job: { effect: read, description: Reads a job., input: {}, timeout: 2s }
  undo:
    <<: *keyless
    rollback: irreversible
  find: { effect: read, description: Finds a payment., input: {}, timeout: 2s }
