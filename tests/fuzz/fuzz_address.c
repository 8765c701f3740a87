/* Addresses come from the user, and from the network in a request's Host header. */
#include "serve/output/address.h"
#include "serve/page/host_name.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    assert(text);
    struct address address;
    struct error err;
    const bool parsed = address_parse(&address, text, 80, &err);
    assert(!parsed || (*address.host && address.port >= 0 && address.port <= 65535));
    assert(parsed || !host_name_is_ours(text, "pi", NULL));
    free(text);
    return 0;
}
