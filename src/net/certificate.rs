//! What we need to know of a certificate.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, ensure};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use x509_parser::time::ASN1Time;

use crate::moment::{Moment, span};
use crate::os::files::{self, MIB};
use crate::text;

#[derive(Clone, Debug)]
pub struct Certificate {
    pub(super) der: CertificateDer<'static>,
    subject: String,
    issuer: String,
    pub not_before: Moment,
    pub not_after: Moment,
}

impl Certificate {
    pub(super) fn parse(der: &CertificateDer<'_>) -> anyhow::Result<Self> {
        let (_, parsed) = x509_parser::parse_x509_certificate(der)?;
        Ok(Self {
            der: der.clone().into_owned(),
            subject: parsed.subject().to_string(),
            issuer: parsed.issuer().to_string(),
            not_before: moment(parsed.validity().not_before),
            not_after: moment(parsed.validity().not_after),
        })
    }

    /// Those of a PEM file, which has at least one. Keys among them are passed over.
    pub fn read_all(path: &Path) -> anyhow::Result<Vec<Self>> {
        let shown = path.display();
        let bytes = files::read(path, 4 * MIB)?.with_context(|| format!("{shown} is missing"))?;
        let text = text::decode(&bytes);
        // The reader's errors can quote a line, and that may be a line of a key.
        let all = CertificateDer::pem_slice_iter(text.as_bytes())
            .map(|der| Self::parse(&der.ok()?).ok())
            .collect::<Option<Vec<_>>>()
            .with_context(|| format!("{shown} is damaged or cut short"))?;
        ensure!(!all.is_empty(), "{shown} holds no certificate in PEM form");
        Ok(all)
    }

    /// By name only. It checks no signature.
    pub fn issued(&self, other: &Self) -> bool {
        self.subject == other.issuer
    }

    /// What a reason calls it, as a part of the chain of `leaf`.
    pub fn role(&self, leaf: &Self) -> String {
        if self.der == leaf.der {
            "the certificate".to_owned()
        } else {
            format!("the certificate of the authority \"{}\"", self.subject)
        }
    }

    /// Why it does not hold at `now`, as the end of a sentence.
    pub fn out_of_date(&self, now: Moment) -> Option<String> {
        if now < self.not_before {
            Some(format!("is not yet valid: it starts on {}", self.not_before.brief()))
        } else if now > self.not_after {
            let ago = span(now.since(self.not_after));
            Some(format!("expired on {}, {ago} ago", self.not_after.brief()))
        } else {
            None
        }
    }
}

fn moment(time: ASN1Time) -> Moment {
    (UNIX_EPOCH + Duration::from_secs(time.timestamp().try_into().unwrap_or(0))).into()
}
