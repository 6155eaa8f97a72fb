//! Which certificates of a server are believed.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    ClientConfig, DigitallySignedStruct, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use rustls_platform_verifier::Verifier;

use crate::{Error, Result};

pub const CA_VARIABLE: &str = "JOBDECK_CA";

/// What is trusted besides the system's authorities and the certificates in the file that `JOBDECK_CA` names. Each
/// certificate may be an authority's, or the server's own.
#[derive(Clone, Debug, Default)]
pub enum Trust {
    #[default]
    Nothing,
    /// As a join token carries them.
    Pem(String),
    /// The file in which a server on this machine keeps its present certificate.
    OwnServer(PathBuf),
}

#[derive(Debug)]
struct Judge {
    trust: Trust,
    named: Vec<CertificateDer<'static>>,
    provider: Arc<CryptoProvider>,
}

impl Trust {
    /// The text of a file of certificates.
    pub fn read(path: &Path) -> io::Result<String> {
        let text = String::from_utf8_lossy(&fs::read(path)?).trim_start_matches('\u{feff}').to_owned();
        let is_empty = certificates(text.as_bytes()).is_empty();
        if is_empty { Err(io::Error::other("it has no certificate in PEM form")) } else { Ok(text) }
    }

    pub(crate) fn config(self) -> Result<ClientConfig> {
        let path = env::var_os(CA_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
        let named = path.map(named_certificates).transpose()?.unwrap_or_default();
        let provider = Arc::new(aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
        let builder = builder.expect("the default provider has the default versions").dangerous();
        Ok(builder
            .with_custom_certificate_verifier(Arc::new(Judge { trust: self, named, provider }))
            .with_no_client_auth())
    }

    /// Read for each handshake, since the server may have renewed its own.
    fn certificates(&self) -> Vec<CertificateDer<'static>> {
        match self {
            Self::Nothing => Vec::new(),
            Self::Pem(text) => certificates(text.as_bytes()),
            Self::OwnServer(path) => certificates(&fs::read(path).unwrap_or_default()),
        }
    }
}

fn named_certificates(path: PathBuf) -> Result<Vec<CertificateDer<'static>>> {
    let text = Trust::read(&path).map_err(|error| Error::BadAuthority { path, cause: error.to_string() })?;
    Ok(certificates(text.as_bytes()))
}

fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).map_while(|certificate| certificate.ok()).collect()
}

impl ServerCertVerifier for Judge {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> std::result::Result<ServerCertVerified, rustls::Error> {
        let trusted = [self.named.clone(), self.trust.certificates()].concat();
        // A server that is known by its own key needs no name. This also admits what `openssl req -x509` makes: a
        // self-signed certificate that is marked as an authority's, and so can end no chain.
        let key_of = |certificate| ParsedCertificate::try_from(certificate).map(|it| it.subject_public_key_info());
        let key = key_of(server)?;
        if trusted.iter().any(|certificate| key_of(certificate).is_ok_and(|known| known == key)) {
            return Ok(ServerCertVerified::assertion());
        }
        let verifier = Verifier::new_with_extra_roots(trusted.clone(), self.provider.clone())?;
        verifier.verify_server_cert(server, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
