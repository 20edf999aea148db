// The program: its streams and exit codes.
#include <malloc.h>

#include <iostream>

#include "tools/cli/flags.hpp"
#include "tools/cli/signals.hpp"

namespace knurl::cli {
namespace {

int run(int count, char** words) {
  Arguments arguments;
  const std::variant<Command, int> parsed = parse_flags(count, words, arguments);
  if (const int* code = std::get_if<int>(&parsed)) return *code;

  Output out;
  std::get<Command>(parsed)(arguments, out);
  if (caught_signal() != 0) return 128 + caught_signal();
  if (out.has_failed()) throw Error("cannot write to stdout");
  return 0;
}

}  // namespace
}  // namespace knurl::cli

int main(int count, char** words) {
#ifdef __GLIBC__
  // LibTorch frees its large buffers at every step. By default each would go back to the kernel, to be zeroed again.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 512 << 20);
#endif
  try {
    return knurl::cli::run(count, words);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    if (knurl::cli::caught_signal() != 0) return 128 + knurl::cli::caught_signal();
    return dynamic_cast<const knurl::InputError*>(&error) != nullptr ? 2 : 1;
  }
}
