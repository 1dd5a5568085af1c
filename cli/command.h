/* What the subcommands share: their flags, their help and their ways to fail. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "weft/device.h"
#include "weft/lm.h"

enum {
    CLI_SUCCESS = 0,
    CLI_FAILURE = 1,
    CLI_WRONG_CALL = 2,
    CLI_SIGNALLED = 128, /* plus the number of the signal */
    CLI_GO_ON = -1       /* from cli_parse: the arguments are good */
};

typedef struct cli_command {
    const char *name;
    const char *operands; /* as the usage line shows them */
    const char *summary;
    const char *example;
    int (*run)(const struct cli_command *command, int argc, char **argv);
} cli_command;

/* One flag. Exactly one of the pointers to a value is set, and receives it. */
typedef struct cli_flag {
    const char *name;
    const char *value_name; /* NULL for a switch */
    const char *help;
    char letter; /* a short form, if there is one */
    bool *on;
    const char **text;
    int64_t *integer;
    double *number;
    double least, most; /* the range of an integer or a number */
    int *count;         /* if set, the flag repeats, and `text` is a list with room for `most` */
    char *buffer;       /* gets a copy of a text of at most `most` bytes */
    weft_precision *precision;
    weft_backend *backend;
    weft_lm_cache_type *cache_type;
    int *choice; /* an enum, whose values from 0 to `most` are named by `choices` */
    const char *const *choices;
    bool *given;           /* optional, beside any of those: is set if the flag is there */
    const char *full_name; /* a second name: that of the field in C, where `name` is another */
} cli_flag;

/* The second is for commands that can use weights of 8 bits. */
#define CLI_PRECISION_FLAG(place)                                                                  \
    {"precision", "P", "f32, or mixed or mixed-f16 for tensor cores (f32)", .precision = (place),  \
     .most = WEFT_PRECISION_MIXED}
#define CLI_WEIGHTS_PRECISION_FLAG(place)                                                          \
    {"precision", "P", "f32, mixed, mixed-f16, or int8 for weights of 8 bits (f32)",               \
     .precision = (place), .most = WEFT_PRECISION_INT8}

/* As that flag spells it. */
const char *cli_precision_name(weft_precision precision);

typedef struct cli_operands {
    char **items;
    int count;
} cli_operands;

/* Reads the flags, a list that ends with a zeroed entry, and answers --help. Gives CLI_GO_ON or
 * the status to exit with. */
int cli_parse(const cli_command *command, const cli_flag *flags, int argc, char **argv,
              cli_operands *operands);

/* Each prints one line on standard error and gives the status to exit with. */
int cli_wrong_call(const cli_command *command, const char *format, ...) WF_PRINTF(2, 3);
int cli_finish(weft_status status);

#endif
