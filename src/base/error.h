/* Reporting failures. Private names start with wf_, public ones with weft_. */
#ifndef WF_BASE_ERROR_H
#define WF_BASE_ERROR_H

#include "weft/status.h"

#ifdef __GNUC__
#define WF_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define WF_MAYBE_UNUSED __attribute__((unused))
#else
#define WF_MAYBE_UNUSED
#define WF_PRINTF(format_at, first_at)
#endif

enum {
    WF_MESSAGE_SIZE = 1024
};

/* Sets the thread's message. The arguments may point into the present one, to add context. */
void wf_set_error(const char *format, ...) WF_PRINTF(1, 2);

/* Sets the thread's message and gives `status`. */
#define wf_fail(status, ...) (wf_set_error(__VA_ARGS__), (status))

#define wf_fail_memory() wf_fail(WEFT_ERROR_MEMORY, "out of host memory")

/* Returns from the calling function if `call` fails. */
#define WF_TRY(call)                                                                               \
    do {                                                                                           \
        weft_status wf_try_status = (call);                                                        \
        if (wf_try_status != WEFT_OK)                                                              \
            return wf_try_status;                                                                  \
    } while (0)

/* Returns from a public function if a pointer argument is missing. */
#define WF_REQUIRE(argument)                                                                       \
    do {                                                                                           \
        if (!(argument))                                                                           \
            return wf_fail(WEFT_ERROR_ARGUMENT, "%s: %s is NULL", __func__, #argument);            \
    } while (0)

#endif
