/* What the target of configurations and its seeds share. */
#ifndef TESTS_FUZZ_CONFIG_PARTS_H
#define TESTS_FUZZ_CONFIG_PARTS_H

#include "weft/lm.h"

/* The decoder that recipes and adapters are tried on. */
static const weft_lm_config minute_decoder = {
    .vocabulary = 8, .context = 8, .layers = 1, .heads = 2, .width = 4};

#endif
