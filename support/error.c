#include "support/error.h"

bool refuse(GError **error, const char *format, ...) {
  va_list args;
  va_start(args, format);
  g_propagate_error(error, g_error_new_valist(g_quark_from_static_string("vjpcheck"), 0, format, args));
  va_end(args);
  return false;
}
