//! Creates metric series with shared labels.

use metrics::{Counter, Gauge, Histogram, Label};

/// Creates metric series with their help text. Each series is exported from the moment it is created.
#[derive(Clone, Default)]
pub struct MetricFactory {
    labels: Vec<Label>,
}

impl MetricFactory {
    /// A copy of this factory that adds one more label to every series.
    pub fn with(&self, key: &'static str, value: &str) -> MetricFactory {
        MetricFactory {
            labels: self.labels.iter().cloned().chain([Label::new(key, value.to_owned())]).collect(),
        }
    }

    pub fn counter(&self, name: &'static str, help: &'static str) -> Counter {
        metrics::describe_counter!(name, help);
        metrics::counter!(name, self.labels.clone())
    }

    pub fn gauge(&self, name: &'static str, help: &'static str) -> Gauge {
        metrics::describe_gauge!(name, help);
        metrics::gauge!(name, self.labels.clone())
    }

    pub fn histogram(&self, name: &'static str, help: &'static str) -> Histogram {
        metrics::describe_histogram!(name, help);
        metrics::histogram!(name, self.labels.clone())
    }
}
