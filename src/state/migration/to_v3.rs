//! From version 2 to version 3, in which a check's fields are grouped into named states.

use anyhow::Context;
use serde_json::{Value, json};

pub fn state(state: &mut Value) -> anyhow::Result<()> {
    let checks = state["checks"].as_object_mut().context("`checks` is no object")?;
    checks.values_mut().for_each(|old| *old = record(old));
    Ok(())
}

fn record(old: &Value) -> Value {
    let watch = match (&old["paused_since"], &old["skipped"]) {
        (Value::Null, Value::Null) => json!("observed"),
        (Value::Null, skipped) => json!({"skipped": skipped}),
        (since, skipped) => json!({"paused": {"since": since, "skipped": skipped}}),
    };
    json!({
        "revision": old["looks"],
        "alert": old["alert"],
        "watch": watch,
        "confirmed": {
            "status": status(old),
            "since": old["since"],
            "pending": old["pending"],
            "outage": old["outage"],
        },
        "flap_signs": {"transitions": old["transitions"], "unconfirmed": old["unconfirmed"]},
        "episode": old["spell"].is_object().then(|| episode(old)),
        "memo": old["memo"],
    })
}

fn status(old: &Value) -> Value {
    if old["verdict"] == "OK" {
        return json!(if old["basis"] == "nothing" { "unknown" } else { "ok" });
    }
    let unchecked = old["basis"] == "skipping";
    let trouble = json!({"verdict": old["verdict"], "parts": old["parts"], "unchecked": unchecked});
    json!({"bad": {"trouble": trouble, "reasons": old["reasons"], "streak": old["streak"]}})
}

fn episode(old: &Value) -> Value {
    let (spell, trouble) = (&old["spell"], &old["trouble"]);
    let covers = json!({"verdict": old["acked"], "parts": trouble["parts"], "unchecked": trouble["unchecked"]});
    let ack = old["acked"].is_string().then(|| json!({"covers": covers}));
    let alert = json!({"trouble": trouble, "escalated": old["escalated"], "ack": ack});
    let phase = match &old["flapping"] {
        Value::Null if trouble["verdict"] == "OK" => json!("recovered"),
        Value::Null => json!({"firing": alert}),
        flapping => json!({"flapping": {"alert": alert, "flapping": flapping}}),
    };
    json!({
        "phase": phase,
        "outages": spell["outages"],
        "flappings": spell["flappings"],
        "budget": spell["changes"],
        "worst": spell["worst"],
        "cause": spell["cause"],
        "ok_since": spell["ok_since"],
    })
}
