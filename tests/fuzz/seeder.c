/* The program around a seeds_NAME.c. */
#include "fuzz.h"

int main(void) {
    make_seeds();
    return 0;
}
