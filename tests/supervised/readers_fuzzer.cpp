// Gives any bytes to each reader, and to all that then surveys and packs its rows. The first byte chooses the reader
// and the options. readers_test.cpp drives it, and so can libFuzzer.
#include <array>
#include <cstdint>

#include "supervised/learner.hpp"
#include "support/temporary_folder.hpp"

using namespace knurl;
using namespace knurl::supervised;

/// Whether they were taken.
bool read_as_data(std::string_view bytes) try {
  static test::TemporaryFolder folder;
  constexpr std::array names{"a.csv", "a.txt", "a.jsonl", "a.npy", "a.idx", "a_batch.bin", "a.tfrecord", "a.png"};
  if (bytes.empty()) return false;
  const auto choice = static_cast<unsigned char>(bytes.front());
  if (choice == 255) return !to_text(encoding_from(std::string(bytes.substr(1)))).empty();

  Recipe recipe{.task = (choice & 8) != 0 ? TaskType::classifier : TaskType::autoencoder,
                .net = {.layers = {Dense{1}}},
                .batch_size = 2};
  recipe.data.train = {folder.write(names.at(choice % names.size()), std::string(bytes.substr(1))).string()};
  recipe.data.validation.fraction = (choice & 16) != 0 ? 0.3 : 0;
  recipe.data.missing = (choice & 32) != 0 ? DataOptions::Missing::drop : DataOptions::Missing::impute;
  recipe.data.transforms = {StandardizeValues{}};
  const Learner learner(recipe, {}, std::nullopt);
  return !to_text(learner.encoding()).empty();
} catch (const InputError&) {
  return false;  // A refusal is a right answer.
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::ignore = read_as_data({reinterpret_cast<const char*>(data), size});
  return 0;
}
