// Who is at the other end of a connection on this machine.
#pragma once

namespace knurl::remote {

/// For a Unix socket, or TCP on loopback. False wherever the system does not say so.
[[nodiscard]] bool is_own_user(int connection);

}  // namespace knurl::remote
