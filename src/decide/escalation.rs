//! Which checks belong in the attention file.

use super::flapping;
use crate::config::Policy;
use crate::state::Record;

pub(super) fn update(record: &mut Record, policy: Policy, may_raise: bool) {
    let Some(threshold) = policy.escalate_after.filter(|_| policy.alert && record.in_trouble())
    else {
        record.escalated = false;
        return;
    };
    let due =
        (record.streak >= threshold && record.pending.is_none()) || flapping::persists(record);
    record.escalated |= due && may_raise;
}
