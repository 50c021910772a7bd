//! Handles game servers' commands to create and destroy instances.
//!
//! A command leaves a receipt, which is stored together with the command's effect. A repeat finds the receipt, so the
//! command takes effect once, however often it arrives and whenever the coordinator restarts.

use std::collections::{BTreeMap, BTreeSet};

use prost::Message;
use throng_proto::bus::commands::{RoutedCommand, routed_command::What};
use throng_proto::bus::{self, Outcomes, envelope::Body, outcomes};
use throng_proto::coordinator::stored_state::{self, Receipt};
use throng_proto::coordinator::{RegionReport, RegionShape, RegionState, StoredState, WorldSummary};
use throng_proto::game::{self, MapHeading, Outcome, command::Kind, outcome, refusal::Reason};
use throng_proto::{Address, BusMessage, batches};
use throng_spatial::SpaceId;

use crate::SECOND_US;
use crate::regions::Region;

/// With instances and everything else at their limits, the coordinator's state still fits in one value of the store.
pub const MAX_INSTANCES: usize = 4096;
/// At this limit a new command goes unanswered until a receipt expires. The limit allows over 300 commands a second.
pub const MAX_RECEIPTS: usize = 4096;
/// An instance that has run this long with no player in it is destroyed.
const ABANDONED_US: u64 = 600 * SECOND_US;
/// A receipt is kept this long after its command expires, in case the clock steps back at a restart.
const RECEIPT_MARGIN_S: u64 = 2;
/// Gateways give a command 10 s to live. A command that claims more than this is ignored, so that it cannot tie up a
/// receipt.
const LONGEST_COMMAND_S: u64 = 60;
const ANNOUNCE_US: u64 = SECOND_US;
/// The sender id in the coordinator's bus messages. No node or gateway has this incarnation.
const SENDER: u64 = 0;

/// A game server's id, and one of its command numbers.
type CommandKey = (u64, u64);

pub struct Instances {
    maps: Vec<MapHeading>,
    tick_hz: u64,
    created: u32,
    /// `created` as it was stored when this coordinator started.
    created_at_start: u32,
    /// The first instances to end under this coordinator, which a late heartbeat must not restore.
    ended: BTreeSet<u32>,
    revision: u64,
    receipts: BTreeMap<CommandKey, Receipt>,
    /// Unsent outcomes, by gateway and command. An outcome waits until the command's effect is stored.
    answers: BTreeMap<(u64, CommandKey), Outcome>,
    announced_revision: u64,
    announce_at_us: u64,
}

impl Instances {
    pub fn restore(world: &WorldSummary, stored: &StoredState) -> Instances {
        Instances {
            maps: headings(world),
            tick_hz: world.tick_hz.into(),
            created: stored.instances_created,
            created_at_start: stored.instances_created,
            ended: BTreeSet::new(),
            revision: stored.instances_revision,
            receipts: stored.receipts.iter().map(|&receipt| (key_of(&receipt), receipt)).collect(),
            answers: BTreeMap::new(),
            announced_revision: 0,
            announce_at_us: 0,
        }
    }

    pub fn set_maps(&mut self, world: &WorldSummary) {
        self.maps = headings(world);
    }

    pub fn map_names(&self) -> Vec<String> {
        self.maps.iter().map(|map| map.name.clone()).collect()
    }

    pub fn region(&self, stored: stored_state::Region) -> Region {
        let stored_state::Region { region, map, .. } = stored;
        let size = self.maps.get(map as usize).and_then(|map| map.size).unwrap_or_default();
        let shape =
            RegionShape { region, space: region, map, min_x: 0.0, min_y: 0.0, max_x: size.x, max_y: size.y };
        Region::new(shape, None, Some(stored))
    }

    /// The instances' part of the state to store.
    pub fn stored(&self) -> StoredState {
        StoredState {
            instances_created: self.created,
            instances_revision: self.revision,
            receipts: self.receipts.values().copied().collect(),
            ..StoredState::default()
        }
    }

    pub fn handle_command(
        &mut self,
        now_tick: u64,
        regions: &mut Vec<Region>,
        gateway: u64,
        routed: &RoutedCommand,
    ) {
        let Some(What::Command(game::Command { kind: Some(kind), .. })) = &routed.what else { return };
        let (key, expires_tick) = ((routed.source, routed.number()), routed.expires_tick);
        if !(now_tick..=now_tick + LONGEST_COMMAND_S * self.tick_hz).contains(&expires_tick) {
            return;
        }
        let mut receipt = match self.receipts.get(&key) {
            Some(&receipt) => receipt,
            None if self.receipts.len() >= MAX_RECEIPTS => return,
            None => {
                let done = match kind {
                    Kind::CreateInstance(map) => self.create(regions, map),
                    Kind::DestroyInstance(space) => self.destroy(regions, *space).map(|()| 0),
                    _ => return,
                };
                let (created, refusal) = (done.unwrap_or(0), done.err().unwrap_or_default().into());
                Receipt { source: key.0, command: key.1, expires_tick, created, refusal }
            }
        };
        receipt.expires_tick = receipt.expires_tick.max(expires_tick);
        self.receipts.insert(key, receipt);
        if self.answers.len() < MAX_RECEIPTS {
            self.answers.insert((gateway, key), self.outcome(kind, &receipt));
        }
    }

    fn create(&mut self, regions: &mut Vec<Region>, name: &str) -> Result<u32, Reason> {
        let map = self.maps.iter().position(|map| is_template(map) && map.name.eq_ignore_ascii_case(name));
        let map = map.ok_or(Reason::UnknownMap)? as u32;
        if self.has_used_every_id() || count(regions) >= MAX_INSTANCES {
            return Err(Reason::OverLimit);
        }
        let region = SpaceId::FIRST_INSTANCE.0 + self.created;
        (self.created, self.revision) = (self.created + 1, self.revision + 1);
        regions.push(self.region(stored_state::Region { region, map, ..Default::default() }));
        Ok(region)
    }

    /// Restores an instance that a node is running, and that is missing from the stored state because the store lost
    /// writes.
    pub fn restore_lost(&mut self, now_us: u64, regions: &mut Vec<Region>, report: &RegionReport) {
        let number = report.region.checked_sub(SpaceId::FIRST_INSTANCE.0);
        if let Some(number) = number.filter(|&number| number >= self.created_at_start)
            && let Err(index) = regions.binary_search_by_key(&report.region, |region| region.shape.region)
            && !self.ended.contains(&report.region)
            && report.region <= SpaceId::LAST_INSTANCE.0
            && count(regions) < MAX_INSTANCES
        {
            let stored =
                stored_state::Region { region: report.region, map: report.map, ..Default::default() };
            regions.insert(index, self.region(stored));
            self.created = self.created.max(number + 1);
            self.revision = now_us.max(self.revision + 1);
        }
    }

    /// Skips the ids and revisions that lost writes may have used. The time in microseconds is a safe revision, because
    /// the list changes less often than that.
    pub fn skip_lost_numbers(&mut self, now_us: u64) {
        self.created = self.created.saturating_add(MAX_INSTANCES as u32);
        self.revision = now_us.max(self.revision + 1);
    }

    fn has_used_every_id(&self) -> bool {
        self.created > SpaceId::LAST_INSTANCE.0 - SpaceId::FIRST_INSTANCE.0
    }

    fn destroy(&mut self, regions: &mut [Region], space: u32) -> Result<(), Reason> {
        let index = regions.binary_search_by_key(&space, |region| region.shape.region).ok();
        let region = index.map(|index| &mut regions[index]);
        let region = region.filter(|region| region.is_instance() && !region.stored.ending);
        region.ok_or(Reason::UnknownInstance)?.stored.ending = true;
        self.revision += 1;
        Ok(())
    }

    fn outcome(&self, kind: &Kind, receipt: &Receipt) -> Outcome {
        let mut outcome = Outcome { command: receipt.command, space: receipt.created, ..Outcome::default() };
        let message = match (receipt.refusal(), kind) {
            (Reason::Unspecified, _) => {
                return Outcome { result: outcome::Result::Applied.into(), ..outcome };
            }
            (Reason::UnknownMap, Kind::CreateInstance(name)) => {
                let known = self.maps.iter().filter(|map| is_template(map)).map(|map| &map.name);
                format!("no instanced map is named `{name:.64}`; there are {:?}", known.collect::<Vec<_>>())
            }
            (Reason::UnknownInstance, Kind::DestroyInstance(space)) => {
                format!("space {space} is no instance, or has ended")
            }
            _ if self.has_used_every_id() => "every id that an instance can have has been used".to_owned(),
            _ => format!("there are {MAX_INSTANCES} instances, which is the limit"),
        };
        outcome.set_result(outcome::Result::Refused);
        Outcome { refusal: Some(game::Refusal { reason: receipt.refusal, message }), ..outcome }
    }

    /// Removes expired receipts and ended instances, and destroys abandoned instances.
    ///
    /// No receipt expires while the coordinator `has_just_started`. The store may have lost the write that says that the
    /// receipt's instance was claimed, and the instance's node has yet to say so again.
    pub fn expire(&mut self, now_tick: u64, has_just_started: bool, regions: &mut Vec<Region>) {
        let margin_ticks = RECEIPT_MARGIN_S * self.tick_hz;
        let expired = self
            .receipts
            .extract_if(.., |_, receipt| !has_just_started && now_tick > receipt.expires_tick + margin_ticks);
        let created: Vec<u32> = expired.map(|(_, receipt)| receipt.created).collect();
        self.answers.retain(|(_, key), _| self.receipts.contains_key(key));
        for region in regions.iter_mut().filter(|region| region.is_instance() && !region.stored.ending) {
            // No node claimed the instance before its command expired, so the game server was never told of the
            // instance.
            let was_never_claimed = !region.stored.existed && created.contains(&region.shape.region);
            if was_never_claimed || region.vacant_us >= ABANDONED_US {
                tracing::info!(space = region.shape.space, "an instance has expired");
                (region.stored.ending, self.revision) = (true, self.revision + 1);
            }
        }
        let before = regions.len();
        for region in regions.extract_if(.., |it| it.is_instance() && it.state == RegionState::Ended) {
            // Instances are restored only in the coordinator's first seconds, so later ones need not be remembered.
            self.ended.extend((self.ended.len() < MAX_INSTANCES).then_some(region.shape.region));
        }
        self.revision += u64::from(regions.len() < before);
    }

    /// The messages that may be sent to gateways, now that `stored` has been stored.
    pub fn poll_messages(&mut self, now_us: u64, stored: &StoredState) -> Vec<BusMessage> {
        let answers: Vec<_> =
            self.answers.extract_if(.., |(_, key), _| is_ready_to_answer(stored, *key)).collect();
        let mut messages = Vec::new();
        // Send the instance list before any outcome, because the earlier list that the outcome depends on may have been
        // lost.
        if !answers.is_empty()
            || stored.instances_revision != self.announced_revision
            || now_us >= self.announce_at_us
        {
            (self.announced_revision, self.announce_at_us) =
                (stored.instances_revision, now_us + ANNOUNCE_US);
            messages.push(BusMessage::new(SENDER, Address::AllGateways, Body::Instances(self.list(stored))));
        }
        for same_gateway in answers.chunk_by(|((a, _), _), ((b, _), _)| a == b) {
            let to = Address::Gateway(same_gateway[0].0.0);
            let outcomes = same_gateway.iter().map(|((_, (source, _)), outcome)| outcomes::Outcome {
                source: *source,
                outcome: Some(outcome.clone()),
                region: outcome.space,
            });
            let batches = batches(outcomes, |outcome| 4 + outcome.encoded_len());
            messages.extend(
                batches.map(|outcomes| BusMessage::new(SENDER, to, Body::Outcomes(Outcomes { outcomes }))),
            );
        }
        messages
    }

    fn list(&self, stored: &StoredState) -> bus::Instances {
        let instances = stored.regions.iter().filter(|region| SpaceId(region.region).is_instance());
        let instances = instances.map(|region| game::Instance {
            space: region.region,
            map: self.maps.get(region.map as usize).map(|map| map.name.clone()).unwrap_or_default(),
            ended: region.ending,
        });
        bus::Instances { revision: stored.instances_revision, instances: instances.collect() }
    }
}

/// Counts the instances, including those that are ending. `regions` must be in order of id, which puts instances last.
pub fn count(regions: &[Region]) -> usize {
    regions.len() - regions.partition_point(|region| !region.is_instance())
}

fn headings(world: &WorldSummary) -> Vec<MapHeading> {
    world.maps.iter().map(|map| map.heading.clone().unwrap_or_default()).collect()
}

/// A removed map is listed as instanced, but has no name.
fn is_template(map: &MapHeading) -> bool {
    map.instanced && !map.name.is_empty()
}

fn key_of(receipt: &Receipt) -> CommandKey {
    (receipt.source, receipt.command)
}

/// Whether a command's receipt is stored, and any instance that the command created has been claimed.
fn is_ready_to_answer(stored: &StoredState, key: CommandKey) -> bool {
    let Ok(index) = stored.receipts.binary_search_by_key(&key, key_of) else { return false };
    let created = stored.receipts[index].created;
    let region = stored.regions.binary_search_by_key(&created, |region| region.region).ok();
    created == 0 || region.is_none_or(|index| stored.regions[index].existed)
}
