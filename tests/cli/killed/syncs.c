// Preloaded, it says on stderr what the program syncs.

#include <stdio.h>
#include <unistd.h>

int fsync(int descriptor) {
    char link[64], file[4096] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, file, sizeof file - 1) > 0) fprintf(stderr, "%s\n", file);
    return 0;
}
