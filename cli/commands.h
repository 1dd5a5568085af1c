/* Every subcommand, in the order of the help. `name` is defined as cli_<name> in cli/<name>.c,
 * but for tune, which is bench with --tune. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "command.h"

/* clang-format off */
#define CLI_COMMANDS(X)                                                                            \
    X(devices) X(tokenize) X(train) X(eval) X(generate) X(chat) X(serve) X(export) X(embed)        \
    X(run) X(inspect) X(ocr) X(dxbc) X(bench) X(tune)
/* clang-format on */

#define CLI_DECLARE(name) extern const cli_command cli_##name;
CLI_COMMANDS(CLI_DECLARE)
#undef CLI_DECLARE

#endif
