# Prometheus's alert rules for Interlock. docs/runbook.md says what to do about each.
groups:
  - name: interlock
    rules:
      - alert: InterlockLedgerDown
        expr: interlock_ledger_up == 0
        for: 1m
        labels: { severity: page }
        annotations: { summary: "{{ $labels.instance }} cannot read its ledger, and refuses every write." }
      - alert: InterlockUnknownOutcomes
        expr: max(interlock_calls_waiting{status="unknown"}) > 0
        for: 15m
        labels: { severity: ticket }
        annotations: { summary: "{{ $value }} writes may or may not have run, and wait for a person." }
      - alert: InterlockUnknownOutcomesGrowing
        expr: sum by (tool) (increase(interlock_calls_total{status="unknown"}[5m])) > 10
        labels: { severity: page }
        annotations: { summary: "The backend of {{ $labels.tool }} takes writes and does not answer." }
      - alert: InterlockBackendFailing
        expr: |
          sum by (tool) (rate(interlock_calls_total{code=~"upstream_.*"}[5m]))
            / sum by (tool) (rate(interlock_calls_total[5m])) > 0.2
        for: 5m
        labels: { severity: page }
        annotations: { summary: "Over a fifth of the calls to {{ $labels.tool }} fail at its backend." }
      - alert: InterlockAgentHitsLimits
        expr: sum by (agent) (increase(interlock_calls_total{code=~"budget_exceeded|rate_limited|run_budget_spent"}[10m])) > 20
        labels: { severity: page }
        annotations: { summary: "The agent {{ $labels.agent }} keeps running into its limits." }
      - alert: InterlockApprovalsWaiting
        expr: max(interlock_calls_waiting{status="pending"}) > 0
        for: 4h
        labels: { severity: ticket }
        annotations: { summary: "Calls have waited for approval for four hours without a break." }
      - alert: InterlockPauseForgotten
        expr: max(interlock_pauses) > 0
        for: 2h
        labels: { severity: ticket }
        annotations: { summary: "A pause has held for two hours. Approvals expire while they wait for it." }
      - alert: InterlockRecordsDamaged
        expr: max(interlock_calls_damaged) > 0
        labels: { severity: page }
        annotations: { summary: "{{ $value }} records in the ledger cannot be read." }
      - alert: InterlockAuditLost
        expr: increase(interlock_records_lost_total[10m]) > 0
        labels: { severity: ticket }
        annotations: { summary: "{{ $labels.instance }} has answered reads that it could not record." }
