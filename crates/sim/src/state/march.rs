//! The order that many groups share: to go to an area, or after a player.

use throng_spatial::{Area, PlayerId};

/// One NPC's part in a march.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct March {
    /// Where the NPC is going. In a march after a player it is a box round the player, and `None` until the region has
    /// been told where the player is.
    pub area: Option<Area>,
    pub player: Option<PlayerId>,
    /// The NPC breaks off for any fight, and goes on afterwards.
    pub fights: bool,
    /// The group has yet to report the end of this march.
    pub reports_end: bool,
    /// No way led into the area when the NPC's leg was chosen.
    pub is_sealed: bool,
    /// The NPC has got as near as it can.
    pub is_waiting: bool,
}

impl March {
    pub fn to_area(area: Area, fights: bool) -> March {
        March {
            area: Some(area),
            player: None,
            fights,
            reports_end: false,
            is_sealed: false,
            is_waiting: false,
        }
    }

    pub fn to_player(player: PlayerId, fights: bool) -> March {
        March {
            area: None,
            player: Some(player),
            fights,
            reports_end: false,
            is_sealed: false,
            is_waiting: false,
        }
    }
}
