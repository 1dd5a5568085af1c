/* Reading a command's flags, and showing them in its help. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/precision_names.h"
#include "command.h"
#include "suggest.h"

enum {
    MOST_FLAGS = 80,
    FIRST_LONG_CODE = 256, /* getopt's code for a flag with no letter is this plus its index */
    HELP_COLUMN = 26
};

/* The flags as getopt_long takes them, with --help and the zeros that end each list. */
typedef struct getopt_lists {
    struct option options[2 * MOST_FLAGS + 2];
    char letters[2 * MOST_FLAGS + 3];
} getopt_lists;

static void print_flag(const cli_flag *flag) {
    int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
    width += printf("--%s", flag->name);
    if (flag->full_name)
        width += printf(", --%s", flag->full_name);
    if (flag->value_name)
        width += printf(" %s", flag->value_name);
    if (width > HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s %s\n", HELP_COLUMN - width, "", flag->help);
}

static void print_help(const cli_command *command, const cli_flag *flags) {
    printf("Usage: weft %s %s%s[flags]\n\n%s\n\nFlags:\n", command->name, command->operands,
           command->operands[0] ? " " : "", command->summary);
    for (const cli_flag *flag = flags; flag->name; flag++)
        print_flag(flag);
    printf("\nExample:\n  %s\n", command->example);
}

const char *cli_precision_name(weft_precision precision) {
    static const char *const names[] = WF_PRECISION_NAMES;
    return names[precision];
}

static int store_precision(const cli_command *command, const cli_flag *flag, const char *text) {
    bool takes_int8 = flag->most == WEFT_PRECISION_INT8;
    for (int precision = WEFT_PRECISION_F32; precision <= WEFT_PRECISION_MIXED_F16; precision++) {
        *flag->precision = (weft_precision)precision;
        if (strcmp(text, cli_precision_name(*flag->precision)) == 0 &&
            (takes_int8 || precision != WEFT_PRECISION_INT8))
            return CLI_GO_ON;
    }
    return cli_wrong_call(command, "--precision takes %s, not \"%s\"",
                          takes_int8 ? "f32, mixed, mixed-f16 or int8" : "f32, mixed or mixed-f16",
                          text);
}

static int store_backend(const cli_command *command, weft_backend *backend, const char *text) {
    for (*backend = WEFT_BACKEND_DEFAULT; weft_backend_name(*backend); ++*backend)
        if (strcmp(text, weft_backend_name(*backend)) == 0)
            return CLI_GO_ON;
    return cli_wrong_call(command, "--backend takes vulkan, webgpu or cpu, not \"%s\"", text);
}

static int store_cache_type(const cli_command *command, weft_lm_cache_type *type,
                            const char *text) {
    static const char *const names[] = {"auto", "f32", "f16", "q8_0"};
    for (*type = WEFT_LM_CACHE_AUTO; *type <= WEFT_LM_CACHE_Q8_0; ++*type)
        if (strcmp(text, names[*type]) == 0)
            return CLI_GO_ON;
    return cli_wrong_call(command, "--cache-type takes f32, f16 or q8_0, not \"%s\"", text);
}

static int store_choice(const cli_command *command, const cli_flag *flag, const char *text) {
    for (*flag->choice = 0; *flag->choice <= flag->most; ++*flag->choice)
        if (strcmp(text, flag->choices[*flag->choice]) == 0)
            return CLI_GO_ON;
    return cli_wrong_call(command, "--%s takes %s, not \"%s\"", flag->name, flag->help, text);
}

static int store_value(const cli_command *command, const cli_flag *flag, const char *text) {
    if (flag->given)
        *flag->given = true;
    if (flag->choice)
        return store_choice(command, flag, text);
    if (flag->cache_type)
        return store_cache_type(command, flag->cache_type, text);
    if (flag->precision)
        return store_precision(command, flag, text);
    if (flag->backend)
        return store_backend(command, flag->backend, text);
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

static int code_of(const cli_flag *flags, int index) {
    return flags[index].letter ? flags[index].letter : FIRST_LONG_CODE + index;
}

static const cli_flag *find_flag(const cli_flag *flags, int code) {
    for (int i = 0; flags[i].name; i++)
        if (code_of(flags, i) == code)
            return &flags[i];
    return NULL;
}

static void list_flags(const cli_flag *flags, getopt_lists *lists) {
    *lists = (getopt_lists){{{"help", no_argument, NULL, 'h'}}, ":h"};
    struct option *option = lists->options + 1;
    char *letter = strchr(lists->letters, '\0');
    for (int i = 0; flags[i].name && i < MOST_FLAGS; i++) {
        const cli_flag *flag = &flags[i];
        int argument = flag->on ? no_argument : required_argument;
        *option++ = (struct option){flag->name, argument, NULL, code_of(flags, i)};
        if (flag->full_name)
            *option++ = (struct option){flag->full_name, argument, NULL, code_of(flags, i)};
        if (flag->letter)
            *letter++ = flag->letter;
        if (flag->letter && !flag->on)
            *letter++ = ':';
    }
}

/* The flag that is nearest to an argument such as --name=value. */
static cli_suggestion nearest_flag(const getopt_lists *lists, const char *argument) {
    const char *name = argument + strspn(argument, "-");
    cli_suggestion suggestion = {name, strcspn(name, "=")};
    for (const struct option *option = lists->options; option->name; option++)
        cli_suggestion_try(&suggestion, option->name);
    return suggestion;
}

static bool has_two_dashes(const char *argument) {
    return strncmp(argument, "--", 2) == 0;
}

static bool spells_a_flag(const getopt_lists *lists, const char *argument) {
    cli_suggestion suggestion = nearest_flag(lists, argument);
    return argument[0] == '-' && suggestion.best && suggestion.distance == 0;
}

/* As in `--out --resume`, where the value was forgotten. Free text may be anything. */
static bool took_a_flag(const getopt_lists *lists, const cli_flag *flag, const char *latest) {
    return latest == optarg && strcmp(flag->value_name, "TEXT") != 0 &&
           spells_a_flag(lists, latest);
}

static int refuse_flag(const cli_command *command, const getopt_lists *lists,
                       const char *argument) {
    int length = (int)strcspn(argument, "=");
    if (has_two_dashes(argument) && spells_a_flag(lists, argument))
        return cli_wrong_call(command, "%.*s takes no value", length, argument);
    const char *best = nearest_flag(lists, argument).best;
    if (best)
        return cli_wrong_call(command, "unknown flag %.*s; did you mean --%s?", length, argument,
                              best);
    return cli_wrong_call(command, "unknown flag %.*s", length, argument);
}

/* The argument that getopt will read next. It steps over operands, and stays at a group of letters
 * until its last. */
static const char *next_flag(int argc, char **argv) {
    for (int i = optind; i < argc; i++)
        if (argv[i][0] == '-' && argv[i][1] != '\0')
            return argv[i];
    return "";
}

int cli_parse(const cli_command *command, const cli_flag *flags, int argc, char **argv,
              cli_operands *operands) {
    getopt_lists lists;
    list_flags(flags, &lists);
    optind = 0; /* starts afresh, so that a command can read its flags twice */
    for (;;) {
        const char *argument = next_flag(argc, argv);
        int code = getopt_long(argc, argv, lists.letters, lists.options, NULL);
        if (code == -1)
            break;
        if (code == 'h') {
            print_help(command, flags);
            return cli_finish(WEFT_OK);
        }
        /* getopt would take -out for -o with the value "ut". */
        if (code == '?' || (!has_two_dashes(argument) && spells_a_flag(&lists, argument)))
            return refuse_flag(command, &lists, argument);
        const cli_flag *flag = find_flag(flags, code);
        if (!flag || took_a_flag(&lists, flag, argv[optind - 1]))
            return cli_wrong_call(command, "%s needs a value", argument);
        int status = store_value(command, flag, optarg);
        if (status != CLI_GO_ON)
            return status;
    }
    *operands = (cli_operands){argv + optind, argc - optind};
    return CLI_GO_ON;
}
