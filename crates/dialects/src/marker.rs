//! The member `interlock`, by which a program can tell that the guard has changed a reply.

use interlock_json::{Json, Members, Object, ObjectWriter, RawJson, parse};

use crate::problem::Withheld;

const MEMBER: &str = "interlock";

/// What the guard has done for one request, over all its tries.
#[derive(Clone, Default)]
pub(crate) struct Marker {
    /// How many calls of the last try are left out.
    withheld: usize,
    /// Why the latest of them were, in any try.
    reason: Option<&'static str>,
    pub retries: u32,
    usage: Object,
}

impl Marker {
    /// Takes in one try. `usage` is as its provider reported it.
    pub fn add_try<'a>(&mut self, withheld: impl Iterator<Item = &'a Withheld>, usage: &Object) {
        self.withheld = 0;
        for withheld in withheld {
            self.withheld += withheld.tools.len().max(1);
            self.reason = Some(withheld.problem.name());
        }
        add_counts(&mut self.usage, usage);
    }

    pub fn added_to(&self, reply: &Members) -> RawJson {
        let marker = ObjectWriter::new()
            .field("withheld", self.withheld)
            .field("reason", self.reason)
            .field("retries", self.retries)
            .field("usage", (!self.usage.is_empty()).then_some(&self.usage));
        reply.without(&[MEMBER]).field(MEMBER, marker).finish()
    }
}

/// Whole numbers add up, at any depth. Of any other value the later stays.
fn add_counts(sum: &mut Object, more: &Object) {
    for (name, value) in more.members() {
        match (sum.get_mut(name), value) {
            (Some(Json::Object(sum)), Json::Object(more)) => add_counts(sum, more),
            (Some(Json::Number(before)), Json::Number(added)) => {
                let both = before.as_u64().zip(added.as_u64());
                let total = both.map(|(before, added)| before.saturating_add(added).to_string());
                let total = total.and_then(|total| parse(&total, 1).ok());
                sum.insert(name, total.unwrap_or_else(|| value.clone()));
            }
            (Some(_), Json::Null) => {}
            _ => sum.insert(name, value.clone()),
        }
    }
}
