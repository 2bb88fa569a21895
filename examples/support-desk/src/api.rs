//! The shop's routes. Every tenant sees the same orders, and has refunds and emails of its own.

use std::sync::atomic::Ordering;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Shop;
use crate::failure::Failure;

const REFUND_WINDOW_DAYS: i64 = 30;

type Reply = Result<Json<Value>, Failure>;
type Created = Result<(StatusCode, Json<Value>), Failure>;

pub(crate) fn router(shop: Shop) -> Router {
    Router::new()
        .route("/orders/{id}", get(show_order))
        .route("/orders/{id}/refund-eligibility", get(check_refund))
        .route("/orders/{id}/refunds", post(create_refund))
        .route("/refunds", get(list_refunds))
        .route("/refunds/{id}/cancel", post(cancel_refund))
        .route("/articles", get(search_articles))
        .route("/emails", post(send_email))
        .with_state(shop)
}

#[derive(Deserialize)]
struct Tenant {
    tenant_id: String,
}

#[derive(Serialize)]
struct Order {
    order_id: String,
    customer: Value,
    item: String,
    currency: &'static str,
    total_cents: i64,
    refunded_cents: i64,
    status: String,
    placed_on: String,
    age_days: i64,
}

fn find_order(shop: &Shop, tenant: &str, id: &str) -> Result<Order, Failure> {
    let select = "SELECT name, email, item, total_cents, status, placed_on, CAST(julianday(date('now')) - julianday(placed_on) AS INTEGER),
            (SELECT coalesce(sum(amount_cents), 0) FROM refunds WHERE order_id = ?1 AND tenant_id = ?2 AND status = 'issued')
        FROM orders JOIN customers ON customers.id = customer_id WHERE orders.id = ?1";
    let order = shop.database().query_row(select, [id, tenant], |row| {
        Ok(Order {
            order_id: id.into(),
            customer: json!({ "name": row.get::<_, String>(0)?, "email": row.get::<_, String>(1)? }),
            item: row.get(2)?,
            currency: "EUR",
            total_cents: row.get(3)?,
            status: row.get(4)?,
            placed_on: row.get(5)?,
            age_days: row.get(6)?,
            refunded_cents: row.get(7)?,
        })
    });
    order.optional()?.ok_or_else(|| {
        Failure(
            StatusCode::NOT_FOUND,
            "order_not_found",
            format!("There is no order {id}."),
        )
    })
}

async fn show_order(
    State(shop): State<Shop>,
    Path(id): Path<String>,
    Query(tenant): Query<Tenant>,
) -> Result<Json<Order>, Failure> {
    find_order(&shop, &tenant.tenant_id, &id).map(Json)
}

async fn check_refund(
    State(shop): State<Shop>,
    Path(id): Path<String>,
    Query(tenant): Query<Tenant>,
) -> Reply {
    let order = find_order(&shop, &tenant.tenant_id, &id)?;
    let left = order.total_cents - order.refunded_cents;
    let obstacle = match order.status.as_str() {
        "cancelled" => Some("order_cancelled"),
        "delivered" if order.age_days > REFUND_WINDOW_DAYS => Some("outside_refund_window"),
        "delivered" => (left <= 0).then_some("already_refunded"),
        _ => Some("not_delivered"),
    };
    let most = if obstacle.is_none() { left } else { 0 };
    Ok(Json(
        json!({ "order_id": id, "eligible": obstacle.is_none(), "reason": obstacle, "max_amount_cents": most, "age_days": order.age_days }),
    ))
}

#[derive(Deserialize)]
struct NewRefund {
    tenant_id: String,
    amount_cents: i64,
    reason: Option<String>,
    /// Noted, so that the refund can be found again. It is not checked for repeats.
    reference: Option<String>,
}

async fn create_refund(
    State(shop): State<Shop>,
    Path(id): Path<String>,

    Json(refund): Json<NewRefund>,
) -> Created {
    let order = find_order(&shop, &refund.tenant_id, &id)?;
    if order.status != "delivered" {
        return Err(Failure(
            StatusCode::CONFLICT,
            "order_not_refundable",
            format!("Order {id} is {}.", order.status),
        ));
    }
    if !(1..=order.total_cents).contains(&refund.amount_cents) {
        return Err(Failure(
            StatusCode::UNPROCESSABLE_ENTITY,
            "amount_out_of_range",
            format!("Order {id} cost {} cents.", order.total_cents),
        ));
    }
    let insert = "INSERT INTO refunds (tenant_id, order_id, amount_cents, reason, reference) VALUES (?, ?, ?, ?, ?) RETURNING id";
    let number: i64 = shop.database().query_row(
        insert,
        params![
            refund.tenant_id,
            id,
            refund.amount_cents,
            refund.reason,
            refund.reference
        ],
        |row| row.get(0),
    )?;
    lose_reply_if_asked(&shop)?;
    Ok((
        StatusCode::CREATED,
        Json(
            json!({ "refund_id": format!("R{number}"), "order_id": id, "amount_cents": refund.amount_cents, "status": "issued" }),
        ),
    ))
}

async fn cancel_refund(
    State(shop): State<Shop>,
    Path(id): Path<String>,
    Json(tenant): Json<Tenant>,
) -> Reply {
    let cancel = "UPDATE refunds SET status = 'cancelled' WHERE 'R' || id = ? AND tenant_id = ?";
    if shop.database().execute(cancel, [&id, &tenant.tenant_id])? == 0 {
        return Err(Failure(
            StatusCode::NOT_FOUND,
            "refund_not_found",
            format!("There is no refund {id}."),
        ));
    }
    Ok(Json(json!({ "refund_id": id, "status": "cancelled" })))
}

#[derive(Deserialize)]
struct RefundFilter {
    tenant_id: Option<String>,
    reference: Option<String>,
}

async fn list_refunds(State(shop): State<Shop>, Query(filter): Query<RefundFilter>) -> Reply {
    let database = shop.database();
    let mut select = database.prepare(
        "SELECT 'R' || id, order_id, amount_cents, status FROM refunds
         WHERE (?1 IS NULL OR tenant_id = ?1) AND (?2 IS NULL OR reference = ?2) ORDER BY id",
    )?;
    let refunds = select.query_map([filter.tenant_id, filter.reference], |row| {
        let (id, order, cents, status): (String, String, i64, String) = row.try_into()?;
        Ok(json!({ "refund_id": id, "order_id": order, "amount_cents": cents, "status": status }))
    });
    Ok(Json(
        json!({ "refunds": refunds?.collect::<Result<Vec<_>, _>>()? }),
    ))
}

#[derive(Deserialize)]
struct Search {
    query: String,
}

/// Articles that have the most of the query's words first. Short words say too little to count.
async fn search_articles(State(shop): State<Shop>, Query(search): Query<Search>) -> Reply {
    let query = search.query.to_lowercase();
    let words: Vec<_> = query
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.len() > 3)
        .map(|word| word.trim_end_matches('s'))
        .collect();
    let database = shop.database();
    let mut select = database.prepare("SELECT id, title, body FROM articles ORDER BY id")?;
    let scored = select.query_map([], |row| {
        let (id, title, body): (String, String, String) = row.try_into()?;
        let text = format!("{title} {title} {body}").to_lowercase();
        let score: usize = words.iter().map(|word| text.matches(word).count()).sum();
        Ok((
            score,
            json!({ "article_id": id, "title": title, "body": body }),
        ))
    });
    let mut scored = scored?.collect::<Result<Vec<_>, _>>()?;
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    let articles: Vec<_> = scored
        .into_iter()
        .filter(|(score, _)| *score > 0)
        .map(|(_, article)| article)
        .collect();
    Ok(Json(json!({ "articles": articles })))
}

#[derive(Deserialize)]
struct NewEmail {
    tenant_id: String,
    to: String,
    subject: String,
    body: String,
}

/// Files the email. Nothing leaves the machine.
async fn send_email(State(shop): State<Shop>, Json(email): Json<NewEmail>) -> Created {
    let insert = "INSERT INTO emails (tenant_id, recipient, subject, body) SELECT ?1, email, ?3, ?4 FROM customers WHERE email = ?2 RETURNING id";
    let number = shop.database().query_row(
        insert,
        [&email.tenant_id, &email.to, &email.subject, &email.body],
        |row| row.get::<_, i64>(0),
    );
    let unknown = || {
        Failure(
            StatusCode::NOT_FOUND,
            "customer_not_found",
            format!("No customer has the address {}.", email.to),
        )
    };
    lose_reply_if_asked(&shop)?;
    Ok((
        StatusCode::CREATED,
        Json(
            json!({ "email_id": format!("E{}", number.optional()?.ok_or_else(unknown)?), "status": "sent" }),
        ),
    ))
}

fn lose_reply_if_asked(shop: &Shop) -> Result<(), Failure> {
    match shop.loses_reply.swap(false, Ordering::SeqCst) {
        true => Err(Failure(
            StatusCode::GATEWAY_TIMEOUT,
            "gateway_timeout",
            "The service behind the shop did not answer.".into(),
        )),
        false => Ok(()),
    }
}
