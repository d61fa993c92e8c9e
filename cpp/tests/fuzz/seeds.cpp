// Writes the fuzzer's first inputs into a directory: the payload of every kind of model file.

#include <filesystem>
#include <fstream>

#include "samples.hpp"

int main(int argc, char** argv) {
  const std::filesystem::path directory = argc > 1 ? argv[1] : "corpus";
  std::filesystem::create_directories(directory);
  for (const auto& [name, file] : samples::model_files()) {
    std::ofstream out(directory / name, std::ios::binary);
    out.exceptions(std::ios::failbit | std::ios::badbit);
    out << dafast::to_bytes(file).substr(samples::kHeaderBytes) << std::flush;
  }
}
