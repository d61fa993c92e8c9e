// Writes the fuzzer's first inputs into a directory: the payload of every kind of model file, and
// of each file that is named after the directory, such as those of earlier versions.

#include <filesystem>
#include <fstream>

#include "samples.hpp"

int main(int argc, char** argv) {
  const std::filesystem::path directory = argc > 1 ? argv[1] : "corpus";
  std::filesystem::create_directories(directory);
  const auto write = [&](const std::filesystem::path& name, const std::string& file) {
    std::ofstream out(directory / name, std::ios::binary);
    out.exceptions(std::ios::failbit | std::ios::badbit);
    out << file.substr(samples::kHeaderBytes) << std::flush;
  };
  for (const auto& [name, file] : samples::model_files()) write(name, dafast::to_bytes(file));
  for (int i = 2; i < argc; ++i) {
    std::ifstream in(argv[i], std::ios::binary);
    write(std::filesystem::path(argv[i]).filename(), {std::istreambuf_iterator<char>(in), {}});
  }
}
