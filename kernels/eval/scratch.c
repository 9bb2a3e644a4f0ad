#include "kernels/eval/scratch.h"

#include "support/error.h"

#include <pthread.h>
#include <sys/mman.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static mapping kept;

static bool adopt(mapping *m, void *pages, size_t bytes, GError **error) {
  if (pages == MAP_FAILED)
    return refuse(error, "the system will not give %.1f GB of memory", (double)bytes / 1e9);
  madvise(pages, bytes, MADV_HUGEPAGE);
  *m = (mapping){pages, bytes};
  return true;
}

bool mapping_new(mapping *m, size_t bytes, GError **error) {
  bytes = MAX(bytes, 1);
  return adopt(m, mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), bytes,
               error);
}

void mapping_clear(mapping *m) {
  if (m->cells) munmap(m->cells, m->bytes);
  *m = (mapping){};
}

static void exchange_with_kept(mapping *m) {
  pthread_mutex_lock(&lock);
  mapping other = kept;
  kept = *m, *m = other;
  pthread_mutex_unlock(&lock);
}

bool scratch_take(mapping *m, size_t bytes, GError **error) {
  *m = (mapping){};
  exchange_with_kept(m);
  if (!m->cells) return mapping_new(m, bytes, error);
  if (m->bytes >= bytes || adopt(m, mremap(m->cells, m->bytes, bytes, MREMAP_MAYMOVE), bytes, error))
    return true;
  mapping_clear(m);
  return false;
}

void scratch_give_back(mapping *m) {
  exchange_with_kept(m);
  mapping_clear(m);
}

size_t scratch_kept(void) {
  pthread_mutex_lock(&lock);
  size_t bytes = kept.bytes;
  pthread_mutex_unlock(&lock);
  return bytes;
}

void scratch_release(void) { scratch_give_back(&(mapping){}); }
