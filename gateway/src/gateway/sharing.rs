//! Decides which other gateways are sent each client, player, message and settled death, and handles theirs.

use throng_proto::bus::{Shared, Subscription, shared};
use throng_proto::{Gateways, game};
use throng_spatial::{PlayerId, RegionId};
use throng_wire::MAX_TICKET_LIFETIME;

use super::Gateway;
use crate::client_directory::is_spectator;
use crate::clients::PendingRecord;
use crate::death_acks::PendingSettlement;
use crate::effects::Context;
use crate::frame_merger::ViewOrigin;
use crate::peers::Peers;
use crate::players::Reporter;
use crate::routing::RoutingTable;

impl Gateway {
    /// Applies the records of this gateway's clients to the directory, and shares them.
    pub(super) fn share_clients(&mut self, now_us: u64) {
        let cx = context!(self, now_us);
        for PendingRecord { record, is_for_all } in self.clients.pending.drain(..) {
            self.client_directory.apply(cx, &record);
            if self.peers.is_empty() {
                continue;
            }
            let reporters = [record.player, record.follows].map(|id| self.players.get(PlayerId(id)));
            let reporting =
                reporters.into_iter().flatten().map(|it| it.gateway).filter(|&it| it != cx.gateway);
            let gateways = if is_for_all { self.peers.all() } else { self.peers.subscribers([], reporting) };
            self.peers.send(&gateways, &record, |shared| &mut shared.clients);
        }
    }

    pub(super) fn share_settled_deaths(&mut self) {
        for PendingSettlement { settled, region } in self.death_acks.pending.drain(..) {
            let gateways =
                region.map_or_else(|| self.peers.all(), |region| self.peers.subscribers([region], []));
            self.peers.send(&gateways, &settled, |shared| &mut shared.settled_deaths);
        }
    }

    /// Passes a game server's message to its client, on this gateway or another.
    pub(super) fn deliver_message(&mut self, now_us: u64, message: &game::ClientMessage) {
        self.clients.deliver(context!(self, now_us), message);
        let player = PlayerId(message.player);
        if self.clients.connection_of_player(player).is_none() {
            let known = self
                .client_directory
                .record(player)
                .map(|client| client.gateway)
                .filter(|&gateway| gateway != self.incarnation);
            let gateways = known.map_or_else(|| self.peers.all(), |gateway| Gateways::from_slice(&[gateway]));
            self.peers.send(&gateways, message, |shared| &mut shared.messages);
        }
    }

    /// Sends a gateway the present state of whatever it has just subscribed to.
    pub(super) fn handle_subscription(&mut self, now_us: u64, gateway: u64, wanted: &Subscription) {
        let cx = context!(self, now_us);
        let new = self.peers.handle_subscription(cx, gateway, wanted);
        if new.is_new_peer {
            self.subscriptions.repeat_now();
        }
        // A gateway that was cut off must still refuse the tickets, and close the older logins, that it has missed.
        let is_recent =
            |client: &shared::Client| cx.now_us < client.login_us + MAX_TICKET_LIFETIME.as_micros() as u64;
        if new.everything || new.is_new_peer {
            for client in self.clients.records().filter(|client| new.everything || is_recent(client)) {
                self.peers.send(&[gateway], client, |shared| &mut shared.clients);
            }
        }
        let in_region = |region: RegionId| Some(self.players.in_shape(self.merger.routing.shape(region)?));
        let ids: Vec<PlayerId> = if new.everything {
            self.players.ids().collect()
        } else {
            new.regions.into_iter().filter_map(in_region).flatten().collect()
        };
        for report in ids.into_iter().filter_map(|id| self.players.own_report(id, cx)) {
            self.peers.send(&[gateway], &report, |shared| &mut shared.known_players);
        }
        self.peers.flush(cx);
    }

    pub(super) fn handle_shared(&mut self, now_us: u64, sender: u64, shared: &Shared) {
        shared.clients.iter().for_each(|client| self.handle_remote_client(now_us, client));
        let cx = context!(self, now_us);
        let reporter = Reporter { gateway: sender, source: None };
        shared.removed_players.iter().for_each(|&id| _ = self.players.remove(PlayerId(id), reporter));
        // A repeated report must not undo a transfer, which its sender may not have heard of.
        let is_senders = |id| self.players.get(id).is_none_or(|player| player.gateway == sender);
        let repeated = shared.known_players.iter().filter(|report| is_senders(PlayerId(report.id)));
        let concerns_gateway =
            |id| self.death_acks.knows_player(id) || self.clients.connection_of_player(id).is_some();
        let introduced =
            shared.introduced_players.iter().filter(|report| concerns_gateway(PlayerId(report.id)));
        for report in Vec::from_iter(repeated.chain(introduced)).into_iter().chain(&shared.players) {
            // Errors are ignored: the sending gateway has validated the report and answered its game server.
            self.players.report(cx, &mut self.merger.scene, report, reporter).ok();
            self.death_acks.record_reporter(cx, PlayerId(report.id), None);
        }
        shared.messages.iter().for_each(|message| self.clients.deliver(cx, message));
        shared.settled_deaths.iter().for_each(|settled| self.death_acks.handle_remote(settled));
        self.peers.flush(cx);
    }

    fn handle_remote_client(&mut self, now_us: u64, client: &shared::Client) {
        let cx = context!(self, now_us);
        self.clients.handle_remote(cx, &mut self.merger, client);
        let (player, follows) = (PlayerId(client.player), PlayerId(client.follows));
        let is_reported_here = |id| self.players.get(id).is_some_and(|player| player.reporter.is_some());
        let ends_known_login = |known: &shared::Client| client.left || client.login_us > known.login_us;
        if !(self.subscriptions.is_sent_everything(cx.now)
            || is_reported_here(player)
            || is_reported_here(follows)
            || is_spectator(client)
            || self.client_directory.record(player).is_some_and(ends_known_login))
        {
            return;
        }
        self.client_directory.apply(cx, client);
        if !client.left
            && self.peers.handle_follower(cx, client.gateway, follows)
            && let Some(report) = self.players.own_report(follows, cx)
        {
            self.peers.send(&[client.gateway], &report, |shared| &mut shared.known_players);
        }
    }
}

/// The gateways that need to hear of a player who is at one of `places`, or has just been.
pub(super) fn subscribers_of_player(
    peers: &Peers,
    routing: &RoutingTable,
    id: PlayerId,
    places: impl IntoIterator<Item = ViewOrigin>,
) -> Gateways {
    let regions =
        places.into_iter().filter_map(|place| routing.locate(place.space, place.position.truncate()));
    peers.subscribers(regions, peers.followers(id))
}
