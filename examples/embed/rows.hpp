// Rows of numbers in text, one a line.
#pragma once

#include <istream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

/// Reads the numbers of the next line, which spaces separate. Returns false at the end.
inline bool read_row(std::istream& in, std::vector<double>& row) {
  std::string line;
  if (!std::getline(in >> std::ws, line)) return false;
  row.clear();
  for (std::istringstream fields(line); !fields.eof() && !(fields >> std::ws).eof();) {
    if (!(fields >> row.emplace_back())) throw std::runtime_error("not a row of numbers: " + line);
  }
  return true;
}
