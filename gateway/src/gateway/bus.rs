//! Handles the messages that arrive over the bus.

use std::collections::BTreeSet;

use bytes::Bytes;
use prost::Message;
use throng_proto::bus::{
    Deaths, Doors, Envelope, Events, Instances, Outcomes, RegionFrame, Requests, envelope::Body,
};
use throng_proto::game::error::{Code, Item};
use throng_proto::game::event::Kind;
use throng_spatial::{NpcId, PlayerId, RegionId, SpaceId, Tick};
use throng_wire::Death;

use super::Gateway;
use crate::effects::Context;
use crate::prefetch;
use crate::request_error::RequestError;

impl Gateway {
    /// Handles any message from the bus. An unreadable message is ignored, because a later release may have sent
    /// it.
    pub fn handle_bus_message(&mut self, now_us: u64, payload: Bytes) {
        let Envelope { sender, body } = Envelope::decode(payload.clone()).unwrap_or_default();
        match body {
            Some(Body::Frame(mut frame)) => {
                frame
                    .regions
                    .chunks_mut(prefetch::BATCH)
                    .for_each(|batch| self.handle_frames(now_us, sender, batch));
            }
            Some(Body::Ownerships(ownerships)) => {
                let cx = context!(self, now_us);
                self.merger.routing.handle_ownerships(cx, sender, &ownerships)
            }
            Some(Body::Outcomes(outcomes)) => self.handle_outcomes(now_us, outcomes),
            Some(Body::Proposals(proposals)) => {
                proposals.proposals.into_iter().for_each(|proposal| self.commands.handle_proposal(proposal));
                self.commands.flush(context!(self, now_us), &self.merger);
            }
            Some(Body::Deaths(deaths)) => self.handle_deaths(now_us, &deaths),
            Some(Body::Events(events)) => self.handle_events(now_us, sender, &events, &payload),
            Some(Body::NpcHits(message)) => {
                let cx = context!(self, now_us);
                if self.event_dedup.is_new(cx, &payload) {
                    self.game_servers.deliver_npc_hits(cx, message.hits);
                }
            }
            Some(Body::Requests(requests)) => self.handle_requests(now_us, &requests),
            Some(Body::Doors(doors)) => self.handle_doors(now_us, &doors),
            Some(Body::ObstaclePage(page)) => {
                self.game_servers.obstacles.handle_page(&self.merger.routing, &page)
            }
            Some(Body::Instances(instances)) => self.handle_instances(&instances),
            Some(Body::Shared(shared)) => self.handle_shared(now_us, sender, &shared),
            Some(Body::Subscription(wanted)) if sender != self.incarnation => {
                self.handle_subscription(now_us, sender, &wanted)
            }
            _ => {}
        }
    }

    fn handle_frames(&mut self, now_us: u64, node: u64, frames: &mut [RegionFrame]) {
        let cx = context!(self, now_us);
        prefetch::frames(&self.merger.scene.entities, frames);
        self.merger.prefetch_views(frames);
        for frame in frames {
            // Lost frames are repaired, so this tells clients of a death even if the `Deaths` message was lost.
            let is_current = self.merger.handle_frame(cx, node, frame, |cx, scene, state| {
                let death = Death::new(NpcId(state.id), state.life, None, Tick(state.animation_tick));
                self.death_notifier.notify(cx, scene, &self.clients, death);
            });
            for attack in frame.attacks.drain(..).filter(|_| is_current) {
                let reporter = self.players.get(PlayerId(attack.player)).and_then(|player| player.reporter);
                if let Some(server) = reporter.and_then(|source| self.game_servers.by_source(source)) {
                    server.response.attacks.push(attack);
                }
            }
        }
    }

    fn handle_outcomes(&mut self, now_us: u64, message: Outcomes) {
        let cx = context!(self, now_us);
        for entry in message.outcomes {
            if let Some(outcome) = entry.outcome {
                self.commands.handle_outcome(cx, entry.source, RegionId(entry.region), outcome);
            }
        }
    }

    fn handle_deaths(&mut self, now_us: u64, message: &Deaths) {
        let cx = context!(self, now_us);
        for death in &message.deaths {
            let ((npc, life), killer) =
                (death.key(), Some(PlayerId(death.killer)).filter(|killer| killer.0 != 0));
            let for_clients = Death::new(NpcId(npc), life, killer, Tick(death.tick));
            self.death_notifier.notify(cx, &mut self.merger.scene, &self.clients, for_clients);
            self.death_acks.handle_death(cx, RegionId(message.region), death);
            for server in
                self.game_servers.all().filter(|server| self.death_acks.should_send_to(server.source, death))
            {
                server.response.deaths.push(death.clone());
            }
        }
    }

    /// Forwards events to game servers. An event with an id was stored, so it is valid from any sender. An event
    /// without an id is dropped if it comes from a replaced owner, whose simulation no longer counts.
    fn handle_events(&mut self, now_us: u64, node: u64, message: &Events, payload: &[u8]) {
        let cx = context!(self, now_us);
        let is_fresh = message.events.iter().any(|event| event.id == 0)
            && self.merger.routing.is_current(cx, node, message.region, message.epoch)
            && self.event_dedup.is_new(cx, payload);
        for event in message.events.iter().filter(|event| event.id != 0 || is_fresh) {
            self.event_acks.handle_event(RegionId(message.region), event.id);
            // Only a recent event shows where its NPC is. An older event is a repeat, and an event about an obstacle
            // comes from the obstacle's region.
            if !event.is_about_obstacle() && cx.now.since(Tick(event.tick)) < cx.world_info.rate.hz().into() {
                self.commands.npc_locations.record(
                    cx,
                    event.npc.unwrap_or_default().npc,
                    RegionId(message.region),
                );
            }
            let is_for =
                |source| !matches!(&event.kind, Some(Kind::OrderEnded(ended)) if ended.source != source);
            for server in self.game_servers.all().filter(|server| is_for(server.source)) {
                server.response.events.push(event.clone());
            }
        }
    }

    /// Forwards action requests to every game server, because only the game servers know which of them handles an
    /// NPC.
    fn handle_requests(&mut self, now_us: u64, message: &Requests) {
        let cx = context!(self, now_us);
        for life in message.requests.iter().filter_map(|request| request.npc) {
            self.commands.npc_locations.record(cx, life.npc, RegionId(message.region));
        }
        self.game_servers.send_to_all(&message.requests, |response| &mut response.requests);
        self.game_servers.send_to_all(&message.cancellations, |response| &mut response.cancellations);
    }

    fn handle_doors(&mut self, now_us: u64, doors: &Doors) {
        let moved: Vec<_> =
            doors.writes.iter().filter_map(|write| self.world_info.spaces.handle_door(write)).collect();
        if !moved.is_empty() {
            let spaces: BTreeSet<SpaceId> = moved.iter().map(|door| SpaceId(door.space)).collect();
            self.game_servers.send_to_all(&moved, |response| &mut response.doors);
            self.clients.send_spaces(context!(self, now_us), |space| spaces.contains(&space));
        }
    }

    fn handle_instances(&mut self, list: &Instances) {
        let changes = self.world_info.spaces.handle_instances(list);
        for space in changes.iter().map(|instance| SpaceId(instance.space)) {
            match self.world_info.spaces.bounds(space) {
                Some(bounds) => self.merger.routing.add_instance(space, bounds),
                None => self.end_instance(space),
            }
        }
        self.game_servers.send_to_all(&changes, |response| &mut response.instances);
    }

    fn end_instance(&mut self, space: SpaceId) {
        self.merger.routing.remove_instance(space);
        self.commands.handle_instance_ended(space);
        self.remove_players_in(space);
    }

    pub(super) fn remove_players_in(&mut self, space: SpaceId) {
        for (player, reporter) in self.players.remove_all_in(space) {
            if let Some(server) = reporter.and_then(|source| self.game_servers.by_source(source)) {
                let cause = format!(
                    "space {space} has ended, and the player is removed until it is reported in another"
                );
                server
                    .add_error(RequestError::new(Code::OutsideWorld, cause).for_item(Item::Player(player.0)));
            }
        }
    }
}
