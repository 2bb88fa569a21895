openapi: 3.1.0
info: { title: Interlock, version: VERSION, description: A gateway that holds the tool calls of LLM agents to their contracts. }
# Callers need a credential only if the catalog has `auth`.
security: [caller: [], {}]
components:
  securitySchemes:
    caller: &bearer { type: http, scheme: bearer }
    operator: *bearer
    monitor: *bearer
    guard: { type: apiKey, in: header, name: Interlock-Key }
  parameters:
    agent: &agent { name: agent, in: path, required: true, schema: &text { type: string } }
    id: &id { name: id, in: path, required: true, schema: *text }
    run: &run_id { name: run, in: path, required: true, schema: *text }
    tenant: &tenant { name: Interlock-Tenant, in: header, description: "Without `auth`, or from a delegate that has no tenant.", schema: *text }
    subject: &subject { name: Interlock-Subject, in: header, description: Only from a delegate., schema: *text }
    claims: &claims { name: Interlock-Claims, in: header, description: A JSON object. Only from a delegate., schema: *text }
    runHeader: &run { name: Interlock-Run, in: header, schema: *text }
    key: &key { name: Idempotency-Key, in: header, schema: *text }
  schemas:
    CallRequest:
      type: object
      required: [tool]
      additionalProperties: false
      properties:
        tool: *text
        arguments: { type: [object, string], description: A string is the model's raw text. }
        run: &maybe_text { type: [string, "null"] }
        stop_reason: *maybe_text
        step: { type: [string, "null"], description: Names a framework's step. One that is run again gets its first answer. }
        require_run: { type: boolean, description: Refuse the call if it names no run. }
    Error:
      type: object
      required: [code, next, message]
      properties:
        code: *text
        next: { enum: [fix_arguments, retry_later, wait, stop] }
        message: *text
        retry_after_ms: &count { type: integer, minimum: 0 }
        details: {}
    Answer:
      type: object
      required: [id, tool, status, replayed, attempts]
      properties:
        id: *text
        tool: *text
        status: { enum: [succeeded, refused, failed, pending, running, unknown, rolled_back] }
        text: { type: string, description: What to tell the model. Only with text=true. }
        replayed: &flag { type: boolean }
        attempts: *count
        result: {}
        content: { type: array }
        page: { type: object, properties: { offset: *count, next_offset: { type: [integer, "null"] }, total_bytes: *count } }
        error: { $ref: "#/components/schemas/Error" }
        warnings: { type: array, items: *text }
    Call:
      allOf:
        - $ref: "#/components/schemas/Answer"
        - type: object
          required: [tenant, subject, agent, arguments, created_at]
          properties:
            tenant: *text
            subject: *text
            delegate: { type: string, description: The key that named the subject. }
            agent: *text
            run: *maybe_text
            effect: { enum: [read, write, null] }
            contract: { type: [object, "null"] }
            arguments: {}
            bound: {}
            facts: { type: object, description: What it was last judged on. }
            facts_read_at: *text
            spends: { type: object, additionalProperties: { type: number }, description: By budget. }
            observed: { type: array, items: { type: object, properties: { rule: *text, would_be: { enum: [refused, gated] }, code: *text } } }
            approval:
              type: object
              properties:
                why: *text
                expires_at: *text
                shows: { type: object }
                over_budgets: &texts { type: array, items: *text }
                needs: { type: array, items: { type: object, properties: { by: { anyOf: [{ const: subject }, *texts] }, count: *count } } }
                approved_by: *texts
            compensates: *text
            undone_by: *text
            created_at: *text
            settled_at: *maybe_text
            story: &story { type: array, items: { type: object, properties: { at: *text, event: *text, by: *text, via: &via { enum: [key, oidc, subject, token, program, store, null] }, note: *text } } }
    Pause:
      type: object
      required: [id, reads, reason, created_at]
      properties: { id: *text, tool: *maybe_text, agent: *maybe_text, tenant: *maybe_text, reads: *flag, reason: *text, by: *maybe_text, via: *via, created_at: *text, lifted: { type: object } }
    Calls:
      type: object
      required: [calls, next]
      properties: { calls: &calls { type: array, items: { $ref: "#/components/schemas/Call" } }, next: *maybe_text }
    Run:
      type: object
      properties:
        run: *text
        tenant: *text
        subject: *text
        state: { enum: [open, halted, closed] }
        outcome: *maybe_text
        halted_by: { type: array, items: *text }
        calls_made: *count
        calls: *calls
        story: *story
  responses:
    Problem: &problem
      description: The request was refused.
      content:
        application/problem+json: { schema: { type: object, properties: { type: *text, title: *text, status: *count, detail: *text } } }
paths:
  /mcp:
    post:
      operationId: mcp
      summary: MCP by streamable HTTP, if there is one agent.
      requestBody: { required: true, content: { application/json: { schema: { type: object } } } }
      responses: { "200": { description: Done., content: { application/json: { schema: { type: object } } } }, default: *problem }
  /mcp/{agent}:
    post:
      operationId: agentMcp
      summary: MCP by streamable HTTP.
      parameters: [*agent]
      requestBody: { required: true, content: { application/json: { schema: { type: object } } } }
      responses: { "200": { description: Done., content: { application/json: { schema: { type: object } } } }, default: *problem }
  /v1/agents/{agent}/tools:
    get:
      operationId: listTools
      summary: The agent's tools.
      parameters: [*agent, { name: format, in: query, schema: { enum: [mcp, openai-chat, openai-responses, anthropic, gemini, bedrock] } }, { name: strict, in: query, schema: *flag }, { name: q, in: query, schema: *text }, { name: limit, in: query, schema: *count }]
      responses: { "200": { description: Done., content: { application/json: { schema: { type: object, required: [tools], properties: { tools: { type: array, items: { type: object } } } } } } }, default: *problem }
  /v1/agents/{agent}/calls:
    post:
      operationId: makeCall
      summary: Make a call. Any call that could be read gets 200.
      parameters: [*agent, *tenant, *subject, *claims, *run, *key, { name: send, in: query, schema: *flag }, &with_text { name: text, in: query, schema: *flag }]
      requestBody: { required: true, content: { application/json: { schema: { $ref: "#/components/schemas/CallRequest" } } } }
      responses: { "200": { description: Done., content: { application/json: { schema: { anyOf: [{ $ref: "#/components/schemas/Answer" }, { type: object, description: Only with send=false., required: [tool, status], properties: { tool: *text, status: { const: admitted } } }] } } } }, default: *problem }
  /v1/agents/{agent}/calls/{id}:
    get:
      operationId: getAnswer
      summary: A call's answer, now or once it settles.
      parameters: [*agent, *id, *tenant, *subject, *claims, { name: wait, in: query, schema: *text }, { name: offset, in: query, schema: *count }, *with_text]
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Answer" } } } }, default: *problem }
    delete:
      operationId: withdrawCall
      summary: Take back your own call while it waits for approval.
      parameters: [*agent, *id, *tenant, *subject, *claims]
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Answer" } } } }, default: *problem }
  /v1/agents/{agent}/calls/{id}/confirm:
    post:
      operationId: confirmCall
      summary: Approve your own call, where its contract says `by` subject.
      parameters: [*agent, *id, *tenant, *subject, *claims, *with_text]
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Answer" } } } }, default: *problem }
  /v1/agents/{agent}/turns:
    post:
      operationId: takeTurn
      summary: Make the calls of a model's whole response.
      parameters: [*agent, *tenant, *subject, *claims, *key, { name: format, in: query, schema: { enum: [openai-chat, openai-responses, anthropic, gemini, bedrock] } }, { name: run, in: query, schema: *text }, { name: max_tokens, in: query, schema: *count }, { name: strict, in: query, schema: *flag }]
      requestBody: { required: true, content: { application/json: { schema: {} } } }
      responses: { "200": { description: Done., content: { application/json: { schema: { type: object, required: [calls, messages], properties: { calls: { type: array, items: { $ref: "#/components/schemas/Answer" } }, messages: { type: array }, cut: *text } } } } }, default: *problem }
  /v1/agents/{agent}/runs/{run}/finish:
    post:
      operationId: finishRun
      summary: Judge a final message. If it is accepted, the run is closed, unless close is false.
      parameters: [*agent, *run_id, *tenant, *subject, *claims]
      requestBody: { required: true, content: { application/json: { schema: { type: object, required: [message], properties: { message: *text, close: *flag } } } } }
      responses: { "200": { description: Done., content: { application/json: { schema: { type: object, required: [accepted], properties: { accepted: *flag, outcome: *maybe_text, error: { $ref: "#/components/schemas/Error" } } } } } }, default: *problem }
  /models/{name}/{path}:
    post:
      operationId: guardModel
      summary: The model guard. Any method and any rest of the path go to the model's API.
      security: [guard: [], {}]
      parameters: [{ name: name, in: path, required: true, schema: *text }, { name: path, in: path, required: true, schema: *text }]
      requestBody: { required: true, content: { application/json: { schema: {} } } }
      responses: { "200": { description: Done., content: { application/json: { schema: {} } } }, default: *problem }
  /v1/admin/calls:
    get:
      operationId: listCalls
      summary: Calls, newest first.
      security: [operator: []]
      parameters: [{ name: q, in: query, schema: *text }, { name: subject, in: query, schema: *text }, { name: agent, in: query, schema: *text }, { name: since, in: query, schema: *text }, { name: until, in: query, schema: *text }, { name: status, in: query, schema: *text }, { name: tool, in: query, schema: *text }, { name: tenant, in: query, schema: *text }, { name: run, in: query, schema: *text }, { name: observed, in: query, schema: { type: boolean } }, { name: cursor, in: query, schema: *text }, { name: limit, in: query, schema: *count }]
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Calls" } } } }, default: *problem }
  /v1/admin/events:
    get:
      operationId: listEvents
      summary: What became of the calls that had to wait, oldest first.
      security: [operator: []]
      parameters: [{ name: after, in: query, schema: *text }, { name: wait, in: query, schema: *text }]
      responses: { "200": { description: Done., content: { application/json: { schema: { type: object, required: [events, next], properties: { next: *text, events: { type: array, items: { type: object, required: [type, at, cursor, call], properties: { type: { enum: [call.pending, call.unknown, call.decided, call.settled] }, at: *text, cursor: *text, call: { $ref: "#/components/schemas/Call" } } } } } } } } }, default: *problem }
  /v1/admin/export:
    get:
      operationId: exportCalls
      summary: Calls with their results and stories, masked.
      security: [operator: []]
      parameters: [{ name: q, in: query, schema: *text }, { name: subject, in: query, schema: *text }, { name: agent, in: query, schema: *text }, { name: since, in: query, schema: *text }, { name: until, in: query, schema: *text }, { name: status, in: query, schema: *text }, { name: tool, in: query, schema: *text }, { name: tenant, in: query, schema: *text }, { name: run, in: query, schema: *text }, { name: observed, in: query, schema: { type: boolean } }, { name: cursor, in: query, schema: *text }, { name: limit, in: query, schema: *count }]
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Calls" } } } }, default: *problem }
  /v1/admin/calls/{id}:
    get:
      operationId: getCall
      summary: One call, with its story and its contract.
      security: [operator: []]
      parameters: [*id]
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Call" } } } }, default: *problem }
  /v1/admin/calls/{id}/approve:
    post:
      operationId: approveCall
      summary: Let a pending call run.
      security: [operator: []]
      parameters: [*id]
      requestBody: { required: false, content: { application/json: { schema: { type: object, properties: { reason: *text } } } } }
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Call" } } } }, default: *problem }
  /v1/admin/calls/{id}/deny:
    post:
      operationId: denyCall
      summary: Refuse a pending call.
      security: [operator: []]
      parameters: [*id]
      requestBody: { required: false, content: { application/json: { schema: { type: object, properties: { reason: *text } } } } }
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Call" } } } }, default: *problem }
  /v1/admin/calls/{id}/release:
    post:
      operationId: releaseCall
      summary: Free a call's identity.
      security: [operator: []]
      parameters: [*id]
      requestBody: { required: false, content: { application/json: { schema: { type: object, properties: { reason: *text } } } } }
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Call" } } } }, default: *problem }
  /v1/admin/calls/{id}/rollback:
    post:
      operationId: rollbackCall
      summary: Undo a call.
      security: [operator: []]
      parameters: [*id]
      requestBody: { required: false, content: { application/json: { schema: { type: object, properties: { reason: *text } } } } }
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Call" } } } }, default: *problem }
  /v1/admin/calls/{id}/resolve:
    post:
      operationId: resolveCall
      summary: Settle an unknown outcome.
      security: [operator: []]
      parameters: [*id]
      requestBody: { required: true, content: { application/json: { schema: { type: object, required: [happened], properties: { happened: *flag, result: {}, reason: *text } } } } }
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Call" } } } }, default: *problem }
  /v1/admin/runs/{run}:
    get:
      operationId: getRun
      summary: A run with its calls.
      security: [operator: []]
      parameters: [*run_id, { name: tenant, in: query, schema: *text }, { name: subject, in: query, schema: *text }]
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Run" } } } }, default: *problem }
  /v1/admin/runs/{run}/resume:
    post:
      operationId: resumeRun
      summary: Let a halted run write again.
      security: [operator: []]
      parameters: [*run_id, { name: tenant, in: query, schema: *text }, { name: subject, in: query, schema: *text }]
      requestBody: { required: false, content: { application/json: { schema: { type: object, properties: { reason: *text } } } } }
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Run" } } } }, default: *problem }
  /v1/admin/runs/{run}/rollback:
    post:
      operationId: rollbackRun
      summary: Undo a run's writes, newest first.
      security: [operator: []]
      parameters: [*run_id, { name: tenant, in: query, schema: *text }, { name: subject, in: query, schema: *text }]
      requestBody: { required: false, content: { application/json: { schema: { type: object, properties: { reason: *text } } } } }
      responses: { "200": { description: Done., content: { application/json: { schema: { type: object, properties: { run: *text, complete: *flag, rolled_back: *calls, standing: *calls, stopped_because: *maybe_text } } } } }, default: *problem }
  /v1/admin/pauses:
    get:
      operationId: listPauses
      summary: The pauses that hold, newest first.
      security: [operator: []]
      responses: { "200": { description: Done., content: { application/json: { schema: { type: object, required: [pauses], properties: { pauses: { type: array, items: { $ref: "#/components/schemas/Pause" } } } } } } }, default: *problem }
    post:
      operationId: pause
      summary: Stop matching writes on every gateway, within a second.
      security: [operator: []]
      requestBody: { required: true, content: { application/json: { schema: { type: object, required: [reason], additionalProperties: false, properties: { tool: *text, agent: *text, tenant: *text, reads: *flag, reason: *text } } } } }
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Pause" } } } }, default: *problem }
  /v1/admin/pauses/{id}:
    delete:
      operationId: unpause
      summary: Lift a pause.
      security: [operator: []]
      parameters: [*id]
      responses: { "200": { description: Done., content: { application/json: { schema: { $ref: "#/components/schemas/Pause" } } } }, default: *problem }
  /v1/admin/reload:
    post:
      operationId: reload
      summary: Read the catalog again.
      security: [operator: []]
      responses: { "200": { description: Done., content: { application/json: { schema: { type: object } } } }, default: *problem }
  /console:
    get:
      operationId: console
      summary: The operators' pages.
      security: [operator: []]
      responses: { "200": { description: Done., content: { text/html: {} } }, default: *problem }
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus's metrics.
      security: [monitor: [], operator: [], {}]
      responses: { "200": { description: Done., content: { application/openmetrics-text: {} } }, default: *problem }
  /v1/openapi.json:
    get:
      operationId: openapi
      summary: This document.
      responses: { "200": { description: Done., content: { application/json: { schema: { type: object } } } }, default: *problem }
  /healthz:
    get:
      operationId: health
      summary: Whether the process serves.
      security: []
      responses: { "200": { description: Done., content: { application/json: { schema: { type: object } } } }, default: *problem }
  /readyz:
    get:
      operationId: readiness
      summary: Whether the ledger takes a write.
      security: []
      responses: { "200": { description: Done., content: { application/json: { schema: { type: object } } } }, default: *problem }
  /.well-known/oauth-protected-resource:
    get:
      operationId: resourceMetadata
      summary: Where to get a token.
      security: []
      responses: { "200": { description: Done., content: { application/json: { schema: { type: object } } } }, default: *problem }
