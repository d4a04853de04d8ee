//! Job records of earlier versions.

use serde_json::{Value, json};

/// Version 1 kept no past runs, so what is learnt from them starts afresh.
pub fn to_v2(record: &mut Value) -> anyhow::Result<()> {
    anyhow::ensure!(record["flags"].is_object(), "it has no flags");
    for limit in ["max_age", "max_runtime"] {
        let stored = record["flags"][limit].take();
        record["flags"][limit] =
            if stored.is_null() { json!("not_given") } else { json!({ "is": stored }) };
    }
    let was_refused = record["flags_were_refused"] == true;
    record["refused_flags"] =
        json!(Vec::from_iter(was_refused.then_some("its next call will say which")));
    // What was a failure stays one, even if `allow_failures` is set before the next run.
    record["has_bad_report"] = json!(record["failures"] != json!([]));
    // Only a report ends in the instant of its start, and has no exit status for a reason.
    let success = &record["last_success"];
    let has_status = success["reasons"][0].as_str().is_some_and(|it| it.starts_with("exit "));
    let was_reported = success.is_object() && success["started"] == success["ended"] && !has_status;
    record["was_wrapped"] = json!(!was_reported || record["running"] != json!([]));
    record["history"] = json!({});
    Ok(())
}
