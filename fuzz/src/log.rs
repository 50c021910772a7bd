//! Fuzzes log replay. The input is one region's log, in the fixtures' format. The log is audited, and then a node takes
//! the region over and runs it.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use fastrand::Rng;
use throng_cluster::Entry;
use throng_region_node::audit;
use throng_world::{Files, World};

use crate::{protobuf, single_node};

static WORLD: LazyLock<Arc<World>> = LazyLock::new(|| {
    let files = Files::read(&crate::in_repository("fixtures/v1/world")).unwrap();
    Arc::new(World::compile(&files).unwrap())
});

pub fn check(input: &[u8]) -> bool {
    let entry = |(record, sequence)| Entry { log: 0, sequence, record: Bytes::copy_from_slice(record) };
    let log: Vec<Entry> = records(input).zip(1..).map(entry).collect();
    audit(&WORLD, &Default::default(), &log);
    single_node::take_over(Arc::clone(&WORLD), log)
}

/// Changes one field of one record, and may drop the later records. Changing raw bytes would seldom leave a record
/// readable.
pub fn damage(input: &[u8], seed: u64) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    let mut records: Vec<Vec<u8>> = records(input).map(<[u8]>::to_vec).collect();
    if let Some(chosen) = rng.choice(0..records.len()) {
        records[chosen] = protobuf::mutate(&records[chosen], &mut rng);
        // Later records would usually overwrite the change.
        if rng.bool() {
            records.truncate(chosen + 1);
        }
    }
    let mut log = Vec::new();
    records.iter().for_each(|record| protobuf::put_delimited(&mut log, record));
    log
}

fn records(mut input: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || protobuf::take_delimited(&mut input))
}

pub fn seeds() -> Vec<Vec<u8>> {
    crate::read_each("fixtures/v1/logs")
}
