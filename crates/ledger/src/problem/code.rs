//! The gateway's own error codes. `docs/errors.md` gives the cause and the cure of each.

macro_rules! codes {
    ($($name:ident = $code:literal,)*) => {
        $(#[doc = concat!("`", $code, "`")] pub const $name: &str = $code;)*
        /// Every one of them.
        pub const ALL: &[&str] = &[$($code),*];
    };
}

codes! {
    APPROVAL_DENIED = "approval_denied",
    APPROVAL_EXPIRED = "approval_expired",
    APPROVAL_REQUIRED = "approval_required",
    ARGUMENTS_INVALID = "arguments_invalid",
    ARGUMENTS_MALFORMED = "arguments_malformed",
    ARGUMENTS_TOO_LARGE = "arguments_too_large",
    ARGUMENTS_TRUNCATED = "arguments_truncated",
    BUDGET_EXCEEDED = "budget_exceeded",
    CALL_WITHDRAWN = "call_withdrawn",
    CHECK_FAILED = "check_failed",
    FACT_UNAVAILABLE = "fact_unavailable",
    IDEMPOTENCY_CONFLICT = "idempotency_conflict",
    IDEMPOTENCY_KEY_REQUIRED = "idempotency_key_required",
    LEDGER_UNAVAILABLE = "ledger_unavailable",
    NOT_APPLIED = "not_applied",
    OUTCOME_MISSING = "outcome_missing",
    OUTCOME_UNKNOWN = "outcome_unknown",
    OUTCOME_UNSUPPORTED = "outcome_unsupported",
    OUTPUT_INVALID = "output_invalid",
    OVERLOADED = "overloaded",
    PAUSED = "paused",
    RATE_LIMITED = "rate_limited",
    RECORD_DAMAGED = "record_damaged",
    RESOURCE_BUSY = "resource_busy",
    ROLLED_BACK = "rolled_back",
    RUN_BUDGET_SPENT = "run_budget_spent",
    RUN_CLOSED = "run_closed",
    RUN_HALTED = "run_halted",
    RUN_REQUIRED = "run_required",
    STILL_RUNNING = "still_running",
    TOOL_QUARANTINED = "tool_quarantined",
    TOOL_RETIRED = "tool_retired",
    UNKNOWN_TOOL = "unknown_tool",
    UPSTREAM_ERROR = "upstream_error",
    UPSTREAM_TIMEOUT = "upstream_timeout",
    UPSTREAM_UNREACHABLE = "upstream_unreachable",
}
