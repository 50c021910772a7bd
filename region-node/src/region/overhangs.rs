//! Finds the regions that may have NPCs in an area.
//!
//! A group's members may stand as far as the world's `reach` outside their region. A region's overhang is how far they
//! actually stand beyond its border margin. Sending ghosts to every region within `reach` would multiply the traffic,
//! so a region that has ghosts to send asks its neighbours for their overhangs.

use std::collections::BTreeMap;

use throng_proto::Address;
use throng_proto::bus::{Overhang, envelope::Body};
use throng_spatial::{Rect, RegionId, RegionShape, Tick};

use crate::effects::Context;

/// Added to every overhang, to cover how far NPCs move between a region's border scans and before its reply arrives.
const SLACK_M: f32 = 16.0;
const ASK_EVERY_S: f32 = 0.5;
/// A region with no overhang does not reply, so a reply expires unless it is renewed within this time.
const KEEP_ANSWER_S: f32 = 3.0;

#[derive(Default)]
pub struct Overhangs {
    /// For each neighbour with an overhang: the area where its NPCs may stand, and when the entry expires.
    extents: BTreeMap<RegionId, (Rect, Tick)>,
    ask_at: Tick,
}

impl Overhangs {
    /// The regions that may have NPCs in `area`. A region may be listed twice.
    pub fn regions_in(&self, cx: &Context, own: &RegionShape, area: Rect) -> impl Iterator<Item = RegionId> {
        let overhanging = self.extents.iter().filter(move |(_, (extent, _))| extent.overlaps(area));
        let usual = cx.world.regions.overlapping(own.space, area.padded(cx.world.border_margin_m + SLACK_M));
        usual.chain(overhanging.map(|(&region, _)| region))
    }

    /// Queries the regions whose NPCs could reach into `area`, if a query is due.
    pub fn ask(&mut self, cx: &mut Context, own: &RegionShape, area: Rect) {
        if cx.now < self.ask_at {
            return;
        }
        self.ask_at = cx.after(ASK_EVERY_S);
        self.extents.retain(|_, (_, drop_at)| cx.now < *drop_at);
        let (world, from) = (cx.world, own.id.0);
        let within_reach = area.padded(world.border_margin_m + world.rules.reach_m + SLACK_M);
        for to in world.regions.overlapping(own.space, within_reach).filter(|&to| to != own.id) {
            cx.send(Address::Region(to), Body::Overhang(Overhang { from, to: to.0, metres: None }));
        }
    }

    /// Records a reply, or replies to a query with this region's overhang, `own_m`.
    pub fn handle_message(&mut self, cx: &mut Context, message: &Overhang, own_m: f32) {
        let Some(sender) = cx.world.regions.shape(RegionId(message.from)) else { return };
        if let Some(metres) = message.metres {
            let extent = sender.rect.padded(cx.world.border_margin_m + metres + SLACK_M);
            self.extents.insert(sender.id, (extent, cx.after(KEEP_ANSWER_S)));
        } else if own_m > 0.0 {
            let answer = Overhang { from: message.to, to: message.from, metres: Some(own_m) };
            cx.send(Address::Region(sender.id), Body::Overhang(answer));
        }
    }
}
