use std::fmt;

use anyhow::{Context, ensure};
use async_nats::{ConnectOptions, ServerAddr};

/// Where NATS is. Credentials are held apart from the URLs, so neither we nor the client can log them.
pub(super) struct Address {
    pub servers: Vec<ServerAddr>,
    /// `user:password` or a token, as written in the first URL that has either.
    credentials: Option<String>,
}

impl Address {
    pub fn parse(urls: &str) -> anyhow::Result<Address> {
        let mut address = Address { servers: Vec::new(), credentials: None };
        // No error repeats the URL: in a malformed one there is no telling which part is the password.
        for url in urls.split(',') {
            address.add(url.trim()).map_err(|cause| {
                anyhow::anyhow!(
                    "the NATS URL is malformed ({cause}); write nats://[USER:PASSWORD@]HOST:PORT, \
                     with commas between servers and special characters percent-encoded"
                )
            })?;
        }
        Ok(address)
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
        self.credentials = self.credentials.take().or(credentials.map(str::to_owned));
        Ok(())
    }

    /// The client ignores credentials in a URL, so they go in its options.
    pub fn options(&self) -> ConnectOptions {
        let Some(credentials) = &self.credentials else { return ConnectOptions::new() };
        match credentials.split_once(':') {
            Some((user, password)) => {
                ConnectOptions::with_user_and_password(percent_decode(user), percent_decode(password))
            }
            None => ConnectOptions::with_token(percent_decode(credentials)),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let urls: Vec<&str> = self.servers.iter().map(ServerAddr::as_url_str).collect();
        formatter.write_str(&urls.join(","))
    }
}

fn percent_decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let escape =
            piece.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)));
        let (byte, rest) = escape.unwrap_or((b'%', piece));
        bytes.push(byte);
        bytes.extend(rest.bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
