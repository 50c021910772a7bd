//! The damage formula for hits on NPCs, in a world with `npc_hits: game_server`. A game puts its own formula here.

use throng_proto::game::{Damage, NpcHit};

/// This much armour halves the damage.
const HALVING_ARMOUR: f32 = 100.0;

/// The answer to a hit. The victim's armour is `armour` in its spawner's `data`, and 0 if that is missing or invalid.
pub fn damage(hit: &NpcHit) -> Damage {
    let armour = hit.victim_data.get("armour").and_then(|text| text.parse().ok()).unwrap_or(0.0_f32).max(0.0);
    Damage {
        target: hit.victim,
        amount: hit.damage * HALVING_ARMOUR / (HALVING_ARMOUR + armour),
        attacker: hit.player,
        attacker_npc: hit.attacker,
        ..Damage::default()
    }
}
