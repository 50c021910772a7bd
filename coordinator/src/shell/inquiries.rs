//! Explaining an NPC. Nobody here knows where one is, so every node is asked along with its next assignment.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use throng_proto::coordinator::{ExplainResponse, Explanation};
use throng_world::World;
use tokio::sync::oneshot;
use tonic::Status;

use super::Running;

const MAX_OPEN: usize = 16;
/// Time for a dormant region to wake, or a dead node's to be taken over.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(8);

type Inquiry = (u64, oneshot::Sender<ExplainResponse>);

#[derive(Default)]
pub struct Inquiries(Mutex<Vec<Inquiry>>);

impl Inquiries {
    /// Those that someone is still waiting on.
    fn waiting(&self) -> MutexGuard<'_, Vec<Inquiry>> {
        let mut waiting = self.0.lock().expect("nothing that holds it can panic");
        waiting.retain(|(_, asker)| !asker.is_closed());
        waiting
    }

    pub fn open(&self) -> Vec<u64> {
        self.waiting().iter().map(|&(npc, _)| npc).collect()
    }

    pub fn answer(&self, node: &str, explanations: &[Explanation]) {
        for explanation in explanations {
            for (_, asker) in self.waiting().extract_if(.., |(npc, _)| *npc == explanation.npc) {
                asker
                    .send(ExplainResponse { node: node.to_owned(), explanation: Some(explanation.clone()) })
                    .ok();
            }
        }
    }
}

impl Running {
    pub async fn explain(&self, name: &str) -> Result<ExplainResponse, Status> {
        let npc = identify(&self.editions.active().world, name).ok_or_else(|| {
            Status::not_found(format!(
                "\"{name:.80}\" is no NPC's id, and names no spawner or archetype with that many NPCs"
            ))
        })?;
        let (asker, answer) = oneshot::channel();
        if self.inquiries.waiting().len() >= MAX_OPEN {
            return Err(Status::resource_exhausted(format!(
                "{MAX_OPEN} explanations are awaited already; try again"
            )));
        }
        self.inquiries.waiting().push((npc, asker));
        self.news.send_replace(());
        let answer = tokio::time::timeout(ANSWER_TIMEOUT, answer).await.ok().and_then(Result::ok);
        answer.ok_or_else(|| {
            Status::unavailable(format!("no node has NPC {npc} just now; see `throng status`"))
        })
    }
}

fn identify(world: &World, text: &str) -> Option<u64> {
    let ids = |wanted: &dyn Fn(&str, &str) -> bool| -> Vec<std::ops::Range<u64>> {
        let rules = &world.rules;
        let spawners = rules.spawners.iter();
        let spawners = spawners
            .filter(|spawner| wanted(&spawner.name, &rules.archetypes[usize::from(spawner.archetype)].name));
        spawners.map(|spawner| spawner.first_id.0..spawner.first_id.0 + spawner.npc_count()).collect()
    };
    if let Ok(id) = text.parse() {
        return ids(&|_, _| true).iter().any(|ids| ids.contains(&id)).then_some(id);
    }
    let numbered =
        text.rsplit_once(':').and_then(|(name, number)| Some((name, number.parse::<usize>().ok()?)));
    let (name, number) = numbered.unwrap_or((text, 1));
    let named =
        ids(&|spawner, archetype| spawner.eq_ignore_ascii_case(name) || archetype.eq_ignore_ascii_case(name));
    named.into_iter().flatten().nth(number.checked_sub(1)?)
}
