//! Why a host was not reached. The words hold no part of a URL, which may be a secret.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind};

#[derive(Debug)]
pub enum Failure {
    At(Step, String),
    TimedOut(Step),
    /// The fault is on our side, such as a missing file, and says nothing of the host.
    Ours(anyhow::Error),
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Name,
    Connection,
    Proxy,
    Tls,
    Request,
    Content,
}

impl Step {
    pub fn failed(self, cause: impl Display) -> Failure {
        Failure::At(self, cause.to_string())
    }

    pub fn broke(self, error: io::Error) -> Failure {
        match error.kind() {
            ErrorKind::TimedOut | ErrorKind::WouldBlock => Failure::TimedOut(self),
            ErrorKind::UnexpectedEof => self.failed("the other side hung up too soon"),
            _ => self.failed(error),
        }
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Name => "the name lookup",
            Self::Connection => "the connection",
            Self::Proxy => "the connection through the proxy",
            Self::Tls => "TLS",
            Self::Request => "the request",
            Self::Content => "reading the content",
        })
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(step, cause) => write!(f, "{step} failed: {cause}"),
            Self::TimedOut(step) => write!(f, "{step} timed out"),
            Self::Ours(error) => write!(f, "{error:#}"),
        }
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Ours(error)
    }
}
