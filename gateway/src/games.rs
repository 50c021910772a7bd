//! The game servers connected to this gateway, and what each is to hear at the next tick.

use std::collections::BTreeMap;

use prost::Message;
use throng_proto::batches;
use throng_proto::bus::Requests;
use throng_proto::game::{ClientEvent, Death, Hello, Nearby, Npc, Outcome, PlayResponse, Welcome};
use throng_spatial::PlayerId;
use throng_wire::{EntityId, MAX_NAME_BYTES};
use tonic::Status;

use crate::effects::{Context, Output, StreamId};
use crate::merge::{Lookout, Merge};
use crate::players::Players;
use crate::roster::Roster;
use crate::scene::Entity;

const MAX_GAMES: usize = 256;
const MAX_NEARBY_M: f32 = 2000.0;

pub struct Game {
    /// Stands for its name in the ids of its commands.
    pub source: u64,
    pub response: PlayResponse,
    nearby_m: f32,
    /// One for each player that it reports, if it wants the NPCs near them.
    lookouts: BTreeMap<PlayerId, Lookout>,
}

#[derive(Default)]
pub struct Games {
    games: BTreeMap<StreamId, Game>,
}

impl Games {
    pub fn count(&self) -> usize {
        self.games.len()
    }

    pub fn get(&mut self, stream: StreamId) -> Option<&mut Game> {
        self.games.get_mut(&stream)
    }

    pub fn open(
        &mut self,
        cx: &mut Context,
        merge: &mut Merge,
        roster: &mut Roster,
        stream: StreamId,
        hello: &Hello,
    ) -> Result<(), Status> {
        if !(1..=MAX_NAME_BYTES).contains(&hello.name.len()) {
            return Err(Status::invalid_argument(format!(
                "Hello.name must be from 1 to {MAX_NAME_BYTES} bytes"
            )));
        } else if !(0.0..=MAX_NEARBY_M).contains(&hello.nearby_m) {
            return Err(Status::invalid_argument(format!("Hello.nearby_m must be from 0 to {MAX_NEARBY_M}")));
        } else if self.games.len() >= MAX_GAMES {
            return Err(Status::resource_exhausted(format!(
                "the gateway has {MAX_GAMES} game servers, which is its limit"
            )));
        }
        let source = source_of(&hello.name);
        if let Some((&old, _)) = self.games.iter().find(|(_, game)| game.source == source) {
            self.close(cx, merge, old);
            cx.effects.outputs.push(Output::CloseGame(
                old,
                Status::aborted("another game server has connected with this name"),
            ));
        }
        // Whatever is waiting is already in the introductions.
        self.add_client_events(&roster.take_events());
        let (summary, bounds) = (&cx.setting.summary, cx.setting.bounds);
        let [min, max] = [bounds.min, bounds.max].map(|corner| Some(corner.extend(0.0).into()));
        let welcome = Some(Welcome {
            world: summary.name.clone(),
            tick_hz: summary.tick_hz,
            min,
            max,
            ..Default::default()
        });
        let response =
            PlayResponse { welcome, clients: roster.introductions().collect(), ..PlayResponse::default() };
        self.games
            .insert(stream, Game { source, response, nearby_m: hello.nearby_m, lookouts: BTreeMap::new() });
        Ok(())
    }

    pub fn close(&mut self, cx: &Context, merge: &mut Merge, stream: StreamId) {
        for lookout in self.games.remove(&stream).iter().flat_map(|game| game.lookouts.values()) {
            merge.close(lookout, cx.now);
        }
    }

    pub fn add_client_events(&mut self, events: &[ClientEvent]) {
        self.games.values_mut().for_each(|game| game.response.clients.extend_from_slice(events));
    }

    pub fn add_death(&mut self, death: &Death) {
        self.games.values_mut().for_each(|game| game.response.deaths.push(death.clone()));
    }

    /// Only game servers know which of them looks after an NPC, so all hear.
    pub fn add_requests(&mut self, news: &Requests) {
        for game in self.games.values_mut() {
            game.response.requests.extend_from_slice(&news.requests);
            game.response.cancellations.extend_from_slice(&news.cancellations);
        }
    }

    /// It goes to the stream that now has the name of the one that sent the command.
    pub fn add_outcome(&mut self, source: u64, outcome: Outcome) {
        if let Some(game) = self.games.values_mut().find(|game| game.source == source) {
            game.response.outcomes.push(outcome);
        }
    }

    /// Asks regions for the NPCs near each player.
    pub fn look(&mut self, cx: &Context, merge: &mut Merge, players: &Players) {
        for (&stream, game) in &mut self.games {
            game.lookouts.retain(|&id, lookout| {
                let player = players.get(id).filter(|player| player.stream == Some(stream));
                match player {
                    Some(player) => merge.look(lookout, cx.now, player.space, player.position, game.nearby_m),
                    None => merge.close(lookout, cx.now),
                }
                player.is_some()
            });
        }
    }

    /// Sends each game server all that has gathered, in one response unless that would be too large.
    pub fn respond(&mut self, cx: &mut Context, merge: &mut Merge) {
        for (&stream, game) in &mut self.games {
            let mut whole = std::mem::take(&mut game.response);
            whole.nearby.extend(
                game.lookouts.iter().filter_map(|(&player, lookout)| nearby(cx, merge, player, lookout)),
            );
            let PlayResponse { mut welcome, clients, nearby, attacks, deaths, outcomes, errors, .. } = whole;
            let (mut clients, mut nearby, mut attacks) = (parts(clients), parts(nearby), parts(attacks));
            let (mut deaths, mut outcomes, mut errors) = (parts(deaths), parts(outcomes), parts(errors));
            let (mut requests, mut cancellations) = (parts(whole.requests), parts(whole.cancellations));
            let blank = PlayResponse { tick: cx.now.0, ..PlayResponse::default() };
            let responses = std::iter::repeat_with(|| PlayResponse {
                tick: blank.tick,
                welcome: welcome.take(),
                clients: clients(),
                nearby: nearby(),
                attacks: attacks(),
                deaths: deaths(),
                outcomes: outcomes(),
                errors: errors(),
                requests: requests(),
                cancellations: cancellations(),
                ..Default::default()
            });
            let needed =
                responses.enumerate().take_while(|(index, response)| *index == 0 || *response != blank);
            cx.effects.outputs.extend(needed.map(|(_, response)| Output::Game(stream, Box::new(response))));
        }
    }
}

impl Game {
    pub fn watch_player(&mut self, merge: &mut Merge, player: PlayerId) {
        if self.nearby_m > 0.0 {
            self.lookouts.entry(player).or_insert_with(|| merge.open());
        }
    }
}

/// Gives a list a part at a time, then empty lists. It keeps a response under gRPC's usual limit of 4 MiB.
fn parts<T: Message>(items: Vec<T>) -> impl FnMut() -> Vec<T> {
    let mut parts = batches(items, |item| 8 + item.encoded_len());
    move || parts.next().unwrap_or_default()
}

/// FNV-1a. It is stored in logs with each command, so it can never change.
fn source_of(name: &str) -> u64 {
    name.bytes()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// A stream loses nothing, so what is sent counts as acknowledged.
fn nearby(cx: &Context, merge: &mut Merge, player: PlayerId, lookout: &Lookout) -> Option<Nearby> {
    let (viewer, entity) = merge.scene.view(lookout.viewer, cx.now);
    let due = Some(std::mem::take(&mut viewer.due)).filter(|due| !due.is_empty())?;
    let mut nearby = Nearby { player: player.0, ..Nearby::default() };
    for slot in due {
        let sight = viewer.sight(slot);
        match (sight.id, sight.entity) {
            (EntityId::Npc(id), Some(key)) => nearby.npcs.push(describe(cx, id.0, entity(key))),
            (EntityId::Npc(id), None) => nearby.left.push(id.0),
            (EntityId::Player(_), _) => {}
        }
        viewer.sent(slot);
        viewer.acknowledged(slot, viewer.packet);
    }
    viewer.packet += 1;
    Some(nearby)
}

fn describe(cx: &Context, id: u64, entity: &Entity) -> Npc {
    let (looks, summary) = (&entity.looks, &cx.setting.summary);
    let name = |names: &[String], index: u16| names.get(usize::from(index)).cloned().unwrap_or_default();
    Npc {
        id,
        life: looks.life,
        archetype: name(&summary.archetypes, looks.archetype),
        action: name(&summary.actions, looks.action.index),
        health: looks.health,
        space: entity.source.space.0,
        position: Some(looks.motion.position(cx.now).into()),
        destination: Some(looks.motion.to().into()),
        speed: looks.motion.speed().metres_per_second(),
        ..Default::default()
    }
}
