use interlock_contract::Lock;
use interlock_json::parse;
use interlock_tooling::lock::{to_text, update};

use crate::load;

const ONE: &str = "version: 1
tools:
  find: &find { effect: read, description: Finds., input: { type: object } }
";

#[test]
fn a_removal_needs_an_exception_and_retires_the_name() {
    let with_one = load(ONE).unwrap();
    let with_two = load(&format!("{ONE}  seek: *find")).unwrap();
    let allowed = ["seek".to_owned()];
    let mut lock = Lock::default();
    update(&mut lock, &with_two, &[], "", 0).unwrap();

    let before = lock.clone();
    assert!(update(&mut lock, &with_one, &[], "", 0).is_err());
    assert_eq!(lock, before);

    update(&mut lock, &with_one, &allowed, "unused", 0).unwrap();
    assert_eq!(lock.retired, allowed);
    assert_eq!(lock.exceptions[0].text("reason"), Some("unused"));
    assert!(update(&mut lock, &with_two, &allowed, "back", 0).is_err());

    let file = parse(&to_text(&lock), 64).unwrap();
    assert_eq!(
        Lock::from_json(&file, "interlock.lock".as_ref()).unwrap(),
        lock
    );
}
