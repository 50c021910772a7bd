//! Which regions may have NPCs in an area.
//!
//! A group's members may stand as far as the world's `reach` outside their region. Sending ghosts to every region that
//! near would multiply the traffic, so a region that has ghosts to send asks its neighbours how far they do overhang.

use std::collections::BTreeMap;

use throng_proto::Address;
use throng_proto::bus::{Overhang, envelope::Body};
use throng_spatial::{Rect, RegionId, RegionShape, Tick};

use crate::effects::Context;

/// Added to every overhang, for how far NPCs move between a region's surveys and before its answer arrives.
const SLACK_M: f32 = 16.0;
const ASK_EVERY_S: f32 = 0.5;
/// A region with no overhang does not answer, so an answer is dropped unless it is renewed in this time.
const KEEP_ANSWER_S: f32 = 3.0;

#[derive(Default)]
pub struct Overhangs {
    /// Where the NPCs of each neighbour that overhangs may stand, and when to drop that.
    extents: BTreeMap<RegionId, (Rect, Tick)>,
    ask_at: Tick,
}

impl Overhangs {
    /// A region may come twice.
    pub fn regions_in(&self, cx: &Context, own: &RegionShape, area: Rect) -> impl Iterator<Item = RegionId> {
        let overhanging = self.extents.iter().filter(move |(_, (extent, _))| extent.overlaps(area));
        let usual = cx.world.regions.overlapping(own.space, area.padded(cx.world.border_margin_m + SLACK_M));
        usual.chain(overhanging.map(|(&region, _)| region))
    }

    /// Asks the regions whose NPCs could reach into `area`, if that is due.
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

    /// Takes an answer, or answers a question with `own_m`.
    pub fn hear(&mut self, cx: &mut Context, message: &Overhang, own_m: f32) {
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
