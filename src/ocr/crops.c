#include "ocr/crops.h"

#include <math.h>

#include "ocr/stage.h"

wf_crop wf_crop_of(const wf_quad *box, int turns, int height) {
    wf_quad quad;
    for (int i = 0; i < WF_CORNERS; i++)
        quad.corners[i] = box->corners[(i + turns) % WF_CORNERS];
    wf_perspective view = wf_perspective_onto(&quad);
    double across = fmax(1, trunc(fmax(wf_quad_side(&quad, 0), wf_quad_side(&quad, 2))));
    double down = fmax(1, trunc(fmax(wf_quad_side(&quad, 1), wf_quad_side(&quad, 3))));
    return (wf_crop){.origin = {(float)view.origin.x, (float)view.origin.y},
                     .across = {(float)view.across.x, (float)view.across.y},
                     .down = {(float)view.down.x, (float)view.down.y},
                     .depth = {(float)view.depth.x, (float)view.depth.y},
                     .size = {(float)across, (float)down},
                     .shift = {(float)(turns >= 2), (float)(turns == 1 || turns == 2)},
                     .columns = (float)ceil(height * across / down)};
}

/* The models know lines that were straightened with bicubic samples and then resized bilinearly.
 * Both happen here for each pixel, with no image in between. */
static const char crop_functions[] =
    "struct Crop {\n"
    "    origin: vec2f, across: vec2f, down: vec2f, depth: vec2f, size: vec2f, shift: vec2f,\n"
    "    columns: f32, first_column: f32,\n"
    "}\n"
    "\n"
    "var<private> crop: Crop;\n"
    "\n"
    "fn cubic(distance: f32) -> f32 {\n"
    "    let d = abs(distance);\n"
    "    let near = (1.25 * d - 2.25) * d * d + 1.0;\n"
    "    return select(-0.75 * (d - 1.0) * (d - 2.0) * (d - 2.0), near, d < 1.0);\n"
    "}\n"
    "\n"
    "fn straight_at(at: vec2i) -> vec3f {\n"
    "    let unit = (clamp(vec2f(at), vec2f(), crop.size - 1.0) + crop.shift) / crop.size;\n"
    "    let offset = (unit.x * crop.across + unit.y * crop.down) / (1.0 + dot(unit, crop.depth));\n"
    "    let corner = vec2i(crop.origin + floor(offset));\n"
    "    let within = fract(offset);\n"
    "    var sum = vec3f();\n"
    "    for (var y = -1; y <= 2; y++) {\n"
    "        var row = cubic(within.x + 1.0) * page_at(corner + vec2i(-1, y));\n"
    "        row += cubic(within.x) * page_at(corner + vec2i(0, y));\n"
    "        row += cubic(within.x - 1.0) * page_at(corner + vec2i(1, y));\n"
    "        row += cubic(within.x - 2.0) * page_at(corner + vec2i(2, y));\n"
    "        sum += cubic(within.y - f32(y)) * row;\n"
    "    }\n"
    "    return clamp(sum, vec3f(), vec3f(255.0));\n"
    "}";

static const char crop_body[] =
    "let plane = sizes.width * sizes.height;\n"
    "let image = item / plane;\n"
    "crop = $crops[sizes.first + image];\n"
    "let pixel = vec2f(f32(item % sizes.width) + crop.first_column, f32(item % plane / sizes.width));\n"
    "var value = vec3f();\n"
    "if pixel.x < crop.columns {\n"
    "    let step = crop.size / vec2f(crop.columns, f32(sizes.height));\n"
    "    value = bilinear((pixel + 0.5) * step) / 127.5 - 1.0;\n"
    "}\n"
    "let blue = 3 * image * plane + item % plane;\n"
    "$input[blue] = value.x;\n"
    "$input[blue + plane] = value.y;\n"
    "$input[blue + 2 * plane] = value.z;";

weft_status wf_crops_cut(const wf_page *page, weft_buffer *crops, int first, int count,
                         const wf_network *network) {
    weft_device *device = crops->device;
    wf_input_size size = network->size;
    wf_kernel kernel = {.target = &device->target};
    wf_page_declare(page, &kernel);
    wf_stage_bind(&kernel, "crops", 1, "Crop", WF_READ);
    wf_stage_bind(&kernel, "input", 2, "f32", WF_READ_WRITE);
    wf_size_u32(&kernel, "first", first);
    wf_size_u32(&kernel, "width", size.width);
    wf_size_u32(&kernel, "height", size.height);
    wf_declare_once(&kernel, crop_functions);
    wf_stage_declare_bilinear(&kernel, "straight_at");
    return wf_stage_run(device, &kernel, "crop_lines", (int64_t)count * size.height * size.width,
                        crop_body, (weft_buffer *[]){page->pixels, crops, network->input});
}
