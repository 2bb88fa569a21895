//! The message in which a program declares its functions.

use interlock_contract::{Application, Function, Location};
use interlock_json::{Json, Members, Object, ObjectWriter, Raw, RawJson};
use interlock_runtime::StartError;

use super::lines::response;

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Fails with what is wrong, and its cure.
pub(super) fn application_of(message: &Members) -> Result<Application, String> {
    let version = message.string("version").unwrap_or_default();
    if version != VERSION {
        let binary = std::env::current_exe().unwrap_or_default();
        return Err(format!(
            "The SDK is version {version:?}, and {} is version {VERSION}. Install both from one package.",
            binary.display()
        ));
    }
    let functions = message.list("functions").into_iter().map(function_of);
    Ok(Application {
        name: message.string("name").unwrap_or("default".into()).into(),
        catalog: message.string("catalog").map(|path| (*path).into()),
        store: message.string("store").map(String::from),
        defaults: object_of(message.given("defaults"), "defaults")?,
        functions: functions.collect::<Result<_, _>>()?,
    })
}

fn function_of(function: Raw<'_>) -> Result<Function, String> {
    let function = function.members().unwrap_or_default();
    let name = function.string("name").unwrap_or_default();
    let file = function.string("file").unwrap_or_default();
    let line = function.count("line").unwrap_or(1);
    Ok(Function {
        contract: object_of(function.get("contract"), &format!("The contract of {name}"))?,
        at: Location::of_line((*file).as_ref(), line),
        name: name.into(),
    })
}

/// An empty one if it is absent.
pub(super) fn object_of(value: Option<Raw<'_>>, what: &str) -> Result<Object, String> {
    match value.map(Raw::parse) {
        None => Ok(Object::default()),
        Some(Ok(Json::Object(object))) => Ok(object),
        Some(Ok(other)) => Err(format!(
            "{what} must be an object, and is {}.",
            other.kind()
        )),
        Some(Err(why)) => Err(format!("{what} cannot be read: {why}.")),
    }
}

/// Faults of the catalog are 422, and all else is 500.
pub(super) fn refusal(declaration: &Members, error: &StartError) -> RawJson {
    let status = match error {
        StartError::Catalog(_) => 422,
        _ => 500,
    };
    let problem = ObjectWriter::new().field("detail", error.to_string());
    response(declaration.count("id"), status, problem)
}
