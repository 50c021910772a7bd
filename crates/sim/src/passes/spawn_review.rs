//! Reviews the groups whose spawners follow play: brings in the groups that are wanted, and withdraws the others.
//!
//! To *withdraw* a group is to despawn it unnoticed: while no member fights, and no player has seen one for a while.

use std::collections::BTreeSet;

use throng_spatial::{NpcId, PlayerId, Segment, SpaceId, Tick, Vec3};

use crate::defs::spawn_plan::{Ring, SpawnPlan, Toward, spare_home};
use crate::defs::spawner::{Placement, Spawner};
use crate::input::SpawnerInput;
use crate::output::{Event, HandoffCandidate, Output};
use crate::passes::onlookers::Onlookers;
use crate::passes::spawn_ground::{GroundSearch, RingRequest};
use crate::rng::{Rng, RngStream};
use crate::state::group::{Activation, Group};
use crate::state::march::March;
use crate::state::npc::Npc;
use crate::state::receipts::CommandId;
use crate::store::players::{Player, Players};
use crate::store::population::{GroupKey, Population};
use crate::store::slot_set::Slot;
use crate::think::context::Env;
use crate::think::demand::is_wanted;
use crate::think::lifecycle::{despawn, respawn_at};
use crate::think::march::start_march;
use crate::think::with_npc;

/// A group goes only after it has been unwanted and unnoticed for this long. So an NPC does not vanish behind a pillar, or
/// while its region has yet to hear of a player or a fact.
const UNWANTED_S: f32 = 3.0;
/// The most NPCs that appear, and the most places that are tested for sight, in one region and tick. The other groups
/// wait for their next review, so a large wave overruns no tick.
const APPEARANCES_PER_TICK: usize = 128;
const SIGHT_TESTS_PER_TICK: usize = 1_024;

/// The command of a march that no game server has ordered.
const NO_COMMAND: CommandId = CommandId { source: 0, number: 0 };

/// The reviews of one tick.
struct Review<'a> {
    env: &'a Env,
    population: &'a mut Population,
    out: &'a mut Output,
    players: &'a Players,
    has_slept: bool,
    onlookers: Onlookers<'a>,
    ground_search: GroundSearch,
    appearances: usize,
    /// The spawners and players for which a search has found no ground in this tick.
    failed: BTreeSet<(Option<u32>, PlayerId)>,
}

pub fn review_groups(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    input: SpawnerInput,
    due: &[NpcId],
) {
    let SpawnerInput { players, has_slept, .. } = input;
    let (onlookers, ground_search, failed) =
        (Onlookers::new(env, players), GroundSearch::default(), BTreeSet::new());
    let mut review =
        Review { env, population, out, players, has_slept, onlookers, ground_search, appearances: 0, failed };
    for &id in due {
        let key = review.population.key_of(id);
        let (group, members) = review.population.group(key);
        let Some((spawner, plan)) = group.plan(&env.rules) else { continue };
        if !plan.is_directed() {
            review.review_placed(key, spawner, plan);
            continue;
        } else if members.iter().any(Npc::is_alive) {
            review.review_living(key, plan);
        } else if let Some(Activation { player, is_waiting: true }) = group.activation() {
            review.review_waiting(key, (spawner, plan), player);
        } else {
            review.review_dead(key, spawner);
        }
        review.population.update_planned_group(&env.rules, key);
    }
}

fn has_commanded_order(npc: &Npc) -> bool {
    npc.extras.as_ref().and_then(|extras| extras.order).is_some_and(|order| order.command != NO_COMMAND)
}

impl<'a> Review<'a> {
    /// A group that has its home in its spawner's place. Its members respawn by themselves while it is wanted.
    fn review_placed(&mut self, key: GroupKey, spawner: &Spawner, plan: &SpawnPlan) {
        let (now, (group, members)) = (self.env.now, self.population.group(key));
        if is_wanted(self.env, self.players, (spawner, plan), group) {
            self.set_unwanted_since(key, None);
            for slot in self.population.entry(key).slots() {
                let npc = &self.population.npcs[slot];
                if !npc.is_alive() && npc.done_at <= now {
                    self.population.wake(slot, now);
                }
            }
        } else if !members.iter().any(Npc::is_alive) || self.must_stay(key) {
            self.set_unwanted_since(key, None);
        } else if self.has_stayed_unwanted(key) {
            self.withdraw(key, spawner.options.waves.is_none());
        }
    }

    /// A directed group with a living member. It has no activation yet if a command has revived the member, or a push has
    /// made its spawner directed.
    fn review_living(&mut self, key: GroupKey, plan: &SpawnPlan) {
        let mut player = self.population.group(key).0.activation().and_then(|it| it.player);
        if let Some(ring) = plan.ring.filter(|_| player.is_none()) {
            player = self.nearest_player(key, ring);
        }
        let is_left_behind = plan.ring.is_some_and(|ring| !self.is_with(key, player, ring));
        let is_on = plan.is_on(&self.env.world_values);
        if !is_left_behind && is_on {
            self.set_unwanted_since(key, None);
        } else if self.must_stay(key) || is_on && self.population.group(key).1.iter().any(has_commanded_order)
        {
            self.set_unwanted_since(key, None);
            // A group that has to stay must not keep its player from getting another.
            player = player.filter(|_| !is_left_behind);
        } else if self.has_stayed_unwanted(key) {
            self.withdraw(key, true);
            return self.release(key);
        }
        self.set_activation(key, Some(Activation { player, is_waiting: false }));
        self.send_to_player(key, plan, player.filter(|_| !is_left_behind));
    }

    /// Has a group with `toward: player` march after its player, who may have changed or come back to life.
    fn send_to_player(&mut self, key: GroupKey, plan: &SpawnPlan, player: Option<PlayerId>) {
        let player =
            self.find_player(player).filter(|it| it.targetable && plan.toward == Some(Toward::Player));
        let Some(&Player { id, .. }) = player else { return };
        let (slots, reserve) = (self.population.entry(key).slots(), self.population.group(key).0.reserve);
        for slot in slots.start..slots.end - usize::from(reserve) {
            let npc = &self.population.npcs[slot];
            // A game server's order comes first.
            let is_free =
                !has_commanded_order(npc) && npc.march().is_none_or(|march| march.player != Some(id));
            if npc.is_alive() && is_free {
                with_npc(self.env, self.population, self.out, slot, |ctx| {
                    start_march(ctx, March::to_player(id, true))
                });
            }
        }
    }

    /// A directed group that has been activated, and has yet to appear.
    fn review_waiting(
        &mut self,
        key: GroupKey,
        (spawner, plan): (&Spawner, &SpawnPlan),
        player: Option<PlayerId>,
    ) {
        let env = self.env;
        let known = self.find_player(player).filter(|player| player.targetable);
        let centre = known.map(|it| env.nav.place_under(it.position.extend(it.height_m)));
        let centre = centre.filter(|&place| spawner.counts(place));
        if !plan.is_on(&env.world_values) || plan.ring.is_some() && centre.is_none() {
            // A player's position reaches a waking region a moment after the group does.
            if self.has_been_unwanted_for(key, UNWANTED_S) {
                self.release(key);
            }
            return;
        }
        self.set_unwanted_since(key, None);
        let (group, members) = self.population.group(key);
        let failure = (group.spawner, player.unwrap_or_default());
        if !env.territory.contains(group.home.to().truncate())
            || self.appearances >= APPEARANCES_PER_TICK
            || self.ground_search.tests >= SIGHT_TESTS_PER_TICK
            || self.failed.contains(&failure)
        {
            return;
        }
        let mut rng = Rng::new(env.rules.seed, group.id, env.now, RngStream::Pool);
        let regulars = 0..members.len() - usize::from(group.reserve);
        let indexes: Vec<u16> = regulars.map(|member| spawner.draw_archetype(member, &mut rng)).collect();
        let archetypes: Vec<_> =
            indexes.iter().map(|&index| &env.rules.archetypes[usize::from(index)]).collect();
        let floor_m = spawner.options.floor_m;
        let (home, places) = if let (Some(ring), Some(centre), Placement::Area(area)) =
            (plan.ring, centre, spawner.placement)
        {
            let request = RingRequest { key, ring, area, centre, floor_m, archetypes: &archetypes };
            let Some(found) = self.ground_search.in_ring(env, self.population, &self.onlookers, &request)
            else {
                self.failed.insert(failure);
                return;
            };
            found
        } else {
            let widest = env.rules.widest_archetype(spawner);
            let Some(home) = self.ground_search.in_area(env, self.population, key, widest) else { return };
            (home, Vec::new())
        };
        self.set_home(key, env.nav.raised(home, floor_m));
        // Only the region that holds a place knows all the players and obstacles round it.
        if env.territory.contains(home.truncate()) {
            self.set_activation(key, Some(Activation { player, is_waiting: false }));
            self.appearances += indexes.len();
            for (member, (slot, index)) in self.population.entry(key).slots().zip(indexes).enumerate() {
                with_npc(env, self.population, self.out, slot, |ctx| {
                    respawn_at(ctx, index, places.get(member).copied())
                });
            }
            self.send_to_player(key, plan, player);
        }
    }

    /// A directed group that is dead. It counts for its player until its respawn time, and is spare once its
    /// corpses have gone too.
    fn review_dead(&mut self, key: GroupKey, spawner: &Spawner) {
        let (group, members) = self.population.group(key);
        let regulars = &members[..members.len() - usize::from(group.reserve)];
        let counts = group.activation().is_some_and(|it| it.player.is_some())
            && spawner.wave_groups().is_none()
            && regulars.iter().any(|npc| self.env.now < npc.done_at && npc.life > 0);
        if !counts && members.iter().all(|npc| npc.hidden) {
            self.release(key);
        } else if !counts {
            self.set_activation(key, Some(Activation::default()));
        }
    }

    fn find_player(&self, id: Option<PlayerId>) -> Option<&'a Player> {
        self.players.get(id?).filter(|player| player.space == self.env.shape.space)
    }

    fn nearest_player(&self, key: GroupKey, ring: Ring) -> Option<PlayerId> {
        let (group, members) = self.population.group(key);
        let from = group.anchor(members).ground(self.env.now);
        Some(self.players.nearest(from, ring.remove_m, |it| it.space == self.env.shape.space)?.id)
    }

    /// Whether the group has not been left behind by this player.
    fn is_with(&self, key: GroupKey, player: Option<PlayerId>, ring: Ring) -> bool {
        self.find_player(player).is_some_and(|player| {
            let mut living = self.population.group(key).1.iter().filter(|npc| npc.is_alive());
            living.any(|npc| npc.motion.ground(self.env.now).distance(player.position) <= ring.remove_m)
        })
    }

    /// Whether a member is fighting or is a pet, or a player can see a member or its corpse.
    fn must_stay(&self, key: GroupKey) -> bool {
        let is_seen = |npc: &Npc| {
            self.onlookers.can_see(npc.motion.position(self.env.now), npc.archetype(&self.env.rules).radius_m)
        };
        let mut shown = self.population.group(key).1.iter().filter(|npc| !npc.hidden);
        let is_pet = |npc: &Npc| npc.is_alive() && npc.owner(&self.env.rules).is_some();
        shown.any(|npc| npc.is_fighting() || is_pet(npc) || !self.has_slept && is_seen(npc))
    }

    /// Nobody was near a region that has slept, so its groups go at once, before any client is sent them.
    fn has_stayed_unwanted(&mut self, key: GroupKey) -> bool {
        self.has_been_unwanted_for(key, if self.has_slept { 0.0 } else { UNWANTED_S })
    }

    /// Records that the group is unwanted now, and returns whether it has been for this long.
    fn has_been_unwanted_for(&mut self, key: GroupKey, seconds: f32) -> bool {
        let since = self.population.group(key).0.unwanted_since().unwrap_or(self.env.now);
        self.set_unwanted_since(key, Some(since));
        self.env.now.since(since) as f32 >= seconds * self.env.rules.rate.hz() as f32
    }

    /// With `is_due`, each member may come back at once, even if the dead of its spawner never respawn.
    fn withdraw(&mut self, key: GroupKey, is_due: bool) {
        for slot in self.population.entry(key).slots() {
            if self.population.npcs[slot].is_alive() {
                with_npc(self.env, self.population, self.out, slot, |ctx| {
                    despawn(ctx);
                    if is_due && !ctx.is_in_reserve() {
                        ctx.npc_mut().done_at = ctx.now;
                    }
                });
            }
        }
        self.set_unwanted_since(key, None);
    }

    /// Makes a dead group spare, which sends it to the director.
    fn release(&mut self, key: GroupKey) {
        let (slots, reserve) = (self.population.entry(key).slots(), self.population.group(key).0.reserve);
        for slot in slots.clone() {
            let npc = &mut self.population.npcs[slot];
            self.out.layout_changed |= !std::mem::replace(&mut npc.hidden, true);
            // The NPC is then due, should a push give its spawner a fixed place.
            if slot < slots.end - usize::from(reserve) {
                npc.done_at = npc.entered_at;
            }
        }
        self.set_unwanted_since(key, None);
        self.set_activation(key, None);
        let map = self.population.group(key).0.plan(&self.env.rules).map(|(spawner, _)| spawner.map);
        if let Some(map) = map.filter(|&map| map != self.env.shape.map) {
            // The group has followed an owner to another map.
            let anchor = spare_home(self.env.rules.maps[usize::from(map)].terrain.bounds());
            let candidate =
                HandoffCandidate { group: key, space: SpaceId(map.into()), anchor, is_teleport: true };
            return self.out.teleport_handoffs.push(candidate);
        }
        self.set_home(key, spare_home(self.env.nav.bounds()));
    }

    fn set_home(&mut self, key: GroupKey, home: Vec3) {
        let now = self.env.now;
        self.edit(key, |group| group.home = Segment::standing(home, group.home.speed(), now));
        self.out.mark_maybe_outside(key, self.population.entry_mut(key));
    }

    fn set_activation(&mut self, key: GroupKey, activation: Option<Activation>) {
        if self.population.group(key).0.activation() != activation {
            self.edit(key, |group| group.edit_extras(|extras| extras.activation = activation));
        }
    }

    fn set_unwanted_since(&mut self, key: GroupKey, since: Option<Tick>) {
        let entry = self.population.entry_mut(key);
        if entry.group.unwanted_since() != since {
            entry.group.edit_extras(|extras| extras.unwanted_since = since);
            self.out.mark_unsaved(key, entry);
        }
    }

    /// Changes the group, and has it stored soon.
    fn edit(&mut self, key: GroupKey, change: impl FnOnce(&mut Group)) {
        let entry = self.population.entry_mut(key);
        change(&mut entry.group);
        self.out.events.push(Event::NeedsSave { slot: entry.slots().start as Slot });
    }
}
