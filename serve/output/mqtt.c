/* libmosquitto's own thread gives up when the first connection fails and queues without bound for a broker that has
 * stalled. So one worker owns the client, and uses the blocking calls. */
#include "serve/output/mqtt.h"

#include "core/clock.h"
#include "core/random.h"
#include "serve/output/address.h"

#include <inttypes.h>
#include <mosquitto.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    PLAIN_PORT = 1883,
    TLS_PORT = 8883,
    KEEPALIVE_S = 10, /* the broker publishes the will after one and a half of these without a word */
    RETRY_MS = 1000,
    LOOP_MS = 250,
    TOPIC_BYTES = 256,
    PASSWORD_BYTES = 4096,
    AT_MOST_ONCE = 0,
};

static const char OFFLINE[] = "offline";

struct mqtt {
    struct output output;
    struct address broker;
    char lines_topic[TOPIC_BYTES], status_topic[TOPIC_BYTES];
    struct mosquitto *client;
    /* Of the present attempt: */
    bool accepted;
    const char *status;  /* the last one published */
    struct error reason; /* the first complaint, which says more than the code that follows it */
};

static void on_connect(struct mosquitto *client, void *context, int refusal)
{
    (void)client;
    struct mqtt *mqtt = context;
    mqtt->accepted = !refusal;
    if (refusal)
        error_set(&mqtt->reason, "%s", mosquitto_connack_string(refusal));
    else
        condition_report(&mqtt->output.condition, true, "connected to port %d of %s", mqtt->broker.port,
                         mqtt->broker.host);
}

static void on_log(struct mosquitto *client, void *context, int level, const char *text)
{
    (void)client;
    struct mqtt *mqtt = context;
    if (level == MOSQ_LOG_ERR && !*mqtt->reason.message)
        error_set(&mqtt->reason, "%s", text);
}

static int publish_status(struct mqtt *mqtt, const char *status)
{
    if (mqtt->status == status)
        return MOSQ_ERR_SUCCESS;
    mqtt->status = status;
    return mosquitto_publish(mqtt->client, NULL, mqtt->status_topic, (int)strlen(status), status, AT_MOST_ONCE, true);
}

static int forward(struct mqtt *mqtt, const struct line *line)
{
    if (!mqtt->accepted || mosquitto_want_write(mqtt->client))
        return MOSQ_ERR_SUCCESS;
    const bool able = line->status != ESTIMATE_NO_MIC && line->status != ESTIMATE_NO_MODEL;
    const int failure = publish_status(mqtt, able ? "online" : estimate_status_name(line->status));
    return failure ? failure
                   : mosquitto_publish(mqtt->client, NULL, mqtt->lines_topic, (int)line->bytes - 1, line->text,
                                       AT_MOST_ONCE, false);
}

/* Returns libmosquitto's code for what ended the connection, or 0 if the service did. */
static int converse(struct mqtt *mqtt)
{
    int failure = mosquitto_connect(mqtt->client, mqtt->broker.host, mqtt->broker.port, KEEPALIVE_S);
    if (!failure)
        mailbox_empty(&mqtt->output.worker.inbox);
    while (!failure && worker_await(&mqtt->output.worker, mosquitto_socket(mqtt->client), LOOP_MS)) {
        failure = mosquitto_loop(mqtt->client, 0, 1);
        for (struct line line; !failure && mailbox_take(&mqtt->output.worker.inbox, &line);)
            failure = forward(mqtt, &line);
    }
    return failure;
}

static const char *explain(const struct mqtt *mqtt, int failure)
{
    if (*mqtt->reason.message)
        return mqtt->reason.message;
    return failure == MOSQ_ERR_KEEPALIVE ? "the broker does not answer" : mosquitto_strerror(failure);
}

static void run(void *context)
{
    struct mqtt *mqtt = context;
    do {
        mqtt->accepted = false;
        mqtt->status = NULL;
        *mqtt->reason.message = '\0';
        const int failure = converse(mqtt);
        const char *reason = explain(mqtt, failure);
        if (failure && worker_rest(&mqtt->output.worker, 0))
            condition_report(&mqtt->output.condition, false,
                             "port %d of %s: %s; check that the broker runs, and the mqtt settings", mqtt->broker.port,
                             mqtt->broker.host, reason);
    } while (worker_rest(&mqtt->output.worker, RETRY_MS));
    /* An orderly goodbye cancels the will, so it is said only after the status. */
    if (mqtt->accepted && publish_status(mqtt, OFFLINE) == MOSQ_ERR_SUCCESS)
        mosquitto_disconnect(mqtt->client);
}

static bool checked(int failure, const char *what, struct error *err)
{
    return !failure || error_set(err, "MQTT %s: %s", what, mosquitto_strerror(failure));
}

static bool name_topics(struct mqtt *mqtt, const char *topic, struct error *err)
{
    const int bytes = snprintf(mqtt->lines_topic, TOPIC_BYTES, "%s/azimuth", topic);
    snprintf(mqtt->status_topic, TOPIC_BYTES, "%s/status", topic);
    if (bytes >= TOPIC_BYTES || mosquitto_pub_topic_check(topic) != MOSQ_ERR_SUCCESS)
        return error_set(err, "the MQTT topic is '%.300s'; it must be short and hold neither + nor #", topic);
    return true;
}

static bool read_password(const char *path, char password[PASSWORD_BYTES], struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set_errno(err, "%s", path);
    if (fgets(password, PASSWORD_BYTES, file))
        password[strcspn(password, "\r\n")] = '\0';
    fclose(file);
    return *password || error_set(err, "%s: the first line must hold the MQTT password", path);
}

static bool set_login(struct mqtt *mqtt, const struct mqtt_config *config, struct error *err)
{
    char password[PASSWORD_BYTES] = "";
    if (!config->user)
        return !config->password_path || error_set(err, "an MQTT password needs a user");
    return (!config->password_path || read_password(config->password_path, password, err)) &&
           checked(mosquitto_username_pw_set(mqtt->client, config->user, *password ? password : NULL), "user", err);
}

/* The option alone should do, but libmosquitto 2.0.11 then refuses to connect a second time. */
static bool trust_the_system(struct mqtt *mqtt, struct error *err)
{
    return checked(mosquitto_int_option(mqtt->client, MOSQ_OPT_TLS_USE_OS_CERTS, 1), "TLS", err) &&
           checked(mosquitto_tls_set(mqtt->client, NULL, "/etc/ssl/certs", NULL, NULL, NULL), "TLS", err);
}

static bool set_tls(struct mqtt *mqtt, const struct mqtt_config *config, struct error *err)
{
    if (!config->ca_path)
        return !config->tls || trust_the_system(mqtt, err);
    if (access(config->ca_path, R_OK) != 0)
        return error_set_errno(err, "%s", config->ca_path);
    return checked(mosquitto_tls_set(mqtt->client, config->ca_path, NULL, NULL, NULL, NULL), "TLS", err);
}

/* The id stays the same across connections: the broker then drops the old one at once, and its will cannot arrive
 * after the new one's status. It differs between processes, as two Pis often have the same host name. */
static bool create_client(struct mqtt *mqtt, struct error *err)
{
    struct random random = {(uint64_t)clock_date().tv_nsec ^ (uint64_t)getpid() << 40};
    char id[24];
    snprintf(id, sizeof id, "pinna%016" PRIx64, random_bits(&random));
    mqtt->client = mosquitto_new(id, true, mqtt);
    if (!mqtt->client)
        return error_set_errno(err, "cannot make an MQTT client");
    mosquitto_connect_callback_set(mqtt->client, on_connect);
    mosquitto_log_callback_set(mqtt->client, on_log);
    mosquitto_int_option(mqtt->client, MOSQ_OPT_TCP_NODELAY, 1);
    return checked(
        mosquitto_will_set(mqtt->client, mqtt->status_topic, (int)strlen(OFFLINE), OFFLINE, AT_MOST_ONCE, true),
        "topic", err);
}

static void close_client(struct output *output)
{
    mosquitto_destroy(((struct mqtt *)output)->client);
    mosquitto_lib_cleanup();
}

struct output *mqtt_open(const struct mqtt_config *config, struct health *health, struct error *err)
{
    struct mqtt *mqtt =
        output_new(sizeof *mqtt, (struct output){.publish = output_post, close_client}, "mqtt", health, err);
    if (!mqtt)
        return NULL;
    mosquitto_lib_init();
    const struct worker_job job = {"pinna-mqtt", run, mqtt, sizeof(struct line)};
    const int usual_port = config->tls || config->ca_path ? TLS_PORT : PLAIN_PORT;
    const bool ready = address_parse(&mqtt->broker, config->broker, usual_port, err) &&
                       name_topics(mqtt, config->topic, err) && create_client(mqtt, err) &&
                       set_login(mqtt, config, err) && set_tls(mqtt, config, err) &&
                       worker_start(&mqtt->output.worker, job, err);
    return output_if_ready(&mqtt->output, ready);
}
