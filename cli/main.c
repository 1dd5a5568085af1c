#include <stdio.h>
#include <string.h>

#include "commands.h"

#define CLI_ADDRESS(name) &cli_##name,
static const cli_command *const commands[] = {CLI_COMMANDS(CLI_ADDRESS) NULL};

static void print_usage(FILE *stream) {
    fprintf(stream, "Usage: weft COMMAND [flags]\n\nCompute on any GPU, through WebGPU.\n\n");
    for (const cli_command *const *command = commands; *command; command++)
        fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fprintf(stream, "\nweft COMMAND --help shows its flags; weft --version shows the version.\n");
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return CLI_WRONG_CALL;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_usage(stdout);
        return cli_finish(WEFT_OK);
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("weft %s\n", weft_version());
        return cli_finish(WEFT_OK);
    }
    for (const cli_command *const *command = commands; *command; command++)
        if (strcmp(argv[1], (*command)->name) == 0)
            return (*command)->run(*command, argc - 1, argv + 1);
    fprintf(stderr, "weft: unknown command \"%s\" (see weft --help)\n", argv[1]);
    return CLI_WRONG_CALL;
}
