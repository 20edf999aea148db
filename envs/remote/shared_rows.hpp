// Observations in memory that a server writes and its client reads.
#pragma once

#include <boost/interprocess/mapped_region.hpp>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "core/descriptor.hpp"
#include "envs/remote/message.hpp"

namespace knurl::remote {

/// The segment never has a name, so no kill can leave it behind. The client reaches it through the server's /proc.
class SharedRows {
 public:
  /// For a server. The space is reserved, so no write can raise SIGBUS. Null if there is too little.
  [[nodiscard]] static std::unique_ptr<SharedRows> create(std::size_t bytes);
  /// For a client. Null unless the offer leads to that very segment, as it does only on the same machine.
  [[nodiscard]] static std::unique_ptr<SharedRows> accept(const Value& offer, std::size_t bytes);

  [[nodiscard]] Writer offer() const;
  /// A client may only read them.
  [[nodiscard]] std::span<std::uint8_t> rows() const;

 private:
  SharedRows(const std::string& path, boost::interprocess::mode_t mode, std::size_t bytes);

  [[nodiscard]] std::string_view token() const;

  Descriptor file_;
  boost::interprocess::mapped_region region_;
};

}  // namespace knurl::remote
