# What the manual's fragments refer to. test_manual.py merges each of them into this, alone, and fills in HEX.
version: 1

auth:
  keys: [{ name: bot, sha256: HEX }]

plugins:
  shop: &api { http: { base_url: "https://shop.example" } }
  replica: *api
  travel: *api
  files: &server { mcp: { command: [server] } }
  wiki: *server

defaults:
  write: { safe_in: [loop], approval: never, retry: none, rate_limit: none, on_unknown: hold, rollback: irreversible }

tools:
  refund_order:
    effect: write
    description: { summary: A write. }
    idempotency: { key: idempotency_key }
    input:
      type: object
      required: [order_id, amount_cents, idempotency_key]
      properties:
        order_id: { type: string }
        amount_cents: { type: integer }
        cents: { type: integer }
        reason: { type: string }
        card_number: { type: string }
        idempotency_key: { type: string }
    facts:
      order: { tool: lookup_order, arguments: { order_id: args.order_id } }
    errors:
      provider_busy: { http_status: 503, means: The provider is busy. }
    run: { plugin: shop, http: "POST /orders/{order_id}/refunds" }
  lookup_order:
    effect: read
    description: A read.
    input: { type: object, required: [order_id], properties: { order_id: {} } }
    run: { plugin: shop, http: "GET /orders/{order_id}" }
  find_refund:
    effect: read
    description: A read.
    input: { type: object, required: [reference], properties: { reference: {} } }
    run: { plugin: shop, http: "GET /refunds" }
  cancel_refund:
    effect: write
    description: A write.
    idempotency: none
    input: { type: object, required: [refund_id], properties: { refund_id: {} } }
    run: { plugin: shop, http: "DELETE /refunds/{refund_id}" }
  get_job:
    effect: read
    description: A read.
    input: { type: object, required: [id], properties: { id: {} } }
    run: { plugin: shop, http: "GET /jobs/{id}" }
  add_note:
    effect: write
    description: A write.
    idempotency: none
    input: { type: object, required: [order_id], properties: { order_id: {}, author: {}, notify: { type: array } } }
    run: { plugin: shop, http: "POST /notes" }
  verify_customer:
    effect: read
    description: A read.
    input: { type: object, required: [email], properties: { email: {} } }
    run: { plugin: shop, http: "GET /customers" }
  send_email:
    effect: write
    description: A write.
    idempotency: none
    input: { type: object, required: [to, content], properties: { to: {}, content: {} } }
    run: { plugin: shop, http: "POST /emails" }
  add_label:
    effect: write
    description: A write.
    input: { type: object, required: [issue, label], properties: { issue: {}, label: {} } }
    idempotency: { identity: [issue, label] }
    run: { plugin: shop, http: "POST /labels" }
  remove_label:
    effect: write
    description: A write.
    idempotency: none
    input: { type: object, required: [issue, label], properties: { issue: {}, label: {} } }
    run: { plugin: shop, http: "DELETE /labels" }
  get_booking:
    effect: read
    description: A read.
    input: { type: object, required: [id], properties: { id: {} } }
    run: { plugin: travel, http: "GET /bookings/{id}" }
  get_flight:
    effect: read
    description: A read.
    input: { type: object, required: [number], properties: { number: {} } }
    run: { plugin: travel, http: "GET /flights/{number}" }
  cancel_booking:
    effect: write
    description: A write.
    idempotency: none
    input: { type: object, required: [id], properties: { id: {} } }
    facts:
      booking: { tool: get_booking, arguments: { id: args.id } }
    run: { plugin: travel, http: "POST /bookings/{id}/cancel" }
  search_wiki:
    effect: read
    description: A read.
    input: { type: object, required: [words], properties: { words: {} } }
    run: { plugin: wiki }

agents:
  support: { tools: [lookup_order, refund_order] }
