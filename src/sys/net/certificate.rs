//! What we need to know of a certificate.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, ensure};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use x509_parser::extensions::GeneralName;
use x509_parser::time::ASN1Time;

use crate::base::moment::{Moment, span};
use crate::base::text;
use crate::sys::files::{self, MIB};

const PEM_START: &str = "-----BEGIN CERTIFICATE-----";

#[derive(Clone, Debug)]
pub struct Certificate {
    pub(super) der: CertificateDer<'static>,
    subject: String,
    issuer: String,
    is_authority: bool,
    /// Its subject alternative names, if it has any.
    pub(super) names: Option<Vec<String>>,
    pub not_before: Moment,
    pub not_after: Moment,
}

impl Certificate {
    pub(super) fn parse(der: &CertificateDer<'_>) -> anyhow::Result<Self> {
        let (_, parsed) = x509_parser::parse_x509_certificate(der)?;
        let names = parsed.subject_alternative_name().ok().flatten();
        Ok(Self {
            is_authority: parsed.is_ca(),
            names: names.map(|it| it.value.general_names.iter().filter_map(host_name).collect()),
            der: der.clone().into_owned(),
            subject: parsed.subject().to_string(),
            issuer: parsed.issuer().to_string(),
            not_before: moment(parsed.validity().not_before),
            not_after: moment(parsed.validity().not_after),
        })
    }

    /// Those of a PEM or DER file, which has at least one. Keys among them are passed over.
    pub fn read_all(path: &Path) -> anyhow::Result<Vec<Self>> {
        let shown = path.display();
        let bytes = files::read(path, 4 * MIB)?.with_context(|| format!("{shown} is missing"))?;
        if let Ok(only) = Self::parse(&bytes.as_slice().into()) {
            return Ok(vec![only]);
        }
        let text = text::decode(&bytes);
        // The reader is given certificates alone, since it fails on an encrypted key. Its errors are
        // dropped, since they can quote a line of a key.
        let all = text
            .match_indices(PEM_START)
            .filter(|(at, _)| text[..*at].rsplit(['\n', '\r']).next() == Some(""))
            .map(|(at, _)| CertificateDer::from_pem_slice(&text.as_bytes()[at..]).ok())
            .map(|der| Self::parse(&der?).ok())
            .collect::<Option<Vec<_>>>()
            .with_context(|| format!("{shown} is damaged or cut short"))?;
        ensure!(!all.is_empty(), "{shown} holds no certificate in PEM or DER form");
        Ok(all)
    }

    /// The one that a server would show as its own, wherever it stands among `all`.
    pub fn leaf_among(all: &[Self]) -> Option<&Self> {
        let issued_another = |it: &Self| all.iter().any(|c| c.der != it.der && it.issued(c));
        all.iter().min_by_key(|it| (it.is_authority, issued_another(it)))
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

fn host_name(name: &GeneralName<'_>) -> Option<String> {
    match name {
        GeneralName::DNSName(name) => Some((*name).to_owned()),
        _ => None,
    }
}

fn moment(time: ASN1Time) -> Moment {
    (UNIX_EPOCH + Duration::from_secs(time.timestamp().try_into().unwrap_or(0))).into()
}
