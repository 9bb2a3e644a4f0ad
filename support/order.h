/* For sorting and searching lists of lines and of values. */
#pragma once

static inline int compare_ints(const void *left, const void *right) {
  return *(const int *)left - *(const int *)right;
}
