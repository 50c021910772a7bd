//! Finds the leader among a cluster's coordinators, and sends calls to it.

use std::sync::Arc;
use std::time::Duration;

use throng_proto::coordinator::coordinator_service_client::CoordinatorServiceClient;
use throng_proto::coordinator::{GetTermRequest, GetTermResponse};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tonic::Status;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Channel;

use crate::{Bearer, MAX_GRPC_BYTES, Role, Secret, Trust, cause, is_refusal};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const POLL_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a call waits for a leader. Longer than a standby takes to replace a dead leader.
const ELECTION_TIMEOUT: Duration = Duration::from_secs(6);

pub type CoordinatorClient = CoordinatorServiceClient<InterceptedService<Channel, Bearer>>;

/// A client for one coordinator, whether or not it is the leader.
pub fn coordinator_client(url: &str, secret: &Secret, role: Role) -> anyhow::Result<CoordinatorClient> {
    client_trusting(url, &Trust::default(), &secret.key(role))
}

fn client_trusting(url: &str, trust: &Trust, key: &str) -> anyhow::Result<CoordinatorClient> {
    let client = CoordinatorServiceClient::with_interceptor(trust.channel(url)?, Bearer::new(key)?);
    Ok(client.max_decoding_message_size(MAX_GRPC_BYTES))
}

/// A cluster's coordinators. Calls go to the coordinator with the highest term, and never again to a lower term.
///
/// Every coordinator is polled for its term continuously. Switching only when a call fails is not enough: a leader
/// that is cut off from NATS cannot detect that it was replaced, and a paused leader takes seconds to time out.
#[derive(Clone)]
pub struct Coordinators {
    all: Arc<[(String, CoordinatorClient)]>,
    poll: watch::Receiver<LeaderPoll>,
}

struct LeaderPoll {
    /// The result of the latest poll of each coordinator.
    answers: Vec<Option<Result<(), Status>>>,
    /// The leader's index in `Coordinators::all`, and its term.
    leader: Option<(usize, GetTermResponse)>,
}

impl LeaderPoll {
    fn record(&mut self, index: usize, answer: Result<GetTermResponse, Status>) {
        if let Ok(new) = answer {
            // A different origin means a new store, whose terms start again from the beginning.
            let is_later =
                |old: GetTermResponse| new.term > old.term || new.origin_unix_us != old.origin_unix_us;
            if self.leader.is_none_or(|(_, old)| is_later(old)) {
                self.leader = Some((index, new));
            }
        }
        self.answers[index] = Some(answer.map(drop));
    }

    fn failures(&self) -> impl Iterator<Item = (usize, &Status)> {
        self.answers
            .iter()
            .enumerate()
            .filter_map(|(index, answer)| Some((index, answer.as_ref()?.as_ref().err()?)))
    }

    fn is_complete(&self) -> bool {
        self.answers.iter().all(Option::is_some)
    }

    fn refusal(&self) -> Option<(usize, &Status)> {
        self.failures().find(|(_, status)| is_refusal(status))
    }
}

impl Coordinators {
    /// `urls` is a comma-separated list.
    pub fn new(urls: &str, trust: &Trust, secret: &Secret, role: Role) -> anyhow::Result<Coordinators> {
        Coordinators::with_key(urls, trust, &secret.key(role))
    }

    /// Like [`new`](Self::new), for a caller that has its role's key but not the secret.
    pub fn with_key(urls: &str, trust: &Trust, key: &str) -> anyhow::Result<Coordinators> {
        let with_client = |url: &str| Ok((url.to_owned(), client_trusting(url, trust, key)?));
        let all: Arc<[_]> = urls.split(',').map(str::trim).map(with_client).collect::<anyhow::Result<_>>()?;
        let (record, poll) = watch::channel(LeaderPoll { answers: vec![None; all.len()], leader: None });
        if all.len() == 1 {
            // A single coordinator is taken to be the leader, and is not polled.
            record.send_modify(|poll| poll.record(0, Ok(GetTermResponse::default())));
        } else {
            for (index, (_, client)) in all.iter().enumerate() {
                tokio::spawn(keep_polling(index, client.clone(), record.clone()));
            }
        }
        Ok(Coordinators { all, poll })
    }

    /// Runs `call` against the leader, and aborts it if another coordinator becomes leader. An error's message names
    /// the coordinator and the cause.
    pub async fn call_leader<T, F: Future<Output = Result<T, Status>>>(
        &self,
        call: impl FnOnce(CoordinatorClient) -> F,
    ) -> Result<T, Status> {
        let (index, mut poll) = (self.find_leader().await?, self.poll.clone());
        let is_replaced = |poll: &LeaderPoll| poll.leader.is_some_and(|(leader, _)| leader != index);
        let answer = tokio::select! {
            biased;
            true = async { poll.wait_for(is_replaced).await.is_ok() } => {
                Err(Status::unavailable("another has taken the lead"))
            }
            answer = call(self.all[index].1.clone()) => answer,
        };
        answer.map_err(|status| self.error_at(index, &status))
    }

    async fn find_leader(&self) -> Result<usize, Status> {
        let mut poll = self.poll.clone();
        // Wait briefly for every coordinator, because the first to reply may be a replaced leader.
        timeout(POLL_INTERVAL, poll.wait_for(LeaderPoll::is_complete)).await.ok();
        let is_decided =
            |poll: &LeaderPoll| poll.leader.is_some() || poll.is_complete() && poll.refusal().is_some();
        timeout(ELECTION_TIMEOUT, poll.wait_for(is_decided)).await.ok();
        let poll = poll.borrow();
        if let Some((index, _)) = poll.leader {
            return Ok(index);
        } else if let Some((index, refusal)) = poll.refusal() {
            return Err(self.error_at(index, refusal));
        }
        let reasons =
            poll.failures().map(|(index, status)| format!("{}: {}", self.all[index].0, cause(status)));
        Err(Status::unavailable(format!(
            "the coordinators, of which none leads: {}",
            Vec::from_iter(reasons).join("; ")
        )))
    }

    fn error_at(&self, index: usize, status: &Status) -> Status {
        let verb = if is_refusal(status) { " refused" } else { "" };
        Status::new(
            status.code(),
            format!("the coordinator at {}{verb}: {}", self.all[index].0, cause(status)),
        )
    }
}

async fn keep_polling(index: usize, mut client: CoordinatorClient, poll: watch::Sender<LeaderPoll>) {
    while !poll.is_closed() {
        let answer = timeout(POLL_TIMEOUT, client.get_term(GetTermRequest {})).await;
        let answer = answer.unwrap_or_else(|_| Err(Status::deadline_exceeded("it does not answer")));
        poll.send_modify(|poll| poll.record(index, answer.map(tonic::Response::into_inner)));
        sleep(POLL_INTERVAL).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaced_leader_is_never_followed_again_but_a_new_store_is() {
        let mut poll = LeaderPoll { answers: vec![None; 2], leader: None };
        let mut record_term = |index, answer: Result<(u64, u64), Status>| {
            poll.record(index, answer.map(|(origin_unix_us, term)| GetTermResponse { origin_unix_us, term }));
            poll.leader.map(|(index, _)| index)
        };
        assert_eq!(record_term(1, Err(Status::unavailable("it is a standby"))), None);
        assert_eq!(record_term(0, Ok((7, 10))), Some(0));
        assert_eq!(record_term(1, Ok((7, 20))), Some(1));
        assert_eq!(record_term(1, Err(Status::unavailable("it has died"))), Some(1));
        assert_eq!(record_term(0, Ok((7, 10))), Some(1));
        assert_eq!(record_term(0, Ok((8, 3))), Some(0));
    }
}
