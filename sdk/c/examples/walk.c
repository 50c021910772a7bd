// Joins a gateway and walks in a square, until it has moved and has seen NPCs enter, change and leave.
//
//     walk GATEWAY_HTTP_URL TICKET

#include "sleep.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "throng.h"

enum { FRAMES_PER_S = 50, FRAMES_PER_SIDE = 4 * FRAMES_PER_S, MAX_FRAMES = 120 * FRAMES_PER_S };

typedef struct Stats {
    unsigned entered, changed, left;
    int is_placed;
    ThrongVector start;
    float farthest_m;
} Stats;

static void check(ThrongResult result) {
    if (result != THRONG_RESULT_OK) {
        char text[256];
        throng_last_error(text, sizeof text, NULL);
        fprintf(stderr, "%s\n", text);
        exit(EXIT_FAILURE);
    }
}

static void read_events(const ThrongClient *client, const ThrongFrame *frame, Stats *stats) {
    for (uint32_t index = 0; index < frame->event_count; index++) {
        ThrongEvent event;
        char text[256] = "";
        check(throng_get_event(client, index, &event, sizeof event));
        if (event.kind == THRONG_EVENT_KIND_SPACE) {
            throng_get_name(client, THRONG_TABLE_MAP, 0, text, sizeof text, NULL);
            printf("on the map %s\n", text);
        } else if (event.kind == THRONG_EVENT_KIND_CLOSED) {
            throng_get_close_reason(client, text, sizeof text, NULL);
            fprintf(stderr, "%s\n", text);
        } else if (event.entity_kind == THRONG_KIND_NPC) {
            // A game would make, animate and remove its own objects here.
            stats->entered += event.kind == THRONG_EVENT_KIND_ENTERED;
            stats->changed += event.kind == THRONG_EVENT_KIND_CHANGED;
            stats->left += event.kind == THRONG_EVENT_KIND_LEFT;
        }
    }
}

static void draw(const ThrongClient *client, const ThrongFrame *frame, Stats *stats) {
    static ThrongEntity entities[THRONG_MAX_ENTITIES];
    ThrongWelcome welcome;
    size_t count;
    check(throng_get_welcome(client, &welcome, sizeof welcome));
    check(throng_get_entities(client, frame->render_time_s, entities, sizeof *entities, THRONG_MAX_ENTITIES,
                              &count));
    for (const ThrongEntity *entity = entities; entity < entities + count; entity++) {
        // A game would move each object to entity->position here.
        if (entity->kind == THRONG_KIND_PLAYER && entity->id == welcome.player) {
            if (!stats->is_placed) {
                printf("player %" PRIu64 " is placed\n", entity->id);
                stats->is_placed = 1;
                stats->start = entity->position;
            }
            const ThrongVector at = entity->position, start = stats->start;
            float away_m =
                hypotf(hypotf(at.x - start.x, at.y - start.y), at.z - start.z) / welcome.units_per_m;
            stats->farthest_m = fmaxf(stats->farthest_m, away_m);
        }
    }
}

int main(int argc, char **argv) {
    static const float sides[4][2] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    Stats stats = {0, 0, 0, 0, {0, 0, 0}, 0};
    int is_done = 0;
    ThrongClient *client;
    if (argc != 3) {
        fprintf(stderr, "usage: walk GATEWAY_HTTP_URL TICKET\n");
        return EXIT_FAILURE;
    }

    check(throng_connect(argv[1], argv[2], &client));
    for (int number = 0; number < MAX_FRAMES && !is_done; number++) {
        ThrongFrame frame;
        check(throng_update(client, &frame, sizeof frame));
        read_events(client, &frame, &stats);
        if (frame.state == THRONG_STATE_CLOSED) {
            break;
        }
        if (frame.state == THRONG_STATE_CONNECTED) {
            const float *side = sides[number / FRAMES_PER_SIDE % 4];
            const ThrongInput input = {side[0], side[1], 0, 0, 0};
            check(throng_set_input(client, &input, sizeof input, NULL, 0));
            draw(client, &frame, &stats);
        }
        is_done = stats.farthest_m > 5 && stats.entered && stats.changed && stats.left;
        sleep_ms(1000 / FRAMES_PER_S);
    }
    throng_destroy(client);
    throng_finish(5000);

    printf("moved %.1f m; NPCs entered %u times, changed %u and left %u\n", (double)stats.farthest_m,
           stats.entered, stats.changed, stats.left);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
