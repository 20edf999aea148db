// The numbers of the protocol that docs/protocol.md specifies.
#pragma once

#include <cstddef>
#include <cstdint>

namespace knurl::remote {

inline constexpr std::int64_t protocol_version = 1;

inline constexpr std::int64_t most_message_bytes = 1 << 30;
/// What `knurl env serve` takes from a client.
inline constexpr std::int64_t most_request_bytes = 16 << 20;
inline constexpr std::size_t most_values = 1 << 16;
inline constexpr std::size_t most_depth = 32;
inline constexpr std::int64_t most_copies = 65'536;
/// Each takes a few file descriptors, in training and again in evaluation, and many systems allow only 1,024.
inline constexpr std::size_t most_workers = 64;

inline constexpr double default_timeout_seconds = 60;

}  // namespace knurl::remote
