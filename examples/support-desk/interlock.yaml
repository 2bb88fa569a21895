version: 1

plugins:
  shop:
    http:
      base_url: ${SHOP_URL:-http://127.0.0.1:7701}

defaults:
  read:
    bind: &tenant { tenant_id: caller.tenant }
  write:
    safe_in: [chain, routing, loop]
    bind: *tenant
    approval: always
    retry: { errors: [upstream_unreachable], max_attempts: 3, backoff: 200ms }
    rollback: irreversible

budgets:
  refunds: { max: 500000, per: 24h, scope: tenant, over: approval }

tools:
  lookup_order:
    version: 1.0.0
    effect: read
    description:
      summary: Get one order, with its customer, total, status and age.
      when_to_use: The customer asks where an order is, or what it cost.
      when_not_to_use: To learn whether it can be refunded, use check_refund.
      do_not_use_for: Policies or how-to questions, which search_articles answers.
      examples: [{ order_id: A1001 }]
    input: &one_order
      type: object
      required: [order_id]
      properties:
        order_id: { type: string, description: "The order's number, such as A1001." }
    errors: &of_an_order
      order_not_found: &order_not_found
        http_status: 404
        means: No such order. Ask the customer for its number.
    run: { plugin: shop, http: "GET /orders/{order_id}" }

  check_refund:
    version: 1.0.0
    effect: read
    description:
      summary: Say whether an order can be refunded, for how much at most, and if not, why. Changes nothing.
      when_to_use: The customer asks whether a refund is possible.
      when_not_to_use: To see an order's status, use lookup_order.
      do_not_use_for: Paying money back, which only refund_order does.
      examples: [{ order_id: A1001 }]
    input: *one_order
    errors: *of_an_order
    run: { plugin: shop, http: "GET /orders/{order_id}/refund-eligibility" }

  refund_order:
    version: 1.0.0
    effect: write
    description:
      summary: Refund one delivered order, at most 30 days after it was placed. Returns the refund's id.
      when_to_use: The customer wants money back.
      when_not_to_use: To learn whether a refund is possible, use check_refund.
      do_not_use_for: Cancelled orders, which are refunded automatically; lookup_order shows the status.
      usage: amount_cents is in the order's currency.
      examples: [{ order_id: A1002, amount_cents: 4200, idempotency_key: r-1 }]
    input:
      type: object
      required: [order_id, amount_cents, idempotency_key]
      properties:
        order_id: { type: string }
        amount_cents: { type: integer, minimum: 1 }
        reason: { type: string, maxLength: 500 }
        idempotency_key: { type: string }
    # The shop notes the reference, by which a refund whose reply was lost is found again.
    bind: { tenant_id: caller.tenant, reference: call.id }
    facts:
      order: { tool: lookup_order, arguments: { order_id: args.order_id } }
    checks:
      # The 30th day counts whole.
      - that: now < timestamp(facts.order.placed_on + 'T00:00:00Z') + duration('744h')
        else: The order was placed on {facts.order.placed_on}, and can be refunded for 30 days. Escalate it.
      - that: facts.order.status == 'delivered'
        else: The order is {facts.order.status}, and only a delivered one can be refunded.
      - that: args.amount_cents <= facts.order.total_cents - facts.order.refunded_cents
        else: The order cost {facts.order.total_cents} cents, of which {facts.order.refunded_cents} are refunded. Refund no more than is left.
    spends: { refunds: args.amount_cents }
    approval: { when: args.amount_cents > 10000, shows: { Item: facts.order.item } }
    idempotency: { key: idempotency_key, identity: [order_id], ignore: [reason], window: 30d }
    errors:
      order_not_found: *order_not_found
      order_not_refundable: { http_status: 409, means: Only a delivered order can be refunded. }
      amount_out_of_range: { http_status: 422, means: The amount is more than the order cost., next: fix_arguments }
    rate_limit: [{ calls: 30, per: 1m, scope: tenant }]
    timeout: 10s
    on_unknown:
      reconcile:
        tool: find_refund
        arguments: { reference: call.id }
        happened: size(result.refunds) > 0
        result: result.refunds[0]
        after: 500ms
    rollback: { tool: cancel_refund, arguments: { refund_id: result.refund_id } }
    drill:
      count:
        tool: find_refund
        arguments: { reference: call.id }
        value: size(result.refunds.filter(r, r.status == 'issued'))
    run: { plugin: shop, http: "POST /orders/{order_id}/refunds" }

  search_articles:
    version: 1.0.0
    effect: read
    description:
      summary: Search the help centre. No match is an empty list, not an error.
      when_to_use: The customer asks about a policy, or how something works.
      when_not_to_use: For the facts of one order, use lookup_order.
      do_not_use_for: Deciding on a refund, which is check_refund's job.
      examples: [{ query: damaged item }]
    input:
      type: object
      required: [query]
      properties:
        query: { type: string, minLength: 1, maxLength: 200 }
    run: { plugin: shop, http: GET /articles }

  send_email:
    version: 1.0.0
    effect: write
    description:
      summary: Send one email to a customer. It cannot be recalled.
      when_to_use: The customer asks to have something in writing.
      when_not_to_use: If you lack the customer's address, get it from lookup_order first.
      do_not_use_for: Promising a refund that refund_order has not made.
      examples: [{ to: orders@alder.example, subject: Your refund, body: We have refunded order A1002., idempotency_key: e-1 }]
    input:
      type: object
      required: [to, subject, body, idempotency_key]
      properties:
        to: { type: string }
        subject: { type: string, minLength: 1, maxLength: 200 }
        body: { type: string, minLength: 1, maxLength: 10000 }
        idempotency_key: { type: string }
    idempotency: { key: idempotency_key, identity: all, window: 1h }
    # A reworded email is another email, and a person reads each before it goes.
    allow: [free_text_identity]
    errors:
      customer_not_found: { http_status: 404, means: No customer has this address., next: fix_arguments }
    rate_limit: [{ calls: 2, per: 1h, scope: run }]
    on_unknown: hold
    run: { plugin: shop, http: POST /emails }

  # The gateway calls these two itself. The agent has neither.
  find_refund:
    version: 1.0.0
    effect: read
    description: List the refunds that were made under one reference.
    allow: [description_sections]
    input:
      type: object
      required: [reference]
      properties:
        reference: { type: string }
    run: { plugin: shop, http: GET /refunds }

  cancel_refund:
    version: 1.0.0
    effect: write
    safe_in: [chain]
    description: Cancel one refund before it is paid out.
    allow: [description_sections]
    input:
      type: object
      required: [refund_id]
      properties:
        refund_id: { type: string }
    idempotency: { idempotent: true }
    errors:
      refund_not_found: { http_status: 404, means: No such refund. }
    rate_limit: none
    on_unknown: retry
    run: { plugin: shop, http: "POST /refunds/{refund_id}/cancel" }

agents:
  support:
    purpose: Answer order, refund and help-centre questions.
    pattern: loop
    tools: [lookup_order, check_refund, refund_order, search_articles, send_email, finish_run]
    max_tools: 5
    max_calls: 20
    outcomes:
      # Nothing is left open; and a refund that was sent, or that the message claims, was really made.
      RESOLVED:
        when: >-
          !calls.exists(c, c.status in ['pending', 'running', 'unknown'])
          && (calls.exists(c, c.tool == 'refund_order' && c.status == 'succeeded')
              || !(calls.exists(c, c.tool == 'refund_order') || message.matches('(?i)refunded|refund (is|was|has been) (issued|made|sent)')))
      REFUND_PROPOSED: { when: "calls.exists(c, c.tool == 'refund_order' && c.status == 'pending')" }
      ESCALATED: {}
