#include "core/memory.h"
#include "core/random.h"
#include "serve/output/address.h"
#include "serve/page/host_name.h"
#include "tests/check.h"

#include <sys/utsname.h>

static void addresses_are_read_as_users_write_them(void **state)
{
    static const struct {
        const char *text, *host;
        int port;
    } cases[] = {{"7466", "127.0.0.1", 7466},   {":80", "127.0.0.1", 80},      {"0.0.0.0:0", "0.0.0.0", 0},
                 {"robot:09", "robot", 9},      {"[::1]:65535", "::1", 65535}, {"[fe80::1%eth0]", "fe80::1%eth0", 1883},
                 {"10.0.0.2", "10.0.0.2", 1883}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address address;
        struct error err;
        assert_ok(address_parse(&address, cases[i].text, 1883, &err), &err);
        assert_string_equal(address.host, cases[i].host);
        assert_int_equal(address.port, cases[i].port);
    }
}

static void mistakes_are_named(void **state)
{
    static const char *const shapeless[] = {"",    ":",    "pi:",     "pi:-1",     "pi:http",
                                            "::1", "[::1", "[::1]80", "mqtt://pi", "pi 80"};
    struct address address;
    struct error err;
    for (size_t i = 0; i < COUNT_OF(shapeless); i++)
        assert_refused(address_parse(&address, shapeless[i], 1883, &err), &err, "is not an address");
    assert_refused(address_parse(&address, "pi", ADDRESS_PORT_REQUIRED, &err), &err, "has no port");
    assert_refused(address_parse(&address, "pi:65536", 1883, &err), &err, "above 65535");
    assert_refused(address_parse(&address, "99999999999999999999999", 1883, &err), &err, "above 65535");
}

static void whatever_is_accepted_has_a_host_and_a_port(void **state)
{
    static const char alphabet[] = "[]::..0199az/ ";
    struct random random = {1};
    size_t accepted = 0;
    for (int round = 0; round < 20000; round++) {
        char text[12] = "";
        for (size_t i = 0, length = random_bits(&random) % sizeof text; i < length; i++)
            text[i] = alphabet[random_bits(&random) % (sizeof alphabet - 1)];
        struct address address;
        struct error err;
        if (address_parse(&address, text, 80, &err)) {
            assert_true(*address.host && address.port >= 0 && address.port <= 65535);
            accepted++;
        }
    }
    assert_true(accepted > 1000);
}

static void only_names_that_no_stranger_controls_are_ours(void **state)
{
    struct utsname machine;
    assert_int_equal(uname(&machine), 0);
    const char *const ours[] = {NULL,          "127.0.0.1:80", "192.168.1.7", "[::1]:8080",
                                "LocalHost:1", "pi.lab:80",    "Ear.Lab",     machine.nodename};
    const char *const foreign[] = {
        "", "site.example", "localhost.site.example", "127.0.0.1.site.example:80", "pi.lab.example", "xpi.lab"};
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        assert_that(host_name_is_ours(ours[i], "pi.lab", "ear.lab"), "name %zu is refused", i);
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        assert_that(!host_name_is_ours(foreign[i], "pi.lab", NULL), "%s is accepted", foreign[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_read_as_users_write_them),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(whatever_is_accepted_has_a_host_and_a_port),
        cmocka_unit_test(only_names_that_no_stranger_controls_are_ours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
