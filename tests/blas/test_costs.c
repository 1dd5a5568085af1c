/* The choice between host and device, with made-up times in place of a clock. */
#include <stddef.h>

#include <cmocka.h>

#include "blas/cblas/costs.h"

enum {
    CORES = 16
};

static const double host_per_work = 4e-12;
static const wf_costs gpu = {.latency = 30e-6, .per_byte = 1e-10, .per_work = 5e-14};

static wf_workload product(double m, double n, double k) {
    return (wf_workload){m * n * k, 4 * (m * k + k * n + m * n), 1};
}

static wf_history timed(void) {
    wf_history history = {0};
    wf_workload load = product(1000, 1000, 1000);
    wf_note_host_time(&history, load, load.work * host_per_work);
    wf_note_host_time(&history, load, load.work * host_per_work * 50); /* on a busy machine */
    return history;
}

static void the_device_gets_what_repays_its_transfers(void **state) {
    (void)state;
    wf_history history = timed();
    assert_false(wf_device_is_faster(&history, product(300, 300, 300), CORES, &gpu));
    assert_true(wf_device_is_faster(&history, product(1024, 1024, 1024), CORES, &gpu));
    assert_false(wf_device_is_faster(&history, product(8192, 8192, 64), CORES, &gpu));
    wf_costs slow_bus = gpu, slow_kernels = gpu;
    slow_bus.per_byte *= 10;
    slow_kernels.per_work = host_per_work;
    assert_false(wf_device_is_faster(&history, product(1024, 1024, 1024), CORES, &slow_bus));
    assert_false(wf_device_is_faster(&history, product(8192, 8192, 8192), CORES, &slow_kernels));
}

static void a_device_that_disappoints_is_left_and_later_tried_again(void **state) {
    (void)state;
    wf_history history = timed();
    wf_workload load = product(2048, 2048, 2048);
    wf_note_device_time(&history, load, &gpu, 4 * load.work * host_per_work);
    int declined = 0;
    while (declined < 1000 && !wf_device_is_faster(&history, load, CORES, &gpu))
        declined++;
    assert_int_in_range(declined, 50, 999);
}

static void no_device_opens_until_it_could_have_paid(void **state) {
    (void)state;
    wf_history history = timed(), unknown = {0};
    _Atomic double forgone = 0;
    for (int i = 0; i < 100000; i++)
        assert_false(wf_is_worth_opening(&forgone, &history, product(8192, 8192, 8), CORES));
    int calls = 1;
    while (calls < 100 &&
           !wf_is_worth_opening(&forgone, &history, product(4096, 4096, 4096), CORES))
        calls++;
    assert_int_equal(calls, 8); /* of 0.27 s each */
    forgone = 0;
    assert_true(wf_is_worth_opening(&forgone, &unknown, product(16384, 16384, 16384), CORES));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_device_gets_what_repays_its_transfers),
        cmocka_unit_test(a_device_that_disappoints_is_left_and_later_tried_again),
        cmocka_unit_test(no_device_opens_until_it_could_have_paid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
