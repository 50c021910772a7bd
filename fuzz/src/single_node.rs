//! A real node that owns only region 0, in which one player stands and hits NPCs.

use std::sync::Arc;

use throng_cluster::Entry;
use throng_proto::bus::{Commands, Presence, RegionPresence, commands, envelope::Body};
use throng_proto::coordinator::RegionAssignment;
use throng_proto::game::{Damage, Life};
use throng_proto::packed::{Packed, PlayerState, WatchState};
use throng_proto::{Address, BusMessage};
use throng_region_node::{Node, NodeOptions, Output, audit};
use throng_spatial::{NpcId, RegionId};
use throng_world::World;

const REGION: RegionId = RegionId(0);
const EPOCH: u64 = 1_000;
const GATEWAY: u64 = 1;
const PLAYER: u64 = 1;
const TICKS: u64 = 12;
/// A world with more NPCs is compiled but not run, because running it would slow the fuzzer.
const MAX_NPCS: usize = 64;

pub fn run_if_small(world: World) {
    if world.rules.npc_ids().nth(MAX_NPCS).is_none() {
        assert!(take_over(Arc::new(world), Vec::new()), "a world that compiled did not start");
    }
}

/// Returns whether the node accepted `log`. A node that accepts a log must keep the region, and must write only records
/// that it can read back.
pub fn take_over(world: Arc<World>, log: Vec<Entry>) -> bool {
    let options = NodeOptions { regions_sleep: true, ..NodeOptions::default() };
    let mut single = SingleNode { node: Node::new(Arc::clone(&world), 1, 2, options), log, now_us: 0 };
    single.node.handle_assignment(
        0,
        &[RegionAssignment { region: REGION.0, epoch: EPOCH, ..RegionAssignment::default() }],
    );
    single.serve_store();
    if single.node.simulations().next().is_none() {
        return false;
    }
    for round in 0..TICKS {
        single.now_us = single.node.next_tick_us();
        single.send_player_input(&world, round);
        single.node.tick(single.now_us);
        single.serve_store();
    }
    // A node catches a region's panic, so the panic shows only as a lost region.
    assert_eq!(single.node.take_stats().regions_lost, 0, "the region panicked");
    single.node.release_all(single.now_us);
    single.serve_store();
    // One kind of damage is allowed: a log whose counts are just under their limit is accepted, and then exceeds it.
    let damaged = audit(&world, &Default::default(), &single.log).damaged;
    assert!(damaged.iter().all(|(_, cause)| cause.contains("no region can have reached")), "{damaged:?}");
    true
}

struct SingleNode {
    node: Node,
    log: Vec<Entry>,
    now_us: u64,
}

impl SingleNode {
    /// Answers the node's store requests until there are no more.
    fn serve_store(&mut self) {
        while let outputs @ [_, ..] = &self.node.drain_outputs().collect::<Vec<_>>()[..] {
            for output in outputs {
                match output {
                    Output::Read { .. } => {
                        self.node.handle_read(self.now_us, REGION, EPOCH, Ok(self.log.clone()))
                    }
                    Output::Append { record, .. } => {
                        let sequence = self.log.len() as u64 + 1;
                        self.log.push(Entry { log: REGION.0, sequence, record: record.clone() });
                        self.node.handle_append(self.now_us, REGION, EPOCH, Ok(sequence));
                    }
                    _ => {}
                }
            }
        }
    }

    fn send_player_input(&mut self, world: &World, round: u64) {
        let (tick, rect) = (world.rules.rate.tick_at(self.now_us), world.regions.shapes()[0].rect);
        let position = rect.centre().extend(0.0).into();
        let player = PlayerState { id: PLAYER, position, targetable: true, ..PlayerState::default() };
        let watch = WatchState {
            id: 1,
            position,
            half_width_m: world.view_m,
            through_walls: false,
            for_game_server: true,
        };
        let regions = vec![RegionPresence {
            players: Packed::pack_all(&[player], &mut Default::default()),
            watches: Packed::pack_all(&[watch], &mut Default::default()),
            ..RegionPresence::default()
        }];
        self.send(Body::Presence(Presence { tick: tick.0, regions }));

        let groups = self.node.simulations().flat_map(|(_, sim)| sim.groups().map(|key| sim.group(key).1));
        let npcs: Vec<(NpcId, u32)> = groups.flatten().map(|npc| (npc.id, npc.life)).collect();
        let Some(&(npc, life)) = npcs.iter().cycle().nth(round as usize) else { return };
        self.node.explain(self.now_us, npc);
        let (target, amount) = (Some(Life { npc: npc.0, life }), (round * round) as f32);
        let damage = Damage { command: round + 1, target, amount, attacker: PLAYER, ..Damage::default() };
        let order = commands::RoutedCommand {
            region: Some(REGION.0),
            source: GATEWAY,
            expires_tick: tick.after(100).0,
            what: Some(commands::routed_command::What::Damage(damage)),
            verdict: None,
        };
        self.send(Body::Commands(Commands { routed_commands: vec![order], ..Commands::default() }));
    }

    fn send(&mut self, body: Body) {
        self.node
            .handle_message(self.now_us, BusMessage::new(GATEWAY, Address::Region(REGION), body).payload);
    }
}
