//! One client that has logged in.

use throng_proto::bus::shared;
use throng_proto::game;
use throng_spatial::{PlayerId, Tick, prefetch};
use throng_wire::{EntityId, Input, InputPacket, ServerMessage};

use super::link::{Link, Packer};
use super::replans::Replans;
use crate::effects::{ConnectionId, Context, Output, Rejection};
use crate::gaze::{Gaze, Shift};
use crate::merge::{Eye, Merge, Walls};
use crate::players::{Held, Players};

const PONGS_PER_SECOND: u32 = 10;
/// Each client's place in the roster is renewed this often.
const REMIND_S: f32 = 2.0;
const CULL_PLAYERS_S: f32 = 0.3;

pub struct Client {
    /// What the roster is told of it.
    pub record: shared::Client,
    pub gaze: Gaze,
    pub replans: Replans,
    input: Input,
    input_sequence: u32,
    /// The player whose position its view follows.
    follows: PlayerId,
    players_in_view: Vec<Held>,
    link: Link,
    remind_at: Tick,
    cull_players_at: Tick,
    /// A second of world time, and the pongs sent in it.
    pongs: (u64, u32),
}

impl Client {
    pub fn new(cx: &Context, merge: &mut Merge, record: shared::Client, follows: PlayerId) -> Client {
        Client {
            record,
            gaze: Gaze::new(merge, Walls::Hide),
            replans: Replans::default(),
            input: Input::default(),
            input_sequence: 0,
            follows,
            players_in_view: Vec::new(),
            link: Link::new(),
            remind_at: cx.after(REMIND_S),
            cull_players_at: cx.now,
            pongs: (0, 0),
        }
    }

    /// Returns whether its input has changed.
    pub fn handle_input(
        &mut self,
        cx: &Context,
        merge: &mut Merge,
        packet: InputPacket,
    ) -> Result<bool, Rejection> {
        if packet.sequence <= self.input_sequence {
            return Err(Rejection::Replayed);
        }
        self.input_sequence = packet.sequence;
        self.link.flights.handle_acks(cx, merge.scene.viewer_mut(self.gaze.lookout.viewer), packet.acks);
        let has_changed = differs(&packet.input, &self.input);
        if has_changed {
            (self.record.input, self.record.revision) =
                (Some(for_game(&packet.input)), self.record.revision + 1);
            self.input = packet.input;
        }
        Ok(has_changed)
    }

    /// Fetches ahead what these clients' packets will be made from.
    pub fn prefetch<'a>(clients: impl Iterator<Item = &'a Client> + Clone, merge: &Merge) {
        clients.clone().for_each(prefetch);
        clients.clone().for_each(|client| client.link.flights.prefetch());
        merge.scene.prefetch_news(clients.map(|client| client.gaze.lookout.viewer));
    }

    pub fn poll_reminder(&mut self, cx: &Context) -> Option<shared::Client> {
        (cx.now >= self.remind_at).then(|| {
            self.remind_at = cx.after(REMIND_S);
            self.record.clone()
        })
    }

    /// The view follows what the game server reports, and stays where it was while there is no report.
    pub fn aim(
        &mut self,
        cx: &mut Context,
        id: ConnectionId,
        merge: &mut Merge,
        players: &Players,
    ) -> Option<Eye> {
        let eye = players.get(self.follows).map(|player| player.eye).or(self.gaze.eye())?;
        let shift = self.gaze.aim(cx, merge, eye, cx.setting.summary.view_m);
        if shift != Shift::Step {
            self.link.begin_loading();
        }
        if shift == Shift::NewSpace
            && let Some(info) = cx.setting.spaces.info(eye.space)
        {
            cx.tell(id, &ServerMessage::Space(info));
        }
        if shift != Shift::Step || cx.now >= self.cull_players_at {
            self.cull_players_at = cx.after(CULL_PLAYERS_S);
            players.cull(
                cx,
                &mut merge.scene,
                self.gaze.lookout.viewer,
                (self.follows, eye),
                &mut self.players_in_view,
            );
        }
        Some(eye)
    }

    pub fn send_packet(
        &mut self,
        cx: &mut Context,
        id: ConnectionId,
        merge: &mut Merge,
        eye: Eye,
        packer: &mut Packer,
    ) {
        let heard_all = self.link.awaits_regions() && merge.has_heard_all(&self.gaze.lookout);
        self.link.flights.give_up_on_overdue(cx, merge.scene.viewer_mut(self.gaze.lookout.viewer));
        let target = self.input.target.and_then(|npc| merge.scene.find(EntityId::Npc(npc)));
        let view = merge.scene.view(self.gaze.lookout.viewer);
        if let Some(packet) = self.link.next_packet(cx, view, (eye, target), heard_all, packer) {
            cx.effects.stats.client_sent_bytes += packet.len() as u64;
            cx.effects.outputs.push(Output::Datagram(id, packet));
        }
    }

    pub fn answer_ping(&mut self, cx: &mut Context, id: ConnectionId, client_us: u64) {
        let second = cx.now_us / 1_000_000;
        self.pongs = (second, if self.pongs.0 == second { self.pongs.1 + 1 } else { 1 });
        if self.pongs.1 > PONGS_PER_SECOND {
            return cx.reject(Rejection::RateLimited);
        }
        cx.tell(id, &ServerMessage::Pong { client_us, world_us: cx.now_us });
    }
}

/// Comparing two empty payloads as slices calls `memcmp` on dangling pointers, which some processors are slow at.
fn differs(new: &Input, old: &Input) -> bool {
    let Input { movement, buttons, target, payload } = new;
    (*movement, *buttons, *target) != (old.movement, old.buttons, old.target)
        || payload.iter().ne(&old.payload)
}

fn for_game(input: &Input) -> game::Input {
    let [move_x, move_y] = input.movement.map(|axis| (f32::from(axis) / 127.0).max(-1.0));
    game::Input {
        move_x,
        move_y,
        buttons: input.buttons.into(),
        target: input.target.unwrap_or_default().0,
        payload: input.payload.clone(),
    }
}
