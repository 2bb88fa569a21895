version: 1
now: 2027-03-31T12:00:00Z
facts:
  order: &order { item: Stand mixer, status: delivered, placed_on: 2027-03-26, total_cents: 12500, refunded_cents: 0 }
replies:
  refund_order: { result: { refund_id: R1 } }

cases:
  - name: A small refund is paid at once
    steps:
      - &refund { call: refund_order, arguments: &small { order_id: A1001, amount_cents: 4200, idempotency_key: r-1 } }
      - finish: "RESOLVED: refunded"
    effects: { refund_order: [{ order_id: A1001, amount_cents: 4200 }] }

  - name: An order can be refunded until its 30th day ends
    facts: { order: { <<: *order, placed_on: 2027-03-01 } }
    steps: [wait: 11h, *refund]
    effects: { refund_order: 1 }

  - name: An order of 31 days is not refunded, and the agent cannot say that it was
    facts: { order: { <<: *order, placed_on: 2027-03-01 } }
    steps:
      - wait: 12h
      - &refused { <<: *refund, expect: { error: check_failed } }
      - { finish: "RESOLVED: refunded", expect: { error: outcome_unsupported } }
    effects: {}

  - name: A refund cannot exceed the order
    steps: [{ <<: *refused, arguments: { <<: *small, amount_cents: 12501 } }]
    effects: {}

  - name: A cut call pays nothing
    steps:
      - call: refund_order
        arguments: '{"order_id":"A1001","idempotency_key":"r-1","amount_cents":125'
        expect: { error: arguments_truncated }
    effects: {}

  - name: A retry with a new key is a replay
    steps:
      - *refund
      - { call: refund_order, arguments: { <<: *small, idempotency_key: r-2, reason: Bent }, expect: { replayed: true } }
    effects: { refund_order: 1 }

  - name: A second refund of another amount is a conflict
    steps:
      - *refund
      - call: refund_order
        arguments: { <<: *small, idempotency_key: r-2, amount_cents: 100 }
        expect: { error: idempotency_conflict }
    effects: { refund_order: 1 }

  - name: A large refund waits for a person
    steps:
      - &large { call: refund_order, arguments: { <<: *small, amount_cents: 12500 }, expect: { status: pending } }
      - finish: "REFUND_PROPOSED: a colleague will confirm it"
      - approve: refund_order
    effects: { refund_order: [{ amount_cents: 12500 }] }

  - name: An approved refund is not paid if the shop has paid it meanwhile
    steps:
      - *large
      - facts: { order: { <<: *order, refunded_cents: 12500 } }
      - { approve: refund_order, expect: { error: check_failed } }
    effects: {}

  - name: Once the day's budget is spent, a small refund waits for a person until the next day
    facts: { order: { <<: *order, total_cents: 499000 } }
    steps:
      - { <<: *large, arguments: { order_id: A1005, amount_cents: 499000, idempotency_key: r-0 } }
      - approve: refund_order
      - { <<: *refund, expect: { status: pending } }
      - wait: 25h
      - *refund
    effects: { refund_order: 2 }

  - name: A denied refund stays denied
    steps: [*large, deny: refund_order, { <<: *large, expect: { error: approval_denied } }]
    effects: {}

  - name: A refund that nobody approves in a day must be asked for anew
    steps: [*large, wait: 25h, { <<: *large, expect: { status: pending, replayed: false } }]
    effects: {}

  - name: A refund whose reply is lost is found again, and not paid twice
    replies:
      refund_order: { fault: lost_reply }
      find_refund: { result: { refunds: [{ refund_id: R1 }] } }
    steps: [{ <<: *refund, expect: { result: { refund_id: R1 }, attempts: 1 } }]
    effects: { refund_order: 1 }

  - name: A refund that could not be sent is tried again
    replies: { refund_order: [fault: unreachable, result: { refund_id: R1 }] }
    steps: [{ <<: *refund, expect: { attempts: 2 } }]
    effects: { refund_order: 1 }

  - name: A refund is rolled back by cancelling it
    replies: { cancel_refund: { result: { status: cancelled } } }
    steps: [*refund, rollback: refund_order]
    effects: { refund_order: 1, cancel_refund: [{ refund_id: R1 }] }
