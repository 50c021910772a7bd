use throng_bots::Options;
use throng_cluster::{Role, stop_on_signal};
use throng_wire::TicketKey;

use super::{print, secret_or_development};
use crate::arguments::Bots;

pub async fn bots(flags: Bots) -> anyhow::Result<()> {
    let ticket_key = TicketKey::new(&secret_or_development()?.key(Role::Ticket));
    let options = Options { join_urls: flags.join, count: flags.count, duration: flags.duration, ticket_key };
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
