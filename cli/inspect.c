#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/size.h"
#include "base/text.h"
#include "commands.h"
#include "io/os/file.h"
#include "weft/io.h"

#define NPY_MAGIC "\x93NUMPY"

enum {
    WIDEST_NAME = 72, /* that the other rows are padded to */
    ONNX_FIRST_BYTE = 8,
    SAFETENSORS_HEADER_AT = 8
};

static uint64_t count_of(const weft_stored_tensor *tensor) {
    uint64_t count = 1;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        count *= (uint64_t)tensor->shape.dims[axis];
    return count;
}

static void write_shape(wf_text *text, const weft_shape *shape) {
    wf_text_printf(text, "[");
    for (int axis = 0; axis < shape->rank; axis++)
        wf_text_printf(text, "%s%" PRId64, axis > 0 ? ", " : "", shape->dims[axis]);
    wf_text_printf(text, "]");
}

/* A file's text must not move a terminal's cursor, so any with a control character is quoted. */
static void write_word(wf_text *text, const char *word, int width) {
    const char *plain = word;
    while ((unsigned char)*plain >= ' ')
        plain++;
    if (*plain)
        wf_text_json_string(text, word, strlen(word));
    else
        wf_text_printf(text, "%-*s", width, word);
}

static void write_plain(wf_text *text, const char *format,
                        const weft_safetensors_contents *contents) {
    uint64_t elements = 0, bytes = 0;
    int64_t width = 0;
    for (int i = 0; i < contents->tensor_count; i++) {
        elements += count_of(&contents->tensors[i]);
        bytes += contents->tensors[i].size;
        width = wf_max(width, (int64_t)strlen(contents->tensors[i].name));
    }
    wf_text_printf(text, "%s: %d tensor%s, %" PRIu64 " elements, %" PRIu64 " bytes\n", format,
                   contents->tensor_count, contents->tensor_count == 1 ? "" : "s", elements, bytes);
    for (int i = 0; i < contents->tensor_count; i++) {
        wf_text_printf(text, "  ");
        write_word(text, contents->tensors[i].name, (int)wf_min(width, WIDEST_NAME));
        wf_text_printf(text, "  %-4s  ", contents->tensors[i].dtype);
        write_shape(text, &contents->tensors[i].shape);
        wf_text_printf(text, "\n");
    }
    for (int i = 0; i < contents->metadata_count; i++) {
        wf_text_printf(text, "%s  ", i == 0 ? "metadata:\n" : "");
        write_word(text, contents->metadata[i].key, 0);
        wf_text_printf(text, " = ");
        write_word(text, contents->metadata[i].value, 0);
        wf_text_printf(text, "\n");
    }
}

static void write_string(wf_text *text, const char *before, const char *string) {
    wf_text_printf(text, "%s", before);
    wf_text_json_string(text, string, strlen(string));
}

/* Ends an object that has been begun. */
static void write_json(wf_text *text, const char *format,
                       const weft_safetensors_contents *contents) {
    wf_text_printf(text, "\"format\": \"%s\", \"tensors\": [", format);
    for (int i = 0; i < contents->tensor_count; i++) {
        const weft_stored_tensor *tensor = &contents->tensors[i];
        write_string(text, i > 0 ? ",\n  {\"name\": " : "\n  {\"name\": ", tensor->name);
        wf_text_printf(text, ", \"dtype\": \"%s\", \"shape\": ", tensor->dtype);
        write_shape(text, &tensor->shape);
        wf_text_printf(text, ", \"bytes\": %zu}", tensor->size);
    }
    wf_text_printf(text, "\n], \"metadata\": {");
    for (int i = 0; i < contents->metadata_count; i++) {
        write_string(text, i > 0 ? ", " : "", contents->metadata[i].key);
        write_string(text, ": ", contents->metadata[i].value);
    }
    wf_text_printf(text, "}}\n");
}

/* ---- What an ONNX model has beside tensors ---- */

static void write_port_shape(wf_text *text, const weft_onnx_port *port, bool json) {
    const char *unknown = json ? "null" : "?";
    if (port->shape.rank < 0) {
        wf_text_printf(text, "%s", unknown);
        return;
    }
    wf_text_printf(text, "[");
    for (int axis = 0; axis < port->shape.rank; axis++) {
        const char *name = port->size_names[axis];
        wf_text_printf(text, "%s", axis > 0 ? ", " : "");
        if (port->shape.dims[axis] >= 0)
            wf_text_printf(text, "%" PRId64, port->shape.dims[axis]);
        else if (name && json)
            write_string(text, "", name);
        else
            write_word(text, name ? name : unknown, 0);
    }
    wf_text_printf(text, "]");
}

static void write_plain_ports(wf_text *text, const char *title, const weft_onnx_port *ports,
                              int count) {
    wf_text_printf(text, "%s:\n", title);
    for (int i = 0; i < count; i++) {
        wf_text_printf(text, "  ");
        write_word(text, ports[i].name, 0);
        wf_text_printf(text, "  %s  ", ports[i].dtype);
        write_port_shape(text, &ports[i], false);
        wf_text_printf(text, "\n");
    }
}

static void write_plain_model(wf_text *text, const weft_onnx_info *info) {
    wf_text_printf(text, "onnx: opset %d%s", info->opset, info->producer[0] ? ", from " : "");
    write_word(text, info->producer, 0);
    wf_text_printf(text, "\n");
    if (info->unsupported) {
        write_word(text, info->unsupported, 0);
        wf_text_printf(text, "\n");
    }
    write_plain_ports(text, "inputs", info->inputs, info->input_count);
    write_plain_ports(text, "outputs", info->outputs, info->output_count);
    wf_text_printf(text, "ops:\n");
    for (int i = 0; i < info->op_count; i++) {
        wf_text_printf(text, "  %5d  ", info->ops[i].count);
        write_word(text, info->ops[i].name, 0);
        wf_text_printf(text, "%s\n", info->ops[i].supported ? "" : "  (not supported)");
    }
}

static void write_json_ports(wf_text *text, const char *key, const weft_onnx_port *ports,
                             int count) {
    wf_text_printf(text, ", \"%s\": [", key);
    for (int i = 0; i < count; i++) {
        write_string(text, i > 0 ? ",\n  {\"name\": " : "\n  {\"name\": ", ports[i].name);
        wf_text_printf(text, ", \"dtype\": \"%s\", \"shape\": ", ports[i].dtype);
        write_port_shape(text, &ports[i], true);
        wf_text_printf(text, "}");
    }
    wf_text_printf(text, "\n]");
}

static void write_json_model(wf_text *text, const weft_onnx_info *info) {
    wf_text_printf(text, "\"opset\": %d", info->opset);
    write_string(text, ", \"producer\": ", info->producer);
    if (info->unsupported)
        write_string(text, ", \"unsupported\": ", info->unsupported);
    else
        wf_text_printf(text, ", \"unsupported\": null");
    write_json_ports(text, "inputs", info->inputs, info->input_count);
    write_json_ports(text, "outputs", info->outputs, info->output_count);
    wf_text_printf(text, ", \"ops\": [");
    for (int i = 0; i < info->op_count; i++) {
        write_string(text, i > 0 ? ",\n  {\"name\": " : "\n  {\"name\": ", info->ops[i].name);
        wf_text_printf(text, ", \"count\": %d, \"supported\": %s}", info->ops[i].count,
                       info->ops[i].supported ? "true" : "false");
    }
    wf_text_printf(text, "\n], ");
}

/* ---- Files ---- */

static weft_status inspect_npy(weft_bytes bytes, bool json, wf_text *text) {
    weft_npy *file;
    WF_TRY(weft_npy_open(bytes, &file));
    (json ? write_json : write_plain)(text, "npy",
                                      &(weft_safetensors_contents){weft_npy_tensor(file), 1});
    weft_npy_close(file);
    return WEFT_OK;
}

static weft_status inspect_safetensors(weft_bytes bytes, bool json, wf_text *text) {
    weft_safetensors *file;
    WF_TRY(weft_safetensors_open(weft_native_host(), bytes, &file));
    (json ? write_json : write_plain)(text, "safetensors", weft_safetensors_list(file));
    weft_safetensors_close(file);
    return WEFT_OK;
}

static weft_status inspect_gguf(weft_bytes bytes, bool json, wf_text *text) {
    weft_gguf *file;
    WF_TRY(weft_gguf_open(bytes, &file));
    (json ? write_json : write_plain)(text, "gguf", weft_gguf_list(file));
    weft_gguf_close(file);
    return WEFT_OK;
}

static weft_status inspect_onnx(const char *path, bool json, wf_text *text) {
    weft_onnx *onnx;
    WF_TRY(weft_onnx_load(path, &onnx));
    const weft_onnx_info *info = weft_onnx_describe(onnx);
    (json ? write_json_model : write_plain_model)(text, info);
    (json ? write_json
          : write_plain)(text, json ? "onnx" : "weights",
                         &(weft_safetensors_contents){info->weights, info->weight_count,
                                                      info->metadata, info->metadata_count});
    weft_onnx_close(onnx);
    return WEFT_OK;
}

static bool ends_with(const char *path, const char *ending) {
    const char *found = strrchr(path, '.');
    return found && strcasecmp(found, ending) == 0;
}

static bool starts_with(weft_bytes bytes, const char *magic) {
    return bytes.size >= strlen(magic) && memcmp(bytes.data, magic, strlen(magic)) == 0;
}

static bool has_byte(weft_bytes bytes, size_t place, char byte) {
    return place < bytes.size && ((const char *)bytes.data)[place] == byte;
}

/* The contents tell the format. The name only chooses which reader says what is wrong. */
static weft_status inspect(const char *path, bool json, wf_text *text) {
    weft_bytes bytes;
    WF_TRY(wf_file_map(path, &bytes));
    wf_text_printf(text, "%s", json ? "{" : "");
    if (starts_with(bytes, "GGUF") || ends_with(path, ".gguf"))
        return wf_blame_file(path, inspect_gguf(bytes, json, text));
    if (starts_with(bytes, NPY_MAGIC) || ends_with(path, ".npy") || ends_with(path, ".npz"))
        return wf_blame_file(path, inspect_npy(bytes, json, text));
    bool may_be_onnx = ends_with(path, ".onnx") ||
                       (has_byte(bytes, 0, ONNX_FIRST_BYTE) && !ends_with(path, ".safetensors"));
    if (!may_be_onnx || has_byte(bytes, SAFETENSORS_HEADER_AT, '{'))
        return wf_blame_file(path, inspect_safetensors(bytes, json, text));
    bytes.release(&bytes);
    return inspect_onnx(path, json, text);
}

static int run(const cli_command *command, int argc, char **argv) {
    bool json = false;
    const cli_flag flags[] = {{"json", NULL, "print a JSON object", .on = &json}, {0}};
    cli_operands operands;
    int parsed = cli_parse(command, flags, argc, argv, &operands);
    if (parsed != CLI_GO_ON)
        return parsed;
    if (operands.count != 1)
        return cli_wrong_call(command, "name one file");
    wf_text text = {0};
    weft_status status = inspect(operands.items[0], json, &text);
    if (status == WEFT_OK && text.failed)
        status = wf_fail_memory();
    if (status == WEFT_OK)
        fputs(wf_text_string(&text), stdout);
    wf_text_free(&text);
    return cli_finish(status);
}

const cli_command cli_inspect = {
    .name = "inspect",
    .operands = "FILE",
    .summary = "Describe an ONNX model, or a GGUF, safetensors or .npy file",
    .example = "weft inspect runs/book/model.safetensors",
    .run = run,
};
