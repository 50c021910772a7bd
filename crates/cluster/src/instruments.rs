use metrics::{Counter, Gauge, Histogram, Label};

/// Makes metric series, each with its help text and present from the moment it is made.
#[derive(Clone, Default)]
pub struct Instruments {
    labels: Vec<Label>,
}

impl Instruments {
    /// The same, with one more label on every series that it makes.
    pub fn with(&self, key: &'static str, value: &str) -> Instruments {
        Instruments {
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
