/* Models and adapters in GGUF files, on the disk or on the hub. */
#ifndef WF_IO_LOAD_LM_GGUF_H
#define WF_IO_LOAD_LM_GGUF_H

#include "base/arena.h"
#include "weft/io.h"

/* Whether `source` is a file that ends in .gguf or starts as one does, or is "owner/name:CHOICE".
 */
bool wf_names_gguf(const char *source);

/* Fails if a folder that has no config.json holds a GGUF file, and names that. */
weft_status wf_point_to_gguf(const char *folder, wf_arena *arena);

weft_status wf_lm_load_gguf(weft_device *device, const char *source,
                            const weft_lm_load_options *options, weft_lm **lm,
                            weft_tokenizer **tokenizer);
weft_status wf_lm_load_gguf_adapter(weft_lm *lm, const char *name, const char *source,
                                    const weft_lm_load_options *options);

#endif
