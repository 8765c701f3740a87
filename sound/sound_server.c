#include "sound/sound_server.h"

#include "core/memory.h"

#include <cjson/cJSON.h>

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
    return cJSON_IsNumber(number) ? number->valueint : -1;
}

int sound_server_source_index(void)
{
    cJSON *recordings = ask(LISTING("source-outputs"));
    const cJSON *recording;
    int index = -1;
    cJSON_ArrayForEach(recording, recordings)
    {
        const char *process = text_of(cJSON_GetObjectItem(recording, "properties"), "application.process.id");
        if (strtol(process, NULL, 10) == getpid())
            index = index_of(recording, "source");
    }
    cJSON_Delete(recordings);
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
    struct server_source source = {.index = -1};
    const int index = sound_server_source_index();
    cJSON *sources = index < 0 ? NULL : ask(LISTING("sources"));
    const cJSON *item;
    cJSON_ArrayForEach(item, sources)
    {
        if (index_of(item, "index") == index)
            source = describe(item);
    }
    cJSON_Delete(sources);
    return source;
}
