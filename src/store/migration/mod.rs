//! The steps that bring an older `state.json` up to date. They name no type of today's model, so
//! that they stay right when it changes.

pub mod to_v2;
pub mod to_v3;
pub mod to_v4;
mod to_v4_alerts;
