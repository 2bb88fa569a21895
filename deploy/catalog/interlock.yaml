version: 1
store: ${DATABASE_URL}

auth:
  keys: [{ name: first-agent, sha256: "${CALLER_SHA256}" }]
  operators: [{ name: oncall, sha256: "${OPERATOR_SHA256}" }]
  public_urls: ["http://gateway-1:7700", "http://gateway-2:7700"]

# One tool to try it with. Put your own in its place.
plugins:
  shell: { command: {} }

tools:
  echo_note:
    effect: write
    description: Repeat a note.
    input: { type: object, required: [text], properties: { text: { type: string } } }
    safe_in: [loop]
    approval: always
    idempotency: { identity: all }
    retry: none
    rate_limit: none
    on_unknown: hold
    rollback: irreversible
    run: { plugin: shell, command: [cat] }
