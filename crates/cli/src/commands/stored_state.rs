//! Commands that change the coordinator's stored state while the cluster is stopped.

use std::time::SystemTime;

use throng_cluster::{Backend, Secret};
use throng_region_node::state_from_logs;
use throng_world::World;

use super::audit::read_logs;
use super::worlds::read_seed;
use super::{counted, print};
use crate::arguments::{NatsServers, RecoverState};

pub async fn rekey(nats: NatsServers) -> anyhow::Result<()> {
    let secret = Secret::required()?;
    throng_coordinator::rekey(Backend::existing_nats(nats.access()).await?.store, &secret).await?;
    print(
        "The store now takes only this secret. Give game servers and your backend their new keys, from `throng key`.",
    )
}

pub async fn recover_state(flags: RecoverState) -> anyhow::Result<()> {
    let (secret, files) = (Secret::required()?, read_seed(&flags.dir)?.files);
    let store = Backend::existing_nats(flags.nats.access()).await?.store;
    let (entries, now_unix_us) =
        (read_logs(&*store).await?, SystemTime::UNIX_EPOCH.elapsed()?.as_micros() as u64);
    let state = state_from_logs(&World::compile_stored(&files)?, &entries, now_unix_us)?;
    let instances = state.regions.iter().filter(|region| region.ending).count() as u64;
    if throng_coordinator::rebuild_state(store, &secret, &files, state).await? && instances > 0 {
        print(format!("Destroyed, as their maps are not known: {}.", counted(instances, "instance")))?;
    }
    print("The coordinator's state is rebuilt. Start the cluster, and run `throng audit`.")
}
