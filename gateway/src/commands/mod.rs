//! Game servers' commands on their way to regions. Each is sent until it is answered.

mod answers;
mod reads;
mod vetting;
mod way;
mod whereabouts;

use std::collections::BTreeMap;

use prost::Message;
use throng_proto::bus::commands::{Order, order::What};
use throng_proto::bus::{self, envelope::Body, proposals::Proposal};
use throng_proto::game::{Outcome, Refusal, command::Kind, error::Code, outcome, refusal::Reason};
use throng_proto::{Address, batches};
use throng_spatial::{RegionId, SpaceId, Tick};

use self::answers::{Answers, Fingerprint};
use self::reads::Reads;
use self::vetting::vet;
use self::way::{Way, kind_of};
use self::whereabouts::Whereabouts;
use crate::effects::Context;
use crate::fault::Fault;
use crate::merge::Merge;
use crate::players::Players;

const MAX_PENDING: usize = 65_536;
const EXPIRY_S: f32 = 10.0;
/// A command is given up this long after it expires, so that an answer from its last moment still counts.
const LAST_ANSWER_S: f32 = 1.0;
const RETRY_S: f32 = 0.3;
/// An NPC that nobody here sees is asked after in every region, so less often.
const SEARCH_RETRY_S: f32 = 1.0;
/// A message to every node costs each a pass over its regions, however few commands it holds. After this many in one
/// tick, such commands wait for the next tick and go together.
const MAX_BROADCASTS_A_TICK: u32 = 16;

/// A game server, and one of its commands.
type CommandKey = (u64, u64);

struct Pending {
    order: Order,
    way: Way,
    /// Only if the game server gave `issued_tick`, and so may repeat it.
    fingerprint: Option<Fingerprint>,
    is_first_try: bool,
    retry_at: Tick,
}

#[derive(Default)]
pub struct Commands {
    pending: BTreeMap<CommandKey, Pending>,
    /// Those of `pending` that are to be sent now.
    ready: Vec<CommandKey>,
    /// How many flushes have sent to every node in this tick.
    broadcasts: u32,
    answers: Answers,
    pub reads: Reads,
    pub whereabouts: Whereabouts,
}

impl Commands {
    pub fn submit(
        &mut self,
        cx: &Context,
        merge: &Merge,
        players: &Players,
        source: u64,
        mut what: What,
    ) -> Result<(), Fault> {
        let may_repeat = *issued_tick(&mut what) != 0;
        let fingerprint = may_repeat.then(|| Fingerprint::of(&what));
        let issued = issued_tick(&mut what);
        *issued = if may_repeat { cx.now.0.min(*issued) } else { cx.now.0 };
        let expires_at = Tick(*issued).after(cx.setting.rate.ticks(EXPIRY_S));
        let order =
            Order { region: None, source, expires_tick: expires_at.0, what: Some(what), verdict: None };
        let key = (source, order.number());
        let way = match fingerprint.and_then(|fingerprint| self.answers.get(key, fingerprint)) {
            Some(outcome) => Way::Answered(Box::new(outcome.clone())),
            None => {
                let holder = self.whereabouts.find(cx, &merge.scene, order.target().npc, false);
                let target_space = holder.and_then(|region| merge.atlas.space_of(region));
                order.what.iter().try_for_each(|what| vet(&cx.setting.spaces, what, target_space))?;
                if let Some(Kind::ReadArea(area)) = kind_of(&order) {
                    return self.reads.begin(key, area, expires_at);
                }
                Way::of(cx, &merge.atlas, players, &order)
            }
        };
        if self.pending.len() >= MAX_PENDING && !self.pending.contains_key(&key) {
            return Err(Fault::new(
                Code::OverLimit,
                format!("{MAX_PENDING} commands are under way, which is the limit"),
            ));
        }
        self.pending.entry(key).or_insert_with(|| {
            self.ready.push(key);
            Pending { order, way, fingerprint, is_first_try: true, retry_at: Tick::NEVER }
        });
        Ok(())
    }

    pub fn handle_answer(&mut self, cx: &Context, source: u64, region: RegionId, outcome: Outcome) {
        let Some(pending) = self.pending.get_mut(&(source, outcome.command)) else { return };
        for npc in outcome.spawned.iter().map(|life| life.npc).chain([pending.order.target().npc]) {
            self.whereabouts.hear(cx, npc, region);
        }
        pending.way.handle_answer(region, outcome);
    }

    /// Chooses the first verdict that a node proposes for a write to world facts or a door. Call [`Self::flush`] after.
    pub fn handle_proposal(&mut self, Proposal { source, command, verdict }: Proposal) {
        if let Some(pending) = self.pending.get_mut(&(source, command))
            && matches!(pending.way, Way::World)
            && pending.order.verdict.is_none()
        {
            pending.order.verdict = verdict;
            self.ready.push((source, command));
        }
    }

    pub fn lose_instance(&mut self, space: SpaceId) {
        self.pending.values_mut().for_each(|pending| pending.way.lose(RegionId(space.0)));
    }

    /// Readies the commands that are due again, and returns the source and outcome of each that is over.
    pub fn handle_timeout(&mut self, cx: &mut Context, merge: &mut Merge) -> Vec<(u64, Outcome)> {
        self.whereabouts.handle_timeout(cx);
        self.answers.prune(cx.now);
        self.broadcasts = 0;
        let mut outcomes = self.reads.finish(cx, merge);
        for (key @ (source, command), pending) in
            self.pending.extract_if(.., |_, pending| pending.is_over(cx))
        {
            let is_read = matches!(kind_of(&pending.order), Some(Kind::ReadNpc(_)));
            let outcome = match pending.way {
                Way::Answered(outcome) => *outcome,
                _ => ended(outcome::Result::Expired),
            };
            if let Some(fingerprint) =
                pending.fingerprint.filter(|_| !is_read && outcome.result() != outcome::Result::Expired)
            {
                self.answers.insert(cx, key, fingerprint, &outcome);
            }
            outcomes.push((source, Outcome { command, ..outcome }));
        }
        let expired = outcomes.iter().filter(|(_, outcome)| outcome.result() == outcome::Result::Expired);
        cx.effects.stats.commands_expired += expired.count() as u64;
        self.ready.extend(
            self.pending.iter().filter(|(_, pending)| cx.now >= pending.retry_at).map(|(&key, _)| key),
        );
        outcomes
    }

    pub fn flush(&mut self, cx: &mut Context, merge: &Merge) {
        let mut orders = BTreeMap::<Address, Vec<Order>>::new();
        for key in self.ready.drain(..) {
            let Some(pending) = self.pending.get_mut(&key) else { continue };
            let mut send = |address, region: Option<RegionId>| {
                let order = Order { region: region.map(|region| region.0), ..pending.order.clone() };
                orders.entry(address).or_default().push(order);
            };
            let mut send_to = |region| send(merge.atlas.address(region), Some(region));
            let holder =
                self.whereabouts.find(cx, &merge.scene, pending.order.target().npc, pending.is_first_try);
            let mut retry_s = RETRY_S;
            match (&pending.way, holder) {
                (Way::Answered(_), _) => {}
                (&Way::Region(region), _) | (Way::Npc, Some(region)) => send_to(region),
                (Way::Regions(regions), _) => regions.iter().copied().for_each(send_to),
                (Way::Coordinator, _) => send(Address::Coordinator, None),
                (Way::Npc | Way::World, _) if self.broadcasts >= MAX_BROADCASTS_A_TICK => {
                    pending.retry_at = cx.now;
                    continue;
                }
                (Way::World, _) => send(Address::AllNodes, None),
                (Way::Npc, None) => {
                    send(Address::AllNodes, None);
                    retry_s = SEARCH_RETRY_S;
                }
            }
            (pending.retry_at, pending.is_first_try) = (cx.after(retry_s), false);
        }
        self.broadcasts += u32::from(orders.contains_key(&Address::AllNodes));
        for (address, orders) in orders {
            for orders in batches(orders, |order| 4 + order.encoded_len()) {
                cx.send(address, Body::Commands(bus::Commands { orders, ..Default::default() }));
            }
        }
    }
}

impl Pending {
    /// An instance's outcome waits until the gateway's list agrees, so that the game server can act on it at once.
    fn is_over(&self, cx: &Context) -> bool {
        let exists = |space| cx.setting.spaces.bounds(SpaceId(space)).is_some();
        let is_due = match (&self.way, kind_of(&self.order)) {
            (Way::Answered(outcome), _) if outcome.result() != outcome::Result::Applied => true,
            (Way::Answered(outcome), Some(Kind::CreateInstance(_))) => exists(outcome.space),
            (Way::Answered(_), Some(&Kind::DestroyInstance(space))) => !exists(space),
            (way, _) => matches!(way, Way::Answered(_)),
        };
        is_due || cx.now > Tick(self.order.expires_tick).after(cx.setting.rate.ticks(LAST_ANSWER_S))
    }
}

fn issued_tick(what: &mut What) -> &mut u64 {
    match what {
        What::Damage(damage) => &mut damage.issued_tick,
        What::Command(command) => &mut command.issued_tick,
    }
}

/// These three leave the command's number to be filled in.
fn ended(result: outcome::Result) -> Outcome {
    Outcome { result: result.into(), ..Outcome::default() }
}

fn refused(reason: Reason, message: &str) -> Outcome {
    let refusal = Some(Refusal { reason: reason.into(), message: message.to_owned() });
    Outcome { refusal, ..ended(outcome::Result::Refused) }
}

fn instance_is_gone() -> Outcome {
    refused(Reason::UnknownInstance, "the instance has ended")
}
