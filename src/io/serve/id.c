#include "io/serve/id.h"

#include "base/error.h"
#include "io/os/entropy.h"

weft_status wf_random_id(char *id, size_t length) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    WF_TRY(wf_get_entropy(id, length));
    for (size_t i = 0; i < length; i++)
        id[i] = letters[(unsigned char)id[i] % (sizeof letters - 1)];
    id[length] = '\0';
    return WEFT_OK;
}
