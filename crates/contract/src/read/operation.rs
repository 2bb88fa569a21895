//! What a contract says about approval, failure and undoing.

use super::setting::Fields;
use crate::{Effect, OnUnknown};

pub(super) fn read(fields: &Fields, effect: Option<Effect>) -> Option<OnUnknown> {
    for (key, enforced) in
        [("approval", "never"), ("retry", "none"), ("rate_limit", "none"), ("rollback", "irreversible")]
    {
        if let Some(setting) = fields.get(key).filter(|setting| !setting.is(enforced)) {
            setting.not_enforced(&format!("any `{key}` but `{enforced}`"));
        }
    }
    if effect == Some(Effect::Read) {
        for setting in ["on_unknown", "rollback"].iter().filter_map(|key| fields.get(key)) {
            setting.name_fault(
                format!("`{}` has no effect on a read.", setting.name),
                "Remove it, or make the tool a write.",
            );
        }
    }
    let setting = fields.get("on_unknown")?;
    if setting.is("retry") || setting.is_map() {
        setting.not_enforced("any `on_unknown` but `hold` and `report`");
        return None;
    }
    setting
        .choice(&[("hold", true), ("report", false)])
        .map(|hold| if hold { OnUnknown::Hold } else { OnUnknown::Report })
}
