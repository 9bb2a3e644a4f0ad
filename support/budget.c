#include "support/budget.h"

#include "support/error.h"
#include "support/parallel.h"

#include <string.h>
#include <sys/resource.h>

static int64_t budget;

void budget_set(int64_t bytes) { budget = bytes; }

/* The number after `label` in a file of the kernel's, or `otherwise`. */
static int64_t system_figure(const char *path, const char *label, int64_t unit, int64_t otherwise) {
  g_autofree char *text = nullptr;
  const char *found = g_file_get_contents(path, &text, nullptr, nullptr) ? strstr(text, label) : nullptr;
  if (!found) return otherwise;
  char *end = nullptr;
  int64_t figure = g_ascii_strtoll(found + strlen(label), &end, 10);
  return end == found + strlen(label) ? otherwise : figure * unit;
}

/* Each cgroup from ours up to the root may have a limit. Page cache is not counted as used: it gives way. */
static int64_t cgroup_free(void) {
  int64_t least = INT64_MAX;
  g_autofree char *membership = nullptr;
  const char *entry = g_file_get_contents("/proc/self/cgroup", &membership, nullptr, nullptr)
                          ? strstr(membership, "0::/")
                          : nullptr;
  g_autofree char *group = entry ? g_strndup(entry + 3, strcspn(entry + 3, "\n")) : g_strdup("");
  for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
    *end = '\0';
    g_autofree char *limit = g_strconcat("/sys/fs/cgroup", group, "/memory.max", nullptr);
    g_autofree char *usage = g_strconcat("/sys/fs/cgroup", group, "/memory.stat", nullptr);
    int64_t left = system_figure(limit, "", 1, INT64_MAX) - system_figure(usage, "anon ", 1, 0);
    least = MIN(least, left);
  }
  int64_t version_1 = system_figure("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", 1, INT64_MAX) -
                      system_figure("/sys/fs/cgroup/memory/memory.stat", "total_rss ", 1, 0);
  return MIN(least, version_1);
}

/* What `ulimit -v` and `ulimit -d` leave. Each thread reserves address space that it may never touch. */
static int64_t limits_free(void) {
  const int64_t reserved = (int64_t)parallel_jobs() * (200 << 20);
  struct rlimit space, data;
  getrlimit(RLIMIT_AS, &space), getrlimit(RLIMIT_DATA, &data);
  if (space.rlim_cur == RLIM_INFINITY && data.rlim_cur == RLIM_INFINITY) return INT64_MAX;
  int64_t left =
      MIN((int64_t)MIN(space.rlim_cur, INT64_MAX) - system_figure("/proc/self/status", "VmSize:", 1024, 0),
          (int64_t)MIN(data.rlim_cur, INT64_MAX) - system_figure("/proc/self/status", "VmData:", 1024, 0));
  return MAX(left - reserved, left / 2);
}

int64_t budget_left(void) {
  int64_t left = budget - system_figure("/proc/self/status", "VmRSS:", 1024, 0);
  if (!budget) {
    int64_t machine = system_figure("/proc/meminfo", "MemAvailable:", 1024, INT64_MAX), group = cgroup_free();
    left = MIN(machine, group);
  }
  int64_t allowed = limits_free();
  left = MIN(left, allowed);
  /* The rest is for the kernels' own scratch. */
  return MAX(left - left / 16, 1);
}

bool budget_allows(double bytes, const char *what, GError **error) {
  /* Asking the system takes longer than a small job does. */
  const double worth_asking = 1 << 25;
  int64_t left = bytes < worth_asking ? INT64_MAX : budget_left();
  return bytes <= (double)left || budget_refuse(bytes, left, what, error);
}

bool budget_refuse(double bytes, int64_t left, const char *what, GError **error) {
  g_autofree char *needed = g_format_size((guint64)MIN(bytes, 1e19)), *spare = g_format_size((guint64)left);
  return refuse(error, "%s needs about %s of memory, and %s is left (see --memory)", what, needed, spare);
}
