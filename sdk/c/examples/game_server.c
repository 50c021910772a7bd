// A whole game server. Its one player fights the demo's boss, and gets the loot once whatever fails
// meanwhile.
//
//     throng dev --no-referee
//     THRONG_GAME_KEY=$(throng key game) game_server 127.0.0.1:7402 ledger.txt

#include "sleep.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "throng.h"

enum { PLAYER = 1, FRAME_MS = 20, FRAMES_PER_STRIKE = 25, MAX_NEARBY = 1024 };

// One line holds both the death's key and its loot, so neither is stored without the other. A real game
// writes the two in one transaction of its database. Returns 0 if the ledger cannot be written.
static int grant_loot(const char *path, const ThrongServerEvent *death) {
    char entry[2 * THRONG_TEXT_BYTES + 1], line[sizeof entry];
    int is_paid = 0;
    FILE *ledger = fopen(path, "a+");
    if (!ledger) return 0;
    snprintf(entry, sizeof entry, "%s %s\n", death->key, death->archetype);
    for (rewind(ledger); fgets(line, sizeof line, ledger);) is_paid |= strcmp(line, entry) == 0;
    const int is_written = is_paid || fputs(entry, ledger) >= 0;
    if (fclose(ledger) != 0 || !is_written) return 0;
    printf("%s died: %s\n", death->archetype, is_paid ? "heard before" : "loot granted");
    return 1;
}

static void strike(ThrongServer *server) {
    static ThrongNpc npcs[MAX_NEARBY];
    size_t count;
    if (throng_server_get_nearby(server, PLAYER, 0, npcs, sizeof *npcs, MAX_NEARBY, &count)) return;
    for (const ThrongNpc *npc = npcs; npc < npcs + count; npc++) {
        if (strcmp(npc->archetype, "bog_matron") != 0) continue;
        if (!throng_server_damage(server, npc->id, npc->life, 50, PLAYER, NULL)) puts("striking the boss");
    }
}

int main(int argc, char **argv) {
    const char *key = getenv("THRONG_GAME_KEY");
    const ThrongServerOptions options = {.nearby_m = 40};
    const ThrongPlayer player = {.id = PLAYER, .position = {410, 427, 0}};
    char reason[256] = "usage: THRONG_GAME_KEY=KEY game_server GATEWAYS LEDGER";
    ThrongServer *server = NULL;
    int is_running = argc == 3 && key;
    if (is_running &&
        (throng_server_start(argv[1], key, "example", NULL, &options, sizeof options, &server) ||
         throng_server_set_player(server, &player, sizeof player, NULL))) {
        throng_last_error(reason, sizeof reason, NULL);
        is_running = 0;
    }
    for (unsigned frame = 0; is_running; frame++) {
        ThrongServerEvent event;
        while (is_running && throng_server_poll(server, &event, sizeof event) == THRONG_RESULT_OK) {
            int is_stored = 1;
            throng_server_get_event_reason(server, reason, sizeof reason, NULL);
            switch (event.kind) {
            case THRONG_SERVER_EVENT_KIND_CONNECTED: printf("playing in %s\n", event.name); break;
            case THRONG_SERVER_EVENT_KIND_DISCONNECTED: printf("reconnecting: %s\n", reason); break;
            case THRONG_SERVER_EVENT_KIND_FAILED: is_running = 0; break;
            case THRONG_SERVER_EVENT_KIND_ATTACK: printf("hit by %s\n", event.archetype); break;
            case THRONG_SERVER_EVENT_KIND_OUTCOME:
                printf("command %" PRIu64 ": %s\n", event.command, event.name);
                break;
            case THRONG_SERVER_EVENT_KIND_DEATH:
                is_stored = event.player != PLAYER || grant_loot(argv[2], &event);
                break;
            default: break;
            }
            if (event.key[0])
                (is_stored ? throng_server_acknowledge : throng_server_redeliver)(server, event.key);
        }
        if (frame % FRAMES_PER_STRIKE == 0) strike(server);
        fflush(stdout);
        sleep_ms(FRAME_MS);
    }
    fprintf(stderr, "%s\n", reason);
    throng_server_destroy(server);
    return EXIT_FAILURE;
}
