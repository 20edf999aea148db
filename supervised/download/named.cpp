#include "supervised/download/named.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "core/files.hpp"
#include "core/option.hpp"
#include "core/parts.hpp"
#include "supervised/download/fetch.hpp"

namespace knurl::supervised {
namespace {

namespace fs = std::filesystem;
using Format = DataOptions::Format;

struct Item {
  std::string name;
  std::string sha256;
  /// What it unpacks to.
  std::vector<std::string> members{};
};

struct Named {
  std::string_view name;
  Format format;
  std::string site;
  std::vector<Item> items;
  std::vector<std::string> train;
  std::vector<std::string> test;
  /// Where its makers' archive or torchvision puts it, inside a folder; or where Debian's package does.
  std::vector<fs::path> places;
};

Named mnist_like(std::string_view name, std::string site, const std::vector<std::string>& sums,
                 std::vector<fs::path> places) {
  Named set{name,
            Format::idx,
            std::move(site),
            {},
            {"train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"},
            {"t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"},
            std::move(places)};
  for (std::size_t i = 0; i < sums.size(); ++i) set.items.push_back({(i < 2 ? set.train : set.test)[i % 2], sums[i]});
  return set;
}

Named cifar_like(std::string_view name, Format format, Item archive, const std::string& test, const fs::path& place) {
  const std::vector<std::string> train = archive.members;
  archive.members.push_back(test);
  return {name, format, "https://www.cs.toronto.edu/~kriz/", {archive}, train, {test}, {place}};
}

Named look_up(const std::string& name) {
  const std::vector<Named> all{
      mnist_like("mnist", "https://storage.googleapis.com/cvdf-datasets/mnist/",
                 {"440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
                  "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
                  "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
                  "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"},
                 {"MNIST/raw"}),
      mnist_like("fashion_mnist",
                 "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
                 {"3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
                  "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
                  "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
                  "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5"},
                 {"FashionMNIST/raw", "/usr/share/datasets/fashion-mnist"}),
      cifar_like("cifar10", Format::cifar10,
                 {"cifar-10-binary.tar.gz",
                  "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
                  {"data_batch_1.bin", "data_batch_2.bin", "data_batch_3.bin", "data_batch_4.bin", "data_batch_5.bin"}},
                 "test_batch.bin", "cifar-10-batches-bin"),
      cifar_like("cifar100", Format::cifar100,
                 {"cifar-100-binary.tar.gz",
                  "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec",
                  {"train.bin"}},
                 "test.bin", "cifar-100-binary")};
  std::vector<std::string_view> names(all.size());
  std::ranges::transform(all, names.begin(), &Named::name);
  if (const auto index = find_name(name, names)) return all[*index];
  throw OptionError("data.dataset",
                    fmt::format("found {}, which is not this program's own; {}", quote(name), suggest(name, names)));
}

void fetch(const Named& set, const std::string& file, const fs::path& folder, const DataOptions& data,
           const LoadCallbacks& callbacks) {
  const Item& item =
      *std::ranges::find_if(set.items, [&](const Item& one) { return one.name == file || !one.members.empty(); });
  const std::string site = data.mirror.empty() ? set.site : data.mirror;
  const Download download{site + (site.ends_with('/') ? "" : "/") + item.name, item.sha256, folder,
                          item.members.empty() ? std::vector{file} : item.members};
  try {
    const fs::path library = parts_folder() / "download.so";
    if (!exists(library)) throw InputError("Knurl was built without libcurl");
    callbacks.note(fmt::format("Downloading {} to {}", download.url, folder.string()));
    load_part<decltype(knurl_fetch)>(library, "knurl_fetch")(download, callbacks);
  } catch (const InputError& error) {
    throw OptionError(
        "data.dataset",
        fmt::format("{} is not in {}, and {} cannot be used: {}. Put the file there, or set data.dir or data.mirror",
                    file, folder.string(), download.url, error.what()));
  }
}

}  // namespace

std::vector<Shard> find_named(const DataOptions& data, DataSplit split, const LoadCallbacks& callbacks) {
  const Named set = look_up(data.dataset);
  const fs::path home = data.dir.empty() ? cache_folder() / set.name : data.dir;
  std::vector<fs::path> folders{home};
  for (const fs::path& place : set.places) {
    if (place.is_relative() || (data.dir.empty() && data.mirror.empty())) folders.push_back(home / place);
  }
  const auto locate = [&](const std::string& name) {
    for (const fs::path& folder : folders) {
      if (exists(folder / name)) return folder / name;
      if (fs::path plain = (folder / name).replace_extension(); name.ends_with(".gz") && exists(plain)) return plain;
    }
    fetch(set, name, home, data, callbacks);
    return home / name;
  };

  const std::vector<std::string>& names = split == DataSplit::test ? set.test : set.train;
  if (set.format == Format::idx) return {{locate(names[0]), locate(names[1]), nullptr, set.format}};
  std::vector<Shard> shards(names.size(), {.format = set.format});
  for (std::size_t i = 0; i < names.size(); ++i) shards[i].path = locate(names[i]);
  return shards;
}

}  // namespace knurl::supervised
