//! `throng audit`.

use anyhow::{bail, ensure};
use serde_json::json;
use throng_cluster::{Backend, Entry, Store};
use throng_proto::coordinator::StoredState;
use throng_world::{Files, World};

use super::{print, print_err, thousands};
use crate::arguments::Audit;

const IDS_SHOWN: usize = 10;
/// Enough attempts to outlast the election that follows the death of a NATS server.
const READ_TRIES: u32 = 10;

pub async fn audit(flags: Audit) -> anyhow::Result<()> {
    let store = Backend::existing_nats(flags.nats.access()).await?.store;
    let (world, state, entries) = read_cluster(&*store).await?;
    let audit = throng_region_node::audit(&world, &state, &entries);
    let missing = audit.missing.len() as u64 + audit.spawned_missing;
    print(if flags.output.json {
        let (doubled, unknown, damaged) = (audit.doubled.len(), audit.unknown.len(), audit.damaged.len());
        json!({
            "npcs": audit.npcs, "missing": missing, "doubled": doubled, "unknown": unknown, "damaged": damaged,
            "dead": audit.dead, "in_handoff": audit.in_handoff, "arriving": audit.arriving, "leaving": audit.leaving,
        })
        .to_string()
    } else {
        let [npcs, dead, moving] = [audit.npcs, audit.dead, audit.in_handoff].map(thousands);
        let [missing, doubled] = [missing, audit.doubled.len() as u64].map(thousands);
        let [arriving, leaving] = [audit.arriving, audit.leaving].map(thousands);
        let pending = format!(" After a push, {arriving} are still to appear, and {leaving} others to go.");
        format!(
            "{npcs} NPCs, of which {dead} dead and {moving} in handoff. {missing} missing, {doubled} doubled.{}",
            if audit.arriving + audit.leaving > 0 { &pending } else { "" }
        )
    })?;

    let lists =
        [("missing", &audit.missing), ("owned twice", &audit.doubled), ("not of this world", &audit.unknown)];
    let faults = lists
        .into_iter()
        .filter(|(_, ids)| !ids.is_empty())
        .map(|(fault, ids)| format!("\n  {fault}: {}", first_few(ids)));
    let damage = audit.damaged.iter().map(|(region, cause)| format!("\n  region {region}: {cause}"));
    ensure!(
        audit.is_clean(),
        "the logs do not hold each NPC exactly once{}",
        damage.chain(faults).collect::<String>()
    );
    Ok(())
}

pub async fn read_cluster(store: &dyn Store) -> anyhow::Result<(World, StoredState, Vec<Entry>)> {
    let (files, state, entries) = read_store(store).await?;
    throng_coordinator::check_not_migrating(&state)?;
    Ok((World::compile_stored(&files)?, state, entries))
}

/// Reads the stored world, state and logs. The state is read first, so every undamaged log has reached the high-water
/// mark that the state records.
pub async fn read_store(store: &dyn Store) -> anyhow::Result<(Files, StoredState, Vec<Entry>)> {
    for _ in 0..READ_TRIES {
        let (state, files) = throng_coordinator::stored_cluster(store).await?;
        let entries = read_logs(store).await?;
        // Logs that were read during a push may be ahead of the world.
        if throng_coordinator::stored_cluster(store).await?.0.world_version == state.world_version {
            return Ok((files, state, entries));
        }
    }
    bail!("the world was pushed during each of {READ_TRIES} reads of the logs; try again")
}

pub async fn read_logs(store: &dyn Store) -> anyhow::Result<Vec<Entry>> {
    for _ in 1..READ_TRIES {
        match store.read_all().await {
            Ok(entries) => return Ok(entries),
            Err(error) => print_err(format!("reading the logs again: {error}\n")),
        }
    }
    Ok(store.read_all().await?)
}

pub fn first_few(ids: &[impl ToString]) -> String {
    let shown = ids.iter().take(IDS_SHOWN).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if ids.len() > IDS_SHOWN { format!("{shown} and {} more", ids.len() - IDS_SHOWN) } else { shown }
}
