//! Traces with obstacles, breachers and marchers.

use throng_spatial::Rect;

use super::*;

const FENCE: u64 = 1;

impl Frame<'_> {
    fn is_zombie(&mut self) {
        self.wolf.archetype = self.world.rules.find_archetype("zombie").unwrap();
    }

    /// A fence of 100 health, from x = 21 to 22, that the wolf stands next to.
    fn has_fence(&mut self) {
        let rect = Rect::new(Vec2::new(21.0, 10.0), Vec2::new(22.0, 30.0));
        self.obstacles = vec![Obstacle::filling(FENCE, rect).with_health(100.0)];
    }

    /// Four walls round the ground from [30, 15] to [40, 25], which can be seen across.
    fn has_base(&mut self, health: Option<f32>) {
        let walls = [[29, 14, 41, 15], [29, 25, 41, 26], [29, 14, 30, 26], [40, 14, 41, 26]];
        let wall = |(id, corners): (u64, [u8; 4])| {
            let [left, top, right, bottom] = corners.map(f32::from);
            let rect = Rect::new(Vec2::new(left, top), Vec2::new(right, bottom));
            let wall = Obstacle { blocks_sight: false, ..Obstacle::filling(id, rect) };
            health.map_or(wall, |full| wall.with_health(full))
        };
        self.obstacles = (1..).zip(walls).map(wall).collect();
    }

    fn hits_fence_every(&mut self, ticks: u32) {
        let hit = GameEvent::HitObstacle { npc: WOLF, obstacle: FENCE };
        self.events.extend(self.tick.is_multiple_of(ticks).then_some(hit));
    }

    fn marches_on_the_base(&mut self) {
        self.runs("march", "chase");
        (self.wolf.is_ordered, self.wolf.march_area) =
            (true, Some(Rect::around(Vec2::new(35.0, 20.0), 2.0).into()));
    }
}

#[test]
fn an_npc_in_an_obstacle_is_found_unless_the_obstacle_has_only_just_come() {
    fn is_inside(frame: &mut Frame) {
        frame.has_fence();
        frame.stands_at(21.5, 20.0);
    }
    let comes_late = |frame: &mut Frame| frame.obstacles.truncate(usize::from(frame.tick > 111));
    assert_finds(InWall, is_inside, &[|frame| frame.stands_at(20.5, 20.0), comes_late]);
    let others_keep_coming = |frame: &mut Frame| {
        is_inside(frame);
        let rock = Rect::around(Vec2::new(70.0, 0.5 * frame.tick as f32), 0.1);
        frame.obstacles.push(Obstacle::filling(2, rock));
    };
    assert_finds(InWall, others_keep_coming, &[]);
}

#[test]
fn a_jump_is_allowed_only_out_of_a_new_obstacle() {
    let jumps = |frame: &mut Frame| frame.stands_at(if frame.tick < 52 { 21.5 } else { 20.4 }, 20.0);
    let is_built_on = |frame: &mut Frame| {
        if frame.tick >= 50 {
            frame.has_fence();
        }
    };
    assert_finds(TooFast, jumps, &[is_built_on]);
}

#[test]
fn a_bite_through_an_obstacle_is_found_unless_the_obstacle_can_be_seen_across() {
    let bites_through = |frame: &mut Frame| {
        frame.has_fence();
        frame.fights_ann_at(22.6, 20.0, 0.0);
        frame.bites_every(15);
    };
    assert_finds(ThroughWall, bites_through, &[|frame| frame.obstacles[0].blocks_sight = false]);
}

#[test]
fn a_hit_on_a_distant_obstacle_is_out_of_reach() {
    let hits_from_afar = |frame: &mut Frame| {
        frame.has_fence();
        frame.stands_at(15.0, 20.0);
        frame.hits_fence_every(15);
    };
    assert_finds(OutOfReach, hits_from_afar, &[|frame| frame.stands_at(20.0, 20.0)]);
}

#[test]
fn a_breacher_that_never_strikes_is_stuck_unless_it_waits_behind_one_that_does() {
    let idles = |frame: &mut Frame| {
        frame.is_zombie();
        frame.has_fence();
        frame.marches_on_the_base();
        frame.wolf.is_breaching = true;
    };
    let waits_behind = |frame: &mut Frame| {
        frame.has_neighbour(1.0);
        frame.hits_fence_every(15);
    };
    assert_finds(Stuck, idles, &[|frame| frame.hits_fence_every(15), waits_behind]);
}

#[test]
fn a_marcher_that_stands_is_stuck_unless_its_goal_is_sealed_against_it() {
    let halts = |frame: &mut Frame| {
        frame.is_zombie();
        frame.marches_on_the_base();
        frame.has_base(Some(100.0));
    };
    let cannot_breach =
        |frame: &mut Frame| frame.wolf.archetype = frame.world.rules.find_archetype("wolf").unwrap();
    assert_finds(
        Stuck,
        halts,
        &[|frame| frame.has_base(None), cannot_breach, |frame| frame.stands_at(31.0, 20.0)],
    );
}

#[test]
fn a_queue_in_which_nobody_gets_on_is_stuck_unless_a_fight_or_a_player_holds_it_up() {
    let deadlocks = |frame: &mut Frame| {
        frame.is_zombie();
        frame.marches_on_the_base();
        frame.has_neighbour(1.0);
    };
    let is_behind_a_guard = |frame: &mut Frame| frame.other.as_mut().unwrap().action = "attack";
    assert_finds(Stuck, deadlocks, &[is_behind_a_guard, |frame| frame.ann = Vec3::new(22.0, 20.0, 0.0)]);
}

#[test]
fn a_sealed_base_is_a_safe_spot_unless_the_npc_can_break_in() {
    let is_shot_dead = |frame: &mut Frame| {
        frame.has_base(Some(100.0));
        frame.runs("chase", "chase");
        frame.stands_at(28.4, 20.0);
        frame.fights_ann_at(35.0, 20.0, 0.0);
        let shot = GameEvent::Commanded { npc: WOLF, hit_by: Some(ANN) };
        frame.events.extend(frame.tick.is_multiple_of(10).then_some(shot));
        frame.events.extend((frame.tick == 41).then_some(GameEvent::Killed { npc: WOLF, by: ANN }));
    };
    assert_finds(SafeSpot, is_shot_dead, &[|frame| frame.is_zombie()]);
}
