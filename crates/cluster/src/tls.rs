//! Certificates and keys, from PEM files.

use std::error::Error;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

/// The size limit on a PEM file: several times a system's whole bundle of root certificates.
const MAX_FILE_BYTES: u64 = 1 << 20;
const HTTP_2: &[u8] = b"h2";

/// The certificate authorities that a gRPC client trusts. The default is the system's authorities.
#[derive(Clone, Default)]
pub struct Trust(Option<Arc<RootCertStore>>);

impl Trust {
    /// Trusts only the authorities in this PEM file.
    pub fn only(authorities: &Path) -> anyhow::Result<Trust> {
        Ok(Trust(Some(Arc::new(read_authorities("--tls-ca", authorities)?))))
    }

    pub(crate) fn is_custom(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn connector(&self) -> anyhow::Result<TlsConnector> {
        let mut config = client_config(self.0.clone(), None)?;
        config.alpn_protocols = vec![HTTP_2.to_vec()];
        Ok(Arc::new(config).into())
    }
}

/// The oldest version of TLS that a server accepts.
#[derive(Clone, Copy)]
pub enum OldestTls {
    /// For a port that the studio's programs call. Older .NET, and Windows 10, have no TLS 1.3.
    V1_2,
    /// For a port that only Throng calls.
    V1_3,
}

/// A gRPC server's certificate and key.
#[derive(Clone)]
pub struct ServerIdentity(pub(crate) TlsAcceptor);

impl ServerIdentity {
    pub fn read(certificate: &Path, key: &Path, oldest: OldestTls) -> anyhow::Result<ServerIdentity> {
        let versions: &[_] = match oldest {
            OldestTls::V1_2 => &[&TLS13, &TLS12],
            OldestTls::V1_3 => &[&TLS13],
        };
        let pair = read_pair(("--tls-cert", certificate), ("--tls-key", key))?;
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(versions)?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(pair)));
        config.alpn_protocols = vec![HTTP_2.to_vec()];
        Ok(ServerIdentity(Arc::new(config).into()))
    }
}

/// A TLS client configuration. With no `roots`, it trusts the system's authorities.
pub(crate) fn client_config(
    roots: Option<Arc<RootCertStore>>,
    pair: Option<CertifiedKey>,
) -> anyhow::Result<ClientConfig> {
    let of_the_system = || {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Arc::new(roots)
    };
    let builder = ClientConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&TLS13])?
        .with_root_certificates(roots.unwrap_or_else(of_the_system));
    Ok(match pair {
        Some(pair) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair))),
        None => builder.with_no_client_auth(),
    })
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds anywhere")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Reads the file that `flag` names and passes its text to `parse`. The errors of `parse` must not quote the text,
/// which may be secret.
pub fn read_file<T>(
    flag: &str,
    path: &Path,
    parse: impl FnOnce(&str) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let name = path.to_string_lossy();
    if (name.contains("-----") || is_nkey_seed(name.trim())) && !path.exists() {
        bail!("{flag} takes the name of a file, not what is in it");
    }
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "it is over {MAX_FILE_BYTES} bytes long");
        parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))
    };
    read().with_context(|| format!("cannot use {flag} {name}"))
}

/// Whether `text` has the form of a NATS user's private key.
pub(crate) fn is_nkey_seed(text: &str) -> bool {
    text.len() == 58 && text.starts_with("SU") && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

fn parse_certificates(text: &str) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    all.ok().filter(|all| !all.is_empty()).context("it holds no certificate in PEM form, or a damaged one")
}

pub(crate) fn read_authorities(flag: &str, path: &Path) -> anyhow::Result<RootCertStore> {
    read_file(flag, path, |text| {
        let mut roots = RootCertStore::empty();
        parse_certificates(text)?.into_iter().try_for_each(|certificate| roots.add(certificate))?;
        Ok(roots)
    })
}

/// Reads a certificate chain and its key. Each path comes with the flag that named it, for error messages.
pub(crate) fn read_pair(certificate: (&str, &Path), key: (&str, &Path)) -> anyhow::Result<CertifiedKey> {
    let chain = read_file(certificate.0, certificate.1, parse_certificates)?;
    read_file(key.0, key.1, |text| {
        let key = PrivateKeyDer::from_pem_slice(text.as_bytes())
            .map_err(|_| anyhow!("it holds no unencrypted private key in PEM form"))?;
        CertifiedKey::from_der(chain, key, &provider())
            .map_err(|cause| anyhow!("it does not go with {} ({cause})", certificate.0))
    })
}

/// What went wrong in TLS, if that is why a connection failed, and what to check. `ca_flag` chooses the authorities.
pub(crate) fn explain_failure(error: &(dyn Error + 'static), ca_flag: &str) -> Option<String> {
    let mut causes = std::iter::successors(Some(error), |&error| error.source());
    let error = causes.find_map(|error| error.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref())?;
    let cure = match error {
        rustls::Error::InvalidCertificate(_) => {
            format!(
                "its certificate must be in date, name this host, and be signed by an authority in {ca_flag}"
            )
        }
        rustls::Error::InvalidMessage(_) => "it does not seem to speak TLS".to_owned(),
        _ => "it must take TLS 1.3, and any client certificate that it asks for".to_owned(),
    };
    Some(format!("TLS failed ({error}); {cure}"))
}
