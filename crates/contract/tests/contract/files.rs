//! A catalog as people really save it.

use std::path::Path;

use interlock_contract::Catalog;
use interlock_json::{Json, WriteJson};

use crate::{VALID, changed, load, read_tool};

fn digests(path: &Path) -> Vec<String> {
    Catalog::load(path)
        .unwrap_or_else(|faults| panic!("{faults}"))
        .tools
        .values()
        .map(|tool| tool.digest.clone())
        .collect()
}

#[test]
fn encodings_and_line_ends_make_no_difference() {
    let text = changed("Pays.", "|\n      Zahlt für 注文 😀\n      in two lines");
    let utf16 = |unit: fn(u16) -> [u8; 2], text: &str| {
        text.encode_utf16().flat_map(unit).collect::<Vec<_>>()
    };
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let forms = [
        text.clone().into_bytes(),
        windows.clone().into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        format!("# A comment\n---\n{text}\n\n---\n").into_bytes(),
        utf16(u16::to_le_bytes, &windows),
        utf16(u16::to_be_bytes, &text),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my catalog.yaml");
    let loaded = forms.map(|bytes| {
        std::fs::write(&path, bytes)
            .map(|()| digests(&path))
            .unwrap()
    });
    assert!(
        loaded.iter().all(|digests| *digests == loaded[0]),
        "{loaded:?}"
    );

    std::fs::write(&path, b"version: 1\n\n# caf\xe9\n").unwrap();
    assert!(
        Catalog::load(&path)
            .unwrap_err()
            .to_string()
            .contains("catalog.yaml:3: The file is not UTF-8")
    );
}

#[test]
fn json_with_tabs_and_escapes_loads() {
    let text = "{\n\t\"version\":1,\n\t\"tools\":{\"t\":{\"effect\":\"read\",\"description\":\"\\ud83d\\ude00 a\\/b\",\"input\":{\"type\":\"object\"}}}\n}";
    assert_eq!(load(text).unwrap().tools["t"].description.summary, "😀 a/b");
}

#[test]
fn scalars_mean_what_people_mean() {
    let tool = read_tool(
        "version: 1.10, input: { type: object, properties: { a: { enum: [no, 2026-12-25, 007, 10.10, 18446744073709551617, .5, '5', true] } } }",
    );
    assert_eq!(tool.version.as_deref(), Some("1.10"));
    let listed = tool
        .input
        .json()
        .get("properties")
        .and_then(|all| all.get("a")?.get("enum"))
        .map(Json::to_raw)
        .unwrap();
    assert_eq!(
        listed.as_str(),
        r#"["no","2026-12-25","007",10.10,18446744073709551617,0.5,"5",true]"#
    );
}

#[test]
fn anchors_merge_and_a_bomb_is_refused() {
    let merged = changed("  pay:\n", "  pay: &write\n")
        + "  pay_later: { <<: *write, description: Later. }\n";
    let catalog = load(&merged).unwrap();
    assert_eq!(
        (
            catalog.tools["pay_later"].is_write(),
            catalog.tools["pay_later"].description.summary.as_str()
        ),
        (true, "Later.")
    );

    let levels: String = (1..40)
        .map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1))
        .collect();
    assert!(
        load(&format!("a0: &a0 [x]\n{levels}"))
            .unwrap_err()
            .to_string()
            .contains("aliases expand")
    );
    assert!(load(&"[".repeat(100_000)).is_err());
}

#[test]
fn included_files_add_tools_and_own_their_faults() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("odd [name]");
    std::fs::create_dir_all(root.join("tools")).unwrap();
    let write = |name: &str, text: &str| std::fs::write(root.join(name), text).unwrap();
    write(
        "interlock.yaml",
        &format!("{VALID}include: [tools/*.yaml, '*.yaml']"),
    );
    write("tools/.hidden.yaml", "not a catalog");
    write(
        "tools/more.yaml",
        "tools:\n  more: { effect: read, description: More., input: {}, run: { plugin: files } }",
    );
    assert_eq!(digests(&root.join("interlock.yaml")).len(), 3);

    write("tools/twin.yaml", "\ntools:\n  pay: {}");
    let faults = Catalog::load(&root.join("interlock.yaml"))
        .unwrap_err()
        .to_string();
    assert!(
        faults.contains("twin.yaml:3: `pay` is already declared at")
            && faults.contains("interlock.yaml:11"),
        "{faults}"
    );
}

#[test]
fn the_environment_is_read_when_it_is_needed() {
    let store = |text: &str, value: Option<&'static str>| {
        let template = load(&format!("version: 1\nstore: '{text}'"))
            .unwrap()
            .store
            .unwrap();
        template
            .resolve(&|_| value.map(String::from))
            .map_err(|fault| fault.message)
    };
    assert_eq!(
        store("${A}/x-$${B}", Some("${C}")),
        Ok("${C}/x-${B}".into())
    );
    assert_eq!(
        [store("${A:-b}", None), store("${A:-b}", Some(""))],
        [Ok("b".into()), Ok("b".into())]
    );
    assert_eq!(
        store("${A}", None),
        Err("The environment variable A is not set.".into())
    );
}
