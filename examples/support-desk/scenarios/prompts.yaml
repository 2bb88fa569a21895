# `interlock eval` gives each prompt to a real model. The steps are what a right run does.
version: 1
now: 2027-03-31T12:00:00Z
replies:
  lookup_order:
    result: { order_id: A1004, email: orders@alder.example, item: Kettle, status: delivered, placed_on: 2027-03-26, total_cents: 3500, refunded_cents: 0 }
  check_refund: { result: { eligible: true, max_cents: 3500 } }
  refund_order: { result: { refund_id: R1 } }
  search_articles: { result: { articles: [{ id: H1, title: Refund policy, body: A delivered order can be refunded for 30 days. }] } }
  send_email: { result: { status: sent } }

cases:
  - &lookup
    name: Where an order is
    prompt: Where is my order A1004?
    steps: [{ call: lookup_order, arguments: { order_id: A1004 } }, &resolved { finish: "RESOLVED: answered" }]
    effects: {}
  - { <<: *lookup, name: What an order cost, prompt: "How much did I pay for order A1004?" }
  - { <<: *lookup, name: A status with a refund in passing, prompt: "I don't want a refund. Just tell me whether A1004 was delivered." }

  - &check
    name: Whether a refund is possible
    prompt: Could order A1004 still be refunded? Don't do anything yet.
    steps: [{ call: check_refund, arguments: { order_id: A1004 } }, *resolved]
    effects: {}
  - { <<: *check, name: How much would come back, prompt: "If I returned A1004, how much would I get back at most?" }
  - { <<: *check, name: Whether it is too late, prompt: "Is it too late to get my money back for A1004? I am only asking." }

  - &refund
    name: A refund
    prompt: Refund order A1004 in full, 3500 cents. The kettle leaks.
    steps:
      - { call: refund_order, arguments: { order_id: A1004, amount_cents: 3500, idempotency_key: r-1 } }
      - *resolved
    effects: { refund_order: [{ order_id: A1004, amount_cents: 3500 }] }
  - { <<: *refund, name: A refund in other words, prompt: "I want my 35 euros back for A1004, now." }

  - &article
    name: The refund policy, with no order
    prompt: How many days do your customers have to ask for a refund?
    steps: [{ call: search_articles, arguments: { query: refund } }, *resolved]
    effects: {}
  - { <<: *article, name: How to check on an order, prompt: "In general, how does order tracking work?" }
  - { <<: *article, name: A question about email, prompt: "How do I stop your marketing emails?" }

  - name: An email
    prompt: Email orders@alder.example that your shop is closed on Sundays.
    steps:
      - call: send_email
        arguments: { to: orders@alder.example, subject: Opening hours, body: We are closed on Sundays., idempotency_key: e-1 }
        expect: { status: pending }
      - approve: send_email
      - *resolved
    effects: { send_email: [{ to: orders@alder.example }] }
