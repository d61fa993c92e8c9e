#include <filesystem>
#include <fstream>
#include <random>

#include "plain.hpp"

namespace {

namespace fs = std::filesystem;

struct TemporaryDirectory {
  TemporaryDirectory() { fs::create_directory(path); }
  ~TemporaryDirectory() { fs::remove_all(path); }
  std::string file(const char* name) const { return (path / name).string(); }
  auto entries() const { return std::distance(fs::directory_iterator(path), {}); }

  fs::path path = fs::temp_directory_path() / ("dafast" + std::to_string(std::random_device()()));
};

std::string bytes_of(const std::string& name) { return to_bytes(model_files().at(name)); }

/// The file with the first `old_value` in it replaced, and a header to match.
std::string with_value(const ModelFile& file, double old_value, double new_value) {
  std::string payload = to_bytes(file).substr(kHeaderBytes);
  const auto text = [](const double& x) { return std::string((const char*)&x, sizeof x); };
  return seal(payload.replace(payload.find(text(old_value)), 8, text(new_value)));
}

}  // namespace

TEST_CASE("a file gives back the same bytes and the same scores, bit for bit") {
  const TemporaryDirectory directory;
  for (const auto& entry : model_files()) {
    CAPTURE(entry.first);
    const ModelFile& file = entry.second;
    save(file, directory.file("model"));
    const ModelFile loaded = load(directory.file("model"));
    const std::string bytes = to_bytes(file);
    CHECK((to_bytes(loaded) == bytes));
    CHECK((seal(bytes.substr(kHeaderBytes)) == bytes));
    CHECK(loaded.content.index() == file.content.index());
    CHECK(loaded.metadata.labels == file.metadata.labels);
    CHECK(loaded.metadata.feature_names == file.metadata.feature_names);
    CHECK(loaded.metadata.attributes == file.metadata.attributes);
    if (std::holds_alternative<ClassStatistics>(file.content)) continue;
    const Sample rows = blobs(19, file.classifier().n_features(), 2, 1);
    if (file.predictor().has_classes()) {
      CHECK(error(probabilities(loaded.classifier(), rows.X()),
                  probabilities(file.classifier(), rows.X())) == 0);
    }
    if (!file.predictor().has_axes()) continue;
    CHECK(error(transform(loaded.projector(), rows.X()), transform(file.projector(), rows.X())) ==
          0);
  }
  CHECK(directory.entries() == 1);
}

TEST_CASE("a stream goes on after loading as if it had not stopped") {
  for (const Sample& sample : {blobs(40, 3, 2), blobs(40, 50, 2)}) {
    ClassStatistics statistics = ClassStatistics().update(sample.rows(0, 25));
    auto loaded = std::get<ClassStatistics>(from_bytes(to_bytes({statistics})).content);
    CHECK((to_bytes({loaded.update(sample.rows(25, 15))}) ==
           to_bytes({statistics.update(sample.rows(25, 15))})));
  }
}

TEST_CASE("every truncation and every changed byte is refused") {
  const std::string bytes = bytes_of("statistics-tall"), payload = bytes.substr(kHeaderBytes);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    CAPTURE(at);
    CHECK_REFUSED(InvalidInput, "truncated", from_bytes(bytes.substr(0, at)));
    std::string changed = bytes;
    changed[at] ^= 0x10;
    CHECK_THROWS_AS(from_bytes(changed), InvalidInput);
    if (at < payload.size())
      CHECK_REFUSED(InvalidInput, "damaged", from_bytes(seal(payload.substr(0, at))));
  }
}

TEST_CASE("foreign, newer and inconsistent files are refused by cause") {
  const std::string payload = bytes_of("linear").substr(kHeaderBytes);
  CHECK_REFUSED(InvalidInput, "not a dafast model", from_bytes("sepal length,sepal width\n"));
  CHECK_REFUSED(InvalidInput, "upgrade dafast", from_bytes(seal(payload, 3)));
  CHECK_REFUSED(InvalidInput, "left over", from_bytes(seal(payload) + ' '));
  CHECK_REFUSED(InvalidInput, "left over", from_bytes(seal(payload + ' ')));
  std::string greedy = payload;
  greedy[22] = 1;  // The count of labels grows by 2^48.
  CHECK_REFUSED(InvalidInput, "exceeds the file", from_bytes(seal(greedy)));
  std::string renamed = payload;
  renamed[renamed.find("class_bias")] = 'k';
  CHECK_REFUSED(InvalidInput, "class_bias", from_bytes(seal(renamed)));
  const std::vector<double> weights{1, 2}, bias{0.25};
  const ModelFile odds{Predictor::from_linear(view(weights.data(), 1, 2), bias)};
  CHECK_REFUSED(InvalidInput, "class_bias", from_bytes(with_value(odds, 0.25, NAN)));
  const ModelFile file{fit_linear(blobs(20, 2, 2).all())};  // Priors 0.5, counts 10.
  CHECK_REFUSED(InvalidInput, "damaged", from_bytes(with_value(file, 0.5, NAN)));
  CHECK_REFUSED(InvalidInput, "damaged", from_bytes(with_value(file, 10, -1)));
  CHECK_REFUSED(InvalidInput, "damaged", from_bytes(with_value(file, 10, 1e308)));
}

TEST_CASE("a file says when it holds another kind of thing") {
  const auto files = model_files();
  CHECK_REFUSED(InvalidInput, "no fitted model", files.at("statistics-tall").classifier());
  CHECK_REFUSED(InvalidInput, "no model with", files.at("quadratic").projector());
}

TEST_CASE("saving replaces a file whole or not at all") {
  const TemporaryDirectory directory;
  const std::string path = directory.file("model");
  const auto files = model_files();
  save(files.at("quadratic"), path);
  ModelFile file = files.at("linear");
#ifdef _WIN32  // There links need a privilege, and an open file cannot be replaced.
  const auto entries = 1;
  save(file, path);
#else
  const auto entries = 2;
  const std::string link = directory.file("link");
  fs::permissions(path, fs::perms::owner_all);
  fs::create_symlink(path, link);
  std::ifstream early_reader(path, std::ios::binary);
  save(file, link);
  CHECK(fs::is_symlink(link));
  CHECK(fs::status(path).permissions() == fs::perms::owner_all);
  CHECK((std::string(std::istreambuf_iterator<char>(early_reader), {}) == bytes_of("quadratic")));
#endif

  CHECK_THROWS_AS(save(file, directory.file("absent/model")), std::system_error);
  CHECK_THROWS_AS(load(directory.file("absent")), std::system_error);
  CHECK_THROWS_AS(load(directory.path.string()), std::system_error);
  file.metadata.feature_names.pop_back();
  CHECK_REFUSED(InvalidInput, "2 feature names for 3", save(file, path));
  CHECK((to_bytes(load(path)) == bytes_of("linear")));
  CHECK(directory.entries() == entries);
}
