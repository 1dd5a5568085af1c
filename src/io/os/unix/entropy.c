#include "io/os/entropy.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

#include "base/error.h"

weft_status wf_get_entropy(void *bytes, size_t size) {
    if (getentropy(bytes, size) == 0)
        return WEFT_OK;
    return wf_fail(WEFT_ERROR_IO, "the system gives no random numbers: %s", strerror(errno));
}
