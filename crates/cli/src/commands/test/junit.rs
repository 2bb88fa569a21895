//! Results as JUnit XML, which CI systems show.

use super::play::Played;

pub(super) fn report(played: &[Played]) -> String {
    let case = |(case, failure): &Played| {
        let failure = failure
            .as_ref()
            .map(|why| format!("<failure message=\"{}\"/>", escaped(why)))
            .unwrap_or_default();
        let file = escaped(&case.at.path().to_string_lossy());
        format!(
            "    <testcase classname=\"{file}\" name=\"{}\">{failure}</testcase>\n",
            escaped(&case.name)
        )
    };
    let counts = format!(
        "tests=\"{}\" failures=\"{}\"",
        played.len(),
        played
            .iter()
            .filter(|(_, failure)| failure.is_some())
            .count()
    );
    let cases: String = played.iter().map(case).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite name=\"interlock\" {counts}>\n{cases}  </testsuite>\n</testsuites>\n"
    )
}

fn escaped(text: &str) -> String {
    interlock_json::printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('"', "&quot;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
