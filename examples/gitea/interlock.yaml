version: 1

plugins:
  gitea:
    http:
      base_url: ${GITEA_URL}/api/v1
      headers: { Authorization: "token ${GITEA_TOKEN}" }

tools:
  get_pull_request:
    effect: read
    description:
      summary: Get one pull request, with its title, its state and the commit at its head.
      when_to_use: Before you ask for a merge.
      when_not_to_use: For the result of its build, use get_build_status.
      do_not_use_for: Merging, which merge_pull_request does.
    input: &one_pull_request
      type: object
      required: [owner, repo, number]
      properties: { owner: { type: string }, repo: { type: string }, number: { type: integer } }
    errors:
      pull_request_not_found: { http_status: 404, means: There is no such pull request., next: fix_arguments }
    run: { plugin: gitea, http: "GET /repos/{owner}/{repo}/pulls/{number}" }

  get_build_status:
    effect: read
    description:
      summary: Say whether all builds of one commit have passed.
      when_to_use: You need to know whether a change is green.
      when_not_to_use: To find a pull request's commit, use get_pull_request.
      do_not_use_for: Starting a build.
    input:
      type: object
      required: [owner, repo, sha]
      properties: { owner: { type: string }, repo: { type: string }, sha: { type: string } }
    run: { plugin: gitea, http: "GET /repos/{owner}/{repo}/commits/{sha}/status" }

  merge_pull_request:
    effect: write
    description:
      summary: Merge one pull request whose build is green.
      when_to_use: Its review is over.
      when_not_to_use: To see whether it is ready, use get_pull_request.
      do_not_use_for: Closing a pull request unmerged.
    input: *one_pull_request
    safe_in: [loop]
    one_at_a_time: "args.owner.lowerAscii() + '/' + args.repo.lowerAscii()"
    facts:
      pull: { tool: get_pull_request, arguments: &same { owner: args.owner, repo: args.repo, number: args.number } }
      build: { tool: get_build_status, arguments: { owner: args.owner, repo: args.repo, sha: facts.pull.head.sha } }
    checks:
      - that: facts.pull.state == 'open'
        else: The pull request is {facts.pull.state}.
      - that: facts.build.state == 'success'
        else: Its build is not green, but "{facts.build.state}". Wait for it, or mend it.
    # Gitea merges only this commit, so a push after the facts were read changes nothing either.
    bind: { Do: "'merge'", head_commit_id: facts.pull.head.sha }
    approval:
      shows: { Title: facts.pull.title, Into: facts.pull.base.ref, Commit: facts.pull.head.sha }
    idempotency: { identity: [owner, repo, number] }
    errors:
      head_moved: { http_status: 409, means: Its head has moved or conflicts. Look at it again. }
      not_mergeable: { http_status: 405, means: Gitea cannot merge it yet., next: retry_later }
    # After a push Gitea needs a moment to look for conflicts. Each retry reads the facts again.
    retry: { errors: [upstream_unreachable, not_mergeable], max_attempts: 6, backoff: 500ms }
    rate_limit: none
    on_unknown:
      reconcile: { tool: get_pull_request, arguments: *same, happened: result.merged }
    rollback: irreversible
    run: { plugin: gitea, http: "POST /repos/{owner}/{repo}/pulls/{number}/merge" }
