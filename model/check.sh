#!/bin/sh
# Model-checks handoff.pml. The protocol must pass a complete search, and each variant
# with one safeguard removed must break the property named beside it.
# Needs spin and a C compiler. "./check.sh deep" searches larger bounds instead.
set -eu
cd "$(dirname "$0")"

# One case: ./check.sh case EXPECTED FLAGS...  EXPECTED is "ok" or properties joined by "|".
if [ "${1:-}" = case ]; then
    expected=$2
    shift 2
    dir=$(mktemp -d)
    trap 'rm -rf "$dir"' EXIT
    trap 'exit 1' INT TERM
    cp handoff.pml "$dir"
    optimise=-O0
    [ "$expected" != ok ] || optimise=-O1
    # -E: a node that stops for good is a crash, not a deadlock.
    report=$(cd "$dir" && exec 2>&1 && spin "$@" -a handoff.pml &&
        ${CC:-cc} -w $optimise -DSAFETY -DNOREDUCE -DMEMLIM=4096 -o pan pan.c &&
        ./pan -E -n -m100000 -w22) || true
    states=$(echo "$report" | awk '/states, stored/ { print $1 }')
    got=$(echo "$report" | sed -n 's/.*assertion violated \([a-z_]*\).*/\1/p' | head -n 1)
    if echo "$report" | grep -q 'errors: 0' &&
        ! echo "$report" | grep -qiE 'not completed|too small|MEMLIM|out of memory'; then
        got=ok
    fi
    if echo "$got" | grep -qxE "$expected"; then
        printf 'pass  %-19s %9s states  %s\n' "$got" "$states" "$*"
        exit 0
    fi
    printf 'FAIL  wanted %s, got %s: %s\n%s\n' "$expected" "${got:-no verdict}" "$*" "$report"
    exit 1
fi

quick() {
    cat <<EOF
ok -DKILLS -DGATEWAY
ok -DLOG
ok -DKILLS -DHITS
ok -DREGIONS=3
ok -DNPCS=2 -DMOVES=3
ok -DADDS -DKILLS
only_owner_appends|claim_recovers_all -DLOG -DBUG_NO_FENCE
only_owner_appends -DLOG -DBUG_RESYNC_ON_CONFLICT
claim_recovers_all -DLOG -DBUG_CLAIM_AT_FRESH_TAIL
epochs_rise -DLOG -DBUG_NO_EPOCH_CHECK
acked_is_stored|log_is_replayable -DLOG -DBUG_SHARED_MSG_ID
acked_is_stored -DLOG -DBUG_RETRY_GROWS
log_is_replayable -DLOG -DBUG_TORN_CHECKPOINT
log_is_replayable -DLOG -DBUG_PURGE_BEFORE_SEAL
log_is_replayable -DLOG -DBUG_PURGE_BY_COUNT
single_owner|npc_not_lost -DBUG_ZOMBIE_APPENDS
single_owner -DBUG_SEND_BEFORE_COMMIT
single_owner -DBUG_TAKE_BACK_ON_TIMEOUT
single_owner -DBUG_NO_DEDUP
single_owner -DBUG_COUNTERS_NOT_SAVED
npc_not_lost -DBUG_OUTBOX_NOT_SAVED
npc_not_lost -DBUG_ACK_BEFORE_COMMIT
npc_not_lost -DBUG_ACK_DUPLICATE_EARLY
npc_not_lost -DBUG_ACCEPT_GAPS -DNPCS=2
single_owner -DBUG_MARK_NOT_SAVED -DADDS
npc_not_lost -DBUG_MARK_STORED_FIRST -DADDS
hit_at_most_once -DBUG_HIT_IDS_STAY_BEHIND -DHITS
acked_hit_kept -DBUG_HIT_ACKED_EARLY -DHITS
death_is_final|npc_not_lost -DBUG_DEATH_SENT_EARLY -DKILLS
death_is_final -DBUG_DEATH_SHOWN_EARLY -DKILLS -DGATEWAY
loot_delivered -DBUG_DEATH_SENT_ONCE -DKILLS
loot_once -DBUG_UNSTABLE_DEATH_ID -DKILLS
gateway_converges -DBUG_GEN_SHOWN_EARLY -DGATEWAY
gateway_converges -DBUG_KEY_WITHOUT_GEN -DGATEWAY
gateway_converges -DBUG_NO_EPOCH_FLOOR -DKILLS -DGATEWAY
gateway_converges -DBUG_NO_KEYFRAME_SWEEP -DKILLS -DGATEWAY
EOF
}

deep() {
    cat <<EOF
ok -DLOG -DRECORDS=7
ok -DREGIONS=3 -DGATEWAY
ok -DREGIONS=3 -DMOVES=3
ok -DTAKEOVERS=2 -DMOVES=3
ok -DTAKEOVERS=2 -DMOVES=1 -DKILLS -DGATEWAY
EOF
}

case "${1:-quick}" in
quick) cases=$(quick) ;;
deep) cases=$(deep) ;;
*) echo "usage: $0 [deep]" >&2; exit 2 ;;
esac
echo "$cases" | xargs -L 1 -P "${JOBS:-2}" sh ./check.sh case
echo "all cases behaved as expected"
