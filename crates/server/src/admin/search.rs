//! The query of a list of calls.

use interlock_contract::parse_duration;
use interlock_engine::{CallView, Clock, Filter, LONGEST_VALUE, Millis, Status, SystemClock};
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use serde::Deserialize;

use crate::auth::Operator;
use crate::doors::Doors;
use crate::rejection::Rejection;

/// A field that is empty counts as absent, as a form sends it.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Search {
    pub q: Option<String>,
    pub status: Option<String>,
    pub tool: Option<String>,
    pub tenant: Option<String>,
    pub subject: Option<String>,
    pub agent: Option<String>,
    pub run: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
    #[serde(default, deserialize_with = "crate::api::flag")]
    pub observed: bool,
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

impl Search {
    /// One page of what the operator may see, and the cursor of the next.
    pub async fn find(
        self,
        doors: &Doors,
        operator: &Operator,
    ) -> Result<(Vec<CallView>, Option<String>), Rejection> {
        let limit = self.limit.unwrap_or(100).clamp(1, 1000);
        let filter = Filter {
            tenants: operator.tenants.clone(),
            limit: limit + 1,
            ..self.filter()?
        };
        let engine = doors.engine();
        if filter.before.is_some() {
            let cursor = Filter {
                id: filter.before.clone(),
                tenants: operator.tenants.clone(),
                limit: 1,
                ..Filter::default()
            };
            if engine
                .list(cursor)
                .await
                .map_err(Rejection::store)?
                .is_empty()
            {
                let why = "The cursor is not the `next` of a list, or its call has been pruned.";
                return Err(Rejection::bad_request(why));
            }
        }
        let mut calls = engine.list(filter).await.map_err(Rejection::store)?;
        let next = (calls.len() > limit).then(|| calls[limit - 1].id.clone());
        calls.truncate(limit);
        Ok((calls, next))
    }

    fn filter(self) -> Result<Filter, Rejection> {
        let given = |field: Option<String>| field.filter(|text| !text.is_empty());
        if self
            .q
            .as_ref()
            .is_some_and(|value| value.len() > LONGEST_VALUE)
        {
            let why = format!(
                "q must be one value of at most {LONGEST_VALUE} bytes, such as an order's id."
            );
            return Err(Rejection::bad_request(why));
        }
        Ok(Filter {
            value: given(self.q),
            observed: self.observed,
            status: given(self.status).map(|name| status(&name)).transpose()?,
            tool: given(self.tool),
            tenant: given(self.tenant),
            subject: given(self.subject),
            agent: given(self.agent),
            run: given(self.run),
            since: given(self.since)
                .map(|text| time("since", &text))
                .transpose()?,
            until: given(self.until)
                .map(|text| time("until", &text))
                .transpose()?,
            before: given(self.cursor),
            ..Filter::default()
        })
    }
}

fn status(name: &str) -> Result<Status, Rejection> {
    Status::from_name(name).ok_or_else(|| {
        let names = Status::ALL.map(Status::name).join(", ");
        Rejection::bad_request(format!("status must be one of: {names}."))
    })
}

/// A time with no offset is in UTC.
fn time(field: &str, text: &str) -> Result<Millis, Rejection> {
    let text = text.trim();
    if let Some(ago) = parse_duration(text) {
        return Ok(SystemClock
            .now()
            .saturating_sub(ago.as_millis().try_into().unwrap_or(Millis::MAX)));
    }
    let in_utc = || {
        TimeZone::UTC
            .to_timestamp(text.parse::<civil::DateTime>().ok()?)
            .ok()
    };
    match text.parse::<Timestamp>().ok().or_else(in_utc) {
        Some(time) => Ok(time.as_millisecond()),
        None => Err(Rejection::bad_request(format!(
            "{field} must be a time such as 2026-05-01T09:30:00Z, a day such as 2026-05-01, or an age such as 2h."
        ))),
    }
}
