//! Conversions between the generated types and `spatial`'s, and accessors on the generated types.

use std::hash::{DefaultHasher, Hash, Hasher};

use throng_spatial::{
    Area, Rect, RegionId, RegionShape, Segment, SpaceId, Speed, Tick, TickRate, Vec2, Vec3,
};

use crate::bus::commands::{RoutedCommand, routed_command::What};
use crate::coordinator::{self, RegionState};
use crate::{game, log};

impl From<Segment> for log::Segment {
    fn from(segment: Segment) -> log::Segment {
        let ([from_x, from_y, from_z], [to_x, to_y, to_z]) =
            (segment.from().to_array(), segment.to().to_array());
        let (centimetres_per_second, start_tick) = (segment.speed().0, segment.start().0);
        log::Segment { from_x, from_y, from_z, to_x, to_y, to_z, centimetres_per_second, start_tick }
    }
}

impl log::Segment {
    pub fn at_rate(&self, rate: TickRate) -> Segment {
        let (from, to) =
            (Vec3::new(self.from_x, self.from_y, self.from_z), Vec3::new(self.to_x, self.to_y, self.to_z));
        Segment::new(from, to, Speed(self.centimetres_per_second), Tick(self.start_tick), rate)
    }
}

impl From<Vec3> for game::Vector {
    fn from(point: Vec3) -> game::Vector {
        game::Vector { x: point.x, y: point.y, z: point.z }
    }
}

impl From<game::Vector> for Vec3 {
    fn from(vector: game::Vector) -> Vec3 {
        Vec3::new(vector.x, vector.y, vector.z)
    }
}

impl From<RegionShape> for coordinator::RegionShape {
    fn from(shape: RegionShape) -> coordinator::RegionShape {
        let ([min_x, min_y], [max_x, max_y]) = (shape.rect.min.to_array(), shape.rect.max.to_array());
        let (region, space, map) = (shape.id.0, shape.space.0, shape.map.into());
        coordinator::RegionShape { region, space, map, min_x, min_y, max_x, max_y }
    }
}

impl From<coordinator::RegionShape> for RegionShape {
    fn from(shape: coordinator::RegionShape) -> RegionShape {
        let rect = Rect::new(Vec2::new(shape.min_x, shape.min_y), Vec2::new(shape.max_x, shape.max_y));
        RegionShape { id: RegionId(shape.region), space: SpaceId(shape.space), map: shape.map as u16, rect }
    }
}

impl log::RegionLayout {
    pub fn new(shape: &RegionShape, map_name: &str, rate: TickRate) -> log::RegionLayout {
        let coordinator::RegionShape { map, min_x, min_y, max_x, max_y, .. } = (*shape).into();
        log::RegionLayout {
            map,
            map_name: map_name.to_owned(),
            min_x,
            min_y,
            max_x,
            max_y,
            tick_hz: rate.hz(),
        }
    }

    pub fn rect(&self) -> Rect {
        Rect::new(Vec2::new(self.min_x, self.min_y), Vec2::new(self.max_x, self.max_y))
    }
}

impl coordinator::StoredState {
    /// World time at a moment of wall time.
    pub fn world_us(&self, unix_us: u64) -> u64 {
        unix_us.saturating_sub(self.origin_unix_us).saturating_add(self.clock_offset_us)
    }
}

impl RegionState {
    /// Whether a node has claimed the region's log and still holds it.
    pub fn is_owned(self) -> bool {
        matches!(
            self,
            RegionState::Awake
                | RegionState::Skipped
                | RegionState::Dormant
                | RegionState::Releasing
                | RegionState::Ending
        )
    }

    /// The state's name in metrics and reports.
    pub fn label(self) -> &'static str {
        match self {
            RegionState::Unspecified => "unassigned",
            RegionState::Claiming => "claiming",
            RegionState::Awake => "awake",
            RegionState::Skipped => "skipped",
            RegionState::Dormant => "dormant",
            RegionState::Releasing => "releasing",
            RegionState::Released => "released",
            RegionState::Lost => "lost",
            RegionState::Damaged => "damaged",
            RegionState::Ending => "ending",
            RegionState::Ended => "ended",
        }
    }
}

impl game::Modifier {
    pub const MAX_STRENGTH: f32 = 1000.0;
}

impl game::NpcHit {
    /// Which of `count` receivers gets the hit. All hits on one victim go to the same receiver, and so stay in order. Each
    /// `round` of choosing is independent of the others.
    pub fn receiver(&self, round: u8, count: u64) -> u64 {
        let mut hasher = DefaultHasher::new();
        (round, self.victim.unwrap_or_default().npc).hash(&mut hasher);
        hasher.finish() % count
    }
}

impl game::Noise {
    pub const MAX_RADIUS_M: f32 = 1000.0;
}

impl game::March {
    pub const MAX_NPCS: usize = 16_384;
}

/// An area that takes in every floor has both corners at height 0.
impl From<Area> for game::march::Box {
    fn from(area: Area) -> game::march::Box {
        let [low_m, high_m] = if area.has_heights() { [area.low_m, area.high_m] } else { [0.0; 2] };
        // Equal heights would mean every floor.
        let high_m = if area.has_heights() { high_m.max(low_m.next_up()) } else { high_m };
        game::march::Box {
            min: Some(area.rect.min.extend(low_m).into()),
            max: Some(area.rect.max.extend(high_m).into()),
        }
    }
}

impl game::Death {
    /// The NPC id and life number, which identify the death.
    pub fn key(&self) -> (u64, u32) {
        self.id.map_or((0, 0), |id| (id.npc, id.life))
    }
}

impl RoutedCommand {
    /// The number that the game server gave this command.
    pub fn number(&self) -> u64 {
        match &self.what {
            Some(What::Damage(damage)) => damage.command,
            Some(What::Command(command)) => command.command,
            None => 0,
        }
    }

    /// The NPC life that the command is for. All zeros if the command has no target.
    pub fn target(&self) -> game::Life {
        let target = self.what.as_ref().and_then(|what| match what {
            What::Damage(damage) => damage.target,
            What::Command(command) => command.target,
        });
        target.unwrap_or_default()
    }

    /// The tick at which the command was first sent, and the noise, if the command makes a noise.
    pub fn noise(&self) -> Option<(Tick, &game::Noise)> {
        let Some(What::Command(command)) = &self.what else { return None };
        let Some(game::command::Kind::Noise(noise)) = &command.kind else { return None };
        Some((Tick(command.issued_tick), noise))
    }

    pub fn march(&self) -> Option<&game::March> {
        let Some(What::Command(command)) = &self.what else { return None };
        if let Some(game::command::Kind::March(march)) = &command.kind { Some(march) } else { None }
    }

    /// The tick at which the command was first sent, and the changes, if the command changes obstacles.
    pub fn obstacle_changes(&self) -> Option<(Tick, &game::ObstacleChanges)> {
        let Some(What::Command(command)) = &self.what else { return None };
        let Some(game::command::Kind::Obstacles(changes)) = &command.kind else { return None };
        Some((Tick(command.issued_tick), changes))
    }

    /// The command and its facts, if the command writes world facts.
    pub fn world_write(&self) -> Option<(&game::Command, &[game::Fact])> {
        let Some(What::Command(command)) = &self.what else { return None };
        let Some(game::command::Kind::WriteWorldFacts(batch)) = &command.kind else { return None };
        Some((command, &batch.facts))
    }
}
