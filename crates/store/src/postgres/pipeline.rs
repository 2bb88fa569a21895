//! Several statements in one round trip.

use deadpool_postgres::Object;
use futures_util::future::try_join_all;
use futures_util::{FutureExt, TryFutureExt};
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::Outcome;

pub(super) type Value<'a> = Box<dyn ToSql + Send + Sync + 'a>;

/// A statement with its values, or nothing to do.
pub(super) struct Bound<'a>(Option<(&'a str, Vec<Value<'a>>)>);

impl<'a> Bound<'a> {
    pub fn new(statement: &'a str, values: Vec<Value<'a>>) -> Self {
        Bound(Some((statement, values)))
    }

    pub fn unless(self, is_needless: bool) -> Self {
        Bound(self.0.filter(|_| !is_needless))
    }
}

/// One column of `items`, as an array.
pub(super) fn each<'a, T, V: ToSql + Send + Sync + 'a>(
    items: &'a [T],
    value: impl Fn(&'a T) -> V,
) -> Value<'a> {
    Box::new(items.iter().map(value).collect::<Vec<_>>())
}

/// Each statement's rows. A prepared statement is sent when it is first polled, so all are prepared before any is,
/// and they are polled in their order.
pub(super) async fn in_order(
    client: &Object,
    before: Option<&str>,
    statements: Vec<Bound<'_>>,
    after: Option<&str>,
) -> Outcome<Vec<Vec<Row>>> {
    let mut prepared = Vec::new();
    for Bound(statement) in &statements {
        prepared.push(match statement {
            Some((text, values)) => Some((
                client.prepare_cached(text).await?,
                values.iter().map(|value| &**value as _).collect::<Vec<_>>(),
            )),
            None => None,
        });
    }
    let plain = |text| client.batch_execute(text).map_ok(|()| Vec::new()).boxed();
    let mut requests: Vec<_> = before.map(plain).into_iter().collect();
    for statement in &prepared {
        requests.push(match statement {
            Some((statement, values)) => client.query(statement, values).boxed(),
            None => std::future::ready(Ok(Vec::new())).boxed(),
        });
    }
    requests.extend(after.map(plain));
    let mut sent = Vec::new();
    for mut request in requests {
        // A request that failed before it left must not be followed by a commit.
        sent.push(match (&mut request).now_or_never() {
            Some(done) => std::future::ready(Ok(done?)).boxed(),
            None => request,
        });
    }
    Ok(try_join_all(sent)
        .await?
        .into_iter()
        .skip(before.iter().len())
        .take(statements.len())
        .collect())
}
