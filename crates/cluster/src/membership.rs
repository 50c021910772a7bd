//! How a node or a gateway finds its cluster.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use anyhow::bail;
use throng_proto::PROTOCOL;
use throng_proto::coordinator::{
    GetWorldRequest, GetWorldResponse, JoinRequest, WorldFiles, WorldSummary, WorldVersions,
};
use tonic::Status;

use crate::{CoordinatorClient, Coordinators, RETRY_INTERVAL, Readiness, WorldClock, is_refusal};

/// Time for the largest world to cross a slow network. A dead coordinator is noticed sooner, by pings.
const JOIN_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Membership {
    pub coordinators: Coordinators,
    /// Tells this run of this service from every other. Never 0.
    pub incarnation: u64,
    pub origin_unix_us: u64,
    pub clock: WorldClock,
    pub files: WorldFiles,
    pub summary: WorldSummary,
}

impl Membership {
    /// Waits for a coordinator that leads, and fails only if it refuses.
    pub async fn join(coordinators: Coordinators, readiness: &Readiness) -> anyhow::Result<Membership> {
        let request = JoinRequest { protocol: PROTOCOL, release: env!("CARGO_PKG_VERSION").to_owned() };
        loop {
            let request = request.clone();
            let join = |mut leader: CoordinatorClient| async move {
                let answer = tokio::time::timeout(JOIN_TIMEOUT, leader.join(request)).await;
                answer.unwrap_or_else(|_| Err(Status::deadline_exceeded("it does not answer")))
            };
            match coordinators.ask(join).await {
                Ok(response) => {
                    let joined = response.into_inner();
                    return Ok(Membership {
                        coordinators,
                        incarnation: RandomState::new().hash_one(std::process::id()).max(1),
                        origin_unix_us: joined.origin_unix_us,
                        clock: WorldClock::starting_at(joined.world_us),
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

/// Fetches the active world and then the staged one, unless `known` lists them. Any that cannot be had now is asked
/// for again at the next call.
pub async fn fetch_worlds(
    coordinator: &mut CoordinatorClient,
    wanted: WorldVersions,
    known: &mut Vec<u64>,
) -> Vec<(WorldFiles, WorldSummary)> {
    known.retain(|&version| version >= wanted.active);
    let mut fetched = Vec::new();
    for version in [wanted.active, wanted.staged] {
        if version != 0
            && !known.contains(&version)
            && let Ok(response) = coordinator.get_world(GetWorldRequest { version }).await
        {
            let GetWorldResponse { files, summary } = response.into_inner();
            fetched.push((files.unwrap_or_default(), summary.unwrap_or_default()));
            known.push(version);
        }
    }
    fetched
}
