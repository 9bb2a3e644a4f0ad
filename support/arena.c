#include "support/arena.h"

#include <obstack.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* An obstack counts in int, so large blocks are allocated beside it. */
enum { CHUNK_BYTES = 32768, SMALL_CHUNK_BYTES = 1024, LARGE_BYTES = 16384, HUGE_PAGE_BYTES = 1 << 21 };

struct arena {
  struct obstack small;
  GSList *large;
};

/* Faulting in memory by small pages takes longer than filling it. */
static void *allocate(size_t bytes) {
  if (bytes < HUGE_PAGE_BYTES) return g_malloc(MAX(bytes, 1));
  void *block = g_aligned_alloc(1, bytes, HUGE_PAGE_BYTES);
  madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

static void *allocate_chunk(long bytes) { return allocate((size_t)bytes); }

static arena *with_chunks(int bytes) {
  arena *a = g_malloc(sizeof *a);
  a->large = nullptr;
  obstack_specify_allocation(&a->small, bytes, 0, allocate_chunk, free);
  return a;
}

arena *arena_new(void) { return with_chunks(CHUNK_BYTES); }
arena *arena_new_small(void) { return with_chunks(SMALL_CHUNK_BYTES); }

void arena_free(arena *a) {
  if (!a) return;
  obstack_free(&a->small, nullptr);
  g_slist_free_full(a->large, free);
  g_free(a);
}

void *arena_take(arena *a, void *block) {
  a->large = g_slist_prepend(a->large, block);
  return block;
}

void *arena_alloc(arena *a, size_t bytes) {
#ifndef ARENAS_USE_MALLOC /* for sanitizers, which only see the bounds of what malloc gives */
  if (bytes < LARGE_BYTES) {
    /* Each chunk is larger than the last, up to a huge page. */
    if (obstack_room(&a->small) < bytes)
      obstack_chunk_size(&a->small) = MIN(4 * obstack_chunk_size(&a->small), HUGE_PAGE_BYTES);
    return obstack_alloc(&a->small, (int)bytes);
  }
#endif
  return arena_take(a, allocate(bytes));
}

void *arena_zeroed(arena *a, size_t bytes) { return memset(arena_alloc(a, bytes), 0, bytes); }

void *arena_copy(arena *a, const void *from, size_t bytes) {
  void *to = arena_alloc(a, bytes);
  return bytes ? memcpy(to, from, bytes) : to;
}

char *arena_text(arena *a, const char *text, size_t length) {
  char *copy = memcpy(arena_alloc(a, length + 1), text, length);
  copy[length] = '\0';
  return copy;
}

char *arena_string(arena *a, const char *text) { return text ? arena_text(a, text, strlen(text)) : nullptr; }

char *arena_vprintf(arena *a, const char *format, va_list args) {
  g_autofree char *text = g_strdup_vprintf(format, args);
  return arena_string(a, text);
}

char *arena_printf(arena *a, const char *format, ...) {
  va_list args;
  va_start(args, format);
  char *text = arena_vprintf(a, format, args);
  va_end(args);
  return text;
}
