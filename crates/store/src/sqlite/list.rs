//! The SQL that lists the calls which match a filter.

use interlock_ledger::{Call, Filter, Status};
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use super::blocks;
use super::error::Result;
use super::read::select_calls;
use crate::record::{direction, encode, fixed_clauses, row_limit, time_clauses};

/// A partial index is used only by a query that repeats its condition.
const UNUSUAL: &str = "status != 'succeeded' AND status != 'running'";

pub(super) fn list(file: &Connection, filter: &Filter) -> Result<Vec<Call>> {
    let (conditions, values) = conditions(filter)?;
    let select = |index: &str, condition: &str, limit: usize, bounds: &[i64]| {
        let rest = format!(
            "{index} WHERE {conditions} AND {condition} ORDER BY seq {} LIMIT ?",
            direction(filter)
        );
        let numbers = bounds.iter().copied().chain([row_limit(limit)]);
        let values = values.iter().cloned().chain(numbers.map(Value::Integer));
        select_calls(file, filter.with_output, &rest, params_from_iter(values))
    };
    if let Some((index, condition)) = narrowest_index(filter) {
        return select(index, condition, filter.limit, &[]);
    }
    let mut calls = Vec::new();
    blocks::search(file, filter, |seqs| {
        let limit = filter.limit - calls.len();
        let bounds = [*seqs.start(), *seqs.end()];
        calls.extend(select(
            "NOT INDEXED",
            "seq BETWEEN ? AND ?",
            limit,
            &bounds,
        )?);
        Ok(calls.len() >= filter.limit)
    })?;
    Ok(calls)
}

/// All that a call must meet, with the values of its numbered parameters.
fn conditions(filter: &Filter) -> Result<(String, Vec<Value>)> {
    let mut clauses = vec!["TRUE".to_owned()];
    let mut values = Vec::new();
    let (only_tenant, tenants) = match filter.tenants.as_deref() {
        Some([only]) => (Some(only.clone()), None),
        several => (None, several.as_ref().map(encode).transpose()?),
    };
    for (clause, value) in [
        ("id = ?", &filter.id),
        ("tenant = ?", &filter.tenant),
        ("tenant = ?", &only_tenant),
        ("+tenant IN (SELECT value FROM json_each(?))", &tenants),
        ("subject = ?", &filter.subject),
        ("tool = ?", &filter.tool),
        (
            "seq IN (SELECT seq FROM calls WHERE run = ? UNION ALL SELECT call FROM events WHERE repeated_in = ?)",
            &filter.run,
        ),
        // Without the sign, one of these could be taken for the bound of a block's range.
        ("+seq > (SELECT seq FROM calls WHERE id = ?)", &filter.after),
        (
            "+seq < (SELECT seq FROM calls WHERE id = ?)",
            &filter.before,
        ),
    ] {
        if let Some(value) = value {
            values.push(Value::Text(value.clone()));
            let clause = match narrowest_index(filter) {
                Some(_) => clause.replace("+seq", "seq"),
                None => clause.into(),
            };
            clauses.push(clause.replace('?', &format!("?{}", values.len())));
        }
    }
    clauses.extend(fixed_clauses(filter));
    clauses.extend(time_clauses(filter));
    clauses.extend(blocks::term_clauses(filter));
    Ok((clauses.join(" AND "), values))
}

/// `None` if the blocks are.
fn narrowest_index(filter: &Filter) -> Option<(&'static str, &'static str)> {
    let is_search = !filter.terms().is_empty() || filter.since.or(filter.until).is_some();
    Some(match filter.status {
        _ if filter.id.is_some() => ("", "TRUE"),
        _ if filter.run.is_some() => ("NOT INDEXED", "TRUE"),
        _ if filter.undecided => ("INDEXED BY calls_unusual", UNUSUAL),
        Some(Status::Running) => ("INDEXED BY calls_due", "due_at IS NOT NULL"),
        Some(Status::Succeeded | Status::Refused | Status::Failed) | None if is_search => {
            return None;
        }
        Some(Status::Succeeded) | None if filter.tool.is_some() => {
            ("INDEXED BY calls_of_tool", "TRUE")
        }
        Some(Status::Succeeded) | None => ("", "TRUE"),
        Some(_) => ("INDEXED BY calls_unusual", UNUSUAL),
    })
}
