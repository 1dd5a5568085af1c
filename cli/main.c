#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "io/os/program.h"
#include "io/os/terminal.h"
#include "output.h"
#include "suggest.h"

#define CLI_ADDRESS(name) &cli_##name,
static const cli_command *const commands[] = {CLI_COMMANDS(CLI_ADDRESS) NULL};

static void print_usage(FILE *stream) {
    fprintf(stream,
            "Usage: weft COMMAND [flags]\n\nCompute on any GPU, through Vulkan or WebGPU.\n\n");
    for (const cli_command *const *command = commands; *command; command++)
        fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fprintf(stream, "\nweft COMMAND --help shows its flags; weft --version shows the version.\n");
}

static int refuse(const char *name) {
    cli_suggestion suggestion = {name, strlen(name)};
    for (const cli_command *const *command = commands; *command; command++)
        cli_suggestion_try(&suggestion, (*command)->name);
    if (name[0] == '-')
        fprintf(stderr, "weft: name a command before %s", name);
    else
        fprintf(stderr, "weft: unknown command \"%s\"", name);
    if (suggestion.best)
        fprintf(stderr, "; did you mean \"%s\"?", suggestion.best);
    fprintf(stderr, " (see weft --help)\n");
    return CLI_WRONG_CALL;
}

/* argv[0] is the command's name. */
static int run_command(int argc, char **argv) {
    for (const cli_command *const *command = commands; *command; command++)
        if (strcmp(argv[0], (*command)->name) == 0)
            return (*command)->run(*command, argc, argv);
    return refuse(argv[0]);
}

int main(int argc, char **argv) {
    wf_program_begin(&argc, &argv);
    wf_terminal_guard();
    if (argc < 2) {
        print_usage(stderr);
        return CLI_WRONG_CALL;
    }
    const char *first = argv[1];
    if (strcmp(first, "help") == 0 && argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (strcmp(first, "help") == 0 || strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0) {
        print_usage(stdout);
        return cli_finish(WEFT_OK);
    }
    if (strcmp(first, "version") == 0 || strcmp(first, "--version") == 0) {
        printf("weft %s\n", weft_version());
        return cli_finish(WEFT_OK);
    }
    cli_inputs_watch();
    int status = run_command(argc - 1, argv + 1);
    cli_inputs_forget();
    return status;
}
