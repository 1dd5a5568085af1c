/* Which root certificates a download trusts, on systems that the test makes up. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <stdlib.h>

#include "io/hub/settings.h"
#include "io/os/file.h"
#include "support/support.h"

static void the_users_come_first_and_then_the_systems(void **state) {
    (void)state;
    const char *store = "fedora/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem";
    assert_ok(wf_folder_create("fedora/etc/pki/ca-trust/extracted/pem"));
    assert_ok(wf_file_replace(store, "", 0));
    wf_arena arena = {0};
    unsetenv("SSL_CERT_FILE");
    assert_string_equal(wf_root_certificates("fedora", &arena), store);
    assert_null(wf_root_certificates("bare", &arena));
    setenv("SSL_CERT_FILE", "mine.pem", true);
    assert_string_equal(wf_root_certificates("fedora", &arena), "mine.pem");
    wf_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_users_come_first_and_then_the_systems)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
