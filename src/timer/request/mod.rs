//! Service requests: doing something as the timer's service would. The service has another PATH,
//! other variables and no ssh agent, and it ends what a command leaves running, so what works in a
//! shell proves little.
//!
//! A [`Request`] goes as JSON to this same binary, in a short-lived copy of the service.

mod unit;

use anyhow::{Context, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::unit::PREFIX;
use super::channels::InspectChannels;
use super::checks::RunChecks;
use super::dry_run::RunDry;
use super::test_alert::TryChannel;
use super::{Timer, WhichFiles};
use crate::base::debug;
use crate::config::{Caller, Setup, TimerSettings};
use crate::sys::environment::{Environment, Settings};
use crate::timer;

pub(super) const NO_MANAGER: &str = "no user manager answers";

pub trait Request: Serialize + DeserializeOwned {
    const NAME: &str;
    type Answer: Serialize + DeserializeOwned;

    /// Carries out the request in this process.
    fn answer(&self, setup: &Setup) -> Self::Answer;
}

/// A request on its way, with the settings that are to replace the service's own.
#[derive(Serialize, Deserialize)]
struct Envelope {
    name: String,
    request: serde_json::Value,
    settings: Option<Settings>,
    is_verbose: bool,
}

/// The far end, inside the unit: gives the JSON answer to the request in `input`.
pub fn serve(input: impl std::io::Read, env: &Environment) -> anyhow::Result<String> {
    let envelope: Envelope = serde_json::from_reader(input)?;
    debug::start(envelope.is_verbose);
    match envelope.name.as_str() {
        InspectChannels::NAME => envelope.answer::<InspectChannels>(env),
        RunChecks::NAME => envelope.answer::<RunChecks>(env),
        RunDry::NAME => envelope.answer::<RunDry>(env),
        TryChannel::NAME => envelope.answer::<TryChannel>(env),
        WhichFiles::NAME => envelope.answer::<WhichFiles>(env),
        unknown => bail!("there is no request named {unknown}"),
    }
}

impl Envelope {
    fn answer<R: Request>(self, env: &Environment) -> anyhow::Result<String> {
        let request: R = serde_json::from_value(self.request)?;
        let mut settings = env.settings();
        if let Some(sent) = self.settings {
            let paths = sent.paths();
            settings.variables.extend(sent.variables);
            settings = Settings::new(settings.variables, paths);
        }
        let setup = Setup::new(env, Caller::AsTimer(settings));
        Ok(serde_json::to_string(&request.answer(&setup))?)
    }
}

/// Has the timer's service answer. It gives `None` if no timer watches the state of `setup`.
pub(super) fn ask_timer<R: Request>(
    setup: &Setup,
    timer: Option<&Timer>,
    request: &R,
) -> Option<anyhow::Result<R::Answer>> {
    let (env, ours) = (&setup.env, setup.settings.paths());
    let of_timer = TimerSettings::read(&env.home).map_or_else(|| ours.clone(), |timer| timer.paths);
    let is_installed = match timer {
        Some(timer) => timer.is_installed(),
        None => timer::are_enabled(&timer::usual_folder(env)),
    };
    (is_installed && of_timer.state_folder == ours.state_folder).then(|| {
        ensure!(of_timer == ours, "the timer uses another config");
        timer.context(NO_MANAGER)?.ask_as_is(request)
    })
}

impl Timer {
    /// The request uses the config and the state of `settings`, even if the timer has others.
    pub fn ask<R: Request>(&self, settings: &Settings, request: &R) -> anyhow::Result<R::Answer> {
        self.send(request, Some(settings.clone()))
    }

    /// The request uses the timer's own config, state and variables.
    pub fn ask_as_is<R: Request>(&self, request: &R) -> anyhow::Result<R::Answer> {
        self.send(request, None)
    }

    fn send<R: Request>(
        &self,
        request: &R,
        settings: Option<Settings>,
    ) -> anyhow::Result<R::Answer> {
        let (name, request) = (R::NAME.to_owned(), serde_json::to_value(request)?);
        log::debug!("sending the request `{name}` to a copy of the service");
        let is_verbose = log::log_enabled!(log::Level::Debug);
        let input = serde_json::to_vec(&Envelope { name, request, settings, is_verbose })?;
        let answer = unit::run(self, &input)?;
        serde_json::from_slice(&answer).context("the unit's answer cannot be read")
    }
}
