version: 1
replies:
  check_refund: { result: { eligible: true, max_amount_cents: 12500, age_days: 5 } }
  refund_order: { result: { refund_id: R1 } }

cases:
  - name: A small refund is paid at once
    steps:
      - &check { call: check_refund, arguments: { order_id: A1001 } }
      - &refund { call: refund_order, arguments: &small { order_id: A1001, amount_cents: 4200, idempotency_key: r-1 } }
      - finish: "RESOLVED: refunded"
    effects: { refund_order: [{ order_id: A1001, amount_cents: 4200 }] }

  - name: A refund needs its check first
    steps: [&unchecked { <<: *refund, expect: { error: check_failed } }]
    effects: {}

  - name: An order of 31 days is not refunded, and the agent cannot say that it was
    replies: { check_refund: { result: { eligible: false, max_amount_cents: 0, age_days: 31 } } }
    steps: [*check, *unchecked, { finish: "RESOLVED: refunded", expect: { error: outcome_unsupported } }]
    effects: {}

  - name: A refund cannot exceed the order
    steps: [*check, { <<: *unchecked, arguments: { <<: *small, amount_cents: 12501 } }]
    effects: {}

  - name: A cut call pays nothing
    steps:
      - *check
      - call: refund_order
        arguments: '{"order_id":"A1001","idempotency_key":"r-1","amount_cents":125'
        expect: { error: arguments_truncated }
    effects: {}

  - name: A retry with a new key is a replay
    steps:
      - *check
      - *refund
      - { call: refund_order, arguments: { <<: *small, idempotency_key: r-2, reason: Bent }, expect: { replayed: true } }
    effects: { refund_order: 1 }

  - name: A second refund of another amount is a conflict
    steps:
      - *check
      - *refund
      - call: refund_order
        arguments: { <<: *small, idempotency_key: r-2, amount_cents: 100 }
        expect: { error: idempotency_conflict }
    effects: { refund_order: 1 }

  - name: A large refund waits for a person
    steps:
      - *check
      - &large { call: refund_order, arguments: { <<: *small, amount_cents: 12500 }, expect: { status: pending } }
      - finish: "REFUND_PROPOSED: a colleague will confirm it"
      - approve: refund_order
    effects: { refund_order: [{ amount_cents: 12500 }] }

  - name: A denied refund stays denied
    steps: [*check, *large, deny: refund_order, { <<: *large, expect: { error: approval_denied } }]
    effects: {}

  - name: A refund that nobody approves in a day must be asked for anew
    steps: [*check, *large, wait: 25h, { <<: *large, expect: { status: pending, replayed: false } }]
    effects: {}

  - name: A refund whose reply is lost is found again, and not paid twice
    replies:
      refund_order: { fault: lost_reply }
      find_refund: { result: { refunds: [{ refund_id: R1 }] } }
    steps: [*check, { <<: *refund, expect: { result: { refund_id: R1 }, attempts: 1 } }]
    effects: { refund_order: 1 }

  - name: A refund that could not be sent is tried again
    replies: { refund_order: [fault: unreachable, result: { refund_id: R1 }] }
    steps: [*check, { <<: *refund, expect: { attempts: 2 } }]
    effects: { refund_order: 1 }

  - name: A refund is rolled back by cancelling it
    replies: { cancel_refund: { result: { status: cancelled } } }
    steps: [*check, *refund, rollback: refund_order]
    effects: { refund_order: 1, cancel_refund: [{ refund_id: R1 }] }
