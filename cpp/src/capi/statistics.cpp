// Gathering and merging statistics.

#include "capi/arguments.hpp"

using namespace dafast;
using namespace dafast::capi;

dafast_status dafast_statistics_new(int32_t per_class, dafast_statistics** statistics) {
  return create(statistics, "statistics", [&] { return ClassStatistics(per_class != 0); });
}

void dafast_statistics_free(dafast_statistics* statistics) { delete statistics; }

dafast_status dafast_statistics_update(dafast_statistics* statistics, const dafast_dataset* batch,
                                       const dafast_execution* execution) {
  return guarded([&] {
    ClassStatistics& sum = given(statistics, "statistics").statistics;
    sum.update(dataset_of(given(batch, "batch")), execution_of(execution));
  });
}

dafast_status dafast_statistics_merge(dafast_statistics* statistics,
                                      const dafast_statistics* other) {
  return guarded([&] {
    ClassStatistics& sum = given(statistics, "statistics").statistics;
    sum += given(other, "other").statistics;
  });
}

dafast_status dafast_statistics_shape(const dafast_statistics* statistics, int64_t* n_features,
                                      int64_t* n_classes) {
  return guarded([&] {
    const ClassStatistics& sum = given(statistics, "statistics").statistics;
    if (n_features) *n_features = sum.n_features();
    if (n_classes) *n_classes = sum.n_classes();
  });
}
