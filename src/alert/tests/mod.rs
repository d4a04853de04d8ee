//! The decisions under a fake clock, from a reading to what each channel has accepted.

mod digests;
mod evidence;
mod expected;
mod flapping;
mod inhibition;
mod muting;
mod notifying;
mod oracle;
mod parts;
mod routing;
mod rules;
mod upgrade;
mod wording;
mod world;
