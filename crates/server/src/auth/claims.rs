//! Reading an identity provider's claims.

use interlock_json::Json;

/// A name with dots is a claim of its own, as in a URL, or else a path.
pub(super) fn claim<'a>(claims: &'a Json, name: &str) -> Option<&'a Json> {
    claims
        .get(name)
        .or_else(|| name.split('.').try_fold(claims, Json::get))
}

/// The strings of a list. One alone is a list of one.
pub(super) fn names_in(value: Option<&Json>) -> Vec<String> {
    let items = value.map_or(&[][..], |value| {
        value.as_array().unwrap_or(std::slice::from_ref(value))
    });
    items
        .iter()
        .filter_map(Json::as_str)
        .map(String::from)
        .collect()
}
