// Succeeds if a DLL loads, with every library that the DLL needs, and exports a function.
//
//     load-library DLL FUNCTION

#include <stdio.h>
#include <windows.h>

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: load-library DLL FUNCTION\n");
        return 2;
    }
    HMODULE library = LoadLibraryA(argv[1]);
    if (!library || !GetProcAddress(library, argv[2])) {
        fprintf(stderr, "cannot load %s from %s: error %lu\n", argv[2], argv[1], GetLastError());
        return 1;
    }
    return 0;
}
