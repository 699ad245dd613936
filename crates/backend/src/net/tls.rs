//! Which servers to trust, and which certificate to show them.

use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

#[derive(Clone, Default)]
pub struct Trust {
    pub check: Check,
    /// Certificates in PEM that replace the system's.
    pub roots: Option<String>,
    /// Our certificate and its private key, in PEM.
    pub identity: Option<(String, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Check {
    #[default]
    Everything,
    /// Who signed the certificate, but not whom it names.
    Issuer,
    Nothing,
}

impl Trust {
    pub fn config(&self) -> Result<ClientConfig, String> {
        #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
        let crypto = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier {
            check: self.check,
            given: self
                .roots
                .as_deref()
                .map(|pem| certificates("the CA bundle", pem))
                .transpose()?,
            roots: OnceLock::new(),
            algorithms: crypto.signature_verification_algorithms,
        };
        let builder =
            ClientConfig::builder_with_provider(crypto).with_safe_default_protocol_versions();
        let builder = builder
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some((chain, key)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
            .map_err(|_| "the client's private key is not an unencrypted key in PEM")?;
        builder
            .with_client_auth_cert(certificates("the client certificate", chain)?, key)
            .map_err(|error| format!("the client certificate and its key cannot be used: {error}"))
    }
}

fn certificates(what: &str, pem: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    found
        .ok()
        .filter(|found| !found.is_empty())
        .ok_or_else(|| format!("{what} holds no certificate in PEM"))
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    given: Option<Vec<CertificateDer<'static>>>,
    /// Loading the system's takes a while, and plain HTTP never needs them.
    roots: OnceLock<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.check == Check::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        let roots = self.roots.get_or_init(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(
                self.given
                    .clone()
                    .unwrap_or_else(|| rustls_native_certs::load_native_certs().certs),
            );
            roots
        });
        let parsed = ParsedCertificate::try_from(own)?;
        // A server may show the very certificate that the user named, as self-signed ones do. That
        // is refused only after its dates have been checked.
        let is_given = self.given.as_ref().is_some_and(|given| given.contains(own));
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            roots,
            chain,
            now,
            self.algorithms.all,
        ) {
            Err(Error::InvalidCertificate(why))
                if is_given && format!("{why:?}").contains("CaUsedAsEndEntity") => {}
            outcome => outcome?,
        }
        if self.check == Check::Everything {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, own, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
