#include "serve/page/host_name.h"

#include "core/memory.h"
#include "serve/output/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/utsname.h>

enum { HTTP_PORT = 80 };

bool host_name_is_ours(const char *header, const char *listening_name, const char *other_name)
{
    if (!header)
        return true;
    struct address asked;
    struct error err;
    struct utsname machine;
    if (!address_parse(&asked, header, HTTP_PORT, &err) || uname(&machine) != 0)
        return false;
    struct in6_addr number;
    if (inet_pton(AF_INET, asked.host, &number) == 1 || inet_pton(AF_INET6, asked.host, &number) == 1)
        return true;
    char local_name[sizeof machine.nodename + sizeof ".local"];
    snprintf(local_name, sizeof local_name, "%.*s.local", (int)strcspn(machine.nodename, "."), machine.nodename);
    const char *const names[] = {"localhost", machine.nodename, local_name, listening_name, other_name};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && strcasecmp(asked.host, names[i]) == 0)
            return true;
    return false;
}
