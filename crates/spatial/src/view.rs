/// How a view's edge is softened, so that it can be culled only now and then and nothing flickers on it.
#[derive(Clone, Copy, Debug)]
pub struct ViewMargins {
    /// Things enter within this half-width, before they are in the view itself.
    pub enter_m: f32,
    /// They leave only beyond this one.
    pub leave_m: f32,
    /// How far viewer and viewed may close on each other between culls. The rest of the lead covers latency.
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
