/* Fits a model to the rows on standard input, each an integer label and then its features, and
 * saves it for `project` or for Python's `dafast.load`. */

#include <string.h>

#include "common.h"

static dafast_method method_called(const char* name) {
  if (strcmp(name, "linear") == 0) return DAFAST_LDA;
  if (strcmp(name, "quadratic") == 0) return DAFAST_QDA;
  if (strcmp(name, "kernel") != 0) stop("the model must be linear, quadratic or kernel");
  return DAFAST_GDA;
}

static int compare(const void* left, const void* right) {
  const int64_t a = *(const int64_t*)left, b = *(const int64_t*)right;
  return (a > b) - (a < b);
}

/* Sorts the labels and drops the repeats. Returns how many are left. */
static size_t keep_distinct(int64_t* labels, size_t count) {
  size_t kept = 0;
  qsort(labels, count, sizeof *labels, compare);
  for (size_t i = 0; i < count; ++i) {
    if (kept == 0 || labels[i] != labels[kept - 1]) labels[kept++] = labels[i];
  }
  return kept;
}

int main(int argc, char** argv) {
  if (argc != 3) stop("usage: train linear|quadratic|kernel MODEL < ROWS");
  Numbers table = {NULL, 0, 0};
  const size_t width = read_row(&table);
  if (width == 0) stop("there are no rows");
  for (size_t length = width; length > 0; length = read_row(&table)) {
    if (length != width) stop("the rows differ in length");
  }
  const size_t rows = table.count / width;

  /* The library numbers the classes from 0; the file keeps their labels. */
  int64_t* labels = resized(NULL, rows, sizeof *labels);
  int32_t* classes = resized(NULL, rows, sizeof *classes);
  for (size_t i = 0; i < rows; ++i) labels[i] = (int64_t)table.values[i * width];
  const size_t n_classes = keep_distinct(labels, rows);
  for (size_t i = 0; i < rows; ++i) {
    const int64_t label = (int64_t)table.values[i * width];
    const int64_t* found = bsearch(&label, labels, n_classes, sizeof label, compare);
    classes[i] = (int32_t)(found - labels);
  }

  /* The strides skip the column of labels, so the table is read where it is. */
  const dafast_input X = {.data = table.values + 1,
                          .type = DAFAST_FLOAT64,
                          .rows = rows,
                          .cols = width - 1,
                          .row_stride = width,
                          .col_stride = 1};
  const dafast_dataset data = {.X = X, .classes = classes, .n_classes = n_classes};
  dafast_estimator* estimator;
  dafast_model* model;
  check(dafast_estimator_new(method_called(argv[1]), &estimator));
  check(dafast_fit(estimator, &data, NULL, &model));
  check(dafast_model_set_integer_labels(model, labels, n_classes));
  check(dafast_model_save(model, argv[2]));

  dafast_model_free(model);
  dafast_estimator_free(estimator);
  free(classes);
  free(labels);
  free(table.values);
  return 0;
}
