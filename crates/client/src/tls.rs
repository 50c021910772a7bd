//! Certificate pinning for QUIC.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use quinn::crypto::rustls::QuicClientConfig;
use ring::digest::{SHA256, digest};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};

/// The TLS provider is chosen explicitly, because a process that links two providers has no default.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds anywhere")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Trusts one certificate, whatever its issuer, name and dates. The peer must still prove that it holds the key.
#[derive(Debug)]
pub(crate) struct PinnedCertificate {
    sha256: [u8; 32],
    provider: Arc<CryptoProvider>,
    /// Set when the peer shows a different certificate. quinn reports a failed handshake only as a TLS alert, which
    /// does not say whose check failed.
    saw_mismatch: AtomicBool,
}

impl PinnedCertificate {
    pub fn new(sha256: [u8; 32]) -> Arc<PinnedCertificate> {
        Arc::new(PinnedCertificate { sha256, provider: provider(), saw_mismatch: AtomicBool::new(false) })
    }

    pub fn saw_mismatch(&self) -> bool {
        self.saw_mismatch.load(Ordering::Relaxed)
    }

    pub fn client_config(self: &Arc<Self>) -> QuicClientConfig {
        let mut config = rustls::ClientConfig::builder_with_provider(self.provider.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .expect("ring supports TLS 1.3")
            .dangerous()
            .with_custom_certificate_verifier(self.clone())
            .with_no_client_auth();
        config.alpn_protocols = vec![throng_wire::ALPN.to_vec()];
        config.try_into().expect("ring has the cipher suite that QUIC starts with")
    }
}

impl ServerCertVerifier for PinnedCertificate {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp_response: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if digest(&SHA256, certificate).as_ref() == self.sha256 {
            return Ok(ServerCertVerified::assertion());
        }
        self.saw_mismatch.store(true, Ordering::Relaxed);
        Err(CertificateError::ApplicationVerificationFailure.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
