//! The decisions under a fake clock, from a reading to what each channel has accepted.

mod evidence;
mod expected;
mod flapping;
mod looking;
mod muting;
mod oracle;
mod pauses;
mod routing;
mod rules;
mod telling;
mod upgrade;
mod world;
