//! `throng bots`.

use throng_bots::{Authorities, Options};
use throng_cluster::{Role, read_file, stop_on_signal};
use throng_wire::TicketKey;

use super::{key_or_development, print};
use crate::arguments::Bots;

pub async fn bots(flags: Bots) -> anyhow::Result<()> {
    let ticket_key = TicketKey::new(&key_or_development(Role::Ticket)?);
    let authorities = match &flags.ca.tls_ca {
        Some(path) => read_file("--tls-ca", path, |pem| Ok(Authorities::from_pem(pem)?))?,
        None => Authorities::default(),
    };
    let options = Options {
        join_urls: flags.join,
        authorities,
        count: flags.count,
        duration: flags.duration,
        ticket_key,
    };
    let report = throng_bots::run(options, stop_on_signal()?).await?;
    if flags.output.json {
        return print(serde_json::to_string(&report)?);
    }
    let rounds = match report.rounds {
        0 => String::new(),
        rounds => format!(" They finished {rounds} rounds, and scored {}.", report.score),
    };
    print(format!(
        "{} of {} bots connected at the end, after {} disconnects, {} reconnects and {} kills. Each saw {:.0} NPCs, at {:.0} bytes a second.{rounds}",
        report.connected,
        flags.count,
        report.disconnects,
        report.reconnects,
        report.kills,
        report.mean_visible,
        report.bytes_per_client_s
    ))
}
