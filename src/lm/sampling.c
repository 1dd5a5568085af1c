#include "lm/sampling.h"

#include <math.h>
#include <stdlib.h>

static int likeliest_first(const void *first, const void *second) {
    const wf_candidate *a = first, *b = second;
    if (a->logit != b->logit)
        return a->logit > b->logit ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

int32_t wf_sample(wf_candidate *candidates, int32_t count, double temperature, int64_t top_k,
                  wf_random *random) {
    qsort(candidates, (size_t)count, sizeof *candidates, likeliest_first);
    if (top_k > 0 && top_k < count)
        count = (int32_t)top_k;
    double highest = candidates[0].logit;
    double total = 0;
    for (int32_t i = 0; i < count; i++)
        total += exp((candidates[i].logit - highest) / temperature);
    double left = wf_random_uniform(random) * total;
    for (int32_t i = 0; i < count; i++) {
        left -= exp((candidates[i].logit - highest) / temperature);
        if (left < 0)
            return candidates[i].id;
    }
    return candidates[0].id;
}
