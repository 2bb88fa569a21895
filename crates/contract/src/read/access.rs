//! `auth`, `cors` and `webhook`.

use indexmap::IndexMap;

use super::address::web_address;
use crate::access::{Auth, Holder, Jwt, Key, Oidc, Webhook};
use crate::agent::Agent;
use crate::digest::Digest;
use crate::event_type::EventType;
use crate::source::{Fields, Setting};
use crate::template::Template;

pub(super) fn auth(setting: Setting, agents: &IndexMap<String, Agent>) -> Option<Auth> {
    let fields = setting.fields(&[
        "keys",
        "jwt",
        "operators",
        "oidc",
        "monitors",
        "public_urls",
    ])?;
    if fields.items("keys").is_empty() && fields.get("jwt").is_none() {
        setting.name_fault(
            "With this `auth`, nobody could make a call.",
            "Add `keys` or `jwt`. `interlock keys new` makes a key.",
        );
    }
    let caller = |item: &Setting| {
        let fields = item.fields(&["name", "sha256", "tenant", "agents", "delegate"])?;
        let agent = |item: &Setting| {
            let name = item.text()?;
            if !agents.contains_key(name) {
                item.unknown_name("an agent", name, agents.keys().map(String::as_str));
            }
            Some(name.to_owned())
        };
        let agents = fields
            .get("agents")
            .map(|named| named.items().iter().filter_map(agent).collect());
        key(
            &fields,
            Holder::Caller {
                tenant: fields.get("tenant").and_then(|tenant| tenant.template()),
                is_delegate: fields.get("delegate").and_then(|flag| flag.boolean()) == Some(true),
                agents,
            },
        )
    };
    let mut keys: Vec<_> = fields.items("keys").iter().filter_map(caller).collect();
    keys.extend(fields.items("operators").iter().filter_map(operator));
    let monitor = |item: &Setting| key(&item.fields(&["name", "sha256"])?, Holder::Monitor);
    keys.extend(fields.items("monitors").iter().filter_map(monitor));
    let public_urls = fields
        .items("public_urls")
        .iter()
        .filter_map(Setting::template)
        .collect();
    Some(Auth {
        keys,
        jwt: fields.get("jwt").and_then(jwt),
        oidc: fields.get("oidc").and_then(oidc),
        public_urls,
    })
}

fn operator(item: &Setting) -> Option<Key> {
    let fields = item.fields(&["name", "sha256", "groups", "tenants"])?;
    let holder = Holder::Operator {
        groups: fields.texts("groups"),
        tenants: fields.some_texts("tenants"),
    };
    key(&fields, holder)
}

fn oidc(setting: Setting) -> Option<Oidc> {
    let fields = setting.fields(&[
        "issuer",
        "client_id",
        "client_secret",
        "scopes",
        "groups_claim",
        "tenants_claim",
        "operators",
    ])?;
    let [issuer, client_id] = ["issuer", "client_id"]
        .map(|key| fields.required(key, "Take it from your identity provider's settings."));
    fields.required("operators", "List the groups whose members may sign in.");
    let [groups_claim, tenants_claim] =
        ["groups_claim", "tenants_claim"].map(|key| fields.get(key)?.prose());
    Some(Oidc {
        client_secret: fields
            .get("client_secret")
            .and_then(|secret| secret.template()),
        scopes: fields.get("scopes").map(|_| fields.texts("scopes")),
        groups_claim: groups_claim.unwrap_or_else(|| "groups".into()),
        tenants_claim,
        operators: fields.some_texts("operators")?,
        issuer: web_address(&issuer?)?,
        client_id: client_id?.template()?,
    })
}

fn key(fields: &Fields, holder: Holder) -> Option<Key> {
    let name = fields.required("name", "Say whose key it is.");
    let hash = fields.required(
        "sha256",
        "Add the key's hash, which `interlock keys new` prints.",
    )?;
    let sha256 = hash.template()?;
    if sha256
        .constant()
        .is_some_and(|text| Digest::from_hex(&text).is_none())
    {
        hash.fault(
            "This is not a SHA-256 hash.",
            "Write the 64 hex digits of the key's hash, and never the key itself.",
        );
    }
    Some(Key {
        name: name?.prose()?,
        sha256,
        holder,
    })
}

fn jwt(setting: Setting) -> Option<Jwt> {
    let fields = setting.fields(&[
        "issuer",
        "audience",
        "jwks_url",
        "tenant_claim",
        "agents_claim",
    ])?;
    let [issuer, audience, jwks_url] = ["issuer", "audience", "jwks_url"].map(|key| {
        fields
            .required(key, "Take it from your identity provider's settings.")?
            .template()
    });
    let [tenant_claim, agents_claim] =
        ["tenant_claim", "agents_claim"].map(|key| fields.get(key)?.prose());
    Some(Jwt {
        issuer: issuer?,
        audience: audience?,
        jwks_url: jwks_url?,
        tenant_claim,
        agents_claim,
    })
}

pub(super) fn cors(setting: Setting) -> Option<Vec<Template>> {
    let fields = setting.fields(&["origins"])?;
    let origins = fields.required("origins", "List them, such as [https://app.example].")?;
    Some(
        origins
            .items()
            .iter()
            .filter_map(Setting::template)
            .collect(),
    )
}

pub(super) fn webhook(setting: Setting) -> Option<Webhook> {
    let fields = setting.fields(&["url", "secret", "events"])?;
    let events = fields.get("events").and_then(event_types);
    let url = fields
        .required("url", "Say where to post.")
        .and_then(|url| url.template());
    let secret = fields
        .required("secret", "Add one to sign with, such as ${WEBHOOK_SECRET}.")?
        .template()?;
    Some(Webhook {
        url: url?,
        secret,
        events: events.unwrap_or(EventType::NEEDING_A_PERSON.into()),
    })
}

fn event_types(setting: Setting) -> Option<Vec<EventType>> {
    let names = EventType::ALL.map(|kind| (kind.name(), kind));
    let items = setting.items();
    if items.is_empty() {
        return setting.expected("at least one type of event, such as call.pending");
    }
    items.iter().map(|item| item.choice(&names)).collect()
}
