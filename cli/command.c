#include "command.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FLAGS = 80,
    FIRST_LONG_CODE = 256, /* getopt's code for a flag with no letter is this plus its index */
    HELP_COLUMN = 26
};

int cli_wrong_call(const cli_command *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "weft %s: ", command->name);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, " (see weft %s --help)\n", command->name);
    va_end(arguments);
    return CLI_WRONG_CALL;
}

int cli_finish(weft_status status) {
    if (status == WEFT_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = wf_fail(WEFT_ERROR_IO, "cannot write to standard output: %s", strerror(errno));
    if (status == WEFT_OK)
        return CLI_SUCCESS;
    fprintf(stderr, "weft: %s\n", weft_last_error());
    return CLI_FAILURE;
}

static void print_help(const cli_command *command, const cli_flag *flags) {
    printf("Usage: weft %s %s%s[flags]\n\n%s\n\nFlags:\n", command->name, command->operands,
           command->operands[0] ? " " : "", command->summary);
    for (const cli_flag *flag = flags; flag->name; flag++) {
        int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
        width += printf("--%s %s", flag->name, flag->value_name ? flag->value_name : "");
        printf("%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", flag->help);
    }
    printf("\nExample:\n  %s\n", command->example);
}

const char *cli_precision_name(weft_precision precision) {
    static const char *const names[] = {"f32", "mixed", "int8"};
    return names[precision];
}

static int store_precision(const cli_command *command, const cli_flag *flag, const char *text) {
    for (int precision = WEFT_PRECISION_F32; precision <= flag->most; precision++) {
        *flag->precision = (weft_precision)precision;
        if (strcmp(text, cli_precision_name(*flag->precision)) == 0)
            return CLI_GO_ON;
    }
    return cli_wrong_call(command, "--precision takes %s, not \"%s\"",
                          flag->most < WEFT_PRECISION_INT8 ? "f32 or mixed" : "f32, mixed or int8",
                          text);
}

static int store_value(const cli_command *command, const cli_flag *flag, const char *text) {
    if (flag->precision)
        return store_precision(command, flag, text);
    if (flag->on)
        *flag->on = true;
    if (flag->count && *flag->count >= flag->most)
        return cli_wrong_call(command, "--%s is given more than %.0f times", flag->name,
                              flag->most);
    if (flag->text)
        flag->text[flag->count ? (*flag->count)++ : 0] = text;
    if (flag->buffer && snprintf(flag->buffer, (size_t)flag->most + 1, "%s", text) > flag->most)
        return cli_wrong_call(command, "--%s takes at most %.0f bytes", flag->name, flag->most);
    if (!flag->integer && !flag->number)
        return CLI_GO_ON;
    char *end;
    int64_t integer = flag->integer ? strtoll(text, &end, 10) : 0;
    double number = flag->integer ? (double)integer : strtod(text, &end);
    if (end == text || *end != '\0' || !(number >= flag->least && number <= flag->most))
        return cli_wrong_call(command, "--%s takes a %s from %.16g to %.16g, not \"%s\"",
                              flag->name, flag->integer ? "whole number" : "number", flag->least,
                              flag->most, text);
    if (flag->integer)
        *flag->integer = integer;
    else
        *flag->number = number;
    return CLI_GO_ON;
}

int cli_parse(const cli_command *command, const cli_flag *flags, int argc, char **argv,
              cli_operands *operands) {
    struct option options[MOST_FLAGS + 2] = {{"help", no_argument, NULL, 'h'}};
    char letters[2 * MOST_FLAGS + 3] = ":h";
    int count = 0;
    for (; flags[count].name && count < MOST_FLAGS; count++) {
        const cli_flag *flag = &flags[count];
        options[count + 1] =
            (struct option){flag->name, flag->on ? no_argument : required_argument, NULL,
                            flag->letter ? flag->letter : FIRST_LONG_CODE + count};
        if (flag->letter)
            letters[strlen(letters)] = flag->letter;
        if (flag->letter && !flag->on)
            letters[strlen(letters)] = ':';
    }
    optind = 0; /* starts afresh, so that a command can read its flags twice */
    for (int code; (code = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        if (code == 'h') {
            print_help(command, flags);
            return cli_finish(WEFT_OK);
        }
        if (code == ':')
            return cli_wrong_call(command, "%s needs a value", argv[optind - 1]);
        int index = 0;
        while (index < count && options[index + 1].val != code)
            index++;
        if (index == count)
            return cli_wrong_call(command, "unknown flag %s", argv[optind - 1]);
        int status = store_value(command, &flags[index], optarg);
        if (status != CLI_GO_ON)
            return status;
    }
    *operands = (cli_operands){argv + optind, argc - optind};
    return CLI_GO_ON;
}
