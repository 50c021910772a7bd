//! The game servers connected to this gateway, and the response that each receives at the next tick.

mod hit_streams;
mod obstacle_feed;
mod responses;
mod server_view;

use std::collections::BTreeMap;
use std::hash::Hasher;

use fnv::FnvHasher;
use throng_proto::Conversion;
use throng_proto::game::{self, Hello, Nearby, NpcHit, PlayResponse, View, Welcome};
use throng_spatial::{PlayerId, SpaceId, Tick, TickRate};
use throng_wire::MAX_NAME_BYTES;
use tonic::Status;

use self::hit_streams::HitStreamAnnouncer;
use self::obstacle_feed::ObstacleFeed;
use self::server_view::ServerView;
pub use self::server_view::describe;
use crate::client_directory::ClientDirectory;
use crate::effects::{Context, Output, StreamId};
use crate::frame_merger::{FrameMerger, ViewKind};
use crate::players::Players;
use crate::scene::MergeScratch;
use crate::world_info::WorldInfo;

const MAX_GAME_SERVERS: usize = 256;
const MAX_NEARBY_M: f32 = 2000.0;
/// The most errors in one tick's response: one full batch's worth, however many bad batches a game server sends.
const MAX_ERRORS: usize = 16_384;
/// The most hits on NPCs in one tick's response.
const MAX_NPC_HITS: usize = 65_536;
const STALE_ATTACK_US: u64 = 1_000_000;

pub struct GameServer {
    /// The source id: a hash of the game server's name, which identifies the sender of its commands.
    pub source: u64,
    pub response: PlayResponse,
    /// Its `Hello` said that it needs to hear only of what is near its players.
    pub is_local: bool,
    nearby_m: f32,
    takes_npc_hits: bool,
    /// A view for each player that the game server reports, if its `Hello` asked for nearby NPCs.
    nearby_views: BTreeMap<PlayerId, ServerView>,
    /// A view for each player whose client the game server relays to.
    relay_views: BTreeMap<PlayerId, ServerView>,
}

#[derive(Default)]
pub struct GameServers {
    game_servers: BTreeMap<StreamId, GameServer>,
    /// Until this tick, game servers that are not local get no response.
    held_until: Tick,
    scratch: MergeScratch,
    hit_streams: HitStreamAnnouncer,
    pub obstacles: ObstacleFeed,
}

impl GameServers {
    pub fn count(&self) -> usize {
        self.game_servers.len()
    }

    pub fn get(&mut self, stream: StreamId) -> Option<&mut GameServer> {
        self.game_servers.get_mut(&stream)
    }

    /// The connected game server with this source id.
    pub fn by_source(&mut self, source: u64) -> Option<&mut GameServer> {
        self.all().find(|server| server.source == source)
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut GameServer> {
        self.game_servers.values_mut()
    }

    /// Adds the items to the same list of every game server's response.
    pub fn send_to_all<T: Clone>(&mut self, items: &[T], list: fn(&mut PlayResponse) -> &mut Vec<T>) {
        self.all().for_each(|server| list(&mut server.response).extend_from_slice(items));
    }

    pub fn open(
        &mut self,
        cx: &mut Context,
        merger: &mut FrameMerger,
        client_directory: &mut ClientDirectory,
        stream: StreamId,
        hello: &Hello,
    ) -> Result<(), Status> {
        if !(1..=MAX_NAME_BYTES).contains(&hello.name.len()) {
            return Err(Status::invalid_argument(format!(
                "Hello.name must be from 1 to {MAX_NAME_BYTES} bytes"
            )));
        } else if !(0.0..=MAX_NEARBY_M).contains(&hello.nearby_m) {
            return Err(Status::invalid_argument(format!("Hello.nearby_m must be from 0 to {MAX_NEARBY_M}")));
        } else if self.game_servers.len() >= MAX_GAME_SERVERS {
            return Err(Status::resource_exhausted(format!(
                "the gateway has {MAX_GAME_SERVERS} game servers, which is its limit"
            )));
        }
        let source = source_of(&hello.name);
        if let Some((&old, _)) = self.game_servers.iter().find(|(_, server)| server.source == source) {
            self.close(cx, merger, old);
            cx.effects.outputs.push(Output::CloseGame(
                old,
                Status::aborted("another game server has connected with this name"),
            ));
        }
        // Flush pending events to the existing game servers first. The new server's initial events already cover
        // them.
        self.send_to_all(&client_directory.take_events(), |response| &mut response.clients);
        let response = PlayResponse {
            welcome: Some(welcome(cx.world_info)),
            clients: client_directory.initial_events().collect(),
            instances: cx.world_info.spaces.instances().collect(),
            doors: cx.world_info.spaces.written_doors().collect(),
            ..PlayResponse::default()
        };
        if hello.obstacles {
            self.obstacles.open(stream);
        }
        let (nearby_views, relay_views) = Default::default();
        self.game_servers.insert(
            stream,
            GameServer {
                source,
                response,
                is_local: hello.local,
                nearby_m: hello.nearby_m,
                takes_npc_hits: hello.npc_hits,
                nearby_views,
                relay_views,
            },
        );
        Ok(())
    }

    pub fn hold_responses(&mut self, until: Tick) {
        self.held_until = until;
    }

    pub fn close(&mut self, cx: &Context, merger: &mut FrameMerger, stream: StreamId) {
        self.obstacles.close(stream);
        let Some(GameServer { nearby_views, relay_views, .. }) = self.game_servers.remove(&stream) else {
            return;
        };
        nearby_views
            .values()
            .chain(relay_views.values())
            .for_each(|server_view| server_view.close(cx, merger));
    }

    /// Gives each hit to one of the streams that take hits.
    pub fn deliver_npc_hits(&mut self, cx: &mut Context, hits: Vec<NpcHit>) {
        let takers = self.all().filter(|server| server.takes_npc_hits);
        let mut lists: Vec<_> = takers.map(|server| &mut server.response.npc_hits).collect();
        for hit in hits {
            let index = (!lists.is_empty()).then(|| hit.receiver(1, lists.len() as u64) as usize);
            match index.map(|index| &mut lists[index]).filter(|list| list.len() < MAX_NPC_HITS) {
                Some(list) => list.push(hit),
                None => cx.effects.stats.npc_hits_dropped += 1,
            }
        }
    }

    /// Tells nodes to send this gateway no more hits on NPCs.
    pub fn stop_taking_npc_hits(&mut self) {
        self.all().for_each(|server| server.takes_npc_hits = false);
    }

    pub fn resend_welcome(&mut self, world_info: &WorldInfo) {
        self.all().for_each(|server| server.response.welcome = Some(welcome(world_info)));
    }

    /// Updates each game server's views, which asks regions for the NPCs around each player.
    pub fn update_views(&mut self, cx: &Context, merger: &mut FrameMerger, players: &Players) {
        for GameServer { source, nearby_m, nearby_views, relay_views, .. } in self.all() {
            for (server_views, half_width_m) in
                [(nearby_views, *nearby_m), (relay_views, cx.world_info.summary.view_m)]
            {
                for (&id, server_view) in server_views {
                    match players.get(id).filter(|player| player.reporter == Some(*source)) {
                        Some(player) => server_view.update(cx, merger, player.view_origin, half_width_m),
                        None => server_view.is_wanted = false,
                    }
                }
            }
        }
    }

    /// Sends each game server its accumulated response, split into several if too large.
    pub fn respond(&mut self, cx: &mut Context, merger: &mut FrameMerger) {
        let takers = self.all().filter(|server| server.takes_npc_hits).count();
        self.hit_streams.announce(cx, takers as u32);
        self.obstacles.tick(cx, &merger.routing);
        for (&stream, server) in &mut self.game_servers {
            if !server.is_local && cx.now < self.held_until {
                continue;
            }
            let mut whole = PlayResponse { tick: cx.now.0, ..std::mem::take(&mut server.response) };
            drop_stale_hits(&mut whole, cx.world_info.rate, cx.now_us);
            self.obstacles.fill(cx, stream, &mut whole);
            whole.views = take_changes(cx, merger, &mut server.relay_views, &mut self.scratch);
            whole.nearby = take_changes(cx, merger, &mut server.nearby_views, &mut self.scratch)
                .into_iter()
                .filter(|view| !(view.npcs.is_empty() && view.left.is_empty()))
                .map(|View { player, npcs, left, .. }| Nearby { player, npcs, left })
                .collect();
            Conversion::FromNative(cx.world_info.catalog().engine).response(&mut whole);
            let parts = responses::split(whole).into_iter();
            cx.effects.outputs.extend(parts.map(|part| Output::Game(stream, Box::new(part))));
        }
    }
}

impl GameServer {
    /// Opens the views that a player's report asks for, and marks the others for closing.
    pub fn watch(&mut self, merger: &mut FrameMerger, report: &game::Player) {
        let view_kinds = [
            (&mut self.nearby_views, self.nearby_m > 0.0, ViewKind::ServerQuery),
            (&mut self.relay_views, report.relay, ViewKind::Relay),
        ];
        for (server_views, is_wanted, kind) in view_kinds {
            match server_views.get_mut(&PlayerId(report.id)) {
                Some(server_view) => server_view.is_wanted = is_wanted,
                None if is_wanted => {
                    _ = server_views.insert(PlayerId(report.id), ServerView::new(merger, kind))
                }
                None => {}
            }
        }
    }

    pub fn add_error(&mut self, error: game::Error) {
        if self.response.errors.len() < MAX_ERRORS {
            self.response.errors.push(error);
        }
    }
}

/// Drops the hits on players and on NPCs that are too old to send at world time `now_us`.
pub fn drop_stale_hits(response: &mut PlayResponse, rate: TickRate, now_us: u64) {
    let is_fresh = |tick| now_us.saturating_sub(rate.start_us(Tick(tick))) < STALE_ATTACK_US;
    response.attacks.retain(|attack| is_fresh(attack.tick));
    response.npc_hits.retain(|hit| is_fresh(hit.tick));
}

fn take_changes(
    cx: &Context,
    merger: &mut FrameMerger,
    server_views: &mut BTreeMap<PlayerId, ServerView>,
    scratch: &mut MergeScratch,
) -> Vec<View> {
    let mut views = Vec::new();
    server_views.retain(|&player, server_view| {
        views.extend(server_view.take_changes(cx, merger, player, scratch));
        if !server_view.is_wanted {
            server_view.close(cx, merger);
        }
        server_view.is_wanted
    });
    views
}

fn welcome(world_info: &WorldInfo) -> Welcome {
    let (catalog, (min, max)) = (world_info.catalog(), world_info.spaces.corners(SpaceId(0)));
    Welcome {
        world: catalog.name.clone(),
        tick_hz: world_info.summary.tick_hz,
        min: Some(min.into()),
        max: Some(max.into()),
        maps: catalog.maps.iter().map(|map| map.heading.clone().unwrap_or_default()).collect(),
        archetypes: catalog.kinds.clone(),
        factions: catalog.factions.clone(),
        settings: catalog.settings.clone(),
        cluster_id: world_info.origin_unix_us,
        modifiers: catalog.modifiers.clone(),
        routes: catalog.routes.clone(),
        facts: catalog.world_facts.clone(),
        engine: game::Engine::from(catalog.engine).into(),
    }
}

/// Hashes a game server's name with FNV-1a. The hash is stored in logs with each command, so it can never change.
fn source_of(name: &str) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(name.as_bytes());
    hasher.finish()
}

#[cfg(test)]
mod tests {
    #[test]
    fn source_ids_are_those_that_earlier_releases_stored() {
        assert_eq!(["a", "zone-é"].map(super::source_of), [0xaf63_dc4c_8601_ec8c, 0x7663_3dd1_4060_498a]);
    }
}
