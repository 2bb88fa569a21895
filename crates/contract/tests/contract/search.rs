//! Finding tools by a query.

use std::sync::Arc;

use interlock_contract::{Catalog, Tool};
use interlock_json::Raw;

use crate::outside_data::data;

#[test]
fn names_are_split_words_are_stemmed_and_warnings_attract_nothing() {
    let catalog = super::load(
        "version: 1
tools:
  getHTTPStatus: { <<: &read { effect: read, input: {} }, description: Asks a site. }
  refund_order: { <<: *read, description: { summary: Pays back., when_to_use: A parcel was damaged., do_not_use_for: Invoices. } }
  pasted: { <<: *read, description: 'Lists things. WHEN NOT TO USE: invoices.' }
  forecast: { <<: *read, description: 明日の天気予報, input: { properties: { zip_code: { description: The postal area. } } } }",
    )
    .unwrap();
    let index = catalog.search_index(&catalog.agents["default"]);
    let found = |query| {
        index
            .search(query, 5)
            .iter()
            .map(|tool| tool.name.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let cases = [
        (
            "could you please tell me the http statuses?",
            "getHTTPStatus",
        ),
        ("refunding damages", "refund_order"),
        ("postal zip", "forecast"),
        ("天気を教えて", "forecast"),
        ("pasted", "pasted"),
        ("invoice", ""),
        ("can you help me with it", ""),
    ];
    cases
        .into_iter()
        .for_each(|(query, expected)| assert_eq!(found(query), expected, "{query}"));
}

#[test]
#[ignore = "needs INTERLOCK_TEST_DATA"]
fn the_right_tool_is_among_the_first_five() {
    for (set, least) in [("metatool", 0.60), ("bfcl-live", 0.85)] {
        let [tools, queries] = ["tools.json", "queries.jsonl"]
            .map(|file| std::fs::read_to_string(data(&format!("retrieval/{set}/{file}"))).unwrap());
        let tools = Raw::new(&tools).unwrap().members().unwrap().list("tools");
        let tools = tools.into_iter().map(|tool| {
            Arc::new(
                Tool::wrapping("upstream", tool, Default::default())
                    .unwrap()
                    .0,
            )
        });
        let catalog = Catalog::of_tools(tools, Default::default());
        let index = catalog.search_index(&catalog.agents["default"]);
        let recall = |line: &str| {
            let case = Raw::new(line).unwrap().members().unwrap();
            let (found, relevant) = (
                index.search(&case.string("query").unwrap(), 5),
                case.list("relevant"),
            );
            let hits = relevant
                .iter()
                .filter(|name| found.iter().any(|tool| tool.name == name.string().unwrap()));
            hits.count() as f64 / relevant.len() as f64
        };
        let recall = queries.lines().map(recall).sum::<f64>() / queries.lines().count() as f64;
        println!("recall at 5 on {set}: {recall:.3}");
        assert!(recall >= least, "{set}: {recall}");
    }
}
