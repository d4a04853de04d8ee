//! How a command ends.

use std::fmt::Display;
use std::process::ExitCode;

use clap::error::ErrorKind;

pub type Exit = anyhow::Result<ExitCode>;

/// Exits 2, as clap's own errors do.
pub fn wrong_usage(message: impl Display) -> anyhow::Error {
    let message = message.to_string();
    clap::Error::raw(ErrorKind::ValueValidation, crate::base::text::one_line(&message) + "\n")
        .into()
}

pub fn exit_if(failed: bool) -> ExitCode {
    if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
