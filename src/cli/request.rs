//! The far end of `service/request`: this binary inside a copy of the service.

use std::process::ExitCode;

use anyhow::bail;

use super::Exit;
use super::terminal::say;
use crate::doctor::probe::LookAround;
use crate::environment::Environment;
use crate::install::first_config::TryHost;
use crate::service::checks::Look;
use crate::service::readings::TryChecks;
use crate::service::request::{Envelope, Request};
use crate::service::test_alert::TryChannel;
use crate::service::timer::WhichFiles;

pub fn answer(env: Environment) -> Exit {
    let request: Envelope = serde_json::from_reader(std::io::stdin())?;
    say(match request.name.as_str() {
        Look::NAME => request.answer::<Look>(env),
        LookAround::NAME => request.answer::<LookAround>(env),
        TryChannel::NAME => request.answer::<TryChannel>(env),
        TryChecks::NAME => request.answer::<TryChecks>(env),
        TryHost::NAME => request.answer::<TryHost>(env),
        WhichFiles::NAME => request.answer::<WhichFiles>(env),
        unknown => bail!("there is no request named {unknown}"),
    }?);
    Ok(ExitCode::SUCCESS)
}
