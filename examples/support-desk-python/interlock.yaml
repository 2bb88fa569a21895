version: 1

budgets:
  refunds: { max: 500000, per: 24h, scope: tenant, over: approval }

agents:
  support:
    purpose: Answer order, refund and help-centre questions.
    pattern: loop
    tools: [lookup_order, search_articles, refund_order, send_email]
    outcomes:
      RESOLVED: { when: "!calls.exists(c, c.status in ['pending', 'running', 'unknown'])" }
      REFUND_PROPOSED: { when: "calls.exists(c, c.tool == 'refund_order' && c.status == 'pending')" }
      ESCALATED: {}
