/* Memory that is freed all at once by its owner: a graph, a plan, a case. */
#pragma once

#include <glib.h>
#include <stddef.h>

typedef struct arena arena;

arena *arena_new(void);
/* For records that are kept by the thousand. */
arena *arena_new_small(void);
void arena_free(arena *a);
void *arena_alloc(arena *a, size_t bytes);
/* Makes a block from g_malloc its own. */
void *arena_take(arena *a, void *block);
void *arena_zeroed(arena *a, size_t bytes);
void *arena_copy(arena *a, const void *from, size_t bytes);
char *arena_text(arena *a, const char *text, size_t length);
/* null stays null. */
char *arena_string(arena *a, const char *text);
char *arena_printf(arena *a, const char *format, ...) G_GNUC_PRINTF(2, 3);
char *arena_vprintf(arena *a, const char *format, va_list args) G_GNUC_PRINTF(2, 0);

#define arena_array(a, T, count) ((T *)arena_zeroed(a, sizeof(T) * (size_t)(count)))

G_DEFINE_AUTOPTR_CLEANUP_FUNC(arena, arena_free)
