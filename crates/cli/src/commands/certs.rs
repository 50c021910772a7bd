//! A private certificate authority for the links between a cluster's machines.
//!
//! ```text
//! DIR/ca.pem, DIR/ca-key.pem                 the authority
//! DIR/MACHINE/{ca.pem, cert.pem, key.pem}    all that one machine needs
//! ```

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, anyhow, ensure};
use rcgen::ExtendedKeyUsagePurpose::{ClientAuth, ServerAuth};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, KeyUsagePurpose};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use throng_cluster::read_file;
use throng_os::{create_key_directory, create_private_file, create_public_file};

use super::print;
use crate::arguments::Certs;

const AUTHORITY_NAME: &str = "Throng cluster authority";
const LIFETIME: Duration = Duration::from_secs(3650 * 24 * 3600);
/// A machine whose clock is this far behind still accepts a new certificate.
const BACKDATING: Duration = Duration::from_secs(24 * 3600);

pub fn certs(Certs { dir, machines }: &Certs) -> anyhow::Result<()> {
    let machines = machines.iter().map(|machine| parse_names(machine)).collect::<anyhow::Result<Vec<_>>>()?;
    for (index, names) in machines.iter().enumerate() {
        let path = dir.join(&names[0]);
        ensure!(!path.exists(), "{} exists; to renew that certificate, delete it first", path.display());
        ensure!(machines[..index].iter().all(|other| other[0] != names[0]), "{} is given twice", names[0]);
    }
    let authority = Authority::open(dir)?;
    for names in machines {
        let path = dir.join(&names[0]);
        authority.issue(names, &path)?;
        print(format!("Made {}. Copy that directory to its machine.", path.display()))?;
    }
    Ok(())
}

/// Splits a machine's comma-separated names. The result is never empty, and no name can escape a directory when used
/// as a path.
fn parse_names(machine: &str) -> anyhow::Result<Vec<String>> {
    let parse = |name: &str| match ServerName::try_from(name) {
        Ok(_) => Ok(name.to_owned()),
        Err(_) => Err(anyhow!("{name:?} is neither an IP address nor a host name; give it with no port")),
    };
    machine.split(',').map(parse).collect()
}

struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate_pem: String,
}

impl Authority {
    /// Loads the authority in `dir`, and creates it first if neither of its files exists.
    fn open(dir: &Path) -> anyhow::Result<Authority> {
        let (certificate_path, key_path) = (dir.join("ca.pem"), dir.join("ca-key.pem"));
        let mut params = named_params(AUTHORITY_NAME, Vec::new())?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        if !certificate_path.exists() && !key_path.exists() {
            let key = KeyPair::generate()?;
            make_directory(dir)?;
            write_new(&key_path, create_private_file, &key.serialize_pem())?;
            write_new(&certificate_path, create_public_file, &params.self_signed(&key)?.pem())?;
            print(format!(
                "Made an authority. Keep {} to add machines, and give it to none.",
                key_path.display()
            ))?;
        }
        let key = read_file("the authority's key", &key_path, |pem| {
            KeyPair::from_pem(pem).map_err(|_| anyhow!("it holds no unencrypted private key in PEM form"))
        })?;
        let certificate_pem = read_file("the authority's certificate", &certificate_path, |pem| {
            let der = CertificateDer::from_pem_slice(pem.as_bytes()).ok().context("it is not in PEM form")?;
            let holds = |part: &[u8]| der.windows(part.len()).any(|window| window == part);
            ensure!(
                holds(key.public_key_raw()) && holds(AUTHORITY_NAME.as_bytes()),
                "`throng certs` did not make it with {}",
                key_path.display()
            );
            Ok(pem.to_owned())
        })?;
        Ok(Authority { issuer: Issuer::new(params, key), certificate_pem })
    }

    fn issue(&self, names: Vec<String>, dir: &Path) -> anyhow::Result<()> {
        let (mut params, key) = (named_params("Throng machine", names)?, KeyPair::generate()?);
        params.use_authority_key_identifier_extension = true;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        // A NATS server uses the same certificate as a client, when it connects to another server.
        params.extended_key_usages = vec![ServerAuth, ClientAuth];
        make_directory(dir)?;
        write_new(&dir.join("key.pem"), create_private_file, &key.serialize_pem())?;
        write_new(&dir.join("cert.pem"), create_public_file, &params.signed_by(&key, &self.issuer)?.pem())?;
        write_new(&dir.join("ca.pem"), create_public_file, &self.certificate_pem)
    }
}

fn named_params(common_name: &str, hosts: Vec<String>) -> anyhow::Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name.push(DnType::CommonName, common_name);
    let now = SystemTime::now();
    (params.not_before, params.not_after) = ((now - BACKDATING).into(), (now + LIFETIME).into());
    Ok(params)
}

fn make_directory(path: &Path) -> anyhow::Result<()> {
    create_key_directory(path).with_context(|| format!("cannot make {}", path.display()))
}

fn write_new(path: &Path, create: fn(&Path) -> io::Result<File>, text: &str) -> anyhow::Result<()> {
    let written = create(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))
}
