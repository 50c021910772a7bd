//! The hysteresis at the edge of a view.

/// Margins round a view, which let it be culled only now and then, and keep entities at its edge from flickering.
#[derive(Clone, Copy, Debug)]
pub struct ViewMargins {
    /// Entities enter within this half-width, which is a little larger than the view's.
    pub enter_m: f32,
    /// Entities leave only beyond this half-width.
    pub leave_m: f32,
    /// How far a viewer and an entity may approach each other between culls. The rest of the entry margin covers
    /// latency.
    pub drift_m: f32,
}

impl ViewMargins {
    #[inline]
    pub fn of(half_width_m: f32) -> ViewMargins {
        let unit_m = half_width_m.max(50.0) / 50.0;
        ViewMargins {
            enter_m: half_width_m + 2.0 * unit_m,
            leave_m: half_width_m + 3.0 * unit_m,
            drift_m: 1.1 * unit_m,
        }
    }
}
