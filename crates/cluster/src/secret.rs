//! The cluster's secret, the role keys derived from it, and bearer authentication.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, anyhow, ensure};
use axum::http::HeaderMap;
use ring::hmac;
use ring::rand::SystemRandom;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::{Request, Status};

const ADVISED_CHARACTERS: usize = 16;
const MAX_FILE_BYTES: u64 = 4096;
const KEY_DIGITS: usize = 64;

/// What a key lets its holder do. No role includes another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Join the cluster as a node or a gateway.
    Cluster,
    /// Inspect and change the cluster.
    Admin,
    /// Use the game API.
    Game,
    /// Sign join tickets.
    Ticket,
}

impl Role {
    const ALL: [Role; 4] = [Role::Cluster, Role::Admin, Role::Game, Role::Ticket];

    fn name(self) -> &'static str {
        match self {
            Role::Cluster => "cluster",
            Role::Admin => "admin",
            Role::Game => "game",
            Role::Ticket => "ticket",
        }
    }

    fn variable(self) -> String {
        format!("THRONG_{}_KEY", self.name().to_ascii_uppercase())
    }

    /// The role's key, from `THRONG_ROLE_KEY` or the file `THRONG_ROLE_KEY_FILE`, or else derived from the secret.
    pub fn key_from_env(self) -> anyhow::Result<Option<String>> {
        let variable = self.variable();
        let Some(key) = read_variable(&variable)? else {
            return Ok(Secret::from_env()?.map(|secret| secret.key(self)));
        };
        let key = key.trim().to_ascii_lowercase();
        ensure!(
            key.len() == KEY_DIGITS && key.bytes().all(|byte| byte.is_ascii_hexdigit()),
            "{variable} or its file must hold the {KEY_DIGITS} hex digits that `throng key {self}` prints"
        );
        Ok(Some(key))
    }

    pub fn required_key(self) -> anyhow::Result<String> {
        let variable = self.variable();
        self.key_from_env()?.with_context(|| {
            format!(
                "{variable} is not set, and THRONG_SECRET is not set either; set {variable} to what \
                 `throng key {self}` prints, or name a file that holds the key in {variable}_FILE. A new \
                 cluster first needs a secret, such as the output of `openssl rand -hex 32`"
            )
        })
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Role {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> anyhow::Result<Role> {
        let role = Role::ALL.into_iter().find(|role| role.name() == name);
        role.ok_or_else(|| {
            anyhow!("{name:?} is not a role; choose from {}", Role::ALL.map(Role::name).join(", "))
        })
    }
}

/// The one secret of a cluster, from which each role's key derives.
#[derive(Clone)]
pub struct Secret(hmac::Key);

impl Secret {
    /// `THRONG_SECRET`, or else the trimmed contents of the file `THRONG_SECRET_FILE`. Empty means unset.
    pub fn from_env() -> anyhow::Result<Option<Secret>> {
        let Some(text) = read_variable("THRONG_SECRET")?.filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        if text.chars().count() < ADVISED_CHARACTERS {
            tracing::warn!("the secret is easy to guess: give it {ADVISED_CHARACTERS} characters or more");
        }
        Ok(Some(Secret::new(&text)))
    }

    pub fn required() -> anyhow::Result<Secret> {
        Secret::from_env()?.context(
            "THRONG_SECRET is not set; give every service the same one, such as the output of \
             `openssl rand -hex 32`, or name a file that holds it in THRONG_SECRET_FILE",
        )
    }

    pub fn new(text: &str) -> Secret {
        Secret(hmac::Key::new(hmac::HMAC_SHA256, text.as_bytes()))
    }

    /// The secret of `throng dev`. It is public, so it protects nothing.
    pub fn development() -> Secret {
        Secret::new("throng-development-secret")
    }

    /// A secret that only this process knows.
    pub fn random() -> anyhow::Result<Secret> {
        let key = hmac::Key::generate(hmac::HMAC_SHA256, &SystemRandom::new());
        key.map(Secret).map_err(|_| anyhow!("the system gives no random numbers"))
    }

    /// HMAC-SHA256(secret, "throng ROLE key") in lower-case hex.
    pub fn key(&self, role: Role) -> String {
        let tag = hmac::sign(&self.0, format!("throng {role} key").as_bytes());
        tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Checks that a request's headers carry the key of `role` as a bearer token.
    pub fn authorize(&self, role: Role, headers: &HeaderMap) -> Result<(), Status> {
        let header = headers.get("authorization").and_then(|value| value.to_str().ok());
        let bearer = header.and_then(|header| header.split_once(' '));
        let Some((_, presented)) = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Err(Status::unauthenticated(format!(
                "this call needs the {role} key, which derives from the cluster's THRONG_SECRET; \
                 send it as `authorization: Bearer KEY`"
            )));
        };
        // Compare the keys' HMAC tags, because that is ring's way to compare in constant time.
        let expected = hmac::sign(&self.0, self.key(role).as_bytes());
        hmac::verify(&self.0, presented.as_bytes(), expected.as_ref()).map_err(|_| {
            Status::unauthenticated(format!(
                "that is not this cluster's {role} key; check the role, and that the key comes from the same \
                 THRONG_SECRET"
            ))
        })
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}

/// The variable `name`, or else the trimmed contents of the file that `name_FILE` names. An empty variable is unset.
fn read_variable(name: &str) -> anyhow::Result<Option<String>> {
    let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
    match (variable(name), variable(&format!("{name}_FILE"))) {
        (Some(text), _) => text.into_string().map(Some).map_err(|_| anyhow!("{name} is not valid UTF-8")),
        (None, Some(path)) => read_trimmed(path.as_ref()).map(Some).with_context(|| {
            // A key that was put in the wrong variable must not reach the log.
            let is_key =
                path.len() == KEY_DIGITS && path.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit);
            if is_key {
                format!("{name}_FILE takes the name of a file, not what is in it")
            } else {
                format!("cannot read {name}_FILE ({})", path.display())
            }
        }),
        (None, None) => Ok(None),
    }
}

fn read_trimmed(path: &Path) -> anyhow::Result<String> {
    let mut text = String::new();
    let bytes = File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)?;
    ensure!(bytes as u64 <= MAX_FILE_BYTES, "it is over {MAX_FILE_BYTES} bytes long");
    Ok(text.trim_start_matches('\u{feff}').trim().to_owned())
}

/// Adds `authorization: Bearer KEY` to each call of a gRPC client.
#[derive(Clone, Debug)]
pub struct Bearer(AsciiMetadataValue);

impl Bearer {
    pub fn new(key: &str) -> anyhow::Result<Bearer> {
        ensure!(
            !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()),
            "a key is one word of printable ASCII"
        );
        let mut header: AsciiMetadataValue = format!("Bearer {key}").parse()?;
        header.set_sensitive(true);
        Ok(Bearer(header))
    }
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert("authorization", self.0.clone());
        Ok(request)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_file_is_trimmed_and_bounded() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "\u{feff} open sesame\r\n").unwrap();
        assert_eq!(read_trimmed(file.path()).unwrap(), "open sesame");
        std::fs::write(&file, [b'x'; MAX_FILE_BYTES as usize + 1]).unwrap();
        assert!(read_trimmed(file.path()).is_err());
    }
}
