#include "serve/output/outputs.h"

#include "serve/output/address.h"
#include "serve/output/listener.h"
#include "serve/output/stream.h"
#include "serve/output/udp.h"

#include <string.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

static bool well_written(const char *text, int usual_port, struct error *err)
{
    struct address address;
    return !text || address_parse(&address, text, usual_port, err);
}

bool outputs_check(const struct outputs_config *config, struct error *err)
{
    for (size_t i = 0; i < LIMIT_ADDRESSES; i++) {
        const char *port = config->listen[i] && address_is_path(config->listen[i]) ? NULL : config->listen[i];
        if (!well_written(port, ADDRESS_PORT_REQUIRED, err) ||
            !well_written(config->udp[i], ADDRESS_PORT_REQUIRED, err))
            return false;
    }
    return well_written(config->page.address, ADDRESS_PORT_REQUIRED, err) && well_written(config->mqtt.broker, 0, err);
}

static bool add(struct outputs *outputs, struct output *output)
{
    if (output) {
        output->next = outputs->first;
        outputs->first = output;
    }
    return output;
}

static bool adopt_sockets(struct outputs *outputs, struct health *health, struct error *err)
{
    const int count = sd_listen_fds(false);
    if (count < 0)
        return error_set(err, "cannot take over the service manager's sockets: %s", strerror(-count));
    for (int i = 0; i < count; i++)
        if (!add(outputs, listener_adopt(SD_LISTEN_FDS_START + i, health, err)))
            return false;
    return true;
}

static bool open_network(struct outputs *outputs, const struct outputs_config *config, struct health *health,
                         struct error *err)
{
    for (size_t i = 0; i < LIMIT_ADDRESSES; i++)
        if ((config->listen[i] && !add(outputs, listener_open(config->listen[i], health, err))) ||
            (config->udp[i] && !add(outputs, udp_open(config->udp[i], health, err))))
            return false;
    return !config->mqtt.broker || add(outputs, mqtt_open(&config->mqtt, health, err));
}

bool outputs_open(struct outputs *outputs, const struct outputs_config *config, sd_event *loop, struct health *health,
                  struct error *err)
{
    outputs->frame = config->frame;
    if (!adopt_sockets(outputs, health, err) || !open_network(outputs, config, health, err))
        return false;
    const bool printing =
        config->stdout_use == STDOUT_ALWAYS || (config->stdout_use == STDOUT_IF_ALONE && !outputs->first);
    return (!printing || add(outputs, stream_open(STDOUT_FILENO, health, err))) &&
           (!config->page.address || add(outputs, page_open(&config->page, config->frame, loop, health, err))) &&
           (outputs->first || error_set(err, "standard output is switched off, and no other output is named"));
}

int outputs_publish(struct outputs *outputs, const struct reading *reading)
{
    struct line line;
    if (!reading_to_line(reading, outputs->frame, &line))
        return 0; /* the gap in seq tells the clients */
    bool any_left = false;
    for (struct output *output = outputs->first; output; output = output->next) {
        output->publish(output, reading, &line);
        any_left = any_left || !output->ended_by;
    }
    return any_left || !outputs->first ? 0 : outputs->first->ended_by;
}

void outputs_close(struct outputs *outputs)
{
    for (struct output *output; (output = outputs->first);) {
        outputs->first = output->next;
        output->destroy(output);
    }
}
