/* Statuses and error messages.
 *
 * A function that can fail returns a weft_status and leaves a message for the calling thread.
 * The library never prints, exits or aborts. */
#ifndef WEFT_STATUS_H
#define WEFT_STATUS_H

#if defined(__GNUC__)
#define WEFT_API __attribute__((visibility("default")))
#else
#define WEFT_API
#endif

/* clang-format off */
#ifdef __cplusplus
#define WEFT_BEGIN_DECLS extern "C" {
#define WEFT_END_DECLS }
#else
#define WEFT_BEGIN_DECLS
#define WEFT_END_DECLS
#endif
/* clang-format on */

WEFT_BEGIN_DECLS

/* Every status, with its description. New ones are added at the end. */
#define WEFT_STATUSES(X)                                                                           \
    X(WEFT_OK, "success")                                                                          \
    X(WEFT_ERROR_ARGUMENT, "invalid argument")                                                     \
    X(WEFT_ERROR_SHAPE, "shapes or types do not fit")                                              \
    X(WEFT_ERROR_MEMORY, "out of memory")                                                          \
    X(WEFT_ERROR_LIMIT, "a limit was passed")                                                      \
    X(WEFT_ERROR_UNSUPPORTED, "not supported")                                                     \
    X(WEFT_ERROR_FORMAT, "malformed data")                                                         \
    X(WEFT_ERROR_IO, "input or output failed")                                                     \
    X(WEFT_ERROR_NO_DEVICE, "no suitable device")                                                  \
    X(WEFT_ERROR_SHADER, "a shader did not compile")                                               \
    X(WEFT_ERROR_DEVICE, "the device reported an error")                                           \
    X(WEFT_ERROR_DEVICE_LOST, "the device was lost")                                               \
    X(WEFT_ERROR_EXISTS, "a file is in the way")

#define WEFT_STATUS_ENUMERATOR(name, description) name,
typedef enum weft_status {
    WEFT_STATUSES(WEFT_STATUS_ENUMERATOR)
} weft_status;
#undef WEFT_STATUS_ENUMERATOR

/* One line that names the cause of this thread's latest failure. It stays valid until the
 * thread's next call into Weft. */
WEFT_API const char *weft_last_error(void);

/* Replaces this thread's message, for code that builds on Weft and fails in the same way. */
WEFT_API void weft_set_last_error(const char *message);

/* A short, fixed description of a status. */
WEFT_API const char *weft_status_text(weft_status status);

/* The library's version, as "major.minor.patch". */
WEFT_API const char *weft_version(void);

WEFT_END_DECLS

#endif
