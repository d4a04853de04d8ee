//! From version 2 to version 3, in which a check's fields are grouped into named states,
//! each part has a verdict and a reason, and a run has a time under watch.

use serde_json::{Value, json};

pub fn state(state: &mut Value) -> anyhow::Result<()> {
    start_watch_time(state);
    values_at(state, "/checks").for_each(|old| *old = record(old));
    for ledger in values_at(state, "/ledgers") {
        values_at(ledger, "/heard").filter_map(|it| it.get_mut("trouble")).for_each(widen_parts);
        rename(ledger, "heard", "last_sent");
        ledger.get_mut("retry").into_iter().for_each(|retry| rename(retry, "news", "digest"));
    }
    values_at(state, "/escalation/checks").for_each(widen_parts);
    values_at(state, "/escalation/shown").for_each(widen_parts);
    let outcomes = values_at(state, "/escalation/outcomes");
    outcomes.filter_map(|outcome| outcome.get_mut("raised")).for_each(widen_parts);
    Ok(())
}

/// `attention_owned` has parts too, and went to its version 2 for them.
pub fn slot_claim(claim: &mut Value) -> anyhow::Result<()> {
    values_at(claim, "/checks").for_each(widen_parts);
    Ok(())
}

/// `last_run` has the stamp of a run too, and went to its version 2 for the time under watch.
pub fn last_run(last_run: &mut Value) -> anyhow::Result<()> {
    start_watch_time(last_run);
    Ok(())
}

fn start_watch_time(document: &mut Value) {
    if let Some(run) = document["run"].as_object_mut() {
        run.insert("watched".to_owned(), 0.into());
    }
}

fn values_at<'a>(value: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> {
    let object = value.pointer_mut(pointer).and_then(Value::as_object_mut);
    object.into_iter().flat_map(|object| object.values_mut())
}

fn rename(object: &mut Value, old: &str, new: &str) {
    if let Some(value) = object.as_object_mut().and_then(|fields| fields.remove(old)) {
        object[new] = value;
    }
}

/// Only the parts' names were stored. Until the next reading, each has its check's verdict.
fn widen_parts(trouble: &mut Value) {
    let Some(names) = trouble["parts"].as_array() else { return };
    let part = |name| json!({"verdict": trouble["verdict"], "reason": format!("{name} failed")});
    let parts = names.iter().filter_map(Value::as_str).map(|name| (name, part(name))).collect();
    trouble["parts"] = parts;
}

fn trouble(verdict: &Value, parts: &Value, unchecked: bool) -> Value {
    let mut trouble = json!({"verdict": verdict, "parts": parts, "unchecked": unchecked});
    widen_parts(&mut trouble);
    trouble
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
        "memo": memo(old),
    })
}

/// Version 2 knew only by these words that a host had never had a trackt.
fn memo(old: &Value) -> Value {
    const NO_TRACKT: &str = "trackt was not found on PATH or in ~/trackt-watch, and there is no \
         config. Add a check, such as: trackt-health add disk --disk ~";
    if old["memo"].is_null() && old["reasons"] == json!([NO_TRACKT]) {
        return json!({"trackt": {"never_found": {"reasons": old["reasons"]}}});
    }
    old["memo"].clone()
}

fn status(old: &Value) -> Value {
    if old["verdict"] == "OK" {
        return json!(if old["basis"] == "nothing" { "unknown" } else { "ok" });
    }
    let trouble = trouble(&old["verdict"], &old["parts"], old["basis"] == "skipping");
    json!({"bad": {"trouble": trouble, "reasons": old["reasons"], "streak": old["streak"]}})
}

fn episode(old: &Value) -> Value {
    let (spell, counted) = (&old["spell"], &old["trouble"]);
    let at = |verdict| trouble(verdict, &counted["parts"], counted["unchecked"] == true);
    let ack = old["acked"].is_string().then(|| json!({"covers": at(&old["acked"])}));
    let alert =
        json!({"trouble": at(&counted["verdict"]), "escalated": old["escalated"], "ack": ack});
    let phase = match &old["flapping"] {
        Value::Null if counted["verdict"] == "OK" => json!("recovered"),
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
