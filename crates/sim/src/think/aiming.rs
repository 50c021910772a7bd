//! Aiming: an ability's range, its chosen victim, and the others that it hits.

use smallvec::SmallVec;
use throng_spatial::{Rect, Vec3};

use crate::rng::RngStream;
use crate::think::ThinkCtx;
use crate::think::perception::{TargetInfo, TargetLookup};
use crate::{Ability, EntityRef, TargetSelector};

/// The most victims of one use of an ability.
const MAX_VICTIMS: usize = 64;

impl ThinkCtx<'_> {
    #[inline]
    pub fn is_in_range(&self, ability: &Ability, position: Vec3) -> bool {
        let range = ability.min_range_m * ability.min_range_m..=ability.range_m * ability.range_m;
        range.contains(&position.truncate().distance_squared(self.position))
            && self.is_on_same_level(position)
    }

    /// The victim that the ability would be used on now, if any.
    pub fn choose_victim(&self, ability: &Ability) -> Option<TargetInfo> {
        let reaches =
            |info: &TargetInfo| self.is_in_range(ability, info.position) && self.has_line_to(info.position);
        let opponents = || self.opponents().filter(|(_, info)| reaches(info));
        let distance = |info: &TargetInfo| info.position.truncate().distance(self.position);
        let least = |measure: &dyn Fn(f32, &TargetInfo) -> f32| {
            let measured = opponents().map(|(threat, info)| (measure(threat, &info), info));
            measured.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, info)| info)
        };
        match ability.selector {
            TargetSelector::Target => self
                .target
                .filter(|target| target.in_sight && self.is_in_range(ability, target.info.position))
                .map(|target| target.info),
            TargetSelector::Second => least(&|threat, info| {
                if Some(info.entity) == self.npc().target() { f32::INFINITY } else { -threat }
            }),
            TargetSelector::Nearest => least(&|_, info| distance(info)),
            TargetSelector::Farthest => least(&|_, info| -distance(info)),
            TargetSelector::Weakest => least(&|_, info| info.health),
            TargetSelector::Random => {
                let count = opponents().count().max(1) as u64;
                opponents().nth(self.rng(RngStream::Targeting).below(count) as usize).map(|(_, info)| info)
            }
            TargetSelector::Itself => {
                let is_near = |(_, info): (f32, TargetInfo)| distance(&info) <= ability.radius_m;
                let is_worthwhile = (ability.radius_m == 0.0 || self.opponents().any(is_near))
                    && (ability.heal == 0.0 || self.npc().health < self.archetype.health);
                is_worthwhile.then(|| self.npc_info(self.npc()))
            }
            TargetSelector::Ally => {
                let living = self.members().iter().filter(|npc| npc.is_alive()).map(|npc| self.npc_info(npc));
                let hurt = living.filter(|info| info.health < 1.0 && reaches(info));
                hurt.min_by(|a, b| a.health.total_cmp(&b.health))
            }
        }
    }

    /// Each opponent that is known to the region, with its threat.
    fn opponents(&self) -> impl Iterator<Item = (f32, TargetInfo)> {
        let threats = self.combat().into_iter().flat_map(|combat| &combat.threats);
        threats.filter_map(|threat| match self.locate(threat.entity, threat.since) {
            TargetLookup::Known(info) => Some((threat.amount, info)),
            TargetLookup::Unknown | TargetLookup::Gone => None,
        })
    }

    /// The entities that an ability hurts when it lands: `victim`, and the opponents and enemy players in its radius.
    pub fn victims(&self, ability: &Ability, victim: TargetInfo) -> SmallVec<[EntityRef; 4]> {
        let mut victims: SmallVec<_> =
            ability.selector.is_hostile().then_some(victim.entity).into_iter().collect();
        if ability.radius_m == 0.0 {
            return victims;
        }
        let (centre, owner) = (victim.position, self.npc().owner(self.rules));
        let mut consider = |info: TargetInfo| {
            if info.position.truncate().distance(centre.truncate()) <= ability.radius_m
                && victims.len() < MAX_VICTIMS
                && !victims.contains(&info.entity)
                && self.is_on_same_level(info.position)
                && self.has_line_between(centre, info.position)
            {
                victims.push(info.entity);
            }
        };
        self.opponents().for_each(|(_, info)| consider(info));
        self.players.into_iter().for_each(|players| {
            players.query(Rect::around(centre.truncate(), ability.radius_m), |player| {
                if player.space == self.sim.shape.space
                    && Some(player.id) != owner
                    && self.rules.is_enemy(self.archetype.faction, player.faction)
                {
                    consider(self.player_info(player));
                }
            });
        });
        victims.sort_unstable();
        victims
    }
}
