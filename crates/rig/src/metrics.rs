//! Scrapes and parses the services' Prometheus metrics.

use std::collections::BTreeMap;

use anyhow::Context;

use crate::process::Process;

/// The value of each series, keyed by the text of its name and labels.
#[derive(Default)]
pub struct Metrics(BTreeMap<String, f64>);

impl Metrics {
    pub async fn scrape(process: &Process) -> anyhow::Result<Metrics> {
        Ok(Metrics::parse(&process.get("/metrics").await?))
    }

    /// Merges the metrics of several processes. Their series must have distinct labels.
    pub async fn scrape_all(processes: impl Iterator<Item = &Process>) -> anyhow::Result<Metrics> {
        let mut all = Metrics::default();
        for process in processes {
            all.0.append(&mut Metrics::scrape(process).await?.0);
        }
        Ok(all)
    }

    fn parse(text: &str) -> Metrics {
        let series = text.lines().filter(|line| line.starts_with("throng_")).filter_map(|line| {
            let (name, value) = line.rsplit_once(' ')?;
            Some((name.to_owned(), value.parse().ok()?))
        });
        Metrics(series.collect())
    }

    /// How much each counter and histogram has increased since `before`.
    pub fn since(mut self, before: &Metrics) -> Metrics {
        self.0.iter_mut().for_each(|(name, value)| *value -= before.0.get(name).unwrap_or(&0.0));
        self
    }

    fn series(&self, name: &str) -> impl Iterator<Item = (&String, f64)> {
        let named = self.0.iter().filter(move |(series, _)| series.split('{').next() == Some(name));
        named.map(|(series, &value)| (series, value))
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = f64> {
        self.series(name).map(|(_, value)| value)
    }

    pub fn sum(&self, name: &str) -> anyhow::Result<f64> {
        self.values(name).reduce(|sum, value| sum + value).with_context(|| format!("there is no {name}"))
    }

    /// An upper bound on a histogram's quantile: the lowest bucket bound that covers `share` of the samples.
    pub fn bound(&self, histogram: &str, share: f64) -> anyhow::Result<f64> {
        let (bucket, wanted) =
            (format!("{histogram}_bucket"), share * self.sum(&format!("{histogram}_count"))?);
        let mut counts = BTreeMap::<&str, f64>::new();
        for (series, count) in self.series(&bucket) {
            let bound = series.split_once("le=\"").and_then(|(_, rest)| rest.split('"').next());
            *counts.entry(bound.context("a bucket has no bound")?).or_default() += count;
        }
        let enough = counts.into_iter().filter(|&(_, count)| count >= wanted);
        Ok(enough.filter_map(|(bound, _)| bound.parse().ok()).fold(f64::INFINITY, f64::min))
    }
}

#[cfg(test)]
mod tests {
    use super::Metrics;

    fn histogram(node: &str, [small, middling, all]: [u32; 3]) -> String {
        let bucket = |bound, count| format!("throng_x_bucket{{node=\"{node}\",le=\"{bound}\"}} {count}\n");
        let count = format!("throng_x_count{{node=\"{node}\"}} {all}\n");
        [bucket("2.5", small), bucket("10", middling), bucket("+Inf", all), count].concat()
    }

    #[test]
    fn bound_covers_all_nodes_and_only_what_is_new() {
        let before = Metrics::parse(&histogram("a", [0, 0, 500]));
        let after = Metrics::parse(&(histogram("a", [50, 50, 550]) + &histogram("b", [0, 49, 50])));
        let gained = after.since(&before);
        let bounds = [0.5, 0.99, 1.0].map(|share| gained.bound("throng_x", share).unwrap());
        assert_eq!(bounds, [2.5, 10.0, f64::INFINITY]);
    }
}
