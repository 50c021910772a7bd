//! A group's command receipts in the log. An append holds only the new receipts, and replay joins them to the earlier
//! receipts.

use throng_proto::log::{self, receipts::Batch, receipts::Earlier};
use throng_sim::{CommandId, Receipt, Receipts};

/// Saves every receipt or, given `added`, only the receipts that the log lacks.
pub fn save(receipts: &Receipts, added: Option<&[Receipt]>) -> log::Receipts {
    let mut listed = added.map_or_else(|| receipts.iter().collect(), <[Receipt]>::to_vec);
    listed.sort_unstable_by_key(|receipt| receipt.command);
    let earlier = added.map(|added| Earlier {
        total: receipts.total().wrapping_sub(added.len() as u64),
        last_expires_tick: receipts.last_expiry().unwrap_or_default().0,
    });
    log::Receipts {
        batches: Vec::from_iter((!listed.is_empty()).then(|| pack(&listed))),
        total: receipts.total(),
        earlier,
        lost_until_tick: receipts.lost_until().map(|tick| tick.0),
    }
}

fn pack(receipts: &[Receipt]) -> Batch {
    let steps = |column: fn(&Receipt) -> u64| {
        let mut last = 0;
        let step = |value: u64| value.wrapping_sub(std::mem::replace(&mut last, value)) as i64;
        receipts.iter().map(column).map(step).collect()
    };
    Batch {
        source_steps: steps(|receipt| receipt.command.source),
        number_steps: steps(|receipt| receipt.command.number),
        expiry_steps: steps(|receipt| receipt.expires_at.0),
        refused: (0..)
            .zip(receipts)
            .filter(|(_, receipt)| receipt.is_refused)
            .map(|(place, _)| place)
            .collect(),
    }
}

/// All the receipts that a stored group lists, in either format, oldest batch first.
pub fn unpack(group: &log::Group) -> impl Iterator<Item = log::group::Receipt> {
    let batches = group.packed_receipts.iter().flat_map(|packed| &packed.batches);
    group.receipts.iter().copied().chain(batches.flat_map(|batch| {
        let columns = sums(&batch.source_steps).zip(sums(&batch.number_steps)).zip(sums(&batch.expiry_steps));
        (0..).zip(columns).map(|(place, ((source, number), expires_tick))| {
            let refused = batch.refused.binary_search(&place).is_ok();
            log::group::Receipt { source, number, expires_tick, refused }
        })
    }))
}

pub fn has_receipt(group: &log::Group, command: CommandId) -> bool {
    unpack(group).any(|receipt| (receipt.source, receipt.number) == (command.source, command.number))
}

fn sums(steps: &[i64]) -> impl Iterator<Item = u64> {
    steps.iter().scan(0_u64, |sum, &step| {
        *sum = sum.wrapping_add_signed(step);
        Some(*sum)
    })
}

/// Makes `group` list every receipt, given the stored group that it replaces.
pub fn inherit_receipts(group: &mut log::Group, replaced: Option<log::Group>) {
    let Some(receipts) = &mut group.packed_receipts else { return };
    let Some(earlier) = receipts.earlier.take() else { return };
    let mut inherited = replaced.and_then(|replaced| replaced.packed_receipts).unwrap_or_default();
    // Receipts can be missing only in a salvage, which skips damaged records.
    let lost_until_tick = (inherited.total != earlier.total).then_some(earlier.last_expires_tick);
    receipts.lost_until_tick = receipts.lost_until_tick.max(inherited.lost_until_tick).max(lost_until_tick);
    inherited.batches.append(&mut receipts.batches);
    receipts.batches = inherited.batches;
}
