//! The flags that name certificates, keys and credentials.
//!
//! `--help` hides the variables for private files, in case one holds a key where it should hold a file's name.

use std::path::PathBuf;

use clap::Args;
use throng_cluster::{NatsAccess, OldestTls, ServerIdentity, Trust};

#[derive(Args)]
pub struct TlsCa {
    /// The authorities to trust at an https:// URL, in PEM [default: the system's]
    #[arg(long, env = "THRONG_TLS_CA", value_name = "FILE")]
    pub tls_ca: Option<PathBuf>,
}

impl TlsCa {
    pub fn read(&self) -> anyhow::Result<Trust> {
        self.tls_ca.as_deref().map_or_else(|| Ok(Trust::default()), Trust::only)
    }
}

#[derive(Args)]
pub struct TlsIdentity {
    /// Take only TLS on --grpc, with this certificate and any that lead from it to the authority, in PEM
    #[arg(long, env = "THRONG_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The private key of --tls-cert, in PEM
    #[arg(long, env = "THRONG_TLS_KEY", value_name = "FILE", requires = "tls_cert", hide_env_values = true)]
    tls_key: Option<PathBuf>,
}

impl TlsIdentity {
    pub fn read(&self, oldest: OldestTls) -> anyhow::Result<Option<ServerIdentity>> {
        let files = self.tls_cert.as_deref().zip(self.tls_key.as_deref());
        files.map(|(certificate, key)| ServerIdentity::read(certificate, key, oldest)).transpose()
    }
}

#[derive(Args)]
pub struct NatsFiles {
    /// Use only TLS with NATS, and trust these authorities, in PEM [default: the system's]
    #[arg(long, env = "THRONG_NATS_CA", value_name = "FILE")]
    nats_ca: Option<PathBuf>,
    /// A client certificate to show NATS, in PEM
    #[arg(long, env = "THRONG_NATS_CERT", value_name = "FILE", requires = "nats_key")]
    nats_cert: Option<PathBuf>,
    /// The private key of --nats-cert, in PEM
    #[arg(
        long,
        env = "THRONG_NATS_KEY",
        value_name = "FILE",
        requires = "nats_cert",
        hide_env_values = true
    )]
    nats_key: Option<PathBuf>,
    /// A NATS .creds file, or a file with an NKey seed
    #[arg(long, env = "THRONG_NATS_CREDS", value_name = "FILE", hide_env_values = true)]
    nats_creds: Option<PathBuf>,
}

impl NatsFiles {
    pub fn access(&self, url: &str) -> NatsAccess {
        NatsAccess {
            url: url.to_owned(),
            ca: self.nats_ca.clone(),
            identity: self.nats_cert.clone().zip(self.nats_key.clone()),
            credentials: self.nats_creds.clone(),
            cluster: None,
        }
    }
}
