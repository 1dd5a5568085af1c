/* Short lists of words, written where they are used. */
#ifndef WF_IO_HOST_WORDS_H
#define WF_IO_HOST_WORDS_H

#include <stdbool.h>
#include <string.h>

/* A list that ends with NULL, and lasts as long as the block that it stands in. */
#define WF_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline bool wf_is_among(const char *word, const char *const *words) {
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

#endif
