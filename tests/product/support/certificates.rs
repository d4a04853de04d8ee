//! Certificates made for one test.

use std::ops::Range;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use time::{Duration, OffsetDateTime};

pub struct Certified {
    params: CertificateParams,
    key: KeyPair,
    certificate: rcgen::Certificate,
}

/// `days` count from now.
fn params(name: &str, days: Range<i64>, is_ca: IsCa) -> CertificateParams {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = OffsetDateTime::now_utc() + Duration::days(days.start);
    params.not_after = OffsetDateTime::now_utc() + Duration::days(days.end);
    params.is_ca = is_ca;
    params
}

const AUTHORITY: IsCa = IsCa::Ca(BasicConstraints::Unconstrained);

impl Certified {
    /// Self-signed, as `openssl req -x509` makes it.
    pub fn root(name: &str, days: Range<i64>) -> Self {
        let (params, key) = (params(name, days, AUTHORITY), KeyPair::generate().unwrap());
        Self { certificate: params.self_signed(&key).unwrap(), params, key }
    }

    pub fn intermediate(&self, name: &str, days: Range<i64>) -> Self {
        self.sign(params(name, days, AUTHORITY))
    }

    pub fn leaf(&self, name: &str, days: Range<i64>) -> Self {
        self.sign(params(name, days, IsCa::NoCa))
    }

    fn sign(&self, params: CertificateParams) -> Self {
        let (key, issuer) =
            (KeyPair::generate().unwrap(), Issuer::from_params(&self.params, &self.key));
        Self { certificate: params.signed_by(&key, &issuer).unwrap(), params, key }
    }

    pub fn pem(&self) -> String {
        self.certificate.pem()
    }

    pub fn key_pem(&self) -> String {
        self.key.serialize_pem()
    }

    /// For a server that shows this certificate, and `others` after it.
    #[allow(deprecated, reason = "it picks ring, as the product does")]
    pub fn shown_with(&self, others: &[&Self]) -> ServerConfig {
        let chain = [&self].into_iter().chain(others).map(|it| it.certificate.der().clone());
        let key = PrivateKeyDer::Pkcs8(self.key.serialize_der().into());
        ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(chain.collect(), key)
            .unwrap()
    }
}
