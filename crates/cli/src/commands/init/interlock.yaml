version: 1

plugins:
  notes:
    # A sample MCP server that is built into Interlock. Put your own command here,
    # or `mcp: { url: … }`, or `http: { base_url: … }`.
    mcp: { command: [PROGRAM, sample-server, notes.txt] }

tools:
  list_notes:
    effect: read
    description:
      summary: List every note, oldest first.
      when_to_use: The user asks what has been noted.
      when_not_to_use: To write something down, use add_note.
      do_not_use_for: Changing a note; only add_note writes, and it only adds.
    input: { type: object, properties: {} }
    run: { plugin: notes }

  add_note:
    effect: write
    description:
      summary: Add one note to the end of the list.
      when_to_use: The user asks you to remember something.
      when_not_to_use: To see what is there, use list_notes.
      do_not_use_for: Checking whether a note exists, which list_notes shows.
      examples: [{ text: Buy milk, idempotency_key: n-1 }]
    input:
      type: object
      required: [text, idempotency_key]
      properties:
        text: { type: string, minLength: 1 }
        idempotency_key: { type: string }
    # Every write answers these seven questions.
    safe_in: [loop]                        # Which agent patterns may call it?
    approval: never                        # Must a person approve it?
    idempotency: { key: idempotency_key }  # What makes two calls the same?
    retry: none                            # Which errors are retried?
    rate_limit: none                       # How often may it run?
    on_unknown: hold                       # What follows when its reply is lost?
    rollback: irreversible                 # How is it undone?
    # A stray or a second note does no harm.
    allow: [irreversible_in_loop, key_without_identity]
    run: { plugin: notes }
