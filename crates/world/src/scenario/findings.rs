//! The kinds of fault that the playtester's monitors find, and the check that looks for them.

use super::actors::Actors;
use super::{Check, SourceLocation, choose, one_of};
use crate::syntax::Fields;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingKind {
    Stuck,
    Flicker,
    InWall,
    Stacked,
    TooFast,
    ThroughWall,
    OutOfReach,
    SafeSpot,
    WrongAnimation,
    WrongTelegraph,
    WrongFacing,
    InSight,
    OffGround,
    ThroughBody,
}

impl FindingKind {
    pub const ALL: [FindingKind; 14] = [
        FindingKind::Stuck,
        FindingKind::Flicker,
        FindingKind::InWall,
        FindingKind::Stacked,
        FindingKind::TooFast,
        FindingKind::ThroughWall,
        FindingKind::OutOfReach,
        FindingKind::SafeSpot,
        FindingKind::WrongAnimation,
        FindingKind::WrongTelegraph,
        FindingKind::WrongFacing,
        FindingKind::InSight,
        FindingKind::OffGround,
        FindingKind::ThroughBody,
    ];

    pub fn name(self) -> &'static str {
        match self {
            FindingKind::Stuck => "stuck",
            FindingKind::Flicker => "flicker",
            FindingKind::InWall => "in_wall",
            FindingKind::Stacked => "stacked",
            FindingKind::TooFast => "too_fast",
            FindingKind::ThroughWall => "through_wall",
            FindingKind::OutOfReach => "out_of_reach",
            FindingKind::SafeSpot => "safe_spot",
            FindingKind::WrongAnimation => "wrong_animation",
            FindingKind::WrongTelegraph => "wrong_telegraph",
            FindingKind::WrongFacing => "wrong_facing",
            FindingKind::InSight => "in_sight",
            FindingKind::OffGround => "off_ground",
            FindingKind::ThroughBody => "through_body",
        }
    }
}

/// Reads an expectation's `finding`, and the `archetype` that narrows it.
pub(super) fn read(actors: &Actors, fields: &Fields) -> Option<(Check, SourceLocation)> {
    let written = fields.require("finding")?;
    let names = [&FindingKind::ALL.map(FindingKind::name)[..], &["any"]].concat();
    let kind = FindingKind::ALL.get(choose(written, "kind of finding", &names)?).copied();
    let archetypes = actors.reader.world?.rules.archetypes.iter().map(|it| it.name.as_str());
    let archetype = fields.get("archetype").and_then(|name| one_of(name, "archetype", archetypes));
    Some((Check::Finding { kind, archetype }, actors.reader.location(written)))
}
