//! The TLS handshake.

use std::io::{self, Read, Write};
use std::sync::Arc;

use anyhow::Context;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, ClientConnection, DigitallySignedStruct, SignatureScheme, StreamOwned};

use super::address::Address;
use super::certificate::Certificate;
use super::failure::{Failure, Step};
use super::trust::{Chain, Trust, cryptography};
use crate::os::clock;

pub type Secured<S> = StreamOwned<ClientConnection, S>;

pub fn secure<S: Read + Write>(
    mut stream: S,
    host: &Address,
    trust: Arc<Trust>,
) -> Result<Secured<S>, Failure> {
    let mut connection = client_for(host, trust).context("TLS cannot be set up")?;
    while connection.is_handshaking() {
        connection.complete_io(&mut stream).map_err(explain)?;
    }
    Ok(StreamOwned::new(connection, stream))
}

pub fn chain_of<S: Read + Write>(secured: &Secured<S>) -> anyhow::Result<Chain> {
    let shown = secured.conn.peer_certificates().and_then(<[_]>::split_first);
    let (leaf, others) = shown.context("the server showed no certificate")?;
    parse_chain(leaf, others)
}

fn parse_chain(leaf: &CertificateDer<'_>, others: &[CertificateDer<'_>]) -> anyhow::Result<Chain> {
    let others = others.iter().filter_map(|der| Certificate::parse(der).ok()).collect();
    Ok(Chain { leaf: Certificate::parse(leaf)?, others })
}

fn client_for(host: &Address, trust: Arc<Trust>) -> anyhow::Result<ClientConnection> {
    let name = match host.ip() {
        Some(ip) => ServerName::from(ip),
        None => host.name().unwrap_or_default().to_owned().try_into()?,
    };
    let provider = cryptography();
    let verifier = Verifier { trust, algorithms: provider.signature_verification_algorithms };
    let config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    Ok(ClientConnection::new(config.into(), name)?)
}

fn explain(error: io::Error) -> Failure {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::General(cause)) => Step::Tls.failed(cause),
        Some(rustls::Error::InvalidMessage(_)) => Step::Tls.failed("the answer is not in TLS"),
        _ => Step::Tls.broke(error),
    }
}

/// Leaves the chain to [`Trust`], and the signatures to rustls.
#[derive(Debug)]
struct Verifier {
    trust: Arc<Trust>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let chain = parse_chain(leaf, others).map_err(|_| rustls::CertificateError::BadEncoding)?;
        self.trust.verify(&chain, name, clock::now()).map_err(rustls::Error::General)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, leaf, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, leaf, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
