version: 1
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
  undo:
    <<: *keyless
    rollback: irreversible
  find: { effect: read, description: Finds a payment., input: {}, timeout: 2s }
