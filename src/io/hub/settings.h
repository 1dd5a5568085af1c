/* What the environment says about the hub. The variables are read as huggingface_hub reads them. */
#ifndef WF_IO_HUB_SETTINGS_H
#define WF_IO_HUB_SETTINGS_H

#include "base/arena.h"

/* The hub's address, with no slash at its end. */
const char *wf_hub_endpoint(wf_arena *arena);

bool wf_hub_is_offline(void);

/* How long a server may send nothing; `usual` unless a variable says. */
long wf_hub_patience_seconds(long usual);

/* Where Hugging Face's own tools keep their downloads; NULL if no variable says. */
const char *wf_hub_shared_cache(wf_arena *arena);

/* The user's token, or NULL. */
weft_status wf_hub_token(wf_arena *arena, const char **token);

/* The file of root certificates to trust: the one that SSL_CERT_FILE names, or the system's, or the
 * one that an installed Weft brings. NULL leaves it to libcurl. The system's is looked for under
 * `root`, which is "" outside tests. */
const char *wf_root_certificates(const char *root, wf_arena *arena);

#endif
