#include "cli/attendant.h"

#include "cli/console.h"
#include "core/text.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

static volatile sig_atomic_t stop;

static void on_signal(int number)
{
    stop = number;
}

/* A signal that is being ignored, as SIGHUP is under nohup, stays so. */
void attendant_catch_signals(bool on)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = on ? on_signal : SIG_DFL, .sa_flags = SA_RESTART},
                      NULL);
    }
}

PRINTF_LIKE(1, 2) static void tell(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    console_say("%s", line);
    sd_notifyf(0, "STATUS=%s", line);
}

/* Polls, since a signal that came just before a blocking read would go unnoticed until the next key. */
static bool read_byte(unsigned char *byte, struct error *err)
{
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 100) <= 0)
        if (!attendant_lets_go_on(&terminal_attendant, err))
            return false;
    return read(STDIN_FILENO, byte, 1) == 1 || error_set(err, "standard input ended before the sweep did");
}

static const char *hear(struct error *err)
{
    static char answer[64];
    size_t length = 0;
    for (unsigned char byte = ' '; byte != '\n';) {
        if (!read_byte(&byte, err))
            return NULL;
        if (length < sizeof answer - 1 && byte != '\n' && byte != '\r')
            answer[length++] = (char)byte;
    }
    answer[length] = '\0';
    return text_trim(answer);
}

const struct attendant terminal_attendant = {.tell = tell, .hear = hear, .stop = &stop};
