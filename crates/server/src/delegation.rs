//! The caller that a credential stands for, with what its headers may add to that.

use http::{HeaderMap, StatusCode};
use interlock_engine::Caller;
use interlock_json::{MAX_DEPTH, Object, parse_object};

use crate::auth::{Access, Grant};
use crate::labels::{RUN_HEADER, label};
use crate::rejection::Rejection;

const TENANT: &str = "Interlock-Tenant";
const SUBJECT: &str = "Interlock-Subject";
const CLAIMS: &str = "Interlock-Claims";
const LONGEST_CLAIMS: usize = 16 << 10;
const OTHER_TENANT: &str = "The header Interlock-Tenant was ignored: this credential has a tenant of its own, which the call was made for.";

/// `grant` is `None` where callers need no credential.
pub(crate) fn caller_of(
    access: &Access,
    grant: Option<&Grant>,
    agent: String,
    headers: &HeaderMap,
) -> Result<Caller, Rejection> {
    check_names(headers, grant.is_some_and(|grant| grant.is_delegate))?;
    let Some(grant) = grant else {
        let tenant = label(headers, TENANT)?.unwrap_or(Caller::DEFAULT_TENANT);
        return Ok(Caller::anonymous(tenant, agent));
    };
    let mut caller = Caller {
        subject: grant.subject.clone(),
        claims: grant.claims.clone(),
        ..Caller::anonymous(&grant.tenant, agent)
    };
    if !grant.may_name_tenant {
        let mut named = headers.get_all(TENANT).iter();
        caller.warning = named
            .any(|tenant| *tenant != grant.tenant)
            .then_some(OTHER_TENANT);
    } else if let Some(tenant) = label(headers, TENANT)? {
        caller.tenant = tenant.into();
    }
    if grant.is_delegate {
        caller.claims = claims(headers)?;
        if let Some(user) = label(headers, SUBJECT)? {
            caller.subject = access.subject_of_user(user);
            caller.delegate = Some(grant.subject.clone());
        }
    }
    Ok(caller)
}

fn check_names(headers: &HeaderMap, is_delegate: bool) -> Result<(), Rejection> {
    for name in headers
        .keys()
        .map(|name| name.as_str())
        .filter(|name| name.starts_with("interlock-"))
    {
        let is_among = |ours: &[&str]| ours.iter().any(|one| one.eq_ignore_ascii_case(name));
        let detail = if is_among(&[RUN_HEADER, TENANT, "Interlock-Key"]) {
            continue;
        } else if !is_among(&[SUBJECT, CLAIMS]) {
            format!(
                "There is no header {name}. Ours are {TENANT}, {RUN_HEADER}, {SUBJECT} and {CLAIMS}."
            )
        } else if is_delegate {
            continue;
        } else {
            format!("Only a key with `delegate: true` may name its user in the header {name}.")
        };
        return Err(Rejection::new(StatusCode::BAD_REQUEST, detail));
    }
    Ok(())
}

fn claims(headers: &HeaderMap) -> Result<Object, Rejection> {
    let unfit = |why: &str| Rejection::bad_request(format!("The header {CLAIMS} {why}."));
    let mut values = headers.get_all(CLAIMS).iter();
    let Some(value) = values.next() else {
        return Ok(Object::default());
    };
    if values.next().is_some() {
        return Err(unfit("is given twice"));
    }
    if value.len() > LONGEST_CLAIMS {
        return Err(unfit("is over 16 KB. Send only the claims that rules read"));
    }
    let text = std::str::from_utf8(value.as_bytes()).map_err(|_| unfit("is not UTF-8"))?;
    parse_object(text, MAX_DEPTH).map_err(|why| unfit(&format!("is not one JSON object: {why}")))
}
