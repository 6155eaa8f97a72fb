//! A certificate chain and its key, checked against each other.

use std::sync::Arc;

use tokio_rustls::rustls::{
    self, ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use webpki::EndEntityCert;

use super::Files;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

pub struct Identity {
    pub config: Arc<ServerConfig>,
    /// The first and the last certificate of the chain, in PEM form.
    pub own: String,
    pub authority: String,
    /// The domain names that it is for, without patterns.
    pub names: Vec<String>,
    pub lacks_issuer: bool,
}

impl Identity {
    pub fn new(files: &Files, [chain, key]: &[String; 2]) -> Result<Self, String> {
        let of_chain = |fault: &str| format!("--tls-cert: {} {fault}", files.certificate.display());
        let of_key = |fault: &str| format!("--tls-key: {} {fault}", files.key.display());

        // The file may hold the key too, so only these parts of it are passed on.
        let blocks = chain.split_inclusive(END).filter_map(|text| Some(&text[text.rfind(BEGIN)?..]));
        let blocks: Vec<_> = blocks.collect();
        let (Some(own), Some(authority)) = (blocks.first(), blocks.last()) else {
            return Err(of_chain(&format!("has no certificate in PEM form, which starts with {BEGIN}")));
        };
        let certificates = blocks.iter().map(|block| CertificateDer::from_pem_slice(block.as_bytes()));
        let certificates: Vec<_> = certificates
            .collect::<Result<_, _>>()
            .map_err(|_| of_chain("has a certificate that is damaged or cut short"))?;
        let parsed = EndEntityCert::try_from(&certificates[0])
            .map_err(|error| of_chain(&format!("does not start with a sound X.509 version 3 certificate ({error})")))?;
        let names = parsed.valid_dns_names().filter(|name| !name.contains('*')).map(String::from).collect();
        let lacks_issuer = certificates.len() == 1 && parsed.issuer() != parsed.subject();

        if key.contains("ENCRYPTED") {
            return Err(of_key("has a passphrase; make a copy without one, with `openssl pkey -in FILE -out NEW`"));
        }
        let key =
            PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| of_key("has no private key in PEM form"))?;
        let builder = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
        let builder = builder.with_safe_default_protocol_versions().expect("the provider has the default versions");
        let config =
            builder.with_no_client_auth().with_single_cert(certificates, key).map_err(|error| match error {
                rustls::Error::InconsistentKeys(_) => of_key(&format!(
                    "is not the key of the first certificate in {}, which must be the server's own",
                    files.certificate.display()
                )),
                _ => of_key("cannot be used; use a key of RSA (2048 bits or more), ECDSA or Ed25519"),
            })?;
        Ok(Self { config: Arc::new(config), own: (*own).into(), authority: (*authority).into(), names, lacks_issuer })
    }
}
