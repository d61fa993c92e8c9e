/* Loads a model and prints the class and the scores of each row that arrives on standard input. */

#include <inttypes.h>

#include "common.h"

static void print_class(const dafast_model* model, int64_t number) {
  dafast_label label;
  check(dafast_model_label(model, number, &label));
  if (label.kind == DAFAST_LABEL_TEXT) printf("%s", label.text);
  if (label.kind == DAFAST_LABEL_INTEGER) printf("%" PRId64, label.integer);
  if (label.kind == DAFAST_LABEL_REAL) printf("%g", label.real);
}

int main(int argc, char** argv) {
  if (argc != 2) stop("usage: project MODEL < ROWS");
  dafast_model* model;
  int64_t n_components;
  check(dafast_model_load(argv[1], &model));
  check(dafast_model_shape(model, NULL, NULL, &n_components));

  double* scores = resized(NULL, n_components, sizeof(double));
  const dafast_output out = {
      .data = scores, .type = DAFAST_FLOAT64, .rows = 1, .cols = n_components};
  Numbers row = {NULL, 0, 0};
  for (; read_row(&row) > 0; row.count = 0) {
    const dafast_input x = {
        .data = row.values, .type = DAFAST_FLOAT64, .rows = 1, .cols = row.count};
    int64_t number;
    check(dafast_predict(model, &x, &number, 1, NULL));
    check(dafast_transform(model, &x, &out, NULL));
    print_class(model, number);
    for (int64_t j = 0; j < n_components; ++j) printf("\t%.17g", scores[j]);
    putchar('\n');
    fflush(stdout);
  }

  free(row.values);
  free(scores);
  dafast_model_free(model);
  return 0;
}
