// The board's answers to a browser.
#pragma once

#include "tools/board/catalog.hpp"
#include "tools/board/server.hpp"

namespace knurl::board {

class Board {
 public:
  /// `program` is the knurl that runs models for it.
  Board(const std::filesystem::path& root, std::filesystem::path program, std::function<bool()> should_stop);

  /// Needed for all but the page itself.
  [[nodiscard]] const std::string& token() const { return token_; }
  [[nodiscard]] Reply answer(const Request& request);

 private:
  [[nodiscard]] Reply get(const Request& request);
  [[nodiscard]] Reply post(const Request& request);
  [[nodiscard]] Reply compare(const Request& request);
  [[nodiscard]] Json steer(const std::filesystem::path& run, const Json& wish) const;
  [[nodiscard]] std::string show(const std::filesystem::path& run, TaskType task, const Json& wish);

  Catalog catalog_;
  std::filesystem::path program_;
  std::function<bool()> should_stop_;
  std::string token_;
  /// One model runs at a time, so that a trainer keeps its cores.
  std::mutex showing_;
};

}  // namespace knurl::board
