//! What a game server is told of the NPCs round one of its players.

use throng_proto::game::{self, Npc, View, fact::Value};
use throng_spatial::{PlayerId, SpaceId};
use throng_wire::{EntityId, Fact, FactValue};

use crate::effects::Context;
use crate::gaze::{Gaze, Shift};
use crate::merge::{Eye, Merge, Walls};
use crate::scene::{Entity, Fields, News};

/// With the longest names and every public fact, so many are still under a megabyte.
const NPCS_PER_PART: usize = 1024;

pub struct Outlook {
    gaze: Gaze,
    /// Once it is not, everything leaves it and it is closed.
    pub is_wanted: bool,
    is_loading: bool,
    /// The space, and whether it was loading, as last told.
    told: Option<(SpaceId, bool)>,
    /// By slot, the NPCs that it has been told of.
    known: Vec<Option<u64>>,
}

impl Outlook {
    pub fn new(merge: &mut Merge, walls: Walls) -> Outlook {
        Outlook {
            gaze: Gaze::new(merge, walls),
            is_wanted: true,
            is_loading: true,
            told: None,
            known: Vec::new(),
        }
    }

    pub fn aim(&mut self, cx: &Context, merge: &mut Merge, eye: Eye, half_width_m: f32) {
        self.is_loading |= self.gaze.aim(cx, merge, eye, half_width_m) != Shift::Step;
    }

    pub fn close(&self, cx: &Context, merge: &mut Merge) {
        merge.close(&self.gaze.lookout, cx.now);
    }

    /// What has changed, in as many parts as it takes. A stream loses nothing, so it counts as acknowledged.
    pub fn take_changes(&mut self, cx: &Context, merge: &mut Merge, player: PlayerId) -> Vec<View> {
        let Some(Eye { space, .. }) = self.gaze.eye() else { return Vec::new() };
        if !self.is_wanted {
            self.gaze.empty(merge, cx.now);
        }
        self.is_loading = self.is_loading && !merge.has_heard_all(&self.gaze.lookout);
        let (viewer, entity) = merge.scene.view(self.gaze.lookout.viewer);
        let state = Some((space, self.is_loading));
        if std::mem::replace(&mut self.told, state) == state && viewer.news.is_empty() {
            return Vec::new();
        }
        let blank = View { player: player.0, space: space.0, loading: true, ..View::default() };
        let (mut parts, mut last, mut left) = (Vec::new(), blank.clone(), Vec::new());
        self.known.resize(viewer.slot_count(), None);
        for News { slot, entity: key, fields } in std::mem::take(&mut viewer.news) {
            if last.npcs.len() == NPCS_PER_PART {
                parts.push(std::mem::replace(&mut last, blank.clone()));
            }
            if fields.has(Fields::LEFT) {
                left.extend(self.known[usize::from(slot)].take());
                viewer.vacate(slot);
            } else {
                self.known[usize::from(slot)] = Some(number(entity(key).id()));
                last.npcs.push(describe(cx, entity(key)));
            }
        }
        parts.push(View { loading: self.is_loading, ..last });
        parts[0].left = left;
        parts
    }
}

fn number(id: EntityId) -> u64 {
    match id {
        EntityId::Npc(id) => id.0,
        EntityId::Player(id) => id.0,
    }
}

/// For an entity that is an NPC.
pub fn describe(cx: &Context, entity: &Entity) -> Npc {
    let (looks, summary) = (&entity.looks, &cx.setting.summary);
    let name = |names: &[String], index: u16| names.get(usize::from(index)).cloned().unwrap_or_default();
    let named = |fact: &Fact| {
        let value = match fact.value {
            FactValue::Flag(flag) => Value::Flag(flag),
            FactValue::Number(number) => Value::Number(number),
            FactValue::Player(player) => Value::Player(player.unwrap_or_default().0),
        };
        game::Fact { name: name(&summary.facts, fact.index), value: Some(value) }
    };
    Npc {
        id: number(entity.id()),
        life: entity.life,
        archetype: name(&summary.archetypes, looks.archetype),
        action: name(&summary.actions, looks.action_index),
        health: looks.health,
        space: entity.space.0,
        position: Some(looks.motion.position(cx.now).into()),
        destination: Some(looks.motion.to().into()),
        speed: looks.motion.speed().metres_per_second(),
        action_tick: looks.action_since.0,
        public_facts: looks.blackboard.iter().flat_map(|blackboard| &blackboard.facts).map(named).collect(),
        plan_generation: looks.blackboard.as_ref().map_or(0, |blackboard| blackboard.plan_generation),
        details: None,
    }
}
