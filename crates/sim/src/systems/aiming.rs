//! Whom an ability can be used on.

use smallvec::SmallVec;
use throng_spatial::{Rect, Vec3};

use super::targets::{Figure, Whereabouts};
use super::think::Mind;
use crate::random::Purpose;
use crate::{Ability, Aim, Who};

/// The most that one use of an ability hits.
const MAX_VICTIMS: usize = 64;

impl Mind<'_> {
    #[inline]
    pub fn is_in_range(&self, ability: &Ability, position: Vec3) -> bool {
        let range = ability.min_range_m * ability.min_range_m..=ability.range_m * ability.range_m;
        range.contains(&position.truncate().distance_squared(self.here)) && self.is_on_its_level(position)
    }

    /// Whom it would use an ability on now, if anyone.
    pub fn aim(&self, ability: &Ability) -> Option<Figure> {
        let reaches =
            |figure: &Figure| self.is_in_range(ability, figure.position) && self.has_line_to(figure.position);
        let opponents = || self.opponents().filter(|(_, figure)| reaches(figure));
        let distance = |figure: &Figure| figure.position.truncate().distance(self.here);
        let least = |measure: &dyn Fn(f32, &Figure) -> f32| {
            let measured = opponents().map(|(threat, figure)| (measure(threat, &figure), figure));
            measured.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, figure)| figure)
        };
        match ability.aim {
            Aim::Target => self
                .foe
                .filter(|foe| foe.in_sight && self.is_in_range(ability, foe.figure.position))
                .map(|foe| foe.figure),
            Aim::Second => least(&|threat, figure| {
                if Some(figure.who) == self.npc().target() { f32::INFINITY } else { -threat }
            }),
            Aim::Nearest => least(&|_, figure| distance(figure)),
            Aim::Farthest => least(&|_, figure| -distance(figure)),
            Aim::Weakest => least(&|_, figure| figure.health),
            Aim::Random => {
                let count = opponents().count().max(1) as u64;
                opponents().nth(self.dice(Purpose::Aim).below(count) as usize).map(|(_, figure)| figure)
            }
            Aim::Itself => {
                let is_near = |(_, figure): (f32, Figure)| distance(&figure) <= ability.radius_m;
                let is_worthwhile = (ability.radius_m == 0.0 || self.opponents().any(is_near))
                    && (ability.heal == 0.0 || self.npc().health < self.archetype.health);
                is_worthwhile.then(|| self.npc_figure(self.npc()))
            }
            Aim::Ally => {
                let living =
                    self.members().iter().filter(|npc| npc.is_alive()).map(|npc| self.npc_figure(npc));
                let hurt = living.filter(|figure| figure.health < 1.0 && reaches(figure));
                hurt.min_by(|a, b| a.health.total_cmp(&b.health))
            }
        }
    }

    /// Each that the region knows of, with its threat.
    fn opponents(&self) -> impl Iterator<Item = (f32, Figure)> {
        let threats = self.fight().into_iter().flat_map(|fight| &fight.threats);
        threats.filter_map(|threat| match self.locate(threat.who, threat.since) {
            Whereabouts::Known(figure) => Some((threat.amount, figure)),
            Whereabouts::Unheard | Whereabouts::Gone => None,
        })
    }

    /// Whom an ability hurts when it lands on `victim`: that one, and the opponents and enemy players round it.
    pub fn victims(&self, ability: &Ability, victim: Figure) -> SmallVec<[Who; 4]> {
        let mut victims: SmallVec<_> = ability.aim.is_hostile().then_some(victim.who).into_iter().collect();
        if ability.radius_m == 0.0 {
            return victims;
        }
        let (centre, owner) = (victim.position, self.npc().owner(self.rules));
        let mut consider = |figure: Figure| {
            if figure.position.truncate().distance(centre.truncate()) <= ability.radius_m
                && victims.len() < MAX_VICTIMS
                && !victims.contains(&figure.who)
                && self.is_on_its_level(figure.position)
                && self.has_line_between(centre, figure.position)
            {
                victims.push(figure.who);
            }
        };
        self.opponents().for_each(|(_, figure)| consider(figure));
        self.players.into_iter().for_each(|players| {
            players.query(Rect::around(centre.truncate(), ability.radius_m), |player| {
                if player.space == self.sim.shape.space
                    && Some(player.id) != owner
                    && self.rules.is_enemy(self.archetype.faction, player.faction)
                {
                    consider(self.player_figure(player));
                }
            });
        });
        victims.sort_unstable();
        victims
    }
}
