/* The fuzzing targets. One that is called NAME has these files here:
 *
 *     fuzz_NAME.c        defines LLVMFuzzerTestOneInput. It runs in a folder of its own.
 *     seeds_NAME.c       defines make_seeds; or
 *     seeds_NAME.py      writes the seeds into its working folder. WEFT_BUILD names the build.
 *     NAME.dict          optional: libFuzzer's dictionary of words
 *     NAME.cmake         optional: links more, or sets the seeds' `python` or CTest `fixtures`
 *     finds/NAME/        each input that has ever made the target fail, named after its cause
 *
 * `make fuzz` looks for new finds, and `make test` runs the seeds and the old ones. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Gives 0, and aborts where the input shows a bug. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Calls write_file for each seed. */
void make_seeds(void);

/* Writes a file in the working folder, or aborts. */
void write_file(const char *name, const void *bytes, size_t size);

/* Aborts, with the condition and the library's last error, unless the condition holds. */
#define REQUIRE(condition) ((condition) ? (void)0 : fail_at(#condition, __FILE__, __LINE__))
_Noreturn void fail_at(const char *condition, const char *file, int line);

#endif
