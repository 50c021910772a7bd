//! The game servers connected to this gateway, and what each is to hear at the next tick.

mod outlook;
mod responses;

use std::collections::BTreeMap;

use throng_proto::game::{self, Attack, Hello, Nearby, PlayResponse, View, Welcome};
use throng_spatial::{PlayerId, Tick, TickRate};
use throng_wire::MAX_NAME_BYTES;
use tonic::Status;

use self::outlook::Outlook;
pub use self::outlook::describe;
use crate::effects::{Context, Output, StreamId};
use crate::merge::{Merge, Walls};
use crate::players::Players;
use crate::roster::Roster;
use crate::setting::Setting;

const MAX_GAMES: usize = 256;
const MAX_NEARBY_M: f32 = 2000.0;
/// One batch's worth in a tick, however many bad batches a game server sends.
const MAX_ERRORS: usize = 16_384;
const STALE_ATTACK_US: u64 = 1_000_000;

pub struct Game {
    /// Stands for its name in the ids of its commands.
    pub source: u64,
    pub response: PlayResponse,
    nearby_m: f32,
    /// One for each player that it reports, if it wants the NPCs near them.
    surroundings: BTreeMap<PlayerId, Outlook>,
    /// One for each player that it relays to.
    relays: BTreeMap<PlayerId, Outlook>,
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

    /// The one that now has the name that `source` stands for.
    pub fn named(&mut self, source: u64) -> Option<&mut Game> {
        self.all().find(|game| game.source == source)
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Game> {
        self.games.values_mut()
    }

    /// Adds the items to the same list of every game server's response.
    pub fn tell_all<T: Clone>(&mut self, items: &[T], list: fn(&mut PlayResponse) -> &mut Vec<T>) {
        self.all().for_each(|game| list(&mut game.response).extend_from_slice(items));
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
        self.tell_all(&roster.take_events(), |response| &mut response.clients);
        let response = PlayResponse {
            welcome: Some(welcome(cx.setting)),
            clients: roster.introductions().collect(),
            instances: cx.setting.spaces.instances().collect(),
            doors: cx.setting.spaces.written_doors().collect(),
            ..PlayResponse::default()
        };
        let (surroundings, relays) = Default::default();
        self.games.insert(stream, Game { source, response, nearby_m: hello.nearby_m, surroundings, relays });
        Ok(())
    }

    pub fn close(&mut self, cx: &Context, merge: &mut Merge, stream: StreamId) {
        let Some(Game { surroundings, relays, .. }) = self.games.remove(&stream) else { return };
        surroundings.values().chain(relays.values()).for_each(|outlook| outlook.close(cx, merge));
    }

    pub fn welcome_again(&mut self, setting: &Setting) {
        self.all().for_each(|game| game.response.welcome = Some(welcome(setting)));
    }

    /// Asks regions for the NPCs round each player.
    pub fn look(&mut self, cx: &Context, merge: &mut Merge, players: &Players) {
        for Game { source, nearby_m, surroundings, relays, .. } in self.all() {
            for (outlooks, half_width_m) in [(surroundings, *nearby_m), (relays, cx.setting.summary.view_m)] {
                for (&id, outlook) in outlooks {
                    match players.get(id).filter(|player| player.reporter == Some(*source)) {
                        Some(player) => outlook.aim(cx, merge, player.eye, half_width_m),
                        None => outlook.is_wanted = false,
                    }
                }
            }
        }
    }

    /// Sends each game server all that has gathered, in one response unless that would be too large.
    pub fn respond(&mut self, cx: &mut Context, merge: &mut Merge) {
        for (&stream, game) in &mut self.games {
            let mut whole = PlayResponse { tick: cx.now.0, ..std::mem::take(&mut game.response) };
            whole.attacks.retain(|attack| is_fresh(attack, cx.setting.rate, cx.now_us));
            whole.views = take_changes(cx, merge, &mut game.relays);
            whole.nearby = take_changes(cx, merge, &mut game.surroundings)
                .into_iter()
                .filter(|view| !(view.npcs.is_empty() && view.left.is_empty()))
                .map(|View { player, npcs, left, .. }| Nearby { player, npcs, left })
                .collect();
            let parts = responses::cut(whole).into_iter();
            cx.effects.outputs.extend(parts.map(|part| Output::Game(stream, Box::new(part))));
        }
    }
}

impl Game {
    /// Keeps the views that a report calls for.
    pub fn watch(&mut self, merge: &mut Merge, report: &game::Player) {
        let wishes = [
            (&mut self.surroundings, self.nearby_m > 0.0, Walls::Ignored),
            (&mut self.relays, report.relay, Walls::Hide),
        ];
        for (outlooks, is_wanted, walls) in wishes {
            match outlooks.get_mut(&PlayerId(report.id)) {
                Some(outlook) => outlook.is_wanted = is_wanted,
                None if is_wanted => _ = outlooks.insert(PlayerId(report.id), Outlook::new(merge, walls)),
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

/// Whether an attack is still worth telling at this world time.
pub fn is_fresh(attack: &Attack, rate: TickRate, now_us: u64) -> bool {
    now_us.saturating_sub(rate.start_us(Tick(attack.tick))) < STALE_ATTACK_US
}

fn take_changes(cx: &Context, merge: &mut Merge, outlooks: &mut BTreeMap<PlayerId, Outlook>) -> Vec<View> {
    let mut views = Vec::new();
    outlooks.retain(|&player, outlook| {
        views.extend(outlook.take_changes(cx, merge, player));
        if !outlook.is_wanted {
            outlook.close(cx, merge);
        }
        outlook.is_wanted
    });
    views
}

fn welcome(setting: &Setting) -> Welcome {
    let (catalog, bounds) = (setting.catalog(), setting.spaces.first_bounds());
    Welcome {
        world: setting.summary.name.clone(),
        tick_hz: setting.summary.tick_hz,
        min: Some(bounds.min.extend(0.0).into()),
        max: Some(bounds.max.extend(0.0).into()),
        maps: catalog.maps.iter().map(|map| map.heading.clone().unwrap_or_default()).collect(),
        archetypes: catalog.kinds.clone(),
        factions: catalog.factions.clone(),
        settings: catalog.settings.clone(),
        cluster_id: setting.origin_unix_us,
    }
}

/// FNV-1a. It is stored in logs with each command, so it can never change.
fn source_of(name: &str) -> u64 {
    name.bytes()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
