//! A game server's view of the NPCs around one of its players.

use throng_proto::game::{self, Npc, View, fact::Value};
use throng_spatial::{DirtyMask, PlayerId, SpaceId};
use throng_wire::{Fact, FactValue};

use crate::effects::Context;
use crate::frame_merger::{FrameMerger, ViewKind, ViewOrigin};
use crate::player_view::{PlayerView, ViewMove};
use crate::scene::{EntityKey, EntityTable, MergeScratch, SlotChange};

/// The most NPCs in one `View` message. Even with the longest names, every public fact and the most spawner data, the
/// message stays under 3 MB.
const NPCS_PER_PART: usize = 1024;
/// A message ends early once its NPCs have this many telegraphs and modifiers, which add at most 0.7 MB.
const DETAILS_PER_PART: usize = 4096;

pub struct ServerView {
    player_view: PlayerView,
    /// Once false, every NPC leaves the view and the view is closed.
    pub is_wanted: bool,
    is_loading: bool,
    /// The space and the loading flag that were last sent to the game server.
    last_sent: Option<(SpaceId, bool)>,
    /// The id of the NPC that the game server knows in each slot.
    known: Vec<Option<u64>>,
}

impl ServerView {
    pub fn new(merger: &mut FrameMerger, kind: ViewKind) -> ServerView {
        ServerView {
            player_view: PlayerView::new(merger, kind),
            is_wanted: true,
            is_loading: true,
            last_sent: None,
            known: Vec::new(),
        }
    }

    pub fn update(
        &mut self,
        cx: &Context,
        merger: &mut FrameMerger,
        view_origin: ViewOrigin,
        half_width_m: f32,
    ) {
        self.is_loading |= self.player_view.update(cx, merger, view_origin, half_width_m) != ViewMove::Step;
    }

    pub fn close(&self, cx: &Context, merger: &mut FrameMerger) {
        merger.close(&self.player_view.subscription, cx.now);
    }

    /// Takes the view's changes, split into as many messages as needed. A gRPC stream is reliable, so the changes
    /// count as acknowledged at once.
    pub fn take_changes(
        &mut self,
        cx: &Context,
        merger: &mut FrameMerger,
        player: PlayerId,
        scratch: &mut MergeScratch,
    ) -> Vec<View> {
        let Some(ViewOrigin { space, .. }) = self.player_view.view_origin() else { return Vec::new() };
        if !self.is_wanted {
            self.player_view.clear(merger, cx.now);
        }
        self.is_loading = self.is_loading && !merger.has_all_keyframes(&self.player_view.subscription);
        let entities = &merger.scene.entities;
        let viewer = &mut merger.scene.viewers[self.player_view.subscription.viewer];
        viewer.merge_changes(scratch);
        let state = Some((space, self.is_loading));
        if std::mem::replace(&mut self.last_sent, state) == state && viewer.changes.is_empty() {
            return Vec::new();
        }
        let blank = View { player: player.0, space: space.0, loading: true, ..View::default() };
        let (mut parts, mut last, mut left) = (Vec::new(), blank.clone(), Vec::new());
        let mut details = 0;
        self.known.resize(viewer.slot_count(), None);
        for SlotChange { slot, entity: key, dirty } in std::mem::take(&mut viewer.changes) {
            if last.npcs.len() == NPCS_PER_PART || details >= DETAILS_PER_PART {
                details = 0;
                parts.push(std::mem::replace(&mut last, blank.clone()));
            }
            if dirty.has(DirtyMask::LEFT) {
                left.extend(self.known[usize::from(slot)].take());
                viewer.vacate(slot);
            } else {
                self.known[usize::from(slot)] = Some(entities[key].number);
                details += entities.combat(key).telegraphs.len() + entities.combat(key).modifiers.len();
                last.npcs.push(describe(cx, entities, key));
            }
        }
        parts.push(View { loading: self.is_loading, ..last });
        parts[0].left = left;
        parts
    }
}

/// Converts an entity, which must be an NPC, to the game API's message.
pub fn describe(cx: &Context, entities: &EntityTable, key: EntityKey) -> Npc {
    let (entity, source) = (&entities[key], entities.source(key));
    let spawner = source.and_then(|source| source.spawner.as_deref()).cloned().unwrap_or_default();
    let (replicated, summary) = (&entity.replicated, &cx.world_info.summary);
    let name = |names: &[String], index: u16| names.get(usize::from(index)).cloned().unwrap_or_default();
    let named = |fact: &Fact| {
        let value = match fact.value {
            FactValue::Flag(flag) => Value::Flag(flag),
            FactValue::Number(number) => Value::Number(number),
            FactValue::Player(player) => Value::Player(player.unwrap_or_default().0),
        };
        game::Fact { name: name(&summary.facts, fact.index), value: Some(value) }
    };
    let blackboard = replicated.blackboard.as_deref();
    Npc {
        archetype: name(&summary.archetypes, replicated.archetype),
        action: name(&summary.actions, replicated.animation),
        public_facts: blackboard.iter().flat_map(|blackboard| &blackboard.facts).map(named).collect(),
        plan_generation: blackboard.map_or(0, |blackboard| blackboard.plan_generation),
        spawner: spawner.name,
        data: spawner.data,
        full_health: source
            .and_then(|it| it.own_health)
            .unwrap_or(cx.world_info.archetype_health(replicated.archetype)),
        ..Npc::new(entity.number, entity.space, replicated, cx.now).with_combat(
            entities.combat(key),
            |action| name(&summary.actions, action),
            |modifier| name(&summary.modifiers, modifier),
        )
    }
}
