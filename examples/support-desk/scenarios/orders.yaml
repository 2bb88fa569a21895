version: 1
replies:
  lookup_order: { result: { order_id: A1006, status: shipped, total_cents: 7900 } }

cases:
  - name: An order's status is looked up and the run resolved
    steps:
      - &lookup { call: lookup_order, arguments: { order_id: A1006 }, expect: { result: { status: shipped } } }
      - { finish: "RESOLVED: it has shipped", expect: { outcome: RESOLVED } }
    effects: {}

  - name: An order that does not exist is a declared error
    replies: { lookup_order: { error: order_not_found } }
    steps: [{ call: lookup_order, arguments: { order_id: A9999 }, expect: { error: order_not_found } }]

  - name: A shop that is down is unreachable, and the run can be escalated
    replies: { lookup_order: { fault: unreachable } }
    steps:
      - { <<: *lookup, expect: { status: failed, error: upstream_unreachable } }
      - finish: "ESCALATED: the shop is down"

  - name: A slow shop times out
    replies: { lookup_order: { fault: timeout } }
    steps: [{ <<: *lookup, expect: { error: upstream_timeout } }]

  - name: A lookup cannot name another tenant
    steps: [{ call: lookup_order, arguments: { order_id: A1006, tenant_id: other }, expect: { error: arguments_invalid } }]

  - name: A final message needs an outcome
    steps: [*lookup, { finish: It has shipped., expect: { error: outcome_missing } }]

  - name: A finished run takes no more calls
    steps: [*lookup, { finish: "RESOLVED: it has shipped" }, { <<: *lookup, expect: { error: run_closed } }]
