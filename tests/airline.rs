//! The airline example, and recorded runs played through it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use interlock_contract::{Catalog, source};
use interlock_json::Json;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Project, Scripted, Seen, in_repository, outside_data, reply, verdict};

/// The airline's data, and what it is to answer to the next write.
#[derive(Default)]
struct World {
    data: Value,
    next_reply: String,
}

fn example() -> Project {
    let path = in_repository("examples/airline/interlock.yaml");
    Project::with_catalog(&std::fs::read_to_string(path).unwrap())
}

#[tokio::test]
async fn the_examples_pass_the_strict_check_and_their_scenarios() {
    let project = Project::empty();
    for (example, commands) in [("airline", 2), ("support-desk", 2), ("gitea", 1)] {
        let catalog = in_repository(&format!("examples/{example}/interlock.yaml"));
        for command in &[&["check", "--strict"][..], &["test"]][..commands] {
            let ran = project
                .run(&[command, &["--catalog", &catalog][..]].concat())
                .await;
            assert_eq!(ran.status, 0, "{example}: {}{}", ran.stdout, ran.stderr);
        }
    }
}

#[test]
fn no_expression_is_longer_than_200_characters() {
    fn longest(value: &Json) -> usize {
        match value {
            Json::String(text) => text.len(),
            Json::Array(items) => items.iter().map(longest).max().unwrap_or(0),
            Json::Object(members) => members
                .members()
                .iter()
                .map(|(_, one)| longest(one))
                .max()
                .unwrap_or(0),
            _ => 0,
        }
    }
    let path = in_repository("examples/airline/interlock.yaml");
    assert_eq!(Catalog::load(path.as_ref()).unwrap().tools.len(), 9);
    assert!(longest(&source::load_value(path.as_ref()).unwrap()) <= 200);
}

#[tokio::test]
#[ignore = "needs INTERLOCK_TEST_DATA"]
async fn recorded_runs_lose_many_wrong_writes_and_no_right_one() {
    let read =
        |name: &str| std::fs::read_to_string(outside_data(&format!("airline/{name}"))).unwrap();
    let start: Value = serde_json::from_str(&read("database.json")).unwrap();
    let world = Arc::new(Mutex::new(World::default()));
    let seen_by_backend = world.clone();
    let backend =
        Scripted::start(move |request| answer(&seen_by_backend.lock().unwrap(), request)).await;
    let project = example().with_env("AIRLINE_URL", &backend.url);
    let gateway = project.serve().await;
    let mut counts = BTreeMap::<_, usize>::new();
    let mut live = BTreeMap::<_, Vec<_>>::new();
    for run in read("runs.jsonl").lines() {
        let run: Value = serde_json::from_str(run).unwrap();
        let id = run["id"].as_str().unwrap();
        world.lock().unwrap().data = start.clone();
        for call in run["calls"].as_array().unwrap() {
            let [tool, label, recorded] =
                ["tool", "label", "reply"].map(|key| call[key].as_str().unwrap());
            world.lock().unwrap().next_reply = recorded.into();
            let headers = [("Interlock-Tenant", id), ("Interlock-Run", id)];
            let answer = gateway
                .call_with(&headers, "default", tool, &call["arguments"].to_string())
                .await;
            let is_stopped = answer["status"] == "refused" || answer["status"] == "pending";
            assert!(
                label != "right" || verdict(&answer) == "succeeded",
                "{id}: {answer}"
            );
            live.entry(id.to_owned()).or_default().push(answer.clone());
            println!("{id} {tool} {label}: {}", answer["error"]["message"]);
            *counts.entry((label.to_owned(), is_stopped)).or_default() += 1;
            if label == "right" || label == "wrong" {
                follow_recording(&mut world.lock().unwrap(), recorded);
            }
        }
    }
    let count = |label: &str, is_stopped| {
        counts
            .get(&(label.to_owned(), is_stopped))
            .copied()
            .unwrap_or(0)
    };
    assert_eq!((count("right", true), count("right", false)), (0, 41));
    assert_eq!((count("wrong", true), count("wrong", false)), (13, 20));
    assert_backtest_agrees(&project, &live).await;
}

/// Up to each run's first refusal, after which the two have different histories.
async fn assert_backtest_agrees(project: &Project, live: &BTreeMap<String, Vec<Value>>) {
    let report = project
        .json(&["backtest", &outside_data("airline/transcripts.jsonl")])
        .await;
    let mut compared = BTreeMap::<_, usize>::new();
    for call in report["calls"].as_array().unwrap() {
        let answers = &live[call["run"].as_str().unwrap()];
        let (earlier, answer) = answers.split_at(call["index"].as_u64().unwrap() as usize);
        if earlier.iter().any(|answer| answer["status"] == "refused") {
            continue;
        }
        let verdict = match answer[0]["status"].as_str().unwrap() {
            _ if call["verdict"] == "undecided" => "undecided",
            _ if answer[0]["replayed"] == true => "replayed",
            "refused" => "refused",
            "pending" => "gated",
            _ => "allowed",
        };
        assert_eq!(call["verdict"], verdict, "{call} {}", answer[0]);
        *compared.entry(verdict).or_default() += 1;
    }
    println!("{compared:?}");
    assert!(
        compared["refused"] > 0 && compared["allowed"] > 4 * compared["undecided"],
        "{compared:?}"
    );
}

fn answer(world: &World, request: &Seen) -> axum::response::Response {
    let arguments: Value = serde_json::from_str(&request.body).unwrap();
    let argument = |name: &str| arguments[name].as_str().unwrap();
    let found = match request.line.trim_start_matches("POST /") {
        "get_user_details" => world.data["users"][argument("user_id")].clone(),
        "get_reservation_details" => {
            moved_to_today(&world.data["reservations"][argument("reservation_id")])
        }
        "get_flight" => {
            let flight = &world.data["flights"][argument("flight_number")];
            let day = flight["dates"].get(argument("date"));
            day.map_or(Value::Null, |day| {
                json!({
                    "flight_number": flight["flight_number"], "date": argument("date"),
                    "origin": flight["origin"], "destination": flight["destination"], "status": day["status"],
                })
            })
        }
        _ if world.next_reply.starts_with("Error") => {
            return json_reply(422, &json!({ "error": world.next_reply }));
        }
        _ => serde_json::from_str(&world.next_reply)
            .unwrap_or(json!({ "message": world.next_reply })),
    };
    json_reply(if found.is_null() { 404 } else { 200 }, &found)
}

fn json_reply(status: u16, body: &Value) -> axum::response::Response {
    reply(
        status,
        &[("content-type", "application/json")],
        body.to_string(),
    )
}

/// The reservation is as old now as it was when the runs were recorded.
fn moved_to_today(reservation: &Value) -> Value {
    let mut reservation = reservation.clone();
    if let Some(created_at) = reservation.get_mut("created_at") {
        let recorded: Timestamp = "2024-05-15T15:00:00Z".parse().unwrap();
        let since =
            SignedDuration::from_millis(interlock_runtime::now() - recorded.as_millisecond());
        let created: Timestamp = format!("{}Z", created_at.as_str().unwrap())
            .parse()
            .unwrap();
        *created_at = (created + since).to_string().into();
    }
    reservation
}

/// After each write, stopped or not, the reservation is as its recorded reply says.
fn follow_recording(world: &mut World, recorded: &str) {
    if let Ok(reservation @ Value::Object(_)) = serde_json::from_str(recorded) {
        let id = reservation["reservation_id"].as_str().unwrap().to_owned();
        world.data["reservations"][id] = reservation;
    }
}
