// Downloads one file as a named data set's would be, for test_downloads.py: URL SHA256 FOLDER FILE...
#include "supervised/download/fetch.hpp"

#include <iostream>

#include "core/parts.hpp"
#include "runners/tasks/progress.hpp"

using namespace knurl;

int main(int count, char** words) try {
  void* fetch = load_function(parts_folder() / "download.so", "knurl_fetch");
  const supervised::Download download{words[1], words[2], words[3], {words + 4, words + count}};
  reinterpret_cast<decltype(&supervised::knurl_fetch)>(fetch)(download, make_callbacks(Verbosity::normal));
  return 0;
} catch (const InputError& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
