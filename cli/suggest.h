/* "Did you mean": the known word that is nearest to a mistyped one. */
#ifndef CLI_SUGGEST_H
#define CLI_SUGGEST_H

#include <stddef.h>

typedef struct cli_suggestion {
    const char *typed;
    size_t length;    /* of `typed`, which need not end there */
    const char *best; /* NULL until a word is near enough */
    size_t distance;
} cli_suggestion;

/* Call it for each known word. */
void cli_suggestion_try(cli_suggestion *suggestion, const char *word);

#endif
