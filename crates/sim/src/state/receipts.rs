//! Receipts: a group's record of commands, so that a repeated command does not take effect again.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use throng_spatial::{Tick, TickRate};

/// Receipts outlast their commands by this much, in case the group's next region has a slower clock.
pub(crate) const CLOCK_SKEW_S: f32 = 2.0;
/// The most receipts in one group: over 5,000 commands a second, when each lasts the usual twelve seconds.
const MAX_RECEIPTS: usize = 65_536;
/// Most groups have no more receipts than this. Searching so few is quick, and an index would take more memory than the
/// receipts do.
const MAX_UNINDEXED: usize = 32;

/// Identifies a command, so that a repeat can be recognised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommandId {
    /// Identifies the game server that sent the command.
    pub source: u64,
    pub number: u64,
}

/// The record of one command. Receipts are ordered by expiry first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Receipt {
    /// After this tick no region accepts the command, so the receipt can be dropped.
    pub expires_at: Tick,
    pub command: CommandId,
    /// The command was refused. Repeats are refused too, even if the reason no longer applies.
    pub is_refused: bool,
}

impl Receipt {
    pub fn new(command: CommandId, expires_at: Tick) -> Receipt {
        Receipt { command, expires_at, is_refused: false }
    }
}

pub(crate) enum DedupResult {
    New,
    Repeat,
    Refused,
    NotTaken,
}

/// One group's receipts. The cost of a command hardly grows with their number.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Receipts {
    /// How many receipts the group has ever had, expired ones included.
    total: u64,
    /// `None` for the many groups that have had no command lately.
    table: Option<Box<Table>>,
}

#[derive(Clone, Debug, Default)]
struct Table {
    by_expiry: BinaryHeap<Reverse<Receipt>>,
    /// Whether each command was refused. Either complete or, while the receipts are few, empty.
    index: BTreeMap<CommandId, bool>,
    last_expiry: Tick,
    lost_until: Option<Tick>,
    /// The receipts added since the group was last saved. `None` if the next save has to hold every receipt.
    unsaved: Option<Vec<Receipt>>,
}

impl Table {
    fn receipts(&self) -> impl Iterator<Item = Receipt> {
        self.by_expiry.iter().map(|&Reverse(receipt)| receipt)
    }

    /// `None` if the command has no receipt.
    fn was_refused(&self, command: CommandId) -> Option<bool> {
        if self.index.is_empty() {
            self.receipts().find(|receipt| receipt.command == command).map(|receipt| receipt.is_refused)
        } else {
            self.index.get(&command).copied()
        }
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Table) -> bool {
        let [ours, theirs] = [self, other].map(|table| BTreeSet::from_iter(table.receipts()));
        ours == theirs && self.lost_until == other.lost_until
    }
}

impl Receipts {
    pub fn restore(
        receipts: impl Iterator<Item = Receipt>,
        total: u64,
        lost_until: Option<Tick>,
    ) -> Receipts {
        let table = lost_until.map(|_| Box::new(Table { lost_until, ..Table::default() }));
        let mut restored = Receipts { total: 0, table };
        // A log can hold a number twice, if a game server used it again after it had expired. The later one counts.
        let mut by_command = BTreeMap::new();
        by_command.extend(receipts.map(|receipt| (receipt.command, receipt)));
        by_command.into_values().for_each(|receipt| restored.add(receipt));
        Receipts { total: total.max(restored.total), ..restored }
    }

    /// How many receipts the group has ever had, expired ones included.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// Whether no command that the group has taken could still be repeated.
    pub fn is_empty(&self) -> bool {
        self.table.is_none()
    }

    /// The receipts, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = Receipt> {
        self.table.iter().flat_map(|table| table.receipts())
    }

    /// Set if receipts were lost with a damaged log record. A command that expires by this tick may have taken effect
    /// already, though it has no receipt, and so is not taken.
    pub fn lost_until(&self) -> Option<Tick> {
        self.table.as_ref()?.lost_until
    }

    /// The latest tick at which any command that the group has taken expires.
    pub fn last_expiry(&self) -> Option<Tick> {
        Some(self.table.as_ref()?.last_expiry).max(self.lost_until())
    }

    /// The receipts added since the group was last saved. `None` if the next save has to hold every receipt.
    pub fn unsaved(&self) -> Option<&[Receipt]> {
        self.table.as_ref()?.unsaved.as_deref()
    }

    pub(crate) fn mark_saved(&mut self) {
        self.table.iter_mut().for_each(|table| table.unsaved = Some(Vec::new()));
    }

    /// Drops expired receipts, and decides whether the command in `new` is new, a repeat, or cannot be taken.
    pub(crate) fn deduplicate(&mut self, new: Receipt, now: Tick, rate: TickRate) -> DedupResult {
        self.remove_expired(now, rate);
        if let Some(is_refused) = self.table.as_ref().and_then(|table| table.was_refused(new.command)) {
            if is_refused { DedupResult::Refused } else { DedupResult::Repeat }
        } else if now > new.expires_at
            || Some(new.expires_at) <= self.lost_until()
            || self.table.as_ref().is_some_and(|table| table.by_expiry.len() >= MAX_RECEIPTS)
        {
            DedupResult::NotTaken
        } else {
            DedupResult::New
        }
    }

    pub(crate) fn add(&mut self, receipt: Receipt) {
        self.total = self.total.wrapping_add(1);
        let table = self.table.get_or_insert_default();
        if table.by_expiry.len() < MAX_UNINDEXED {
            table.by_expiry.reserve_exact(1);
        }
        table.by_expiry.push(Reverse(receipt));
        table.last_expiry = table.last_expiry.max(receipt.expires_at);
        if !table.index.is_empty() {
            table.index.insert(receipt.command, receipt.is_refused);
        } else if table.by_expiry.len() > MAX_UNINDEXED {
            table.index = table.receipts().map(|receipt| (receipt.command, receipt.is_refused)).collect();
        }
        table.unsaved.iter_mut().for_each(|unsaved| unsaved.push(receipt));
        // While appends stall, the list would otherwise grow without limit.
        table.unsaved.take_if(|unsaved| unsaved.len() > table.by_expiry.len());
    }

    pub(crate) fn remove_expired(&mut self, now: Tick, rate: TickRate) {
        let Some(table) = &mut self.table else { return };
        let has_expired = |expires_at: Tick| now > expires_at.after(rate.ticks(CLOCK_SKEW_S));
        while let Some(&Reverse(earliest)) = table.by_expiry.peek()
            && has_expired(earliest.expires_at)
        {
            table.by_expiry.pop();
            table.index.remove(&earliest.command);
        }
        table.lost_until.take_if(|lost_until| has_expired(*lost_until));
        self.table.take_if(|table| table.by_expiry.is_empty() && table.lost_until.is_none());
    }
}
