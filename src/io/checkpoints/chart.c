#include "io/checkpoints/chart.h"

#include <math.h>

#include "base/size.h"
#include "io/os/file.h"

/* In pixels. */
enum {
    WIDTH = 720,
    HEIGHT = 400,
    LEFT = 60,
    RIGHT = WIDTH - 30,
    TOP = 40,
    BOTTOM = HEIGHT - 50,
    COLUMNS = RIGHT - LEFT + 1,
    GAP = 8,
    LINE = 20,
    LEGEND_ENTRY = 90
};

enum {
    MOST_TICKS = 8,
    DECIMAL = 10
};

/* Losses that fall into one column of pixels are drawn as their mean. */
typedef struct curve {
    const char *label, *colour;
    bool dotted;
    double sums[COLUMNS], counts[COLUMNS];
} curve;

typedef struct chart {
    curve curves[WF_CURVES];
    int64_t last_step;
    double least, most; /* of the axis of losses */
    wf_text svg;
} chart;

static void pour(wf_loss_bin *into, wf_loss_bin more) {
    into->count += more.count;
    into->steps += more.steps;
    into->losses += more.losses;
}

void wf_losses_add(wf_losses *losses, wf_curve which, int64_t step, double loss) {
    for (; step >> losses->doublings >= WF_LOSS_BINS; losses->doublings++) {
        for (int i = 0; i < WF_CURVES; i++) {
            wf_loss_bin *bins = losses->bins[i];
            for (int bin = 1; bin < WF_LOSS_BINS; bin++) {
                pour(&bins[bin / 2], bins[bin]);
                bins[bin] = (wf_loss_bin){0};
            }
        }
    }
    pour(&losses->bins[which][step >> losses->doublings], (wf_loss_bin){1, (double)step, loss});
}

static long x_of(const chart *self, double step) {
    return LEFT + lround(step / (double)self->last_step * (RIGHT - LEFT));
}

static long y_of(const chart *self, double loss) {
    return BOTTOM - lround((loss - self->least) / (self->most - self->least) * (BOTTOM - TOP));
}

static void gather(chart *self, curve *line, const wf_loss_bin *bins) {
    for (const wf_loss_bin *bin = bins; bin < bins + WF_LOSS_BINS; bin++) {
        if (bin->count == 0)
            continue;
        long column = x_of(self, bin->steps / bin->count) - LEFT;
        line->sums[column] += bin->losses;
        line->counts[column] += bin->count;
        self->least = fmin(self->least, bin->losses / bin->count);
        self->most = fmax(self->most, bin->losses / bin->count);
    }
}

/* Ticks stand `units` / `divisor` apart, which is 1, 2 or 5 times a power of ten. As a quotient of
 * whole numbers a tick's value prints with no stray digits. */
typedef struct spacing {
    double units, divisor;
} spacing;

static spacing spacing_for(double range) {
    static const double round_numbers[] = {1, 2, 5, 10};
    double exponent = floor(log10(range / MOST_TICKS));
    size_t i = 0;
    while (i + 1 < WF_COUNT(round_numbers) &&
           round_numbers[i] * pow(DECIMAL, exponent) * MOST_TICKS < range)
        i++;
    return (spacing){round_numbers[i] * pow(DECIMAL, fmax(exponent, 0)),
                     pow(DECIMAL, fmax(-exponent, 0))};
}

static void draw_tick(chart *self, long x, long y, const char *anchor, double value) {
    wf_text_printf(&self->svg, "<text x=\"%ld\" y=\"%ld\" dy=\"0.3em\" text-anchor=\"%s\">", x, y,
                   anchor);
    if (value == floor(value))
        wf_text_printf(&self->svg, "%.0f", value);
    else
        wf_text_json_number(&self->svg, value);
    wf_text_printf(&self->svg, "</text>\n");
}

static void draw_axes(chart *self) {
    const double least_range = 0.01 * fmax(self->most, 1);
    spacing losses = spacing_for(fmax(self->most - self->least, least_range));
    long first = lround(floor(self->least * losses.divisor / losses.units));
    long last = lround(floor(self->most * losses.divisor / losses.units)) + 1;
    self->least = (double)first * losses.units / losses.divisor;
    self->most = (double)last * losses.units / losses.divisor;
    for (long tick = first; tick <= last; tick++) {
        double loss = (double)tick * losses.units / losses.divisor;
        wf_text_printf(&self->svg, "<path d=\"M%d %ldH%d\" stroke=\"#ddd\"/>\n", LEFT,
                       y_of(self, loss), RIGHT);
        draw_tick(self, LEFT - GAP, y_of(self, loss), "end", loss);
    }
    int64_t stride = (int64_t)spacing_for((double)wf_max(self->last_step, MOST_TICKS)).units;
    for (int64_t step = 0; step <= self->last_step; step += stride)
        draw_tick(self, x_of(self, (double)step), BOTTOM + 2 * GAP, "middle", (double)step);
    wf_text_printf(&self->svg, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">step</text>\n",
                   (LEFT + RIGHT) / 2, BOTTOM + 2 * LINE);
    wf_text_printf(&self->svg, "<text x=\"%d\" y=\"%d\">loss, in nats</text>\n", LEFT, TOP - LINE);
}

static void draw_curve(chart *self, const curve *line, int legend_x) {
    wf_text points = {0};
    for (int column = 0; column < COLUMNS; column++) {
        if (line->counts[column] == 0)
            continue;
        long y = y_of(self, line->sums[column] / line->counts[column]);
        wf_text_printf(&points, "%d,%ld ", LEFT + column, y);
        if (line->dotted)
            wf_text_printf(&self->svg, "<circle cx=\"%d\" cy=\"%ld\" r=\"3\" fill=\"%s\"/>\n",
                           LEFT + column, y, line->colour);
    }
    if (points.length > 0)
        wf_text_printf(
            &self->svg,
            "<polyline points=\"%s\" fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\"/>\n"
            "<text x=\"%d\" y=\"%d\" fill=\"%s\">%s</text>\n",
            points.data, line->colour, legend_x, TOP - LINE, line->colour, line->label);
    self->svg.failed |= points.failed;
    wf_text_free(&points);
}

weft_status wf_run_chart_draw(const wf_losses *losses, int64_t last_step, const char *path) {
    chart self = {
        {{"training", "#0072b2"}, {"validation", "#d55e00", true}}, last_step, INFINITY, -INFINITY};
    for (int i = 0; i < WF_CURVES; i++)
        gather(&self, &self.curves[i], losses->bins[i]);
    if (self.least > self.most)
        return WEFT_OK;
    wf_text_printf(&self.svg,
                   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                   "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"13\">\n"
                   "<title>Loss by step</title>\n"
                   "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
                   WIDTH, HEIGHT, WIDTH, HEIGHT);
    draw_axes(&self);
    draw_curve(&self, &self.curves[WF_TRAINING_CURVE], RIGHT - 2 * LEGEND_ENTRY);
    draw_curve(&self, &self.curves[WF_VALIDATION_CURVE], RIGHT - LEGEND_ENTRY);
    wf_text_printf(&self.svg, "</svg>\n");
    weft_status status =
        self.svg.failed ? wf_fail_memory() : wf_file_replace(path, self.svg.data, self.svg.length);
    wf_text_free(&self.svg);
    return status;
}
