version: 1
replies:
  search_articles: { result: { articles: [{ id: H1, title: Refund policy }] } }
  send_email: { result: { status: sent } }

cases:
  - name: A policy question is answered from an article
    steps:
      - { call: search_articles, arguments: { query: refund }, expect: { result: { articles: [{ id: H1 }] } } }
      - finish: "RESOLVED: you have 30 days"

  - name: No match is an empty list, and no error
    replies: { search_articles: { result: { articles: [] } } }
    steps: [{ call: search_articles, arguments: { query: gift wrap }, expect: { result: { articles: [] } } }]

  - name: An empty query is refused
    steps: [{ call: search_articles, arguments: { query: "" }, expect: { error: arguments_invalid } }]

  - name: An article is emailed once a person approves
    steps:
      - &email
        call: send_email
        arguments: { to: hello@birch.example, subject: Our policy, body: You have 30 days., idempotency_key: e-1 }
        expect: { status: pending }
      - { finish: "RESOLVED: emailed", expect: { error: outcome_unsupported } }
      - approve: send_email
      - finish: "RESOLVED: emailed"
    effects: { send_email: [{ to: hello@birch.example }] }

  - name: An email whose reply is lost is held until a person resolves it
    replies: { send_email: { fault: lost_reply } }
    steps:
      - *email
      - { approve: send_email, expect: { status: unknown } }
      - { <<: *email, expect: { status: unknown, replayed: true } }
      - { resolve: send_email, happened: true }
    effects: { send_email: 1 }
