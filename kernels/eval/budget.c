#include "kernels/eval/budget.h"

#include <glib.h>
#include <string.h>

static int64_t budget;

void budget_set(int64_t bytes) { budget = bytes; }

/* The number after `label` in a file of the kernel's, or `otherwise`. */
static int64_t system_figure(const char *path, const char *label, int64_t unit, int64_t otherwise) {
  g_autofree char *text = NULL;
  const char *found = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
  if (!found) return otherwise;
  char *end = NULL;
  int64_t figure = g_ascii_strtoll(found + strlen(label), &end, 10);
  return end == found + strlen(label) ? otherwise : figure * unit;
}

/* Each cgroup from ours up to the root may have a limit. Page cache is not counted as used: it gives way. */
static int64_t cgroup_free(void) {
  int64_t least = INT64_MAX;
  g_autofree char *membership = NULL;
  const char *entry =
      g_file_get_contents("/proc/self/cgroup", &membership, NULL, NULL) ? strstr(membership, "0::/") : NULL;
  g_autofree char *group = entry ? g_strndup(entry + 3, strcspn(entry + 3, "\n")) : g_strdup("");
  for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
    *end = '\0';
    g_autofree char *limit = g_strconcat("/sys/fs/cgroup", group, "/memory.max", NULL);
    g_autofree char *usage = g_strconcat("/sys/fs/cgroup", group, "/memory.stat", NULL);
    int64_t left = system_figure(limit, "", 1, INT64_MAX) - system_figure(usage, "anon ", 1, 0);
    least = MIN(least, left);
  }
  int64_t version_1 = system_figure("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", 1, INT64_MAX) -
                      system_figure("/sys/fs/cgroup/memory/memory.stat", "total_rss ", 1, 0);
  return MIN(least, version_1);
}

int64_t budget_left(void) {
  int64_t left = budget - system_figure("/proc/self/status", "VmRSS:", 1024, 0);
  if (!budget) {
    int64_t machine = system_figure("/proc/meminfo", "MemAvailable:", 1024, INT64_MAX), group = cgroup_free();
    left = MIN(machine, group);
  }
  /* The rest is for the kernels' own scratch. */
  return MAX(left - left / 16, 1);
}
