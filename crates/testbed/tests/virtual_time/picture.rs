//! Compares a client's picture of a crowd with the server's, tick by tick.

use std::collections::BTreeMap;

use throng_spatial::{Segment, Tick};

use crate::harness::*;

/// A world in which far more NPCs change on every tick than one packet can hold.
pub const SWARM: &str = "
size: 400m
regions: { columns: 1, rows: 1 }
archetypes: { fly: { sight: 0m, wander: 3m, settings: { idle_time: 100ms } } }
spawners: [{ archetype: fly, groups: 4000 }]";

const NEAR_M: f32 = 15.0;

#[derive(Debug, Default)]
pub struct Picture {
    pub checked: usize,
    pub near_checked: usize,
    /// The largest error of an NPC within 15 m, each of which must be in the view.
    pub near_error_m: f32,
    /// The largest error of any NPC in the view, for each metre of its distance.
    pub error_per_m: f32,
    /// The longest that the client kept a segment that the server had replaced.
    pub longest_wait_ticks: u64,
}

impl Picture {
    /// `each_tick` is called before every tick.
    pub fn watch(
        test: &mut TestGame,
        client: ClientIndex,
        centre: Vec2,
        ticks: u32,
        each_tick: impl Fn(&mut TestGame),
    ) -> Picture {
        let (mut picture, mut stale) = (Picture::default(), BTreeMap::<NpcId, (Segment, Tick)>::new());
        for _ in 0..ticks {
            each_tick(test);
            test.report_players();
            // Packets leave half way through a tick.
            test.run_for(30_000);
            let now = test.cluster.now();
            let npcs = Vec::from_iter(
                test.cluster.groups().map(|(_, _, members)| (members[0].id, members[0].motion)),
            );
            for (id, motion) in npcs {
                let (position, held) =
                    (motion.ground(now), test.entity_in_view(client, id).map(Entity::segment));
                let (error_m, distance_m) =
                    (held.map(|it| it.ground(now).distance(position)), position.distance(centre));
                if distance_m < NEAR_M {
                    picture.near_checked += 1;
                    picture.near_error_m = picture.near_error_m.max(error_m.expect("a near NPC is in view"));
                }
                picture.checked += usize::from(held.is_some());
                picture.error_per_m =
                    picture.error_per_m.max(error_m.unwrap_or(0.0) / distance_m.max(NEAR_M));
                match held.filter(|held| held.to() != motion.to()) {
                    Some(held) => {
                        let since = stale
                            .get(&id)
                            .filter(|(before, _)| *before == held)
                            .map_or(now, |&(_, since)| since);
                        stale.insert(id, (held, since));
                        picture.longest_wait_ticks = picture.longest_wait_ticks.max(1 + now.since(since));
                    }
                    None => _ = stale.remove(&id),
                }
            }
            test.run_for(TICK_US - 30_000);
        }
        picture
    }
}
