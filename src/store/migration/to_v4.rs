//! From version 3 to version 4.

use serde_json::Value;

pub fn state(_state: &mut Value) -> anyhow::Result<()> {
    Ok(())
}
