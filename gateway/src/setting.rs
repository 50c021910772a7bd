use anyhow::{Context, ensure};
use throng_proto::coordinator::WorldSummary;
use throng_spatial::{Rect, RegionShape, SpaceId, TickRate};

/// The world, as far as a gateway knows it.
pub struct Setting {
    pub summary: WorldSummary,
    pub rate: TickRate,
    pub bounds: Rect,
    pub origin_unix_us: u64,
}

impl Setting {
    pub fn new(summary: WorldSummary, origin_unix_us: u64) -> anyhow::Result<Setting> {
        let rate = TickRate::new(summary.tick_hz).context("the world's tick rate is out of range")?;
        ensure!(
            summary.send_every > 0 && !summary.regions.is_empty(),
            "the world has no send rate, or no regions"
        );
        let bounds = summary
            .regions
            .iter()
            .fold(Rect::EMPTY, |bounds, &shape| bounds.union(RegionShape::from(shape).rect));
        Ok(Setting { summary, rate, bounds, origin_unix_us })
    }

    pub fn has_space(&self, space: SpaceId) -> bool {
        self.summary.regions.iter().any(|shape| shape.space == space.0)
    }

    pub fn send_period_us(&self) -> u64 {
        self.rate.period_us() * u64::from(self.summary.send_every)
    }
}
