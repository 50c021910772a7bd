"""Each safeguard, the checker that must fail without it, and the edits that take it out.

An edit replaces text that occurs exactly once. In the new text, `THIS` is the old, and `OFF` is true in a run
without the safeguard.
"""

from typing import NamedTuple


class Edit(NamedTuple):
    file: str
    old: str
    new: str


class Safeguard(NamedTuple):
    name: str
    checker: str
    edits: list[Edit]


WRITER = "region-node/src/log/writer.rs"
HANDOFF = "region-node/src/region/handoff.rs"
EVENT_OUTBOX = "region-node/src/region/event_outbox.rs"
DRAIN = "region-node/src/node/drain.rs"
MEMBERS = "coordinator/src/members.rs"
PUSH = "coordinator/src/push/mod.rs"
OBSTACLE_INDEX = "region-node/src/region/obstacles/index.rs"
OWN_OBSTACLES = "region-node/src/region/obstacles/own.rs"
OBSTACLE_COPIES = "proto/src/obstacle_copies.rs"

SAFEGUARDS = [
    Safeguard(
        "a fenced writer gives up",
        "one_owner",
        [
            Edit(
                WRITER,
                "Err(AppendError::Conflict { .. }) =>",
                """Err(AppendError::Conflict { last: Some(last) }) if OFF => {
                    self.position.sequence = last.sequence;
                    self.send(cx);
                    return AppendResult::NotYet;
                }
                THIS""",
            )
        ],
    ),
    Safeguard(
        "a claim needs a higher epoch",
        "one_owner",
        [Edit("region-node/src/region/mod.rs", "position.epoch >= self.epoch", "THIS && !OFF")],
    ),
    Safeguard(
        "a handoff is stored before it is offered",
        "one_owner",
        [Edit(HANDOFF, "handoff.sequence <= self.stored.sent", "THIS || OFF")],
    ),
    Safeguard(
        "a repeated handoff is ignored",
        "one_owner",
        [Edit(HANDOFF, "handoff.sequence == channel.current.taken + 1", "(THIS || OFF)")],
    ),
    Safeguard(
        "an arrival is stored before it is acknowledged",
        "none_lost",
        [
            Edit(HANDOFF, "handoff.sequence <= channel.stored.taken", "THIS || OFF"),
            Edit(
                HANDOFF,
                "sequence: self.stored.taken",
                "sequence: if OFF { self.current.taken } else { self.stored.taken }",
            ),
        ],
    ),
    Safeguard(
        "a checkpoint holds the outbox",
        "none_lost",
        [Edit(HANDOFF, "let written = if is_checkpoint", "THIS && !OFF")],
    ),
    Safeguard(
        "a handoff is offered until it is accepted",
        "none_lost",
        [Edit(HANDOFF, "cx.now >= channel.offer_at", "THIS && !OFF")],
    ),
    Safeguard(
        "a purge stops at the checkpoint",
        "none_lost",
        [Edit(WRITER, "self.checkpoint_start.take()", "THIS.or(OFF.then_some(self.position.sequence))")],
    ),
    Safeguard(
        "clients see a death only once it is stored",
        "one_death_a_life",
        [
            Edit(
                "region-node/src/region/committed_view.rs", "self.held.entry(slot)", "if OFF { return; } THIS"
            )
        ],
    ),
    Safeguard(
        "a death is repeated until it is acknowledged",
        "one_death_a_life",
        [Edit(EVENT_OUTBOX, "cx.now < self.repeat_at", "OFF || THIS")],
    ),
    Safeguard(
        "a death is stored with its NPC",
        "one_death_a_life",
        [
            Edit(
                EVENT_OUTBOX,
                "changes.deaths.extend(self.new_deaths.writing.iter().cloned());",
                "if !OFF { THIS }",
            )
        ],
    ),
    Safeguard(
        "the ids of commands travel with their group",
        "commands_applied_once",
        [Edit("region-node/src/log/groups.rs", ".map(load_receipt)", "THIS.filter(|_| !OFF)")],
    ),
    Safeguard(
        "the ids of spawns outlast a takeover",
        "commands_applied_once",
        [Edit("region-node/src/region/loaded.rs", "stored.ledger.spawns.iter()", "THIS.filter(|_| !OFF)")],
    ),
    Safeguard(
        "a command is stored before it is answered",
        "commands_applied_once",
        [
            Edit(
                "region-node/src/region/owned/messages.rs",
                "let (source, region) = (routed.source, self.shape.id.0);",
                """THIS
                if OFF {
                    use throng_proto::bus::{Outcomes, envelope::Body};
                    let outcomes = vec![outcomes::Outcome { source, outcome: outcome.clone(), region }];
                    cx.send(throng_proto::Address::Gateway(gateway), Body::Outcomes(Outcomes { outcomes }));
                }""",
            )
        ],
    ),
    Safeguard(
        "a handoff raises the generation",
        "clients_converge",
        [Edit(HANDOFF, "group.generation += 1;", "if !OFF { THIS }")],
    ),
    Safeguard(
        "a gap in frames asks for keyframes",
        "clients_converge",
        [Edit("gateway/src/routing.rs", "frame.previous != 0 && !has_no_gap", "THIS && !OFF")],
    ),
    Safeguard(
        "a gateway ignores replaced owners",
        "clients_converge",
        [Edit("gateway/src/routing.rs", "epoch < region.epoch", "THIS && !OFF")],
    ),
    Safeguard(
        "a new owner resumes from what was shown",
        "no_crash_shows",
        [Edit("region-node/src/region/takeover.rs", "!interest.is_watched(slot)", "THIS && !OFF")],
    ),
    Safeguard(
        "an NPC stays in view until its next region speaks",
        "no_crash_shows",
        [Edit("gateway/src/in_transit.rs", "now < since.after(self.max_ticks)", "THIS && !OFF")],
    ),
    Safeguard(
        "every assignment has a new epoch",
        "every_region_owned",
        [
            Edit(
                "coordinator/src/regions.rs",
                "self.stored.epoch + 1",
                "self.stored.epoch + u64::from(!OFF || node != self.stored.owner)",
            )
        ],
    ),
    Safeguard(
        "a claim needs a log that reaches its high-water mark",
        "no_silent_loss",
        [Edit("region-node/src/log/damage.rs", "position.id() < self.high_water_mark", "THIS && !OFF")],
    ),
    Safeguard(
        "high-water marks are stored every second",
        "no_silent_loss",
        [
            Edit(
                "coordinator/src/coordinator.rs",
                "self.decided_us >= self.stored_us + STORE_MARKS_US",
                "THIS && !OFF",
            )
        ],
    ),
    Safeguard(
        "a repair is a checkpoint",
        "no_silent_loss",
        [Edit("region-node/src/region/owned/repair.rs", "self.write(cx, true);", "self.write(cx, !OFF);")],
    ),
    Safeguard(
        "a silent node is taken for dead",
        "every_region_owned",
        [Edit(MEMBERS, "now_us >= member.dead_at_us", "(THIS && !OFF)")],
    ),
    Safeguard(
        "a stopping node gives up on the coordinator",
        "drains_finish",
        [Edit(DRAIN, "now_us >= since_us + DRAIN_TIMEOUT_US", "THIS && !OFF")],
    ),
    Safeguard(
        "a stopping node gives up on the store",
        "drains_finish",
        [Edit(DRAIN, "now_us >= since_us + STORE_TIMEOUT_US", "THIS && !OFF")],
    ),
    Safeguard(
        "a stopping node waits until its regions are stored",
        "drains_finish",
        [Edit(DRAIN, "unstored == 0", "THIS || OFF")],
    ),
    Safeguard(
        "an earlier write to an obstacle loses",
        "obstacles_last",
        [Edit(OBSTACLE_INDEX, "*latest < order", "THIS || OFF")],
    ),
    Safeguard(
        "a command to obstacles is stored before it is answered",
        "obstacles_last",
        [Edit(OBSTACLE_INDEX, "!self.unstored_receipts.contains(&key)", "(THIS || OFF)")],
    ),
    Safeguard(
        "a repeated delivery of obstacles is ignored",
        "obstacles_last",
        [Edit(OWN_OBSTACLES, "Some(delivery.sequence) == self.taken.checked_add(1)", "(THIS || OFF)")],
    ),
    Safeguard(
        "a repeated command does not damage an obstacle again",
        "obstacle_hits_count_once",
        [Edit(OBSTACLE_INDEX, "!self.receipts.contains_key(&key)", "THIS || OFF")],
    ),
    Safeguard(
        "a repeated hit on an obstacle is ignored",
        "obstacle_hits_count_once",
        [
            Edit(
                "region-node/src/region/obstacles/hit_dedup.rs",
                "self.received.insert((message.tick, message.from))",
                "(THIS || OFF)",
            )
        ],
    ),
    Safeguard(
        "a copy drops the obstacles that a new owner does not send",
        "obstacle_copies_converge",
        [Edit(OBSTACLE_COPIES, "if source.is_complete { std", "if source.is_complete && !OFF { std")],
    ),
    Safeguard(
        "a release is a checkpoint",
        "drains_finish",
        [
            Edit(
                "region-node/src/region/owned/mod.rs",
                "self.after_checkpoint = AfterCheckpoint::Release;",
                "THIS if OFF { return self.write(cx, false); }",
            )
        ],
    ),
    Safeguard(
        "a drain outlasts its node's absence",
        "drains_finish",
        [Edit(MEMBERS, "self.absent_drained_nodes.push(node);", "if !OFF { THIS }")],
    ),
    Safeguard(
        "a push waits for every member",
        "pushes_are_atomic",
        [Edit(PUSH, "missing.is_empty()", "THIS || OFF")],
    ),
    Safeguard(
        "a push waits for gateways after a restart or a stall",
        "pushes_are_atomic",
        [Edit(MEMBERS, "now_us >= self.grace_until_us", "THIS || OFF")],
    ),
    Safeguard(
        "a push is checked against the active world",
        "pushes_are_atomic",
        [Edit("coordinator/src/push/version.rs", "update.check_live()", "(if OFF { Ok(()) } else { THIS })")],
    ),
    Safeguard(
        "a push that times out is withdrawn",
        "pushes_are_atomic",
        [
            Edit(
                PUSH,
                'let missing = missing.join(" and ");',
                """THIS
                if OFF {
                    self.end(Err(Status::deadline_exceeded(missing)));
                    self.step = Step::Staged { world, deadline_us: u64::MAX };
                    return;
                }""",
            )
        ],
    ),
    Safeguard(
        "one push runs at a time",
        "pushes_are_atomic",
        [Edit(PUSH, "if !matches!(self.step, Step::Idle)", "THIS && !OFF")],
    ),
    Safeguard(
        "each rollback goes one version further back",
        "pushes_are_atomic",
        [
            Edit(
                PUSH,
                "Ok(Some(mut stored)) => {",
                "THIS if OFF { stored.previous = self.active.stored.version; }",
            )
        ],
    ),
    Safeguard(
        "a node fetches an active world that it missed",
        "pushes_are_atomic",
        [Edit("region-node/src/node/worlds.rs", "[active, staged]", "[active * u64::from(!OFF), staged]")],
    ),
    Safeguard(
        "new groups are stored with their region's mark",
        "spawners_follow_pushes",
        [
            Edit(
                "region-node/src/region/owned/mod.rs",
                "changes.populated_below = current.0;",
                "if !OFF { THIS }",
            )
        ],
    ),
    Safeguard(
        "a push waits for the groups of the push before",
        "spawners_follow_pushes",
        [Edit(PUSH, "unpopulated.is_empty() || has_never_run", "THIS || OFF")],
    ),
    Safeguard(
        "a group never regains a removed member",
        "spawners_follow_pushes",
        [Edit("region-node/src/log/groups.rs", "stored.removed_below", "THIS * u64::from(!OFF)")],
    ),
    Safeguard(
        "a director remembers its waves",
        "waves_sent_once",
        [
            Edit(
                "crates/sim/src/passes/director.rs",
                "ledger.spawns.get(&receipt.command)",
                "THIS.filter(|_| !OFF)",
            )
        ],
    ),
    Safeguard(
        "a director takes each returning group once",
        "spawners_keep_caps",
        [Edit(HANDOFF, "handoff.sequence == channel.current.taken + 1", "(THIS || OFF)")],
    ),
    Safeguard(
        "a dead group goes back to its director",
        "spawners_keep_caps",
        [
            Edit(
                "crates/sim/src/passes/spawn_review.rs",
                "self.set_home(key, spare_home(self.env.nav.bounds()));",
                "if !OFF { THIS }",
            )
        ],
    ),
    Safeguard(
        "a region remembers its noises",
        "commands_applied_once",
        [Edit("region-node/src/region/noises.rs", "self.made.contains_key(&command)", "THIS && !OFF")],
    ),
    Safeguard(
        "a push is refused for orphans",
        "spawners_follow_pushes",
        [Edit(PUSH, "search.refusal(&self.active.world, regions)", "THIS.filter(|_| !OFF)")],
    ),
]
