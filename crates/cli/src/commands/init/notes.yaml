# `interlock test` plays these cases with scripted replies, so no note is really made.
version: 1
replies:
  add_note: { result: Noted. }

cases:
  - name: A retry makes no second note
    steps:
      - &note { call: add_note, arguments: { text: Buy milk, idempotency_key: n-1 } }
      - { <<: *note, expect: { replayed: true } }
    effects: { add_note: 1 }

  - name: A call that was cut off is refused
    steps:
      - { call: add_note, arguments: '{"idempotency_key": "n-2", "text": "Buy mi', expect: { error: arguments_truncated } }
    effects: {}
