#include "suggest.h"

#include <string.h>

#include "base/size.h"

enum {
    LONGEST_WORD = 32,
    MOST_EDITS = 2
};

/* Levenshtein's distance, a row at a time. */
static size_t count_edits(const char *typed, size_t length, const char *word) {
    int64_t row[LONGEST_WORD + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = (int64_t)i;
    for (; *word; word++) {
        int64_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            int64_t replacing = diagonal + (typed[i - 1] != *word);
            diagonal = row[i];
            row[i] = wf_min(replacing, wf_min(row[i], row[i - 1]) + 1);
        }
    }
    return (size_t)row[length];
}

void cli_suggestion_try(cli_suggestion *suggestion, const char *word) {
    size_t length = suggestion->length, size = strlen(word);
    if (length == 0 || length > LONGEST_WORD)
        return;
    size_t distance = count_edits(suggestion->typed, length, word);
    bool is_slip = distance <= MOST_EDITS && 2 * distance < size;
    /* As "gen" starts "generate", and "batch" starts "batch_size". */
    bool starts_alike = strncmp(suggestion->typed, word, length < size ? length : size) == 0;
    if ((is_slip || starts_alike) && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}
