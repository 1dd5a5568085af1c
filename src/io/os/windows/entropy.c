#include "io/os/entropy.h"

#include <windows.h>

#include <bcrypt.h>

#include "base/error.h"

weft_status wf_get_entropy(void *bytes, size_t size) {
    if (BCRYPT_SUCCESS(BCryptGenRandom(NULL, bytes, (ULONG)size, BCRYPT_USE_SYSTEM_PREFERRED_RNG)))
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_IO, "the system gives no random numbers");
}
