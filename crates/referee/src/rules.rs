//! The game's settings, from the world file's `game` section.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use glam::Vec2;
use serde_json::{Value, json};
use throng_proto::game::Welcome;
use throng_spatial::Engine;
use tracing::warn;

use crate::day::HOUR_FACT;
use crate::siege;

pub const MAX_PARTY: usize = 4;
const SIEGE_DAY_S: f32 = 120.0;
/// A wave is also limited by its spawner's `groups`.
const MAX_WAVE: u32 = 10_000;

pub struct Rules {
    /// Whose coordinates the game API and the clients' input use. The referee works in Throng's own.
    pub engine: Engine,
    pub tick_hz: f32,
    pub speed_m_per_s: f32,
    pub health: f32,
    pub healing_per_s: f32,
    pub respawn_s: f32,
    pub player_size: Vec2,
    pub shot: Option<String>,
    pub shot_every_s: f32,
    /// The radius of a shot's noise.
    pub noise_m: Option<f32>,
    pub pet: Option<String>,
    /// The length of a day.
    pub day_s: Option<f32>,
    pub has_hour_fact: bool,
    /// The points for a kill, by archetype. Projectiles are left out, because players cannot target them.
    pub points: BTreeMap<String, u64>,
    /// The radius of each solid archetype.
    pub solid_radii_m: BTreeMap<String, f32>,
    pub arcade: Option<ArcadeRules>,
    pub siege: Option<SiegeRules>,
}

pub struct SiegeRules {
    /// The name of the spawner whose waves are the horde.
    pub horde: String,
    first_wave: u32,
    wave_growth: u32,
    /// All players build from these.
    pub materials: u32,
    pub fence_health: f32,
    pub wall_health: f32,
}

impl SiegeRules {
    /// The groups that come after `nights` earlier nights.
    pub fn wave(&self, nights: u64) -> u32 {
        (u64::from(self.first_wave) + nights * u64::from(self.wave_growth)).min(MAX_WAVE.into()) as u32
    }
}

pub struct ArcadeRules {
    /// The instanced map on which rounds are played.
    pub field: String,
    pub enemies: u32,
    pub lives: u32,
    pub min_players: usize,
    pub countdown_s: f32,
    pub start_timeout_s: f32,
}

impl Rules {
    /// Reads the settings. An invalid setting is logged, and its default is used.
    pub fn new(welcome: &Welcome) -> Rules {
        let mut game = Settings(
            welcome.settings.iter().map(|(key, value)| (key.to_lowercase(), value.as_str())).collect(),
        );
        let kinds = |projectile| {
            let kinds = welcome.archetypes.iter().filter(move |kind| kind.projectile == projectile);
            kinds.map(|kind| kind.name.as_str())
        };
        let mode = game.choice("mode", ["roam", "arcade", "siege"]).unwrap_or_default();
        let (is_arcade, is_siege) = (mode == "arcade", mode == "siege");
        let fields = welcome
            .maps
            .iter()
            .filter(|map| map.instanced && !map.name.is_empty())
            .map(|map| map.name.as_str());
        let rules = Rules {
            engine: welcome.engine().into(),
            tick_hz: welcome.tick_hz.max(1) as f32,
            speed_m_per_s: game.number("speed_m_per_s", 5.0, 0.1..=2000.0),
            health: game.number("health", 100.0, 1.0..=1e6),
            healing_per_s: game.number("healing_per_s", 2.0, 0.0..=1e6),
            respawn_s: game.number("respawn_s", 5.0, 0.1..=3600.0),
            player_size: Vec2::new(
                game.number("player_width_m", 1.0, 0.1..=100.0),
                game.number("player_height_m", 1.0, 0.1..=100.0),
            ),
            shot: game.choice("shot", kinds(true)),
            shot_every_s: game.number("shot_every_s", 0.7, 0.05..=3600.0),
            noise_m: Some(game.number("noise_m", 0.0, 0.0..=1000.0)).filter(|&radius_m| radius_m > 0.0),
            pet: game.choice("pet", kinds(false)),
            // An hour lasts a second or more, because each write of a world fact is stored by every region.
            day_s: Some(game.number("day_s", if is_siege { SIEGE_DAY_S } else { 0.0 }, 24.0..=1e7))
                .filter(|&day_s| day_s > 0.0),
            has_hour_fact: welcome.facts.iter().any(|name| name.eq_ignore_ascii_case(HOUR_FACT)),
            points: kinds(false)
                .map(|kind| (kind.to_owned(), game.number(&format!("points_{kind}"), 1, 0..=1_000_000)))
                .collect(),
            solid_radii_m: (welcome.archetypes.iter().filter(|kind| kind.solid))
                .map(|kind| (kind.name.clone(), kind.radius))
                .collect(),
            siege: is_siege.then(|| SiegeRules {
                horde: game.0.remove("horde").unwrap_or("horde").to_owned(),
                first_wave: game.number("first_wave", 40, 1..=MAX_WAVE),
                wave_growth: game.number("wave_growth", 20, 0..=MAX_WAVE),
                materials: game.number("materials", 60, 0..=4000),
                fence_health: game.number("fence_health", 200.0, 1.0..=1e6),
                wall_health: game.number("wall_health", 800.0, 1.0..=1e6),
            }),
            arcade: is_arcade.then(|| ArcadeRules {
                field: game.choice("field", fields).unwrap_or_else(|| "field".to_owned()),
                enemies: game.number("enemies", 20, 1..=1_000_000),
                lives: game.number("lives", 3, 1..=1000),
                min_players: game.number("min_players", 1, 1..=MAX_PARTY),
                countdown_s: game.number("countdown_s", 3.0, 0.0..=3600.0),
                start_timeout_s: game.number("patience_s", 10.0, 0.0..=3600.0),
            }),
        };
        if rules.day_s.is_some() && !rules.has_hour_fact {
            warn!(
                "the world has the game setting day_s but no fact {HOUR_FACT:?}, so NPCs are not told the hour"
            );
        }
        game.0.keys().for_each(|key| warn!("the referee has no use for the game setting {key:?}"));
        rules
    }

    pub fn ticks(&self, seconds: f32) -> u64 {
        (seconds * self.tick_hz).round().max(1.0) as u64
    }

    /// The player's collision radius. It is a little less than half the box, so that a 1 m player fits through a 1
    /// m doorway.
    pub fn player_radius_m(&self) -> f32 {
        0.4 * self.player_size.min_element()
    }

    pub fn message(&self) -> Value {
        let mode = match (&self.arcade, &self.siege) {
            (Some(_), _) => "arcade",
            (_, Some(_)) => "siege",
            _ => "roam",
        };
        let mut message = json!({
            "type": "rules",
            "mode": mode,
            "shot": self.shot,
            "pet": self.pet,
            "box": self.player_size.to_array(),
            "day_s": self.day_s,
        });
        if self.siege.is_some() {
            message["siege"] = siege::describe_rules();
        }
        message
    }
}

/// The settings that have not been read yet.
struct Settings<'a>(BTreeMap<String, &'a str>);

impl Settings<'_> {
    fn number<T: FromStr + PartialOrd + Display>(
        &mut self,
        key: &str,
        default: T,
        range: RangeInclusive<T>,
    ) -> T {
        let Some(text) = self.0.remove(&key.to_lowercase()) else { return default };
        text.parse().ok().filter(|number| range.contains(number)).unwrap_or_else(|| {
            let (low, high) = range.into_inner();
            warn!("the game setting {key} is {text:?}, not a number from {low} to {high}; using {default}");
            default
        })
    }

    fn choice<'a>(&mut self, key: &str, names: impl IntoIterator<Item = &'a str>) -> Option<String> {
        let (text, names) = (self.0.remove(key)?, Vec::from_iter(names));
        let found = names.iter().find(|name| name.eq_ignore_ascii_case(text));
        if found.is_none() {
            warn!("the game setting {key} is {text:?}, not one of {names:?}; ignoring it");
        }
        found.map(|&name| name.to_owned())
    }
}
