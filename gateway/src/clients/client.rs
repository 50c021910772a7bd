//! One client that has logged in.

use throng_proto::bus::{Commands, commands::Replan, envelope::Body, shared};
use throng_proto::game;
use throng_spatial::{NpcId, PlayerId, Tick};
use throng_wire::{EntityId, Input, InputPacket, MAX_REPLANS_PER_SECOND, ServerMessage};

use super::snapshot_sender::{Recipient, SnapshotSender};
use super::{PendingRecord, SendJob};
use crate::client_directory::is_spectator;
use crate::effects::{ConnectionId, Context, Rejection};
use crate::frame_merger::{FrameMerger, ViewKind};
use crate::peers::Introductions;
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
    has_new_keyframes: bool,
    input: Input,
    input_sequence: u32,
    render_delay_ms: Option<u16>,
    /// The gateway whose game server reports the followed player. `None` while no game server is known to.
    reporting_gateway: Option<u64>,
    introductions: Introductions,
    players_in_view: Vec<VisiblePlayer>,
    pub sender: SnapshotSender,
    renew_at: Tick,
    cull_players_at: Tick,
    pings: RateCounter,
    replans: RateCounter,
}

impl Client {
    pub fn new(cx: &Context, merger: &mut FrameMerger, record: shared::Client) -> Client {
        Client {
            record,
            player_view: PlayerView::new(merger, ViewKind::Client),
            has_new_keyframes: false,
            input: Input::default(),
            input_sequence: 0,
            render_delay_ms: None,
            reporting_gateway: None,
            introductions: Introductions::after_first(cx),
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
        let sent_back_us = cx.now_us.saturating_sub(u64::from(packet.ack_delay_ms) * 1000);
        self.sender.sent_packets.handle_acks(sent_back_us, viewer, packet.acks);
        let has_changed = differs(&packet.input, &self.input);
        if has_changed {
            self.set_input(cx, packet.input);
        }
        Ok(has_changed)
    }

    /// Ends the client's movement and releases its buttons. Returns the new record, if any key was held.
    pub fn release_input(&mut self, cx: &Context) -> Option<PendingRecord> {
        (self.input.movement != [0; 2] || self.input.buttons != 0).then(|| {
            self.set_input(cx, Input { movement: [0; 2], buttons: 0, ..self.input.clone() });
            self.pending_record(false)
        })
    }

    fn set_input(&mut self, cx: &Context, input: Input) {
        (self.record.input, self.record.revision) =
            (Some(to_game_input(&input, self.view_delay_s(cx))), self.record.revision + 1);
        self.input = input;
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

    /// The client's record, for the gateways that need it. Only a record for all gateways has the ticket's nonce.
    pub fn pending_record(&self, is_for_all: bool) -> PendingRecord {
        let ticket_nonce = if is_for_all { self.record.ticket_nonce.clone() } else { String::new() };
        PendingRecord { record: shared::Client { ticket_nonce, ..self.record.clone() }, is_for_all }
    }

    pub fn poll_renewal(&mut self, cx: &Context) -> Option<PendingRecord> {
        (cx.now >= self.renew_at).then(|| {
            self.renew_at = cx.after(RENEW_S);
            let view_delay_s = self.view_delay_s(cx);
            if let Some(input) = &mut self.record.input
                && (input.view_delay_s - view_delay_s).abs() >= VIEW_DELAY_STEP_S
            {
                (input.view_delay_s, self.record.revision) = (view_delay_s, self.record.revision + 1);
            }
            // While the player's game server is unknown, it may be on any gateway. A spectator must stay hidden on all.
            let is_for_all = self.introductions.take_due(cx)
                || self.reporting_gateway.is_none()
                || is_spectator(&self.record);
            self.pending_record(is_for_all)
        })
    }

    /// Moves the view to the followed player's reported position. Without a report the view stays where it was.
    pub fn update_view(
        &mut self,
        cx: &mut Context,
        id: ConnectionId,
        merger: &mut FrameMerger,
        players: &Players,
        half_width_m: f32,
    ) {
        let follows = PlayerId(self.record.follows);
        let reported = players.get(follows);
        let gateway = reported.map(|player| player.gateway);
        if std::mem::replace(&mut self.reporting_gateway, gateway) != gateway
            && gateway.is_some_and(|it| it != cx.gateway)
        {
            // That gateway sends the player's reports here only once it has the client's record.
            self.renew_at = cx.now;
        }
        let Some(view_origin) = reported.map(|it| it.view_origin).or(self.player_view.view_origin()) else {
            return;
        };
        let view_move = self.player_view.update(cx, merger, view_origin, half_width_m);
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
            let view = (follows, view_origin, half_width_m);
            players.cull(cx, &mut merger.scene, self.viewer(), view, &mut self.players_in_view);
        }
        self.has_new_keyframes =
            self.sender.awaits_keyframes() && merger.has_all_keyframes(&self.player_view.subscription);
    }

    /// What a worker needs to build the client's packets. `viewer` is the client's own. `None` until the client is placed.
    pub fn send_job<'a>(
        &'a mut self,
        id: ConnectionId,
        entities: &EntityTable,
        viewer: &'a mut Viewer,
    ) -> Option<SendJob<'a>> {
        let (view_origin, has_new_keyframes) = (self.player_view.view_origin()?, self.has_new_keyframes);
        let target = self.input.target.and_then(|npc| entities.find(EntityId::Npc(npc)));
        Some((&mut self.sender, Recipient { id, viewer, view_origin, target, has_new_keyframes }))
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
        {
            let replans = vec![Replan { region: entity.region.0, npc: npc.0 }];
            cx.send(
                merger.routing.address(entity.region, cx.now),
                Body::Commands(Commands { replans, ..Commands::default() }),
            );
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
