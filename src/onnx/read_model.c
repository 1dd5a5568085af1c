/* Reading a ModelProto and the messages in it. Fields that are not named here are passed over. */
#include <string.h>

#include "base/size.h"
#include "graph/shape.h"
#include "onnx/file.h"

/* The numbers of the fields in onnx.proto. */
/* clang-format off */
enum { MODEL_PRODUCER = 2, MODEL_PRODUCER_VERSION = 3, MODEL_GRAPH = 7, MODEL_OPSET = 8,
       MODEL_METADATA = 14, MODEL_FUNCTION = 25 };
enum { OPSET_DOMAIN = 1, OPSET_VERSION = 2 };
enum { FUNCTION_NAME = 1, FUNCTION_INPUT = 4, FUNCTION_OUTPUT = 5, FUNCTION_NODE = 7,
       FUNCTION_OPSET = 9, FUNCTION_DOMAIN = 10, FUNCTION_DEFAULT = 11, FUNCTION_OVERLOAD = 13 };
enum { GRAPH_NODE = 1, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12,
       GRAPH_SPARSE_INITIALIZER = 15 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_NAME = 3, NODE_TYPE = 4, NODE_ATTRIBUTE = 5,
       NODE_DOMAIN = 7, NODE_OVERLOAD = 8 };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_FLOAT = 2, ATTRIBUTE_INT = 3, ATTRIBUTE_TEXT = 4,
       ATTRIBUTE_TENSOR = 5, ATTRIBUTE_GRAPH = 6, ATTRIBUTE_FLOATS = 7, ATTRIBUTE_INTS = 8,
       ATTRIBUTE_TEXTS = 9, ATTRIBUTE_REFERENCE = 21, ATTRIBUTE_SPARSE_TENSOR = 22 };
enum { VALUE_NAME = 1, VALUE_TYPE = 2 };
enum { TYPE_TENSOR = 1, TYPE_SEQUENCE = 4, TYPE_MAP = 5, TYPE_SPARSE = 8, TYPE_OPTIONAL = 9 };
enum { TENSOR_TYPE_ELEMENT = 1, TENSOR_TYPE_SHAPE = 2 };
enum { SHAPE_DIMENSION = 1, DIMENSION_SIZE = 1, DIMENSION_NAME = 2 };
/* clang-format on */

/* A reader that has run out of memory says so at its next field. */
#define ADD(reader, list, ...) ((void)WF_PUSH((reader)->wire.arena, list, __VA_ARGS__))

static void read_graph(wf_onnx_reader *reader, wf_wire message, wf_onnx_graph *graph);

static bool next(wf_onnx_reader *reader, wf_wire *message, wf_field *field) {
    return wf_wire_next(&reader->wire, message, field);
}

/* The contents of a field that takes memory, and so counts towards the limit. */
static wf_wire part_of(wf_onnx_reader *reader, const wf_field *field) {
    if (++reader->parts > WF_ONNX_MOST_PARTS)
        wf_wire_fail(&reader->wire, WEFT_ERROR_LIMIT,
                     "the model is past the limit of %d nodes, names, attributes and tensors",
                     WF_ONNX_MOST_PARTS);
    return wf_wire_bytes(&reader->wire, field);
}

static const char *text_of(wf_onnx_reader *reader, const wf_field *field) {
    part_of(reader, field);
    return wf_wire_text(&reader->wire, field);
}

static wf_onnx_name name_of(wf_onnx_reader *reader, const wf_field *field) {
    return (wf_onnx_name){text_of(reader, field), WF_NO_SLOT};
}

static bool is_standard(const char *domain) {
    return !domain[0] || strcmp(domain, "ai.onnx") == 0;
}

static const char *whole_name(wf_onnx_reader *reader, const char *domain, const char *type,
                              const char *overload) {
    if (!is_standard(domain))
        type = wf_format(reader->wire.arena, "%s.%s", domain, type);
    return overload[0] ? wf_format(reader->wire.arena, "%s:%s", type, overload) : type;
}

/* ---- Inputs and outputs ---- */

static void read_dimension(wf_onnx_reader *reader, wf_wire message, weft_onnx_port *port) {
    if (port->shape.rank == WEFT_MAX_RANK) {
        wf_wire_fail(&reader->wire, WEFT_ERROR_LIMIT, "\"%s\" is past the limit of %d axes",
                     port->name, WEFT_MAX_RANK);
        return;
    }
    int axis = port->shape.rank++;
    port->shape.dims[axis] = -1;
    for (wf_field field; next(reader, &message, &field);) {
        if (field.number == DIMENSION_SIZE)
            port->shape.dims[axis] = wf_max(wf_wire_integer(&reader->wire, &field), -1);
        if (field.number == DIMENSION_NAME && field.bytes.size > 0)
            port->size_names[axis] = text_of(reader, &field);
    }
}

static void read_tensor_type(wf_onnx_reader *reader, wf_wire message, weft_onnx_port *port) {
    for (wf_field field; next(reader, &message, &field);) {
        if (field.number == TENSOR_TYPE_ELEMENT) {
            const wf_onnx_type *type = wf_onnx_type_of(wf_wire_integer(&reader->wire, &field));
            port->dtype = type ? type->name : port->dtype;
        }
        if (field.number != TENSOR_TYPE_SHAPE)
            continue;
        port->shape.rank = 0;
        for (wf_wire shape = part_of(reader, &field); next(reader, &shape, &field);)
            if (field.number == SHAPE_DIMENSION)
                read_dimension(reader, wf_wire_bytes(&reader->wire, &field), port);
    }
}

static void read_type(wf_onnx_reader *reader, wf_wire message, weft_onnx_port *port) {
    static const char *const kinds[] = {[TYPE_SEQUENCE] = "SEQUENCE",
                                        [TYPE_MAP] = "MAP",
                                        [TYPE_SPARSE] = "SPARSE",
                                        [TYPE_OPTIONAL] = "OPTIONAL"};
    for (wf_field field; next(reader, &message, &field);) {
        if (field.number == TYPE_TENSOR)
            read_tensor_type(reader, part_of(reader, &field), port);
        else if (field.number < WF_COUNT(kinds) && kinds[field.number])
            port->dtype = kinds[field.number];
    }
}

static void read_port(wf_onnx_reader *reader, wf_wire message, wf_onnx_names *names,
                      wf_onnx_ports *ports) {
    weft_onnx_port port = {"", "UNKNOWN", {-1}};
    for (wf_field field; next(reader, &message, &field);) {
        if (field.number == VALUE_NAME)
            port.name = text_of(reader, &field);
        if (field.number == VALUE_TYPE)
            read_type(reader, part_of(reader, &field), &port);
    }
    ADD(reader, names, (wf_onnx_name){port.name, WF_NO_SLOT});
    ADD(reader, ports, port);
}

/* ---- Nodes and graphs ---- */

static void read_numbers(wf_onnx_reader *reader, wf_field *field, wf_onnx_attribute *attribute) {
    bool are_floats = field->number == ATTRIBUTE_FLOAT || field->number == ATTRIBUTE_FLOATS;
    wf_wire_type type = are_floats ? WF_WIRE_32_BITS : WF_WIRE_VARINT;
    for (uint64_t bits; wf_wire_next_number(&reader->wire, field, type, &bits);) {
        const union {
            uint32_t bits;
            float value;
        } number = {(uint32_t)bits};
        if (are_floats)
            ADD(reader, &attribute->floats, number.value);
        else
            ADD(reader, &attribute->ints, (int64_t)bits);
    }
}

static wf_onnx_graph *read_subgraph(wf_onnx_reader *reader, wf_wire message) {
    wf_onnx_graph *graph = WF_NEW(reader->wire.arena, wf_onnx_graph, 1);
    if (++reader->depth > WF_ONNX_DEEPEST)
        wf_wire_fail(&reader->wire, WEFT_ERROR_LIMIT,
                     "subgraphs are nested past the limit of %d levels", WF_ONNX_DEEPEST);
    else if (graph)
        read_graph(reader, message, graph);
    reader->depth--;
    return graph;
}

static wf_onnx_attribute *read_attribute(wf_onnx_reader *reader, wf_wire message) {
    wf_onnx_attribute attribute = {"", ""};
    for (wf_field field; next(reader, &message, &field);) {
        switch (field.number) {
        case ATTRIBUTE_NAME:
            attribute.name = text_of(reader, &field);
            break;
        case ATTRIBUTE_REFERENCE:
            attribute.reference = text_of(reader, &field);
            break;
        case ATTRIBUTE_FLOAT:
        case ATTRIBUTE_FLOATS:
        case ATTRIBUTE_INT:
        case ATTRIBUTE_INTS:
            read_numbers(reader, &field, &attribute);
            break;
        case ATTRIBUTE_TEXT:
        case ATTRIBUTE_TEXTS:
            ADD(reader, &attribute.texts, text_of(reader, &field));
            break;
        case ATTRIBUTE_TENSOR:
            attribute.tensor = wf_onnx_read_tensor(reader, part_of(reader, &field));
            break;
        case ATTRIBUTE_GRAPH:
            attribute.graph = read_subgraph(reader, part_of(reader, &field));
            break;
        case ATTRIBUTE_SPARSE_TENSOR:
            reader->onnx->has_sparse_tensors = true;
            break;
        default:
            break;
        }
    }
    return wf_arena_copy(reader->wire.arena, &attribute, sizeof attribute);
}

static wf_onnx_node *read_node(wf_onnx_reader *reader, wf_wire message) {
    wf_onnx_node node = {""};
    const char *domain = "", *type = "", *overload = "";
    for (wf_field field; next(reader, &message, &field);) {
        if (field.number == NODE_INPUT)
            ADD(reader, &node.inputs, name_of(reader, &field));
        if (field.number == NODE_OUTPUT)
            ADD(reader, &node.outputs, name_of(reader, &field));
        if (field.number == NODE_ATTRIBUTE)
            ADD(reader, &node.attributes, read_attribute(reader, part_of(reader, &field)));
        if (field.number == NODE_NAME)
            node.name = text_of(reader, &field);
        if (field.number == NODE_TYPE)
            type = text_of(reader, &field);
        if (field.number == NODE_DOMAIN)
            domain = text_of(reader, &field);
        if (field.number == NODE_OVERLOAD)
            overload = text_of(reader, &field);
    }
    node.op_name = whole_name(reader, domain, type, overload);
    if (!node.name[0] && node.outputs.count > 0)
        node.name = node.outputs.items[0].text;
    wf_onnx_node *kept = wf_arena_copy(reader->wire.arena, &node, sizeof node);
    ADD(reader, &reader->onnx->all_nodes, kept);
    return kept;
}

static void read_graph(wf_onnx_reader *reader, wf_wire message, wf_onnx_graph *graph) {
    for (wf_field field; next(reader, &message, &field);) {
        if (field.number == GRAPH_NODE)
            ADD(reader, &graph->nodes, read_node(reader, part_of(reader, &field)));
        if (field.number == GRAPH_INITIALIZER)
            ADD(reader, &graph->initializers, wf_onnx_read_tensor(reader, part_of(reader, &field)));
        if (field.number == GRAPH_INPUT)
            read_port(reader, part_of(reader, &field), &graph->inputs, &graph->input_ports);
        if (field.number == GRAPH_OUTPUT)
            read_port(reader, part_of(reader, &field), &graph->outputs, &graph->output_ports);
        if (field.number == GRAPH_SPARSE_INITIALIZER)
            wf_wire_fail(&reader->wire, WEFT_ERROR_UNSUPPORTED,
                         "sparse initializers are not supported");
    }
}

/* ---- Functions and the model ---- */

static void read_opset(wf_onnx_reader *reader, wf_wire message, wf_onnx_body *body) {
    const char *domain = "";
    int64_t version = 0;
    for (wf_field field; next(reader, &message, &field);) {
        if (field.number == OPSET_DOMAIN)
            domain = text_of(reader, &field);
        if (field.number == OPSET_VERSION)
            version = wf_wire_integer(&reader->wire, &field);
    }
    if (is_standard(domain))
        body->opset = (int)wf_min(wf_max(version, 0), INT32_MAX);
}

static wf_onnx_body *read_function(wf_onnx_reader *reader, wf_wire message) {
    wf_onnx_body body = {0};
    const char *domain = "", *name = "", *overload = "";
    for (wf_field field; next(reader, &message, &field);) {
        if (field.number == FUNCTION_INPUT)
            ADD(reader, &body.graph.inputs, name_of(reader, &field));
        if (field.number == FUNCTION_OUTPUT)
            ADD(reader, &body.graph.outputs, name_of(reader, &field));
        if (field.number == FUNCTION_NODE)
            ADD(reader, &body.graph.nodes, read_node(reader, part_of(reader, &field)));
        if (field.number == FUNCTION_DEFAULT)
            ADD(reader, &body.defaults, read_attribute(reader, part_of(reader, &field)));
        if (field.number == FUNCTION_OPSET)
            read_opset(reader, part_of(reader, &field), &body);
        if (field.number == FUNCTION_NAME)
            name = text_of(reader, &field);
        if (field.number == FUNCTION_DOMAIN)
            domain = text_of(reader, &field);
        if (field.number == FUNCTION_OVERLOAD)
            overload = text_of(reader, &field);
    }
    body.name = whole_name(reader, domain, name, overload);
    return wf_arena_copy(reader->wire.arena, &body, sizeof body);
}

void wf_onnx_read_model(wf_onnx_reader *reader, wf_wire message) {
    weft_onnx *onnx = reader->onnx;
    const char *producer = "", *version = "";
    bool has_graph = false, has_opset = false;
    for (wf_field field; next(reader, &message, &field);) {
        has_graph = has_graph || field.number == MODEL_GRAPH;
        has_opset = has_opset || field.number == MODEL_OPSET;
        if (field.number == MODEL_GRAPH)
            read_graph(reader, part_of(reader, &field), &onnx->main.graph);
        if (field.number == MODEL_OPSET)
            read_opset(reader, part_of(reader, &field), &onnx->main);
        if (field.number == MODEL_FUNCTION)
            ADD(reader, &onnx->functions, read_function(reader, part_of(reader, &field)));
        if (field.number == MODEL_METADATA)
            ADD(reader, &onnx->metadata, wf_onnx_read_entry(reader, part_of(reader, &field)));
        if (field.number == MODEL_PRODUCER)
            producer = text_of(reader, &field);
        if (field.number == MODEL_PRODUCER_VERSION)
            version = text_of(reader, &field);
    }
    onnx->main.name = "the main graph";
    onnx->info.producer =
        version[0] ? wf_format(&onnx->arena, "%s %s", producer, version) : producer;
    if (!has_graph || !has_opset)
        wf_wire_fail(&reader->wire, WEFT_ERROR_FORMAT,
                     "not an ONNX model, or a cut-off one: it has no %s",
                     has_graph ? "opset" : "graph");
}
