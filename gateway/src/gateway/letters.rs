//! What comes over the bus.

use std::collections::BTreeSet;

use bytes::Bytes;
use prost::Message;
use throng_proto::bus::{
    Deaths, Doors, Envelope, Events, Instances, Outcomes, RegionFrame, Requests, Shared, envelope::Body,
};
use throng_proto::game::error::{Code, Item};
use throng_proto::game::event::Kind;
use throng_spatial::{NpcId, PlayerId, RegionId, SpaceId, Tick};
use throng_wire::Death;

use super::Gateway;
use crate::effects::Context;
use crate::fault::Fault;

/// Most frames name a few entities, so those of several are fetched from memory together.
const PREFETCHED: usize = 8;

impl Gateway {
    /// Takes any message from the bus. One that it cannot read is ignored, as a later release may have sent it.
    pub fn handle_letter(&mut self, now_us: u64, payload: Bytes) {
        let Envelope { sender, body } = Envelope::decode(payload.clone()).unwrap_or_default();
        match body {
            Some(Body::Frame(mut frame)) => {
                frame
                    .regions
                    .chunks_mut(PREFETCHED)
                    .for_each(|batch| self.handle_frames(now_us, sender, batch));
            }
            Some(Body::Holdings(holdings)) => self.merge.atlas.handle_holdings(sender, &holdings),
            Some(Body::Outcomes(outcomes)) => self.handle_outcomes(now_us, outcomes),
            Some(Body::Proposals(proposals)) => {
                proposals.proposals.into_iter().for_each(|proposal| self.commands.handle_proposal(proposal));
                self.commands.flush(context!(self, now_us), &self.merge);
            }
            Some(Body::Deaths(deaths)) => self.handle_deaths(now_us, &deaths),
            Some(Body::Events(events)) => self.handle_events(now_us, sender, &events, &payload),
            Some(Body::Requests(requests)) => self.handle_requests(now_us, &requests),
            Some(Body::Doors(doors)) => self.handle_doors(now_us, &doors),
            Some(Body::Instances(instances)) => self.handle_instances(&instances),
            Some(Body::Shared(shared)) if sender != self.incarnation => self.handle_shared(now_us, &shared),
            _ => {}
        }
    }

    fn handle_frames(&mut self, now_us: u64, node: u64, frames: &mut [RegionFrame]) {
        let cx = context!(self, now_us);
        frames.iter().for_each(|frame| self.merge.prefetch(frame));
        for frame in frames {
            // Frames are repaired when lost, so clients learn of a death even if word of it went astray.
            let is_current = self.merge.handle_frame(cx, node, frame, |cx, scene, state| {
                let death = Death::new(NpcId(state.id), state.life, None, Tick(state.action_tick));
                self.obituaries.tell(cx, scene, &self.clients, death);
            });
            for attack in frame.attacks.drain(..).filter(|_| is_current) {
                let reporter = self.players.get(PlayerId(attack.player)).and_then(|player| player.reporter);
                if let Some(game) = reporter.and_then(|source| self.games.named(source)) {
                    game.response.attacks.push(attack);
                }
            }
        }
    }

    fn handle_outcomes(&mut self, now_us: u64, answers: Outcomes) {
        let cx = context!(self, now_us);
        for answer in answers.outcomes {
            if let Some(outcome) = answer.outcome {
                self.commands.handle_answer(cx, answer.source, RegionId(answer.region), outcome);
            }
        }
    }

    fn handle_deaths(&mut self, now_us: u64, news: &Deaths) {
        let cx = context!(self, now_us);
        for death in &news.deaths {
            let ((npc, life), killer) =
                (death.key(), Some(PlayerId(death.killer)).filter(|killer| killer.0 != 0));
            let for_clients = Death::new(NpcId(npc), life, killer, Tick(death.tick));
            self.obituaries.tell(cx, &mut self.merge.scene, &self.clients, for_clients);
            self.deaths.hear(cx, RegionId(news.region), death);
            for game in self.games.all().filter(|game| self.deaths.is_owed_to(game.source, death)) {
                game.response.deaths.push(death.clone());
            }
        }
    }

    /// A stored event is true whoever repeats it. One that is not may be a replaced owner's fancy.
    fn handle_events(&mut self, now_us: u64, node: u64, news: &Events, payload: &[u8]) {
        let cx = context!(self, now_us);
        let is_fresh = news.events.iter().any(|event| event.id == 0)
            && self.merge.atlas.is_current(node, news.region, news.epoch)
            && self.echoes.is_new(cx, payload);
        for event in news.events.iter().filter(|event| event.id != 0 || is_fresh) {
            // A repeat says nothing of where its NPC is now.
            if cx.now.since(Tick(event.tick)) < cx.setting.rate.hz().into() {
                self.commands.whereabouts.hear(cx, event.npc.unwrap_or_default().npc, RegionId(news.region));
            }
            let is_for =
                |source| !matches!(&event.kind, Some(Kind::OrderEnded(ended)) if ended.source != source);
            for game in self.games.all().filter(|game| is_for(game.source)) {
                game.response.events.push(event.clone());
            }
        }
    }

    /// Only game servers know which of them looks after an NPC, so all hear.
    fn handle_requests(&mut self, now_us: u64, news: &Requests) {
        let cx = context!(self, now_us);
        for life in news.requests.iter().filter_map(|request| request.npc) {
            self.commands.whereabouts.hear(cx, life.npc, RegionId(news.region));
        }
        self.games.tell_all(&news.requests, |response| &mut response.requests);
        self.games.tell_all(&news.cancellations, |response| &mut response.cancellations);
    }

    fn handle_doors(&mut self, now_us: u64, doors: &Doors) {
        let moved: Vec<_> =
            doors.writes.iter().filter_map(|write| self.setting.spaces.handle_door(write)).collect();
        if !moved.is_empty() {
            let spaces: BTreeSet<SpaceId> = moved.iter().map(|door| SpaceId(door.space)).collect();
            self.games.tell_all(&moved, |response| &mut response.doors);
            self.clients.tell_of_spaces(context!(self, now_us), |space| spaces.contains(&space));
        }
    }

    fn handle_instances(&mut self, list: &Instances) {
        let changes = self.setting.spaces.handle_instances(list);
        for space in changes.iter().map(|instance| SpaceId(instance.space)) {
            match self.setting.spaces.bounds(space) {
                Some(bounds) => self.merge.atlas.add_instance(space, bounds),
                None => self.end_instance(space),
            }
        }
        self.games.tell_all(&changes, |response| &mut response.instances);
    }

    fn end_instance(&mut self, space: SpaceId) {
        self.merge.atlas.remove_instance(space);
        self.commands.lose_instance(space);
        for (player, reporter) in self.players.remove_all_in(space) {
            if let Some(game) = reporter.and_then(|source| self.games.named(source)) {
                let cause = format!(
                    "space {space} has ended, and the player is removed until it is reported in another"
                );
                game.add_error(Fault::new(Code::OutsideWorld, cause).of(Item::Player(player.0)));
            }
        }
    }

    fn handle_shared(&mut self, now_us: u64, shared: &Shared) {
        let cx = context!(self, now_us);
        self.peers.hear(cx);
        for client in &shared.clients {
            self.clients.handle_remote(cx, &mut self.merge, client);
            self.roster.apply(cx, client);
        }
        shared.removed_players.iter().for_each(|&id| _ = self.players.remove(PlayerId(id), None));
        for player in &shared.players {
            // Its own gateway has checked it, and answered its game server.
            self.players.report(cx, &mut self.merge.scene, player, None).ok();
            self.deaths.hear_report(cx, PlayerId(player.id), None);
        }
        shared.messages.iter().for_each(|message| self.clients.deliver(cx, message));
        shared.settled_deaths.iter().for_each(|settled| self.deaths.handle_remote(settled));
    }
}
