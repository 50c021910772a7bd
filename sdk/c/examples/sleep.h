// Stands in for an engine's wait between frames. Include it before any other header.

#ifdef _WIN32
#define _CRT_SECURE_NO_WARNINGS
#include <windows.h>

static void sleep_ms(unsigned milliseconds) { Sleep(milliseconds); }
#else
#define _POSIX_C_SOURCE 200809L
#include <time.h>

static void sleep_ms(unsigned milliseconds) {
    const struct timespec duration = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    nanosleep(&duration, NULL);
}
#endif
