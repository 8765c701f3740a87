#include "sound/sound_server.h"

#include "core/memory.h"

#include <cjson/cJSON.h>
#include <limits.h>

/* PipeWire links a recording to its source a moment after it is prepared. */
enum { LINKING_TRIES = 5, LINKING_PAUSE_NS = 100000000 };

const char *sound_server_behind(snd_pcm_t *handle)
{
    static const char *const servers[] = {"PulseAudio", "PipeWire"};
    snd_output_t *output;
    if (snd_output_buffer_open(&output) < 0)
        return NULL;
    snd_pcm_dump(handle, output);
    char *chain;
    const size_t bytes = snd_output_buffer_string(output, &chain);
    const char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(servers); i++)
        if (bytes && memmem(chain, bytes, servers[i], strlen(servers[i])))
            found = servers[i];
    snd_output_close(output);
    return found;
}

/* In other locales pactl writes decimal commas into its JSON. */
#define LISTING(things) "LC_ALL=C timeout 2 pactl --format=json list " things " 2>/dev/null"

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

/* PulseAudio names the process in the recording, and PipeWire only in the recording's client. */
int sound_server_source_index(void)
{
    cJSON *recordings = ask(LISTING("source-outputs")), *clients = NULL;
    int index = -1;
    for (const cJSON *recording = recordings ? recordings->child : NULL; recording; recording = recording->next) {
        const char *process = process_of(recording);
        if (!*process) {
            clients = clients ? clients : ask(LISTING("clients"));
            process = process_of(find_index(clients, strtol(text_of(recording, "client"), NULL, 10)));
        }
        if (strtol(process, NULL, 10) == getpid())
            index = index_of(recording, "source");
    }
    cJSON_Delete(recordings);
    cJSON_Delete(clients);
    return index;
}

static struct server_source describe(const cJSON *item)
{
    struct server_source source = {.index = index_of(item, "index"), .channels = 1};
    snprintf(source.description, sizeof source.description, "%s", text_of(item, "description"));
    for (const char *c = text_of(item, "channel_map"); *c; c++)
        source.channels += *c == ',';
    source.is_monitor = strcmp(text_of(cJSON_GetObjectItem(item, "properties"), "device.class"), "monitor") == 0;
    return source;
}

struct server_source sound_server_source(void)
{
    int index = sound_server_source_index();
    for (int tries = 0; index < 0 && tries < LINKING_TRIES; tries++) {
        nanosleep(&(struct timespec){.tv_nsec = LINKING_PAUSE_NS}, NULL);
        index = sound_server_source_index();
    }
    cJSON *sources = index < 0 ? NULL : ask(LISTING("sources"));
    const cJSON *item = find_index(sources, index);
    const struct server_source source = item ? describe(item) : (struct server_source){.index = -1};
    cJSON_Delete(sources);
    return source;
}
