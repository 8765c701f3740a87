#include "serve/page/page.h"

#include "core/memory.h"
#include "serve/output/address.h"
#include "serve/page/host_name.h"
#include "serve/page/view.h"

#include <errno.h>
#include <microhttpd.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 96, IDLE_TIMEOUT_S = 10, TIMER_ACCURACY_US = 1000 };

/* Defines name as the text of a file, which the assembler reads. make/serve.mk has the dependency. */
#define EMBED(name, file)                                                                                              \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"serve/page/assets/" file "\"\n.byte 0\n.popsection");          \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(page_html, "index.html");
EMBED(page_css, "page.css");
EMBED(page_js, "page.js");
EMBED(compass_js, "compass.js");
EMBED(drawing_js, "drawing.js");
EMBED(history_js, "history.js");
EMBED(link_js, "link.js");
EMBED(page_icon, "icon.svg");

static const char SCRIPT[] = "text/javascript; charset=utf-8";
static const struct asset {
    const char *path, *type, *text;
} ASSETS[] = {
    {"/", "text/html; charset=utf-8", page_html},
    {"/page.css", "text/css; charset=utf-8", page_css},
    {"/page.js", SCRIPT, page_js},
    {"/compass.js", SCRIPT, compass_js},
    {"/drawing.js", SCRIPT, drawing_js},
    {"/history.js", SCRIPT, history_js},
    {"/link.js", SCRIPT, link_js},
    {"/icon.svg", "image/svg+xml", page_icon},
};

struct live_page {
    struct output output;
    struct address address;
    const char *name;
    struct MHD_Daemon *daemon;
    int listening_fd;
    sd_event_source *arrivals, *activity, *timer;
    struct MHD_Connection *connections[MOST_CONNECTIONS]; /* oldest first */
    size_t connection_count;
    struct view view;
};

/* Connections. The library would stop accepting when they are all taken, even by ones that say nothing, and would spin
 * without descriptors. So they are accepted here, and a new one takes the place of the oldest. */

static int descriptor_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void forget_connection(struct live_page *page, const struct MHD_Connection *connection)
{
    size_t kept = 0;
    for (size_t i = 0; i < page->connection_count; i++)
        if (page->connections[i] != connection)
            page->connections[kept++] = page->connections[i];
    page->connection_count = kept;
}

/* The library then finds the connection ended, and closes it. */
static void end_oldest_connection(struct live_page *page)
{
    shutdown(descriptor_of(page->connections[0]), SHUT_RDWR);
    forget_connection(page, page->connections[0]);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **socket_context,
                          enum MHD_ConnectionNotificationCode code)
{
    (void)socket_context;
    struct live_page *page = context;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        forget_connection(page, connection);
        return;
    }
    if (page->connection_count == MOST_CONNECTIONS ||
        (page->connection_count && address_descriptors_run_low(descriptor_of(connection))))
        end_oldest_connection(page);
    page->connections[page->connection_count++] = connection;
}

static void accept_connections(struct live_page *page)
{
    for (int tries = 0; tries < MOST_CONNECTIONS; tries++) {
        struct endpoint peer = {.bytes = sizeof peer.socket_address};
        struct sockaddr *address = (struct sockaddr *)&peer.socket_address;
        const int fd = accept4(page->listening_fd, address, &peer.bytes, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0)
            MHD_add_connection(page->daemon, fd, address, peer.bytes); /* closes it if it fails */
        else if (errno == EMFILE && page->connection_count)
            end_oldest_connection(page);
        else if (errno != ECONNABORTED)
            return;
        MHD_run(page->daemon);
    }
}

/* Requests. */

/* Takes over the response, which is NULL if there was no memory for it. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned code, const char *type,
                               struct MHD_Response *response)
{
    const char *const headers[][2] = {
        {"Content-Type", type},
        {"Allow", "GET, HEAD"},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
    };
    if (!response)
        return MHD_NO;
    bool ready = true;
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        ready = ready && MHD_add_response_header(response, headers[i][0], headers[i][1]) == MHD_YES;
    const enum MHD_Result result = ready ? MHD_queue_response(connection, code, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

/* text must outlive the response. */
static struct MHD_Response *body_of(const char *text)
{
    const struct MHD_IoVec whole = {text, strlen(text)};
    return MHD_create_response_from_iovec(&whole, 1, NULL, NULL);
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned code, const char *reason)
{
    return respond(connection, code, "text/plain; charset=utf-8", body_of(reason));
}

/* Deletes the json, which is NULL if there was no memory for it. */
static enum MHD_Result respond_json(struct MHD_Connection *connection, bool available, cJSON *json)
{
    char *text = cJSON_PrintUnformatted(json);
    cJSON_Delete(json);
    if (!text)
        return MHD_NO;
    struct MHD_Response *response = MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY);
    cJSON_free(text);
    return respond(connection, available ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE, "application/json", response);
}

static enum MHD_Result route(const struct view *view, struct MHD_Connection *connection, const char *path)
{
    const bool wants_line = strcmp(path, "/latest") == 0;
    if (wants_line || strcmp(path, "/view") == 0)
        return view_is_fresh(view)
                   ? respond_json(connection, true, wants_line ? cJSON_CreateRaw(view->line.text) : view_now(view))
                   : refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "There is no recent line.\n");
    if (strcmp(path, "/health") == 0)
        return respond_json(connection, view_is_healthy(view), view_health(view));
    if (strcmp(path, "/track") == 0)
        return respond_json(connection, true, view_track(view));
    for (const struct asset *asset = ASSETS; asset < ASSETS + COUNT_OF(ASSETS); asset++)
        if (strcmp(path, asset->path) == 0)
            return respond(connection, MHD_HTTP_OK, asset->type, body_of(asset->text));
    return refuse(connection, MHD_HTTP_NOT_FOUND, "There are /, /latest and /health.\n");
}

/* Called after the headers, and again after the whole request. An answer to the first call ends the connection. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload, size_t *upload_bytes,
                                  void **request_context)
{
    (void)version, (void)upload;
    struct live_page *page = context;
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST);
    if (!host_name_is_ours(host, page->address.host, page->name))
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "pinna does not answer to this host name. Use the IP address, or set http-name.\n");
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "The page is read-only.\n");
    if (*request_context && !*upload_bytes)
        return route(&page->view, connection, path);
    *request_context = page;
    *upload_bytes = 0;
    return MHD_YES;
}

/* The library must be run on activity, and by the time that it then asks for. */
static int run_daemon(struct live_page *page)
{
    MHD_run(page->daemon);
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    if (MHD_get_timeout(page->daemon, &timeout_ms) == MHD_YES &&
        sd_event_source_set_time_relative(page->timer, 1000 * timeout_ms) >= 0)
        sd_event_source_set_enabled(page->timer, SD_EVENT_ONESHOT);
    return 0;
}

static int on_activity(sd_event_source *source, int fd, uint32_t events, void *context)
{
    (void)source, (void)fd, (void)events;
    return run_daemon(context);
}

/* Edge-triggered, so that a connection that cannot be accepted keeps nothing busy. It is tried again at each line. */
static int on_arrival(sd_event_source *source, int fd, uint32_t events, void *context)
{
    (void)source, (void)fd, (void)events;
    accept_connections(context);
    return run_daemon(context);
}

static int on_timer(sd_event_source *source, uint64_t time_us, void *context)
{
    (void)source, (void)time_us;
    return run_daemon(context);
}

static void publish(struct output *output, const struct reading *reading, const struct line *line)
{
    struct live_page *page = (struct live_page *)output;
    view_update(&page->view, reading, line);
    accept_connections(page);
    run_daemon(page);
}

static void close_page(struct output *output)
{
    struct live_page *page = (struct live_page *)output;
    sd_event_source_disable_unref(page->arrivals);
    sd_event_source_disable_unref(page->activity);
    sd_event_source_disable_unref(page->timer);
    if (page->daemon)
        MHD_stop_daemon(page->daemon);
    if (page->listening_fd >= 0)
        close(page->listening_fd);
}

static bool start_daemon(struct live_page *page, struct error *err)
{
    const int fd = page->listening_fd = address_listen(&page->address, err);
    if (fd < 0)
        return false;
    char name[ADDRESS_NAME_BYTES];
    address_of_socket(fd, name);
    page->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, on_request, page,
                                    MHD_OPTION_NOTIFY_CONNECTION, on_connection, page, MHD_OPTION_CONNECTION_TIMEOUT,
                                    IDLE_TIMEOUT_S, MHD_OPTION_END);
    if (!page->daemon)
        return error_set(err, "cannot serve HTTP on %s", name);
    condition_report(&page->output.condition, true, "http://%s/", name);
    return true;
}

static bool join_loop(struct live_page *page, sd_event *loop, struct error *err)
{
    const int fd = MHD_get_daemon_info(page->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    int result = sd_event_add_io(loop, &page->activity, fd, EPOLLIN, on_activity, page);
    if (result >= 0)
        result = sd_event_add_io(loop, &page->arrivals, page->listening_fd, EPOLLIN | EPOLLET, on_arrival, page);
    if (result >= 0)
        result = sd_event_add_time(loop, &page->timer, CLOCK_MONOTONIC, 0, TIMER_ACCURACY_US, on_timer, page);
    return result >= 0 || error_set(err, "cannot watch the HTTP socket: %s", strerror(-result));
}

struct output *page_open(const struct page_config *config, struct frame frame, sd_event *loop, struct health *health,
                         struct error *err)
{
    struct live_page *page =
        output_new(sizeof *page, (struct output){.publish = publish, close_page}, "page", health, err);
    if (!page)
        return NULL;
    page->listening_fd = -1;
    page->name = config->name;
    page->view.frame = frame;
    page->view.health = health;
    const bool ready = address_parse(&page->address, config->address, ADDRESS_PORT_REQUIRED, err) &&
                       start_daemon(page, err) && join_loop(page, loop, err);
    return output_if_ready(&page->output, ready);
}
