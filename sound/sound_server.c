#include "sound/sound_server.h"

#include "core/clock.h"
#include "core/memory.h"

#include <cjson/cJSON.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* PipeWire links a recording to its source a moment after it is prepared. */
enum { LINKING_TRIES = 5, LINKING_PAUSE_NS = 100000000 };
enum { WATCH_EVERY_S = 3 };

struct server_watch {
    int source_index;
    atomic_bool left;
    sem_t stop;
    pthread_t thread;
};

/* In other locales pactl writes decimal commas into its JSON. It inherits its thread's mask, which may block SIGTERM.
 */
#define LISTING(things) "LC_ALL=C timeout --foreground --signal=KILL 2 pactl --format=json list " things " 2>/dev/null"

static cJSON *ask(const char *command)
{
    FILE *answer = popen(command, "re"); /* NOLINT(cert-env33-c): the commands are constants */
    if (!answer)
        return NULL;
    char *text = NULL;
    size_t room_bytes = 0;
    cJSON *json = getdelim(&text, &room_bytes, '\0', answer) > 0 ? cJSON_Parse(text) : NULL;
    free(text);
    pclose(answer);
    return json;
}

static const char *text_of(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(object, key));
    return text ? text : "";
}

static int index_of(const cJSON *object, const char *key)
{
    const cJSON *number = cJSON_GetObjectItem(object, key);
    return cJSON_IsNumber(number) && number->valuedouble < INT_MAX ? number->valueint : -1;
}

static const char *process_of(const cJSON *object)
{
    return text_of(cJSON_GetObjectItem(object, "properties"), "application.process.id");
}

static const cJSON *find_index(const cJSON *list, long index)
{
    const cJSON *item = list ? list->child : NULL;
    while (item && index_of(item, "index") != index)
        item = item->next;
    return item;
}

struct own_recording {
    int source_index;
    char channel_map[1024];
};

/* PulseAudio names the process in the recording, and PipeWire only in the recording's client. */
static struct own_recording find_recording(void)
{
    cJSON *recordings = ask(LISTING("source-outputs")), *clients = NULL;
    struct own_recording own = {.source_index = -1};
    for (const cJSON *recording = recordings ? recordings->child : NULL; recording; recording = recording->next) {
        const char *process = process_of(recording);
        if (!*process) {
            clients = clients ? clients : ask(LISTING("clients"));
            process = process_of(find_index(clients, strtol(text_of(recording, "client"), NULL, 10)));
        }
        if (strtol(process, NULL, 10) == getpid()) {
            own.source_index = index_of(recording, "source");
            snprintf(own.channel_map, sizeof own.channel_map, "%s", text_of(recording, "channel_map"));
        }
    }
    cJSON_Delete(recordings);
    cJSON_Delete(clients);
    return own;
}

static struct server_source describe(const cJSON *item, const struct own_recording *own)
{
    const cJSON *properties = cJSON_GetObjectItem(item, "properties");
    struct server_source source = {.index = index_of(item, "index"), .channels = 1};
    snprintf(source.description, sizeof source.description, "%s", text_of(item, "description"));
    snprintf(source.card, sizeof source.card, "%s", text_of(properties, "alsa.card_name"));
    snprintf(source.components, sizeof source.components, "%s", text_of(properties, "alsa.components"));
    source.is_remixed = strcmp(text_of(item, "channel_map"), own->channel_map) != 0;
    for (const char *c = text_of(item, "channel_map"); *c; c++)
        source.channels += *c == ',';
    source.is_monitor = strcmp(text_of(properties, "device.class"), "monitor") == 0;
    return source;
}

struct server_source sound_server_source(void)
{
    struct own_recording own = find_recording();
    for (int tries = 0; own.source_index < 0 && tries < LINKING_TRIES; tries++) {
        nanosleep(&(struct timespec){.tv_nsec = LINKING_PAUSE_NS}, NULL);
        own = find_recording();
    }
    cJSON *sources = own.source_index < 0 ? NULL : ask(LISTING("sources"));
    const cJSON *item = find_index(sources, own.source_index);
    const struct server_source source = item ? describe(item, &own) : (struct server_source){.index = -1};
    cJSON_Delete(sources);
    return source;
}

bool sound_server_has_left(int index)
{
    const int now = find_recording().source_index;
    return now >= 0 && now != index;
}

static bool rest(struct server_watch *watch)
{
    struct timespec until = clock_date();
    until.tv_sec += WATCH_EVERY_S;
    return sem_timedwait(&watch->stop, &until) != 0;
}

static void *keep_watch(void *context)
{
    struct server_watch *watch = context;
    pthread_setname_np(pthread_self(), "pinna-pactl");
    while (!watch->left && rest(watch))
        watch->left = sound_server_has_left(watch->source_index);
    return NULL;
}

struct server_watch *server_watch_start(int index, struct error *err)
{
    struct server_watch *watch = NEW(struct server_watch, 1, err);
    if (!watch)
        return NULL;
    watch->source_index = index;
    sem_init(&watch->stop, 0, 0);
    errno = pthread_create(&watch->thread, NULL, keep_watch, watch);
    if (!errno)
        return watch;
    error_set_errno(err, "cannot start a thread");
    free(watch);
    return NULL;
}

bool server_watch_has_left(const struct server_watch *watch)
{
    return watch->left;
}

void server_watch_stop(struct server_watch *watch)
{
    if (!watch)
        return;
    sem_post(&watch->stop);
    pthread_join(watch->thread, NULL);
    free(watch);
}
