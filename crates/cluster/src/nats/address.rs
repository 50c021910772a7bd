//! NATS URLs, credentials and TLS settings.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use async_nats::{ConnectOptions, ServerAddr};
use rustls::ClientConfig;

use super::ClusterName;
use crate::tls::{self, is_nkey_seed, read_file};

/// How to reach NATS. A plain URL converts into a `NatsAccess`.
#[derive(Default)]
pub struct NatsAccess {
    /// One URL, or several separated by commas. A URL may hold a user and a password, or a token.
    pub url: String,
    /// The authorities that sign the servers' certificates, in place of the system's.
    pub ca: Option<PathBuf>,
    /// The files of a client certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// A `.creds` file, or a file that holds an NKey seed.
    pub credentials: Option<PathBuf>,
    /// Selects among the Throng clusters that share this NATS. `None` is the unnamed cluster.
    pub cluster: Option<ClusterName>,
}

impl<T: AsRef<str> + ?Sized> From<&T> for NatsAccess {
    fn from(url: &T) -> NatsAccess {
        NatsAccess { url: url.as_ref().to_owned(), ..NatsAccess::default() }
    }
}

enum Credentials {
    /// `user:password` or a token, as written in the first URL that has either.
    FromUrl(String),
    Nkey(String),
    /// The text of a `.creds` file.
    Jwt(String),
}

/// A parsed [`NatsAccess`]. Credentials are kept out of the URLs, so neither Throng nor the NATS client can log them.
pub(super) struct Address {
    pub servers: Vec<ServerAddr>,
    credentials: Option<Credentials>,
    /// Always given to the NATS client, whose own configuration would accept TLS 1.2 from a server that asks for TLS.
    tls: ClientConfig,
    requires_tls: bool,
}

impl Address {
    pub fn new(access: &NatsAccess) -> anyhow::Result<Address> {
        let roots = access.ca.as_ref().map(|path| tls::read_authorities("--nats-ca", path)).transpose()?;
        let read_pair = |(certificate, key): &(PathBuf, PathBuf)| {
            tls::read_pair(("--nats-cert", certificate), ("--nats-key", key))
        };
        let pair = access.identity.as_ref().map(read_pair).transpose()?;
        let requires_tls = roots.is_some() || pair.is_some();
        let tls = tls::client_config(roots.map(Into::into), pair)?;
        let mut address = Address { servers: Vec::new(), credentials: None, tls, requires_tls };
        address.add_all(&access.url)?;
        if let Some(path) = &access.credentials {
            ensure!(
                address.credentials.is_none(),
                "the NATS URL has credentials, and so has --nats-creds; give one"
            );
            address.credentials = Some(read_file("--nats-creds", path, parse_credentials)?);
        }
        Ok(address)
    }

    fn add_all(&mut self, urls: &str) -> anyhow::Result<()> {
        // Errors never quote the URL, because any part of a malformed URL could be the password.
        for url in urls.split(',') {
            self.add(url.trim()).map_err(|cause| {
                anyhow!(
                    "the NATS URL is malformed ({cause}); write nats://[USER:PASSWORD@]HOST:PORT, \
                     with commas between servers and special characters percent-encoded"
                )
            })?;
        }
        Ok(())
    }

    fn add(&mut self, url: &str) -> anyhow::Result<()> {
        let (scheme, rest) = url.split_once("://").unwrap_or(("nats", url));
        ensure!(matches!(scheme, "nats" | "tls"), "its scheme is neither nats nor tls");
        let (credentials, host) =
            rest.rsplit_once('@').map_or((None, rest), |(left, host)| (Some(left), host));
        let host = host.trim_end_matches('/');
        ensure!(!host.is_empty(), "it has no host");
        ensure!(!host.contains(['/', '?', '#']), "something follows its host and port");
        self.servers.push(format!("{scheme}://{host}").parse().context("its host or port is invalid")?);
        self.credentials =
            self.credentials.take().or(credentials.map(|text| Credentials::FromUrl(text.to_owned())));
        Ok(())
    }

    /// The client's options, with the credentials. The NATS client ignores credentials in a URL.
    pub fn options(&self) -> ConnectOptions {
        let options = match &self.credentials {
            None => ConnectOptions::new(),
            Some(Credentials::FromUrl(text)) => match text.split_once(':') {
                Some((user, password)) => {
                    ConnectOptions::with_user_and_password(percent_decode(user), percent_decode(password))
                }
                None => ConnectOptions::with_token(percent_decode(text)),
            },
            Some(Credentials::Nkey(seed)) => ConnectOptions::with_nkey(seed.clone()),
            Some(Credentials::Jwt(text)) => {
                ConnectOptions::with_credentials(text).expect("it has been parsed before")
            }
        };
        let options = options.tls_client_config(self.tls.clone());
        if self.requires_tls || self.servers.iter().any(ServerAddr::tls_required) {
            options.require_tls(true)
        } else {
            options.tls_optional()
        }
    }
}

fn parse_credentials(text: &str) -> anyhow::Result<Credentials> {
    let text = text.replace("\r\n", "\n") + "\n";
    if text.contains("NATS USER JWT") {
        ConnectOptions::with_credentials(&text).map_err(|_| anyhow!("its JWT or its seed is damaged"))?;
        return Ok(Credentials::Jwt(text));
    }
    let seed = text.lines().map(str::trim).find(|line| is_nkey_seed(line));
    Ok(Credentials::Nkey(seed.context("it is no .creds file, and holds no user's NKey seed")?.to_owned()))
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let urls: Vec<&str> = self.servers.iter().map(ServerAddr::as_url_str).collect();
        formatter.write_str(&urls.join(","))
    }
}

fn percent_decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}
