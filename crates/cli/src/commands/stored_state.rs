//! Commands that change the coordinator's stored state while the cluster is stopped.

use throng_cluster::{Backend, Secret};
use throng_region_node::{RecoveredIds, recover_ids, state_from_logs};
use throng_world::{Files, ID_FILE, World};

use super::audit::{first_few, read_logs};
use super::migrate::ensure_no_node_runs;
use super::worlds::{read_seed, read_world};
use super::{counted, print, unix_us};
use crate::arguments::{NatsServers, RecoverState};

pub async fn rekey(nats: NatsServers) -> anyhow::Result<()> {
    let secret = Secret::required()?;
    throng_coordinator::rekey(Backend::existing_nats(nats.access()).await?.store, &secret).await?;
    print(
        "The store now takes only this secret. Give game servers and your backend their new keys, from `throng key`.",
    )
}

pub async fn recover_state(flags: RecoverState) -> anyhow::Result<()> {
    let (secret, mut files) = (Secret::required()?, read_seed(&flags.dir)?.files);
    if files.need_baking() {
        files = read_world(&flags.dir)?;
    }
    let Backend { store, bus } = Backend::existing_nats(flags.nats.access()).await?;
    let (mut world, entries) = (World::compile_stored(&files)?, read_logs(&*store).await?);
    let recovered = recover_ids(&mut world, &entries)?;
    if recovered.is_some() {
        // A running node has the lost ids, which may differ from these.
        ensure_no_node_runs(&*bus).await?;
        let own = files.contents().map(|(path, bytes)| (path.to_owned(), bytes.to_vec()));
        files = Files::from_contents(own.chain([(ID_FILE.to_owned(), world.id_file())]));
        world = World::compile_stored(&files)?;
    }
    let state = state_from_logs(&world, &entries, unix_us()?)?;
    let instances = state.regions.iter().filter(|region| region.ending).count() as u64;
    if throng_coordinator::rebuild_state(store, &secret, &files, state).await? && instances > 0 {
        print(format!("Destroyed, as their maps are not known: {}.", counted(instances, "instance")))?;
    }
    let RecoveredIds { removed, added } = recovered.unwrap_or_default();
    let lists = [
        ("In the logs but not in this world, and so removed", removed),
        ("In no log, and so added with new ids", added),
    ];
    for (heading, groups) in lists.into_iter().filter(|(_, groups)| !groups.is_empty()) {
        let spawners =
            groups.iter().map(|(spawner, &count)| format!("{} of `{spawner}`", counted(count, "group")));
        print(format!("{heading}: {}.", first_few(&spawners.collect::<Vec<_>>())))?;
    }
    print("The coordinator's state is rebuilt. Start the cluster, and run `throng audit`.")
}
