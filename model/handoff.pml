/*
 * Region ownership and NPC handoff, for the Spin model checker. Run ./check.sh.
 *
 * There are two models here, so that each is small enough to search in full:
 *
 *   -DLOG     One region's log on JetStream, with real sequence numbers: fencing,
 *             lost publish acks, replay, checkpoints in several parts, purging.
 *   (default) Several regions on top of such logs: handoff, death, damage, gateway.
 *             It assumes only what the first model checks: an append is atomic and
 *             lands only for the latest claimer, and a claim recovers all that landed.
 *
 * Each BUG_* macro removes one safeguard and must produce a counterexample. To read one:
 *
 *   spin -DBUG_NO_DEDUP -a handoff.pml && cc -DSAFETY -o pan pan.c && ./pan -E -m100000
 *   spin -DBUG_NO_DEDUP -t handoff.pml
 *
 * A crash needs no step of its own. Any node may stop being scheduled at any point
 * and a successor may claim at any point: a node that never runs again has crashed,
 * one that does is a zombie.
 *
 * Assumed: JetStream's compare-and-set is linearizable and it keeps what it has
 * acknowledged. To change a rule that is modelled, change it here first.
 * docs/internals/testing.md says what is left out, and where the code departs.
 */

/* Asserts a named property, so that Spin's report says which one broke. */
#define CHECK(name, holds) name = (holds); assert(name)

#ifdef LOG
/* ============================== The fenced log ============================== */

#ifndef RECORDS
#define RECORDS 6   /* bound on the length of the log */
#endif
#define WRITERS 3   /* the first owner and two successors; writer w has epoch w + 1 */

hidden byte only_owner_appends, acked_is_stored, claim_recovers_all, epochs_rise,
            log_is_replayable;

/* A region's state is a set of two facts (bits). A checkpoint is too big for one
 * message: PART carries the first bit, SEAL the second and completes it. */
mtype = { CLAIM, FACTS, PART, SEAL };
typedef Record { mtype kind; byte writer; byte index; byte data }

Record rec[RECORDS + 1];
byte first = 1, last;   /* the subject holds rec[first..last] */
byte truth;             /* observer: every fact ever appended */
byte owner;             /* observer: the latest claimer */
bit ack_was_lost;       /* one publish ack may be lost per run */
hidden byte s, st, stg, found;

/* Replays record n into `into`. A checkpoint counts only once it is sealed. */
inline fold(n, into, staged) {
    if
    :: rec[n].kind == FACTS -> into = into | rec[n].data
#ifdef BUG_TORN_CHECKPOINT
    :: rec[n].kind == PART -> staged = rec[n].data; into = staged
#else
    :: rec[n].kind == PART -> staged = rec[n].data
#endif
    :: rec[n].kind == SEAL -> into = staged | rec[n].data; staged = 0
    :: else
    fi
}

inline check_replay() {
    st = 0; stg = 0;
    for (s : first .. last) { fold(s, st, stg) }
    CHECK(log_is_replayable, st == truth)
}

/* The server's handling of one publish, and the writer's reading of the answer. */
inline publish() {
    found = 0;
#ifdef BUG_SHARED_MSG_ID
    /* Nats-Msg-Id is (region, index): a rival's record answers "duplicate, stored". */
    for (s : 1 .. last) { if :: rec[s].index == index + 1 -> found = s :: else fi }
#endif
#ifdef BUG_NO_FENCE
    expect = last;
#endif
#ifdef BUG_CLAIM_AT_FRESH_TAIL
    if :: kind == CLAIM -> expect = last :: else fi;
#endif
    if
    :: !found && expect == last && last < RECORDS ->
        last++;
        printf("writer %d: record %d is %e, data %d\n", me, last, kind, data);
        rec[last].kind = kind; rec[last].writer = me;
        rec[last].index = index + 1; rec[last].data = data;
        if
        :: kind == CLAIM ->
            CHECK(claim_recovers_all, state == truth);
            CHECK(epochs_rise, me >= owner);
            owner = me
        :: else ->
            CHECK(only_owner_appends, me == owner);
            truth = truth | data
        fi;
        check_replay();
        found = last
    :: !found && expect != last ->
        /* Wrong last sequence. If the last record is this very append, an earlier
         * try landed and only its ack was lost. Anything else means "fenced". */
        if
        :: rec[last].writer == me && rec[last].index == index + 1 -> found = last
        :: else
        fi
    :: else
    fi;
    stored_at = found
}

proctype Writer(byte me) {
    byte expect;        /* sequence of the last record this writer read or wrote */
    byte index;         /* that record's position in the region's own numbering */
    byte state, staged, newest, data, stored_at;
    byte part_at;       /* where the checkpoint being written starts */
    byte purge_below;   /* where this writer's last complete checkpoint starts */
    mtype kind = CLAIM;

    /* Replay, one record at a time, while the old owner appends and purges.
     * Stopping early stands for a read from a replica that lags. */
    do
    :: d_step {
        expect < last ->
        expect = (expect < first -> first : expect + 1);
        fold(expect, state, staged);
        index = rec[expect].index; newest = rec[expect].writer
       }
#ifdef BUG_NO_EPOCH_CHECK
    :: break
#else
    :: newest <= me -> break    /* never claim over a higher epoch */
#endif
    od;

append:
    atomic {
        d_step { publish() };
        if
        :: !ack_was_lost && stored_at ->    /* timeout: send the same bytes again */
            ack_was_lost = 1; stored_at = 0;
#ifdef BUG_RETRY_GROWS
            if :: kind == FACTS -> data = 3 :: else fi;
#endif
            goto append
#ifdef BUG_RESYNC_ON_CONFLICT
        :: !stored_at && expect != last && kind != CLAIM -> expect = last; goto append
#endif
        :: !stored_at -> goto done          /* fenced: drop the region */
        :: stored_at ->
            expect = stored_at; stored_at = 0; index++; staged = 0; newest = 0;
            state = state | data; data = 0;
            CHECK(acked_is_stored, (state & truth) == state);
            if
#ifdef BUG_PURGE_BEFORE_SEAL
            :: kind == PART -> purge_below = expect
#else
            :: kind == PART -> part_at = expect
            :: kind == SEAL -> purge_below = part_at; part_at = 0
#endif
            :: else
            fi
        fi
    }

    do
    :: atomic { kind != PART && !(state & 1) -> kind = FACTS; data = 1; goto append }
    :: atomic { kind != PART && !(state & 2) -> kind = FACTS; data = 2; goto append }
    :: atomic { kind != PART -> kind = PART; data = state & 1; goto append }
    :: atomic { kind == PART -> kind = SEAL; data = state & 2; goto append }
    :: d_step {
        /* A purge is not fenced and may arrive late, so it names a sequence. */
        purge_below ->
#ifdef BUG_PURGE_BY_COUNT
        purge_below = last - 1;             /* "keep the newest two records" */
#endif
        printf("writer %d: purges below %d\n", me, purge_below);
        first = (purge_below > first -> purge_below : first); purge_below = 0;
        check_replay()
       }
    od;

done:
    skip
}

init {
    byte w;
    atomic { for (w : 0 .. WRITERS - 1) { run Writer(w) } }
}

#else
/* ===================== Handoff, death, damage and gateway ===================== */

#ifndef REGIONS
#define REGIONS 2   /* 2 or 3, all neighbours, as at a corner */
#endif
#ifndef NPCS
#define NPCS 1      /* 1 or 2; all start in region 0 */
#endif
#ifndef MOVES
#define MOVES 2     /* border crossings tried, zombies' included; at most 3 */
#endif
#ifndef TAKEOVERS
#define TAKEOVERS 1
#endif
#ifndef KILLS
#define KILLS 0     /* 1: NPC 0 may die */
#endif
#ifndef HITS
#define HITS 0      /* 1: one damage command is aimed at NPC 0 */
#endif
#ifndef GATEWAY
#define GATEWAY 0   /* 1: a gateway follows NPC 0 */
#endif
#ifndef ADDS
#define ADDS 0      /* 1: a push adds NPC 0, which region 0 must create exactly once */
#endif
#define NODES (REGIONS + TAKEOVERS)   /* a "node" is one region under one owner and epoch */
#define SEQS 2                        /* handoffs per ordered pair of regions */

hidden byte npc_not_lost, single_owner, death_is_final, loot_once, hit_at_most_once,
            acked_hit_kept, handoffs_finish, loot_delivered, gateway_converges;

/* An NPC, packed in a byte. 0 means "none". */
#define EXISTS    1
#define ID(v)     (((v) >> 1) & 1)
#define GEN(v)    (((v) >> 2) & 3)
#define ONE_GEN   4
#define WOUNDS(v) (((v) >> 4) & 3)
#define ONE_WOUND 16
#define SEEN_HIT  64    /* the id of the damage command, which travels with the NPC */
#define DEAD      128   /* a death event the game server has not yet acknowledged */
#define ALIVE(v)  (((v) & (EXISTS | DEAD)) == EXISTS)

/* A region's state. Everything in it belongs in a checkpoint. */
#define NPC(n)        f[n]
#define OUTBOX(to, q) f[NPCS + (to) * SEQS + (q) - 1]
#define SENT(to)      f[NPCS + REGIONS * SEQS + (to)]               /* last seq given out */
#define GOT(from)     f[NPCS + REGIONS * SEQS + REGIONS + (from)]   /* last seq taken in */
#define POPULATED     f[FIELDS - 1]     /* only with ADDS: the mark `populated_below` */
#define FIELDS        (NPCS + REGIONS * SEQS + 2 * REGIONS + ADDS)
typedef Image { byte f[FIELDS] }

Image stored[REGIONS];  /* what replaying the region's log gives */
byte owner[REGIONS];    /* the latest claimer: the only node whose appends land */

bit waiting[NODES];     /* an append has landed, and its ack is late or lost */
byte region[NODES], epoch[NODES];
Image mem[NODES];       /* the running simulation, ahead of the log */
Image batch[NODES];     /* the one append in flight */

/* Core NATS. A message once sent may be delivered any number of times, in any order,
 * to owner and zombie alike, or never: loss, duplication and reordering in one. */
#define WIRE(from, to, q) wire[((from) * REGIONS + (to)) * SEQS + (q) - 1]
#define ACK(from, to)     ack[(from) * REGIONS + (to)]   /* cumulative, `to` to `from` */
byte wire[REGIONS * REGIONS * SEQS], ack[REGIONS * REGIONS];

byte death_sent, death_paid;    /* sets of event ids: sent to, and paid by, the game server */
bit hit_acked;
bit buried;                     /* observer: NPC 0's death has reached a log */
byte moves, nodes = REGIONS;

/* The gateway's entry for NPC 0. The key outlives `gw_shown`, as a tombstone. */
byte gw_gen, gw_epoch, gw_region;
bit gw_shown, gw_dead;
byte gw_floor[REGIONS];         /* the highest epoch heard from each region */

hidden byte i, a, b, q, v, listed, copies, round, r, w, p, k, z;
byte node, peer, pick;          /* the scheduler's choice; 0 between steps */

#ifdef BUG_UNSTABLE_DEATH_ID
#define DEATH_ID(n) (1 << epoch[n])
#else
#define DEATH_ID(n) 1           /* (NPC id, life): the same whoever sends it */
#endif

#define COPY(to, from) for (i : 0 .. FIELDS - 1) { to.f[i] = from.f[i] }
#define CLEAR(image)   for (i : 0 .. FIELDS - 1) { image.f[i] = 0 }

/* ---- Invariants over the logs ---- */

inline count(npc) {
    if
    :: ALIVE(npc) && ID(npc) == i ->
        copies++;
        CHECK(hit_at_most_once, WOUNDS(npc) <= 1);
        CHECK(acked_hit_kept, i != 0 || !hit_acked || WOUNDS(npc) == 1)
    :: else
    fi
}

/* An NPC is in exactly one place: a region, an outbox entry that the receiver's log
 * has not taken in, or the grave. An added NPC may be nowhere until its mark is stored. */
inline check_logs() {
    for (i : 0 .. NPCS - 1) {
        copies = (i == 0 && buried);
        for (a : 0 .. REGIONS - 1) {
            count(stored[a].NPC(i));
            for (b : 0 .. REGIONS - 1) {
                for (q : stored[b].GOT(a) + 1 .. SEQS) { count(stored[a].OUTBOX(b, q)) }
            }
        }
        CHECK(npc_not_lost, copies >= 1 || (ADDS && i == 0 && !stored[0].POPULATED));
        CHECK(single_owner, copies <= 1)
    }
    CHECK(death_is_final, buried || !(death_sent || gw_dead));
    CHECK(loot_once, (death_paid & (death_paid - 1)) == 0)
}

/* ---- The log ---- */

/* Everything that others act on leaves here, from state known to be in the log.
 * That makes it true even if the sender has since become a zombie. */
inline release(n, image) {
    for (b : 0 .. REGIONS - 1) {
        for (q : 1 .. SEQS) {
            if :: image.OUTBOX(b, q) -> WIRE(region[n], b, q) = image.OUTBOX(b, q) :: else fi
        }
        if :: image.GOT(b) > ACK(b, region[n]) -> ACK(b, region[n]) = image.GOT(b) :: else fi
    }
    if :: image.NPC(0) & SEEN_HIT -> hit_acked = 1 :: else fi;
    if
    :: image.NPC(0) & DEAD ->
        death_sent = death_sent | DEATH_ID(n);
#ifdef BUG_DEATH_SENT_ONCE
        mem[n].NPC(0) = 0
#endif
    :: else
    fi
}

/* An append carries every change so far. One that is refused or never arrives changes
 * nothing, and a node that then drops its region just takes no more steps, so only
 * appends that land need a step. */
#ifdef BUG_ZOMBIE_APPENDS
#define MAY_APPEND(n) true
#else
#define MAY_APPEND(n) (owner[region[n]] == (n))
#endif

inline append(n) {
    printf("node %d: append lands\n", n);
    COPY(batch[n], mem[n]); COPY(stored[region[n]], mem[n]); waiting[n] = 1;
    if :: mem[n].NPC(0) & DEAD -> buried = 1 :: else fi
}

inline finish_append(n) {
    printf("node %d: append acknowledged\n", n);
    release(n, batch[n]); CLEAR(batch[n]); waiting[n] = 0
}

inline claim(n, reg) {
    printf("node %d: claims region %d\n", n, reg);
    region[n] = reg; epoch[n] = epoch[owner[reg]] + 1; owner[reg] = n;
    COPY(mem[n], stored[reg]);
#ifdef BUG_OUTBOX_NOT_SAVED
    for (b : 0 .. REGIONS - 1) { for (q : 1 .. SEQS) { mem[n].OUTBOX(b, q) = 0 } }
#endif
#ifdef BUG_MARK_NOT_SAVED
    mem[n].POPULATED = 0;
#endif
#ifdef BUG_COUNTERS_NOT_SAVED
    for (b : 0 .. REGIONS - 1) { mem[n].GOT(b) = 0 }
#endif
    release(n, mem[n])
}

/* ---- The gateway ---- */

/* Frames merge by the highest (generation, epoch, tick). A node's frames are modelled
 * in tick order, so on equal (generation, epoch) the later one wins. */
#if defined(BUG_KEY_WITHOUT_GEN)
#define NEWER(g, e) ((e) >= gw_epoch)
#else
#define NEWER(g, e) ((g) > gw_gen || ((g) == gw_gen && (e) >= gw_epoch))
#endif

inline merge_frame(n, g) {
    if
    :: NEWER(g, epoch[n]) && !gw_dead ->
        gw_gen = g; gw_epoch = epoch[n]; gw_region = region[n]; gw_shown = 1
    :: else
    fi
}

/* A keyframe lists all of a region's NPCs, straight from memory. One that has left stays
 * listed, at the generation it left with, until its handoff is acknowledged. A keyframe
 * also hides those last seen in that region which it does not list. Once a region has
 * been heard at some epoch, its frames from lower epochs are dropped whole. */
inline keyframe(n) {
    listed = mem[n].NPC(0);
    for (b : 0 .. REGIONS - 1) {
        for (q : 1 .. SEQS) {
            v = mem[n].OUTBOX(b, q);
            if :: v && ID(v) == 0 && !mem[n].NPC(0) -> listed = v - ONE_GEN :: else fi
        }
    }
    printf("node %d: keyframe, NPC 0 listed: %d\n", n, ALIVE(listed));
    if
    :: epoch[n] >= gw_floor[region[n]] ->
#ifndef BUG_NO_EPOCH_FLOOR
        gw_floor[region[n]] = epoch[n];
#endif
        if
        :: ALIVE(listed) -> merge_frame(n, GEN(listed))
#ifndef BUG_NO_KEYFRAME_SWEEP
        :: !ALIVE(listed) && gw_region == region[n] && epoch[n] >= gw_epoch ->
            gw_shown = 0; gw_epoch = epoch[n]
#endif
        :: else
        fi
    :: else
    fi
}

/* ---- Handoff ---- */

inline cross_border(n, npc, to) {
    printf("node %d: NPC %d leaves for region %d\n", n, npc, to);
    v = mem[n].NPC(npc) + ONE_GEN;
#ifdef BUG_HIT_IDS_STAY_BEHIND
    v = v & ~SEEN_HIT;
#endif
    mem[n].NPC(npc) = 0;
    mem[n].SENT(to)++;
    mem[n].OUTBOX(to, mem[n].SENT(to)) = v;
#ifdef BUG_SEND_BEFORE_COMMIT
    WIRE(region[n], to, mem[n].SENT(to)) = v;
#endif
#ifdef BUG_GEN_SHOWN_EARLY
    merge_frame(n, GEN(v));
#endif
    moves++
}

inline take_handoff(n, from, seq) {
    v = WIRE(from, region[n], seq);
    if
#if defined(BUG_NO_DEDUP)
    :: v ->
#elif defined(BUG_ACCEPT_GAPS)
    :: v && seq > mem[n].GOT(from) ->
#else
    :: v && seq == mem[n].GOT(from) + 1 ->      /* strictly in order */
#endif
        printf("node %d: takes handoff %d from region %d\n", n, seq, from);
        mem[n].GOT(from) = seq;
        mem[n].NPC(ID(v)) = v                   /* simulated at once, before the append */
#ifdef BUG_ACK_BEFORE_COMMIT
        ; ACK(from, region[n]) = seq
#endif
#ifdef BUG_ACK_DUPLICATE_EARLY
    :: v && seq <= mem[n].GOT(from) -> ACK(from, region[n]) = mem[n].GOT(from)
#endif
    :: else
    fi
}

inline take_ack(n, to, seq) {
    if
    :: seq <= ACK(region[n], to) -> for (q : 1 .. seq) { mem[n].OUTBOX(to, q) = 0 }
#ifdef BUG_TAKE_BACK_ON_TIMEOUT
    :: seq > ACK(region[n], to) && mem[n].OUTBOX(to, seq) ->
        v = mem[n].OUTBOX(to, seq); mem[n].NPC(ID(v)) = v; mem[n].OUTBOX(to, seq) = 0
#endif
    :: else
    fi;
    skip
}

/* ---- A push that adds an NPC ---- */

/* A node may learn of the push at any time. The NPC and the mark enter the same append. */
#define MAY_ADD(n) (ADDS && region[n] == 0 && !mem[n].POPULATED)

inline add(n) {
    printf("node %d: creates NPC 0\n", n);
    mem[n].POPULATED = 1;
#ifdef BUG_MARK_STORED_FIRST
    if :: MAY_APPEND(n) -> stored[0].POPULATED = 1 :: else fi;
#endif
    mem[n].NPC(0) = EXISTS
}

/* ---- Damage and death ---- */

/* The command may reach any node at any time, which covers every retry and every
 * chain of forwards. */
inline take_hit(n) {
    printf("node %d: applies the hit\n", n);
    mem[n].NPC(0) = (mem[n].NPC(0) + ONE_WOUND) | SEEN_HIT;
#ifdef BUG_HIT_ACKED_EARLY
    hit_acked = 1
#endif
}

inline die(n) {
    printf("node %d: NPC 0 dies\n", n);
    mem[n].NPC(0) = mem[n].NPC(0) | DEAD;
#ifdef BUG_DEATH_SENT_EARLY
    death_sent = death_sent | DEATH_ID(n);
#endif
#ifdef BUG_DEATH_SHOWN_EARLY
    gw_dead = 1; gw_shown = 0
#endif
}

/* ---- Recovery ---- */

/* From any reachable state: drop all messages in flight, stop the faults and let only
 * the owners run. The cluster must come to rest, and in the right state. */
inline settle() {
    check_logs();
    printf("faults stop\n");
    for (i : 0 .. REGIONS * REGIONS * SEQS - 1) { wire[i] = 0 }
    for (i : 0 .. REGIONS * REGIONS - 1) { ack[i] = 0 }
    death_sent = 0;
    w = owner[0];
    if :: MAY_ADD(w) -> add(w) :: else fi;
    for (round : 1 .. 3) {
        for (r : 0 .. REGIONS - 1) {
            w = owner[r];
            append(w); finish_append(w)
        }
        for (r : 0 .. REGIONS - 1) {
            w = owner[r];
            for (p : 0 .. REGIONS - 1) {
                for (k : 1 .. SEQS) { take_handoff(w, p, k); take_ack(w, p, k) }
            }
        }
    }
    death_paid = death_paid | death_sent;
    check_logs();
    CHECK(loot_delivered, buried == (death_paid != 0));
    for (r : 0 .. REGIONS - 1) {
        for (p : 0 .. REGIONS - 1) {
            for (k : 1 .. SEQS) { CHECK(handoffs_finish, !stored[r].OUTBOX(p, k)) }
        }
    }
#if GATEWAY
    /* The owners speak, any tombstone expires, and the zombies get the last word. */
    for (r : 0 .. REGIONS - 1) { w = owner[r]; keyframe(w) }
    if :: !gw_shown -> gw_dead = 0; gw_gen = 0; gw_epoch = 0 :: else fi;
    for (z : 0 .. nodes - 1) {
        if :: owner[region[z]] != z -> keyframe(z) :: else fi
    }
    CHECK(gateway_converges, gw_shown == !buried);
    CHECK(gateway_converges, buried ||
          (ALIVE(stored[gw_region].NPC(0)) && gw_epoch == epoch[owner[gw_region]]));
#endif
    skip
}

/* ---- Every interleaving of the steps above ---- */

#define ME mem[node]

init {
    d_step {
        for (i : ADDS .. NPCS - 1) { stored[0].NPC(i) = EXISTS | (i << 1) }
        for (r : 0 .. REGIONS - 1) { owner[r] = r; claim(r, r) }
        skip
    }
    do
    :: atomic {
        do :: node < nodes - 1 -> node++ :: break od;   /* any node, owner or zombie */
        if
        :: d_step { !waiting[node] && MAY_APPEND(node) -> append(node) }
        :: d_step { waiting[node] -> finish_append(node) }
        :: d_step {     /* a successor takes this node's region, without telling it */
            nodes < NODES && owner[region[node]] == node ->
            w = nodes; r = region[node]; nodes++; claim(w, r)
           }
        :: d_step { HITS && ALIVE(ME.NPC(0)) && !(ME.NPC(0) & SEEN_HIT) -> take_hit(node) }
        :: d_step { MAY_ADD(node) -> add(node) }
        :: d_step { KILLS && ALIVE(ME.NPC(0)) -> die(node) }
        :: d_step {     /* the game server pays once per event id, then acknowledges */
            death_sent & DEATH_ID(node) -> death_paid = death_paid | DEATH_ID(node);
            if :: ME.NPC(0) & DEAD -> ME.NPC(0) = 0 :: else fi
           }
        :: d_step { GATEWAY -> keyframe(node) }
        :: d_step { GATEWAY && death_sent && !gw_dead -> gw_dead = 1; gw_shown = 0 }
        :: true ->      /* a step that involves a neighbour, and an NPC or a seq */
            peer = (region[node] + 1) % REGIONS;
#if REGIONS == 3
            if :: skip :: peer = (peer + 1) % REGIONS fi;
#endif
            if :: pick = 0 :: pick = 1 fi;
            if
            :: d_step {
                pick < NPCS && ALIVE(ME.NPC(pick)) && moves < MOVES && ME.SENT(peer) < SEQS ->
                cross_border(node, pick, peer)
               }
            :: d_step { WIRE(peer, region[node], pick + 1) -> take_handoff(node, peer, pick + 1) }
            :: d_step { ME.OUTBOX(peer, pick + 1) -> take_ack(node, peer, pick + 1) }
            :: else
            fi
        fi;
        node = 0; peer = 0; pick = 0
       }
    :: d_step { settle() }; break   /* tried from every state: all checks start here */
    od
}

#endif
