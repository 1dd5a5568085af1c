#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"
#include "weft/status.h"

void write_file(const char *name, const void *bytes, size_t size) {
    FILE *file = fopen(name, "wb");
    REQUIRE(file);
    REQUIRE(size == 0 || fwrite(bytes, 1, size, file) == size);
    REQUIRE(fclose(file) == 0);
}

void fail_at(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: failed: %s\nThe last error: %s\n", file, line, condition,
            weft_last_error());
    abort();
}
