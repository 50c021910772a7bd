//! The Explain and Inspect calls. The query goes to every node with its next assignments, and the node that has the
//! answer sends it with its next heartbeat.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use throng_proto::coordinator::{ExplainResponse, HeartbeatRequest, InspectResponse};
use throng_world::World;
use tokio::sync::oneshot;
use tonic::Status;

use super::LeaderTerm;

const MAX_OPEN: usize = 64;
/// Long enough for a dormant region to wake, or for a dead node's region to be taken over.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(8);

type NodeQuery<Subject, Answer> = (Subject, oneshot::Sender<Answer>);

#[derive(Default)]
pub struct NodeQueries<Subject, Answer>(Mutex<Vec<NodeQuery<Subject, Answer>>>);

impl<Subject: Copy + PartialEq, Answer> NodeQueries<Subject, Answer> {
    /// The queries whose callers are still waiting.
    fn waiting(&self) -> MutexGuard<'_, Vec<NodeQuery<Subject, Answer>>> {
        let mut waiting = self.0.lock().expect("nothing that holds it can panic");
        waiting.retain(|(_, reply_to)| !reply_to.is_closed());
        waiting
    }

    pub fn open(&self) -> Vec<Subject> {
        self.waiting().iter().map(|&(subject, _)| subject).collect()
    }

    fn answer(&self, subject: Subject, answer: impl Fn() -> Answer) {
        for (_, reply_to) in self.waiting().extract_if(.., |(asked, _)| *asked == subject) {
            reply_to.send(answer()).ok();
        }
    }

    /// `None` if no node answers in time.
    async fn ask(&self, leader_term: &LeaderTerm, subject: Subject) -> Result<Option<Answer>, Status> {
        let (reply_to, answer) = oneshot::channel();
        if self.waiting().len() >= MAX_OPEN {
            return Err(Status::resource_exhausted(format!(
                "{MAX_OPEN} answers are awaited already; try again"
            )));
        }
        self.waiting().push((subject, reply_to));
        leader_term.assignments_changed.send_replace(());
        Ok(tokio::time::timeout(ANSWER_TIMEOUT, answer).await.ok().and_then(Result::ok))
    }
}

impl LeaderTerm {
    pub async fn explain(&self, name: &str) -> Result<ExplainResponse, Status> {
        let active = Arc::clone(self.core().pushes.active());
        let npc = find_npc_id(&active.world, name).ok_or_else(|| {
            Status::not_found(format!(
                "\"{name:.80}\" is no NPC's id, and names no spawner or archetype with that many NPCs"
            ))
        })?;
        let answer = self.explanations.ask(self, npc).await?;
        answer.ok_or_else(|| {
            Status::unavailable(format!("no node has NPC {npc} just now; see `throng status`"))
        })
    }

    pub async fn inspect(&self, region: u32) -> Result<InspectResponse, Status> {
        if !self.core().has_region(region) {
            return Err(Status::not_found(format!("there is no region {region}")));
        }
        let answer = self.inspections.ask(self, region).await?;
        answer.ok_or_else(|| {
            Status::unavailable(format!("no node has region {region} just now; see `throng status`"))
        })
    }

    pub fn handle_query_answers(&self, beat: &HeartbeatRequest) {
        for explanation in &beat.explanations {
            let answer =
                || ExplainResponse { node: beat.name.clone(), explanation: Some(explanation.clone()) };
            self.explanations.answer(explanation.npc, answer);
        }
        for inspection in &beat.inspections {
            self.inspections.answer(inspection.region, || inspection.clone());
        }
    }
}

/// Resolves an id, `NAME` or `NAME:N` to an NPC id. Any number but 0 is accepted, because instances and game servers
/// create NPCs that no spawner lists.
fn find_npc_id(world: &World, text: &str) -> Option<u64> {
    if let Ok(id) = text.parse() {
        return (id != 0).then_some(id);
    }
    let numbered =
        text.rsplit_once(':').and_then(|(name, number)| Some((name, number.parse::<usize>().ok()?)));
    let (name, number) = numbered.unwrap_or((text, 1));
    let rules = &world.rules;
    let named = rules.spawners.iter().filter(|spawner| {
        let archetype = &rules.archetypes[usize::from(spawner.archetype)].name;
        !rules.maps[usize::from(spawner.map)].instanced
            && (spawner.name.eq_ignore_ascii_case(name) || archetype.eq_ignore_ascii_case(name))
    });
    let mut ids = named.flat_map(|spawner| spawner.npc_ids()).map(|id| id.0);
    ids.nth(number.checked_sub(1)?)
}
