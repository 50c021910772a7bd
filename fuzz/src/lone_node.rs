//! A real node that holds region 0 alone, while one player stands in it and hits its NPCs.

use std::sync::Arc;

use throng_cluster::Entry;
use throng_proto::bus::{Commands, Presence, RegionPresence, commands, envelope::Body};
use throng_proto::coordinator::Tenure;
use throng_proto::game::{Damage, Life};
use throng_proto::packed::{Packed, PlayerState, WatchState};
use throng_proto::{Address, Letter};
use throng_region_node::{Node, NodeOptions, Output, audit};
use throng_spatial::{NpcId, RegionId};
use throng_world::World;

const REGION: RegionId = RegionId(0);
const EPOCH: u64 = 1_000;
const GATEWAY: u64 = 1;
const PLAYER: u64 = 1;
const TICKS: u64 = 12;
/// A larger world is only compiled, since running it would slow the search.
const MOST_NPCS: usize = 64;

pub fn try_out(world: World) {
    if world.rules.npc_ids().nth(MOST_NPCS).is_none() {
        assert!(take_over(Arc::new(world), Vec::new()), "a world that compiled did not start");
    }
}

/// Whether the node accepted `log`. If it did, it must not lose the region, nor write what it could not read.
pub fn take_over(world: Arc<World>, log: Vec<Entry>) -> bool {
    let options = NodeOptions { regions_rest: true, ..NodeOptions::default() };
    let mut lone = LoneNode { node: Node::new(Arc::clone(&world), 1, 2, options), log, now_us: 0 };
    lone.node.handle_assignment(0, &[Tenure { region: REGION.0, epoch: EPOCH, ..Tenure::default() }]);
    lone.serve();
    if lone.node.simulations().next().is_none() {
        return false;
    }
    for turn in 0..TICKS {
        lone.now_us = lone.node.next_tick_us();
        lone.play(&world, turn);
        lone.node.tick(lone.now_us);
        lone.serve();
    }
    // A node catches a region's panic, and shows it only so.
    assert_eq!(lone.node.take_stats().regions_lost, 0, "the region panicked");
    lone.node.release_all(lone.now_us);
    lone.serve();
    // Wherever the limit on counts is, a log that is just under it is accepted and then passes it.
    let damaged = audit(&world, &Default::default(), &lone.log).damaged;
    assert!(damaged.iter().all(|(_, cause)| cause.contains("no region can have reached")), "{damaged:?}");
    true
}

struct LoneNode {
    node: Node,
    log: Vec<Entry>,
    now_us: u64,
}

impl LoneNode {
    /// Plays the store until the node wants nothing more of it.
    fn serve(&mut self) {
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

    fn play(&mut self, world: &World, turn: u64) {
        let (tick, rect) = (world.rules.rate.tick_at(self.now_us), world.regions.shapes()[0].rect);
        let position = rect.centre().extend(0.0).into();
        let player = PlayerState { id: PLAYER, position, targetable: true, ..PlayerState::default() };
        let watch = WatchState { id: 1, position, half_width_m: world.view_m, through_walls: false };
        let regions = vec![RegionPresence {
            players: Packed::pack_all(&[player], &mut Default::default()),
            watches: Packed::pack_all(&[watch], &mut Default::default()),
            ..RegionPresence::default()
        }];
        self.tell(Body::Presence(Presence { tick: tick.0, regions }));

        let groups = self.node.simulations().flat_map(|(_, sim)| sim.groups().map(|key| sim.group(key).1));
        let npcs: Vec<(NpcId, u32)> = groups.flatten().map(|npc| (npc.id, npc.life)).collect();
        let Some(&(npc, life)) = npcs.iter().cycle().nth(turn as usize) else { return };
        self.node.explain(self.now_us, npc);
        let (target, amount) = (Some(Life { npc: npc.0, life }), (turn * turn) as f32);
        let damage = Damage { command: turn + 1, target, amount, attacker: PLAYER, ..Damage::default() };
        let order = commands::Order {
            region: Some(REGION.0),
            source: GATEWAY,
            expires_tick: tick.after(100).0,
            what: Some(commands::order::What::Damage(damage)),
            verdict: None,
        };
        self.tell(Body::Commands(Commands { orders: vec![order], ..Commands::default() }));
    }

    fn tell(&mut self, body: Body) {
        self.node.handle_letter(self.now_us, Letter::new(GATEWAY, Address::Region(REGION), body).payload);
    }
}
