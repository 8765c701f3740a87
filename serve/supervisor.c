#include "serve/supervisor.h"

#include "core/clock.h"

#include <systemd/sd-daemon.h>

/* systemd recommends two. Feeding has to wait for a reading, so leave it more room. */
enum { FEEDS_PER_TIMEOUT = 4 };

void supervisor_beat(struct supervisor *supervisor)
{
    if (!supervisor->ready) {
        uint64_t timeout_us;
        if (sd_watchdog_enabled(false, &timeout_us) > 0)
            supervisor->feed_every_s = 1e-6 * (double)timeout_us / FEEDS_PER_TIMEOUT;
        supervisor->ready = true;
        sd_notify(false, "READY=1");
    }
    if (supervisor->feed_every_s > 0 && clock_now_s() - supervisor->fed_s >= supervisor->feed_every_s) {
        supervisor->fed_s = clock_now_s();
        sd_notify(false, "WATCHDOG=1");
    }
}

void supervisor_show(const struct health *health)
{
    char summary[1024];
    health_summarise(health, summary, sizeof summary);
    sd_notifyf(false, "STATUS=%s", summary);
}

void supervisor_take_leave(void)
{
    sd_notify(false, "STOPPING=1");
}
