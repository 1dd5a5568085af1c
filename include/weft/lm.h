/* Language models: a GPT-style decoder, its training and generation from it. All of it works on
 * memory; weft/io.h keeps models and runs in folders.
 *
 * A decoder and its trainers belong with their device, to one thread at a time; generating and
 * scoring change a decoder too. Threads may share configs, recipes, tokens and tokenizers. */
#ifndef WEFT_LM_H
#define WEFT_LM_H

#include "weft/lm/decoder.h"
#include "weft/lm/generation.h"
#include "weft/lm/settings.h"
#include "weft/lm/training.h"
#include "weft/lm/transformers.h"

#endif
