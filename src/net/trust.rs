//! Whether a client would accept a chain of certificates, and until when.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::ensure;
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::{ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, RootCertStore};

use super::certificate::Certificate;
use crate::moment::Moment;

#[allow(deprecated, reason = "ring has no post-quantum exchange, but is small and quick to build")]
pub fn cryptography() -> CryptoProvider {
    ring::default_provider()
}

/// The authorities that this machine trusts. They are costly to load, so a run does that at its
/// first handshake, for its checks and its pushes alike.
static ROOTS: LazyLock<Vec<Certificate>> = LazyLock::new(|| {
    let found = rustls_native_certs::load_native_certs().certs;
    found.iter().filter_map(|der| Certificate::parse(der).ok()).collect()
});

#[derive(Debug)]
pub struct Trust {
    authorities: Vec<Certificate>,
}

/// What a server shows.
pub struct Chain {
    pub leaf: Certificate,
    pub others: Vec<Certificate>,
}

impl Trust {
    pub fn new(ca_file: Option<&Path>) -> anyhow::Result<Self> {
        let mut authorities = ca_file.map(Certificate::read_all).transpose()?.unwrap_or_default();
        authorities.extend_from_slice(&ROOTS);
        ensure!(
            !authorities.is_empty(),
            "this machine trusts no certificate authority: install ca-certificates, or set ca_file"
        );
        Ok(Self { authorities })
    }

    pub fn verify(&self, chain: &Chain, name: &ServerName<'_>, now: Moment) -> Result<(), String> {
        if let Some(cause) = chain.leaf.out_of_date(now) {
            return Err(format!("the certificate {cause}"));
        }
        let verified = self.vouches_for(chain, now).and_then(|()| {
            verify_server_name(&ParsedCertificate::try_from(&chain.leaf.der)?, name)
        });
        verified.map_err(|error| self.explain(&error, chain, now))
    }

    /// The certificate whose expiry will end an accepted chain. Servers often send spare ones.
    pub fn first_to_expire<'a>(&'a self, chain: &'a Chain, now: Moment) -> &'a Certificate {
        let before_the_leaf = now..chain.leaf.not_after;
        let all = chain.others.iter().chain(&self.authorities);
        let mut earlier: Vec<_> =
            all.filter(|it| before_the_leaf.contains(&it.not_after)).collect();
        earlier.sort_by_key(|certificate| certificate.not_after);
        let ends_it = |certificate: &&Certificate| {
            self.vouches_for(chain, certificate.not_after.plus(Duration::from_secs(1))).is_err()
        };
        earlier.into_iter().find(ends_it).unwrap_or(&chain.leaf)
    }

    fn vouches_for(&self, chain: &Chain, time: Moment) -> Result<(), rustls::Error> {
        // Unlike curl, rustls ignores an authority's dates, and refuses one that is its own server,
        // as the usual self-signed certificate is.
        let valid = self.authorities.iter().filter(|it| it.out_of_date(time).is_none());
        if valid.clone().any(|authority| authority.der == chain.leaf.der) {
            return Ok(());
        }
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(valid.map(|authority| authority.der.clone()));
        let others: Vec<_> = chain.others.iter().map(|other| other.der.clone()).collect();
        verify_server_cert_signed_by_trust_anchor(
            &ParsedCertificate::try_from(&chain.leaf.der)?,
            &store,
            &others,
            UnixTime::since_unix_epoch(Duration::from_secs(time.unix_seconds())),
            cryptography().signature_verification_algorithms.all,
        )
    }

    fn explain(&self, error: &rustls::Error, chain: &Chain, now: Moment) -> String {
        let rustls::Error::InvalidCertificate(error) = error else { return error.to_string() };
        if let CertificateError::NotValidForNameContext { .. } | CertificateError::NotValidForName =
            error
        {
            return "the certificate is for another name".to_owned();
        }
        let shown = || chain.others.iter().chain([&chain.leaf]);
        let issuers = self.authorities.iter().filter(|it| shown().any(|other| it.issued(other)));
        let lapsed = chain.others.iter().chain(issuers).find_map(|certificate| {
            Some(format!("{} {}", certificate.role(&chain.leaf), certificate.out_of_date(now)?))
        });
        lapsed.unwrap_or_else(|| match error {
            _ if chain.leaf.issued(&chain.leaf) => {
                "the certificate is self-signed, and is trusted only if ca_file has it".to_owned()
            }
            CertificateError::UnknownIssuer => "the certificate's issuer is not trusted: an \
                intermediate is missing, or its authority belongs in ca_file"
                .to_owned(),
            other => format!("the certificate is refused: {other}"),
        })
    }
}
