/* What both programs need: stopping on an error, and reading numbers. */
#ifndef COMMON_H
#define COMMON_H

#include <ctype.h>
#include <dafast/dafast.h>
#include <stdio.h>
#include <stdlib.h>

static void stop(const char* message) {
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static void check(dafast_status status) {
  if (status != DAFAST_OK) stop(dafast_last_error());
}

static void* resized(void* memory, size_t count, size_t size) {
  memory = realloc(memory, (count > 0 ? count : 1) * size);
  if (!memory) stop("out of memory");
  return memory;
}

/* Numbers in a block of memory that grows. */
typedef struct {
  double* values;
  size_t count, capacity;
} Numbers;

/* Appends the numbers of the next line of standard input that has any. Returns how many. */
static size_t read_row(Numbers* numbers) {
  const size_t before = numbers->count;
  for (int next = getchar(); next != EOF; next = getchar()) {
    if (next == '\n' && numbers->count > before) break;
    if (isspace(next)) continue;
    ungetc(next, stdin);
    if (numbers->count == numbers->capacity) {
      numbers->capacity = 2 * numbers->capacity + 16;
      numbers->values = resized(numbers->values, numbers->capacity, sizeof(double));
    }
    if (scanf("%lf", &numbers->values[numbers->count++]) != 1) stop("not a row of numbers");
  }
  return numbers->count - before;
}

#endif
