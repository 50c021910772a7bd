//! The certificate authorities for `https://` discovery.

use std::sync::{Arc, LazyLock};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

use crate::ConnectError;
use crate::tls::provider;

/// The system's root certificates, loaded at the first `https://` discovery.
static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

/// The certificate authorities that an `https://` discovery trusts. The default is the system's.
#[derive(Clone, Debug, Default)]
pub struct Authorities(Option<Arc<RootCertStore>>);

impl Authorities {
    /// Only the authorities whose certificates are in `pem`, such as a studio's own.
    pub fn from_pem(pem: &str) -> Result<Authorities, ConnectError> {
        let mut roots = RootCertStore::empty();
        let are_sound = CertificateDer::pem_slice_iter(pem.trim_start_matches('\u{feff}').as_bytes())
            .all(|certificate| certificate.is_ok_and(|certificate| roots.add(certificate).is_ok()));
        if !are_sound || roots.is_empty() {
            let cause = "the authorities hold no certificate in PEM form, or a damaged one";
            return Err(ConnectError::InvalidAddress(cause.to_owned()));
        }
        Ok(Authorities(Some(Arc::new(roots))))
    }

    /// An empty set for plain HTTP, which avoids loading the system's certificates.
    pub(crate) fn none() -> Authorities {
        Authorities(Some(Arc::new(RootCertStore::empty())))
    }

    pub(crate) fn client_config(&self) -> ClientConfig {
        ClientConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .expect("ring supports TLS 1.3")
            .with_root_certificates(self.0.clone().unwrap_or_else(|| SYSTEM_ROOTS.clone()))
            .with_no_client_auth()
    }
}
