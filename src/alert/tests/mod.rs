//! The decisions under a fake clock, from a reading to what each channel has accepted.

mod evidence;
mod expected;
mod flapping;
mod manual_checks;
mod muting;
mod notifying;
mod oracle;
mod parts;
mod pauses;
mod routing;
mod rules;
mod sleep;
mod upgrade;
mod wording;
mod world;
