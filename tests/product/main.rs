//! Tests of the real binary. Each has a home folder and a bus of its own.

mod attention;
mod commands;
mod config;
mod crashes;
mod doctor;
mod editing;
mod formats;
mod full_disk;
mod gates;
mod history;
mod hooks;
mod install;
mod manual;
mod metrics;
mod muting;
mod packaging;
mod probes;
mod promises;
mod service;
mod state;
mod status;
mod support;
mod tiers;
mod timer;
mod toast;
mod writers;
