//! Joins a node or a gateway to its cluster, and fetches world versions.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use anyhow::{bail, ensure};
use throng_proto::PROTOCOL;
use throng_proto::coordinator::{GetWorldRequest, JoinRequest, WorldFiles, WorldSummary, WorldVersions};
use tonic::Status;

use crate::{
    ClusterIdentity, CoordinatorClient, Coordinators, RETRY_INTERVAL, Readiness, Secret, Store, StoreError,
    WorldClock, is_refusal,
};

/// Time for the largest world to cross a slow network. A dead coordinator is noticed sooner, by pings.
const JOIN_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Membership {
    pub coordinators: Coordinators,
    /// A random id for this run of this service. Never 0.
    pub incarnation: u64,
    pub origin_unix_us: u64,
    pub clock: WorldClock,
    pub files: WorldFiles,
    pub summary: WorldSummary,
}

impl Membership {
    /// Waits for a leading coordinator and joins it. Fails if the coordinator refuses, or if `store` is not the store
    /// that the coordinator uses. With `omits_files`, only the summary of the world is fetched.
    pub async fn join(
        coordinators: Coordinators,
        secret: &Secret,
        store: &dyn Store,
        readiness: &Readiness,
        omits_files: bool,
    ) -> anyhow::Result<Membership> {
        let mut identity = ClusterIdentity::new(secret);
        let request =
            JoinRequest { protocol: PROTOCOL, release: env!("CARGO_PKG_VERSION").to_owned(), omits_files };
        loop {
            // Check the store on every attempt, because a coordinator that has rejected the store will never answer.
            check_store(&identity, store, readiness).await?;
            let request = request.clone();
            let join = |mut leader: CoordinatorClient| async move {
                let answer = tokio::time::timeout(JOIN_TIMEOUT, leader.join(request)).await;
                answer.unwrap_or_else(|_| Err(Status::deadline_exceeded("it does not answer")))
            };
            match coordinators.call_leader(join).await {
                Ok(response) => {
                    let joined = response.into_inner();
                    let clock = WorldClock::starting_at(joined.world_us);
                    identity.origin_unix_us = Some(joined.origin_unix_us);
                    ensure!(
                        check_store(&identity, store, readiness).await?,
                        "the store in this NATS holds no cluster, so it is not the coordinator's. Give every service the same \
                         --nats and --cluster"
                    );
                    return Ok(Membership {
                        coordinators,
                        incarnation: RandomState::new().hash_one(std::process::id()).max(1),
                        origin_unix_us: joined.origin_unix_us,
                        clock,
                        files: joined.files.unwrap_or_default(),
                        summary: joined.summary.unwrap_or_default(),
                    });
                }
                Err(status) if is_refusal(&status) => bail!("{}", status.message()),
                Err(status) => readiness.waiting_for(status.message()),
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    }
}

/// Checks the store's identity, and retries until the store answers.
async fn check_store(
    identity: &ClusterIdentity,
    store: &dyn Store,
    readiness: &Readiness,
) -> anyhow::Result<bool> {
    loop {
        match identity.check_store(store).await {
            Err(error) if error.is::<StoreError>() => readiness.waiting_for(format!("the store: {error}")),
            checked => return checked,
        }
        tokio::time::sleep(RETRY_INTERVAL).await;
    }
}

/// The world versions that a gateway must fetch, in order. `known` lists the versions that the gateway has, and is
/// pruned of those that are out of use.
pub fn missing_worlds(wanted: WorldVersions, known: &mut Vec<u64>) -> Vec<u64> {
    known.retain(|&version| version >= wanted.active);
    [wanted.active, wanted.staged]
        .into_iter()
        .filter(|version| *version != 0 && !known.contains(version))
        .collect()
}

/// Fetches the summaries of the [`missing_worlds`]. A version that cannot be fetched now is requested again by the next call.
pub async fn fetch_worlds(
    coordinator: &mut CoordinatorClient,
    wanted: WorldVersions,
    known: &mut Vec<u64>,
) -> Vec<WorldSummary> {
    let mut fetched = Vec::new();
    for version in missing_worlds(wanted, known) {
        if let Ok(response) = coordinator.get_world(GetWorldRequest { version, omits_files: true }).await {
            fetched.push(response.into_inner().summary.unwrap_or_default());
            known.push(version);
        }
    }
    fetched
}
