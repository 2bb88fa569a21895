//! What a provider's word for the end of a turn means. Compatible servers borrow each other's words.

/// The model ended its turn as it meant to.
const CLEAN: [&str; 11] = [
    "eos_token",
    "stop",
    "tool_calls",
    "function_call",
    "tool_use",
    "end_turn",
    "completed",
    "requires_action",
    "STOP",
    "COMPLETE",
    "TOOL_CALL",
];

/// The provider would not let it go on, and would not the next time.
const POLICY: [&str; 16] = [
    "refusal",
    "content_filter",
    "content_filtered",
    "guardrail_intervened",
    "SAFETY",
    "RECITATION",
    "LANGUAGE",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "ESCALATION",
    "PUP_LIMITED_DISABLED",
    "MODEL_ARMOR",
    "IMAGE_SAFETY",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_RECITATION",
];

/// Whether calls may run after this stop. One that is not known counts as a cut.
pub fn is_clean_stop(value: &str) -> bool {
    CLEAN.contains(&value)
}

/// For a word that is only reported beside the stop, and may be any provider's.
pub(crate) fn is_known_unclean_stop(value: &str) -> bool {
    let for_length = ["length", "max_tokens", "max_output_tokens", "model_length"];
    for_length
        .iter()
        .any(|word| word.eq_ignore_ascii_case(value))
        || is_policy_stop(value)
}

pub(crate) fn is_policy_stop(value: &str) -> bool {
    POLICY.contains(&value)
}
