// Discriminant analysis: the whole public API.
#pragma once

#include "dafast/eigh.hpp"
#include "dafast/errors.hpp"
#include "dafast/execution.hpp"
#include "dafast/folds.hpp"
#include "dafast/gram.hpp"
#include "dafast/kernel.hpp"
#include "dafast/labels.hpp"
#include "dafast/leave_one_out.hpp"
#include "dafast/linear.hpp"
#include "dafast/model_file.hpp"
#include "dafast/quadratic.hpp"
#include "dafast/statistics.hpp"
#include "dafast/sums.hpp"
#include "dafast/views.hpp"
