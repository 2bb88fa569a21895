//! Sends each call both ways, and shows the two side by side.

use futures_util::future::try_join_all;
use interlock_engine::Status;
use interlock_json::{Raw, WriteJson};
use interlock_support_desk::Shop;
use serde_json::{Value, json};

use super::client::Client;
use super::lenient;
use super::words::{broken, describe, euros};
use crate::failure::Failure;
use crate::screen::{self, BAD, FAINT, STRONG, cell, count, headings, plain, style_of};

pub struct Stage {
    gateway: Client,
    guarded_shop: Shop,
    lenient: Client,
    lenient_shop: Shop,
    run: u32,
    rows: Vec<Row>,
}

struct Row {
    run: u32,
    call: String,
    arguments: String,
    answer: Value,
    /// The gateway's side, then the lenient handler's.
    said: [String; 2],
    refunds: [usize; 2],
}

impl Stage {
    pub fn new(
        gateway: Client,
        guarded_shop: Shop,
        (lenient_shop, lenient_url): (Shop, String),
    ) -> Result<Self, Failure> {
        Ok(Stage {
            gateway,
            guarded_shop,
            lenient: Client::new(&lenient_url, None)?,
            lenient_shop,
            run: 0,
            rows: Vec::new(),
        })
    }

    /// The calls that follow are those of another task.
    pub fn next_run(&mut self) {
        self.run += 1;
    }

    pub fn lose_next_reply(&self) {
        self.guarded_shop.lose_next_reply();
        self.lenient_shop.lose_next_reply();
    }

    /// Has the operator act on the last call.
    pub async fn operate(&mut self, action: &str, what: &str) -> Result<(), Failure> {
        let id = self
            .rows
            .iter()
            .rev()
            .find_map(|row| row.answer["id"].as_str())
            .unwrap_or_default();
        let (_, call) = self
            .gateway
            .send("POST", &format!("/v1/admin/calls/{id}/{action}"), None)
            .await?;
        self.note(
            format!("an operator {what}"),
            "",
            [describe(&call), String::new()],
            call,
        )
    }

    pub async fn finish(&mut self, message: &str) -> Result<(), Failure> {
        let route = format!("/v1/agents/support/runs/{}/finish", self.run);
        let (_, mut verdict) = self
            .gateway
            .send("POST", &route, Some(&json!({ "message": message })))
            .await?;
        let accepted = verdict["accepted"] == true;
        let said = if accepted {
            "accepted".into()
        } else {
            format!(
                "refused    {}",
                verdict["error"]["code"].as_str().unwrap_or_default()
            )
        };
        verdict["status"] = json!(if accepted { "succeeded" } else { "refused" });
        self.note(
            format!("\"{message}\""),
            "",
            [said, "not checked".into()],
            verdict,
        )
    }

    fn note(
        &mut self,
        call: String,
        arguments: &str,
        said: [String; 2],
        answer: Value,
    ) -> Result<(), Failure> {
        let refunds = [
            self.paid(&self.guarded_shop)?.0,
            self.paid(&self.lenient_shop)?.0,
        ];
        self.rows.push(Row {
            run: self.run,
            call,
            arguments: arguments.into(),
            answer,
            said,
            refunds,
        });
        Ok(())
    }

    pub async fn call(&mut self, tool: &str, what: &str, arguments: &str) -> Result<(), Failure> {
        self.call_together(1, tool, what, arguments).await
    }

    pub async fn call_together(
        &mut self,
        times: usize,
        tool: &str,
        what: &str,
        arguments: &str,
    ) -> Result<(), Failure> {
        let request = json!({ "tool": tool, "arguments": arguments, "run": self.run.to_string() });
        let mut answers = try_join_all((0..times).map(|_| {
            self.gateway
                .send("POST", "/v1/agents/support/calls", Some(&request))
        }))
        .await?;
        let handled =
            try_join_all((0..times).map(|_| lenient::handle(&self.lenient, tool, arguments)))
                .await?;
        answers.sort_by_key(|(_, answer)| answer["replayed"] == true);
        let replays = answers
            .iter()
            .filter(|(_, answer)| answer["replayed"] == true)
            .count();
        let answer = answers.swap_remove(0).1;
        let said = match times {
            1 => [describe(&answer), handled.concat()],
            _ => [
                format!("{} sent, {replays} replayed", times - replays),
                format!("{} sent", handled.len()),
            ],
        };
        self.note(format!("{tool} {what}"), arguments, said, answer)
    }

    /// How many refunds the shop has made, and their sum.
    fn paid(&self, shop: &Shop) -> Result<(usize, i64), Failure> {
        let refunds = shop.refunds().map_err(broken)?;
        Ok((
            refunds.len(),
            refunds.iter().map(|refund| refund.cents).sum(),
        ))
    }

    pub fn show(&self, as_json: bool) -> Result<(), Failure> {
        if as_json {
            let row = |row: &Row| json!({ "call": row.call, "arguments": row.arguments, "answer": row.answer, "refunds": row.refunds[0], "lenient": { "did": row.said[1], "refunds": row.refunds[1] } });
            screen::emit(
                &Raw::new(
                    &json!({ "steps": self.rows.iter().map(row).collect::<Vec<_>>() }).to_string(),
                )
                .map_err(broken)?
                .to_raw(),
            );
            return Ok(());
        }
        screen::say(format!(
            "{STRONG}The same calls, to two copies of a shop.{STRONG:#} {FAINT}# is the number of refunds in each shop's own database.{FAINT:#}\n"
        ));
        let mut rows = vec![headings(&[
            "RUN",
            "CALL",
            "THROUGH INTERLOCK",
            " #",
            "LENIENT HANDLER",
            " #",
        ])];
        let (mut before, mut last_run) = ([0, 0], 0);
        for Row {
            run,
            call,
            answer,
            said,
            refunds,
            ..
        } in &self.rows
        {
            let style = answer["status"]
                .as_str()
                .and_then(Status::from_name)
                .map(style_of)
                .unwrap_or_default();
            let harm = if refunds[1] - before[1] > refunds[0].saturating_sub(before[0]) {
                BAD
            } else {
                Default::default()
            };
            rows.push(vec![
                cell(
                    if *run == last_run {
                        String::new()
                    } else {
                        run.to_string()
                    },
                    FAINT,
                ),
                plain(call),
                cell(&said[0], style),
                plain(format!("{:2}", refunds[0])),
                cell(&said[1], harm),
                cell(format!("{:2}", refunds[1]), harm),
            ]);
            (before, last_run) = (*refunds, *run);
        }
        screen::table(rows);
        let total = |shop| {
            self.paid(shop).map(|(refunds, cents)| {
                format!("{} for {}", count(refunds, "refund"), euros(cents))
            })
        };
        screen::say(format!(
            "\nThrough Interlock: {STRONG}{}{STRONG:#}. With the lenient handler: {BAD}{}{BAD:#}.",
            total(&self.guarded_shop)?,
            total(&self.lenient_shop)?
        ));
        screen::say(format!(
            "{FAINT}Next: `interlock demo --serve` to make calls of your own, or `interlock init` to start a catalog.{FAINT:#}"
        ));
        Ok(())
    }
}
