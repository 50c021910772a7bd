//! Certificates for the TLS tests.

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// A certificate authority, and a certificate that it has signed for 127.0.0.1, all in PEM files.
pub struct Authority {
    pub ca: String,
    pub certificate: String,
    pub key: String,
    directory: TempDir,
}

impl Authority {
    pub fn new() -> Authority {
        let directory = tempfile::tempdir().unwrap();
        let mut own = CertificateParams::default();
        own.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        own.distinguished_name.push(DnType::CommonName, directory.path().to_str().unwrap());
        let issuer = CertifiedIssuer::self_signed(own, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let certificate =
            CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &issuer).unwrap();
        let pem = |name: &str, label: &str, der: &[u8]| {
            let text =
                format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", BASE64_STANDARD.encode(der));
            write(&directory, name, &text)
        };
        Authority {
            ca: pem("ca.pem", "CERTIFICATE", issuer.der()),
            certificate: pem("cert.pem", "CERTIFICATE", certificate.der()),
            key: pem("key.pem", "PRIVATE KEY", &key.serialize_der()),
            directory,
        }
    }

    /// Writes another file in the same directory, and returns its path.
    pub fn file(&self, name: &str, text: &str) -> String {
        write(&self.directory, name, text)
    }

    /// The flags with which a service serves gRPC over TLS.
    pub fn serving(&self) -> String {
        format!("--tls-cert {} --tls-key {}", self.certificate, self.key)
    }

    /// The configuration with which NATS requires TLS and a client certificate.
    pub fn nats_configuration(&self) -> String {
        let Authority { ca, certificate, key, .. } = self;
        format!(
            "tls {{ cert_file: {certificate:?}, key_file: {key:?}, ca_file: {ca:?}, verify: true, timeout: 30 }}\n"
        )
    }

    /// The flags with which a service reaches such a NATS.
    pub fn nats_flags(&self) -> String {
        format!("--nats-ca {} --nats-cert {} --nats-key {}", self.ca, self.certificate, self.key)
    }
}

fn write(directory: &TempDir, name: &str, text: &str) -> String {
    let path = directory.path().join(name);
    std::fs::write(&path, text).unwrap();
    path.to_str().unwrap().to_owned()
}
