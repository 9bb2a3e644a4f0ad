#include "harness/fuzz/child.h"

#include "support/clock.h"
#include "support/progress.h"

#include <glib-unix.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { CHUNK = 1 << 16, LONGEST_LINE = 1 << 26, KEPT_COMPLAINTS = 600 };
enum { TICK_MILLISECONDS = 20, GRACE_TICKS = 100 };

struct child {
  GPid pid;
  int in, out, err; /* -1 once closed */
  GString *said, *complaints;
};

static GHashTable *running; /* the process numbers of the commands that have not been stopped */

static void detach(void *unused) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}

child *child_start(char **words, GError **error) {
  child c = {};
  (void)signal(SIGPIPE, SIG_IGN);
  /* Orphans of the group come to us, so that we can wait until they are gone. */
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (!g_spawn_async_with_pipes(nullptr, words, nullptr, G_SPAWN_DO_NOT_REAP_CHILD, detach, nullptr, &c.pid,
                                &c.in, &c.out, &c.err, error))
    return nullptr;
  if (!running) running = g_hash_table_new(nullptr, nullptr);
  g_hash_table_add(running, GINT_TO_POINTER(c.pid));
  g_unix_set_fd_nonblocking(c.in, TRUE, nullptr);
  c.said = g_string_new(nullptr), c.complaints = g_string_new(nullptr);
  return g_memdup2(&c, sizeof c);
}

static void shut(int *fd) {
  if (*fd >= 0) close(*fd);
  *fd = -1;
}

/* Leaves it unreaped, so that its number cannot be given to another group. */
static bool has_ended(const child *c, siginfo_t *how) {
  *how = (siginfo_t){};
  return waitid(P_PID, (id_t)c->pid, how, WEXITED | WNOHANG | WNOWAIT) == 0 && how->si_pid;
}

/* What left a command's group, as `timeout` and `setsid` do, is our child once its parent is gone. Returns
 * whether there was any. */
static bool kill_orphans(void) {
  g_autoptr(GDir) processes = g_dir_open("/proc", 0, nullptr);
  bool any = false;
  for (const char *name = nullptr; processes && (name = g_dir_read_name(processes));) {
    GPid pid = (GPid)g_ascii_strtoll(name, nullptr, 10);
    siginfo_t how;
    bool is_ours = pid > 0 && waitid(P_PID, (id_t)pid, &how, WEXITED | WNOHANG | WNOWAIT) == 0;
    if (!is_ours || g_hash_table_contains(running, GINT_TO_POINTER(pid)) || kill(pid, SIGKILL) != 0) continue;
    waitpid(pid, nullptr, 0);
    any = true;
  }
  return any;
}

void child_stop(child *c) {
  if (!c) return;
  siginfo_t how;
  shut(&c->in);
  for (int i = 0; i < GRACE_TICKS && !has_ended(c, &how); i++) g_usleep(1000);
  kill(-c->pid, SIGKILL);
  while (waitpid(-c->pid, nullptr, 0) > 0 || errno == EINTR) continue;
  g_hash_table_remove(running, GINT_TO_POINTER(c->pid));
  while (kill_orphans()) continue;
  shut(&c->out), shut(&c->err);
  g_string_free(c->said, TRUE), g_string_free(c->complaints, TRUE);
  g_free(c);
}

static void drain(int *fd, GString *into) {
  char chunk[CHUNK];
  ssize_t got = read(*fd, chunk, sizeof chunk);
  if (got > 0) g_string_append_len(into, chunk, got);
  if (got == 0) shut(fd);
}

/* Returns whether there was anything to read on its output. */
static bool exchange(child *c, const char **unsent) {
  struct pollfd fds[] = {{c->out, POLLIN}, {c->err, POLLIN}, {**unsent ? c->in : -1, POLLOUT}};
  if (poll(fds, G_N_ELEMENTS(fds), c->out < 0 ? 1 : TICK_MILLISECONDS) <= 0) return false;
  if (fds[0].revents) drain(&c->out, c->said);
  if (fds[1].revents) drain(&c->err, c->complaints);
  if (c->complaints->len > KEPT_COMPLAINTS)
    g_string_erase(c->complaints, 0, (gssize)c->complaints->len - KEPT_COMPLAINTS);
  ssize_t sent = fds[2].revents ? write(c->in, *unsent, strlen(*unsent)) : 0;
  if (sent < 0 && errno == EPIPE) shut(&c->in);
  *unsent += MAX(sent, 0);
  return fds[0].revents;
}

static reason_kind tell(child *c, reason_kind what, char **text, char *message) {
  const char *complaints = g_strstrip(c->complaints->str), *last = strrchr(complaints, '\n');
  *text = g_strconcat(message, *complaints ? ", after saying: " : "", last ? last + 1 : complaints, nullptr);
  g_free(message);
  return what;
}

reason_kind child_ask(child *c, const char *request, double seconds, bool heartbeats, char **text) {
  g_autofree char *line = g_strconcat(request ? request : "", request ? "\n" : "", nullptr);
  double started = clock_seconds();
  const char *unsent = line;
  siginfo_t how;
  g_string_truncate(c->complaints, 0);
  for (size_t scanned = 0; !interrupted;) {
    bool ended = has_ended(c, &how), spoke = exchange(c, &unsent);
    size_t blank = strspn(c->said->str, "\r\n");
    if (blank && heartbeats) started = clock_seconds();
    g_string_erase(c->said, 0, (gssize)blank);
    const char *end = memchr(c->said->str + scanned, '\n', c->said->len - scanned);
    scanned = c->said->len;
    if (end) {
      *text = g_strndup(c->said->str, (size_t)(end - c->said->str));
      bool alone = end + strspn(end, "\r\n") == c->said->str + c->said->len;
      g_string_truncate(c->said, 0);
      if (alone) return REASON_NONE;
      g_autofree char *first = *text;
      return tell(c, REASON_NONSENSE, text, g_strdup_printf("more than one line: %.80s", first));
    }
    if (scanned > LONGEST_LINE) return tell(c, REASON_NONSENSE, text, g_strdup("a line without end"));
    if (ended && !spoke)
      return tell(c, REASON_CRASH, text,
                  how.si_code == CLD_EXITED ? g_strdup_printf(" with exit code %d", how.si_status)
                                            : g_strdup_printf(": %s", g_strsignal(how.si_status)));
    if (clock_seconds() - started > seconds) return tell(c, REASON_HANG, text, g_strdup(""));
  }
  return REASON_INTERRUPTED;
}
