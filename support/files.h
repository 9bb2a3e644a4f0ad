/* Reading, writing and finding files. Every error names the path. */
#pragma once

#include <glib.h>

/* A whole file, or standard input for "-", with a NUL after it. Free with g_free. */
char *file_read(const char *path, size_t most_bytes, size_t *size, GError **error);
/* The same, through text_decode. */
char *file_read_text(const char *path, size_t most_bytes, GError **error);

/* From now on, a file that has been read is never written, under any of its names. */
void files_protect_inputs(void);
/* Counts a file as read, although something else reads it. */
void file_protect(const char *path);
/* Writes a file whole or not at all, through any link, making its folder if need be. */
bool file_write(const char *path, const char *bytes, size_t size, GError **error);

/* Such as ".onnx", in either case. */
bool path_has_extension(const char *path, const char *extension);

/* `unreadable` is null for a file, and set for a folder that cannot be opened. */
typedef void file_visitor(void *context, const char *path, const GError *unreadable);
/* Visits the files at any depth in name order, through links, leaving out names that start with a dot. */
void folder_walk(const char *path, file_visitor *visit, void *context);
