//! One client that has logged in.

use throng_proto::bus::{Commands, commands::Replan, envelope::Body, shared};
use throng_proto::{Address, game};
use throng_spatial::{NpcId, PlayerId, Tick};
use throng_wire::{EntityId, Input, InputPacket, MAX_REPLANS_PER_SECOND, ServerMessage};

use super::snapshot_sender::{PacketScratch, SnapshotSender};
use crate::effects::{ConnectionId, Context, Output, Rejection};
use crate::frame_merger::{FrameMerger, ViewKind};
use crate::player_view::{PlayerView, ViewMove};
use crate::players::{Players, VisiblePlayer};
use crate::rate_counter::RateCounter;
use crate::scene::{EntityTable, Viewer, ViewerKey};

const PONGS_PER_SECOND: u32 = 10;
/// How often each client's entry in the client directory is renewed.
const RENEW_S: f32 = 2.0;
const CULL_PLAYERS_S: f32 = 0.3;
/// A client cannot make a game server look farther into the past than this.
const MAX_VIEW_DELAY_S: f32 = 1.0;
/// While its input stays the same, a client's view delay is published again only after changing by this much.
const VIEW_DELAY_STEP_S: f32 = 0.02;

pub struct Client {
    /// The client's entry in the client directory.
    pub record: shared::Client,
    pub player_view: PlayerView,
    input: Input,
    input_sequence: u32,
    render_delay_ms: Option<u16>,
    /// The player whose position the client's view follows.
    follows: PlayerId,
    players_in_view: Vec<VisiblePlayer>,
    pub sender: SnapshotSender,
    renew_at: Tick,
    cull_players_at: Tick,
    pings: RateCounter,
    replans: RateCounter,
}

impl Client {
    pub fn new(cx: &Context, merger: &mut FrameMerger, record: shared::Client, follows: PlayerId) -> Client {
        Client {
            record,
            player_view: PlayerView::new(merger, ViewKind::Client),
            input: Input::default(),
            input_sequence: 0,
            render_delay_ms: None,
            follows,
            players_in_view: Vec::new(),
            sender: SnapshotSender::new(),
            renew_at: cx.after(RENEW_S),
            cull_players_at: cx.now,
            pings: RateCounter::default(),
            replans: RateCounter::default(),
        }
    }

    /// Applies an input packet and its acks. Returns whether the client's input has changed.
    pub fn handle_input(
        &mut self,
        cx: &Context,
        viewer: &mut Viewer,
        packet: InputPacket,
    ) -> Result<bool, Rejection> {
        if packet.sequence <= self.input_sequence {
            return Err(Rejection::Replayed);
        }
        (self.input_sequence, self.render_delay_ms) = (packet.sequence, packet.render_delay_ms);
        self.sender.sent_packets.handle_acks(cx, viewer, packet.acks);
        let has_changed = differs(&packet.input, &self.input);
        if has_changed {
            (self.record.input, self.record.revision) =
                (Some(to_game_input(&packet.input, self.view_delay_s(cx))), self.record.revision + 1);
            self.input = packet.input;
        }
        Ok(has_changed)
    }

    /// How far behind world time the client's picture is when the client's input arrives.
    fn view_delay_s(&self, cx: &Context) -> f32 {
        let one_way_us = self.sender.sent_packets.round_trip_us() / 2;
        // The render delay that the protocol's reference advises.
        let usual_us = one_way_us + cx.world_info.send_period_us() + cx.world_info.rate.period_us() / 2;
        let render_delay_us = self.render_delay_ms.map_or(usual_us, |ms| u64::from(ms) * 1000);
        ((render_delay_us + one_way_us) as f32 / 1e6).min(MAX_VIEW_DELAY_S)
    }

    pub fn viewer(&self) -> ViewerKey {
        self.player_view.subscription.viewer
    }

    pub fn poll_renewal(&mut self, cx: &Context) -> Option<shared::Client> {
        (cx.now >= self.renew_at).then(|| {
            self.renew_at = cx.after(RENEW_S);
            let view_delay_s = self.view_delay_s(cx);
            if let Some(input) = &mut self.record.input
                && (input.view_delay_s - view_delay_s).abs() >= VIEW_DELAY_STEP_S
            {
                (input.view_delay_s, self.record.revision) = (view_delay_s, self.record.revision + 1);
            }
            self.record.clone()
        })
    }

    /// Moves the view to the followed player's reported position. Without a report the view stays where it was.
    pub fn update_view(
        &mut self,
        cx: &mut Context,
        id: ConnectionId,
        merger: &mut FrameMerger,
        players: &Players,
    ) {
        let reported = players.get(self.follows).map(|player| player.view_origin);
        let Some(view_origin) = reported.or(self.player_view.view_origin()) else { return };
        let view_move = self.player_view.update(cx, merger, view_origin, cx.world_info.summary.view_m);
        if view_move != ViewMove::Step {
            self.sender.begin_loading();
        }
        if view_move == ViewMove::NewSpace
            && let Some(info) = cx.world_info.spaces.info(view_origin.space)
        {
            cx.send_to_client(id, &ServerMessage::Space(info));
        }
        if view_move != ViewMove::Step || cx.now >= self.cull_players_at {
            self.cull_players_at = cx.after(CULL_PLAYERS_S);
            players.cull(
                cx,
                &mut merger.scene,
                self.viewer(),
                (self.follows, view_origin),
                &mut self.players_in_view,
            );
        }
    }

    /// Whether the view is loading, and every region near the viewer has now sent its keyframe.
    pub fn has_new_keyframes(&self, merger: &FrameMerger) -> bool {
        self.sender.awaits_keyframes() && merger.has_all_keyframes(&self.player_view.subscription)
    }

    /// Fills and sends the client's next packet. `viewer` is the client's own, and nothing that clients share is
    /// written.
    pub fn send_packet(
        &mut self,
        cx: &mut Context,
        id: ConnectionId,
        (entities, viewer): (&EntityTable, &mut Viewer),
        has_new_keyframes: bool,
        scratch: &mut PacketScratch,
    ) {
        let Some(view_origin) = self.player_view.view_origin() else { return };
        let target = self.input.target.and_then(|npc| entities.find(EntityId::Npc(npc)));
        if let Some(packet) =
            self.sender.next_packet(cx, (entities, viewer), (view_origin, target), has_new_keyframes, scratch)
        {
            cx.effects.stats.client_sent_bytes += packet.len() as u64;
            cx.effects.outputs.push(Output::Datagram(id, packet));
        }
    }

    pub fn answer_ping(&mut self, cx: &mut Context, id: ConnectionId, client_us: u64) {
        if self.pings.add(cx.now_us / 1_000_000, 1) > PONGS_PER_SECOND {
            return cx.reject(Rejection::RateLimited);
        }
        cx.send_to_client(id, &ServerMessage::Pong { client_us, world_us: cx.now_us });
    }

    /// Forwards a replan request, the only command that a client may send, to the NPC's node. A request for an NPC out
    /// of view is ignored and not counted as a rejection, because the NPC may have just left.
    pub fn request_replan(&mut self, cx: &mut Context, merger: &FrameMerger, npc: NpcId) {
        if self.replans.add(cx.now_us / 1_000_000, 1) as usize > MAX_REPLANS_PER_SECOND {
            return cx.reject(Rejection::RateLimited);
        }
        let entities = &merger.scene.entities;
        if let Some(entity) = entities.find(EntityId::Npc(npc)).map(|key| &entities[key])
            && entity.is_seen_by(self.viewer())
            && let Some(node) = merger.routing.node(entity.region)
        {
            let replans = vec![Replan { region: entity.region.0, npc: npc.0 }];
            cx.send(Address::Node(node), Body::Commands(Commands { replans, ..Commands::default() }));
        }
    }
}

/// Comparing two empty payloads as slices calls `memcmp` on dangling pointers, which some processors are slow at.
fn differs(new: &Input, old: &Input) -> bool {
    let Input { movement, buttons, target, payload } = new;
    (*movement, *buttons, *target) != (old.movement, old.buttons, old.target)
        || payload.iter().ne(&old.payload)
}

fn to_game_input(input: &Input, view_delay_s: f32) -> game::Input {
    let [move_x, move_y] = input.movement.map(|axis| (f32::from(axis) / 127.0).max(-1.0));
    game::Input {
        move_x,
        move_y,
        buttons: input.buttons.into(),
        target: input.target.unwrap_or_default().0,
        payload: input.payload.clone(),
        view_delay_s,
    }
}
