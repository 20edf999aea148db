// The server's end of one session, over any Env.
#pragma once

#include <functional>
#include <memory>

#include "envs/env.hpp"
#include "envs/remote/message.hpp"
#include "envs/remote/shared_rows.hpp"

namespace knurl::remote {

class Session {
 public:
  explicit Session(std::function<std::unique_ptr<Env>()> make) : make_(std::move(make)) {}

  /// Whatever the request holds, it gets a reply.
  [[nodiscard]] Writer answer(std::string_view request);
  [[nodiscard]] bool is_closed() const { return closed_; }

 private:
  void serve(const Value& request, Writer& reply);
  void open(const Value& request, Writer& reply);
  void start(const Value& request, Writer& reply);
  void reset(const Value& request, Writer& reply);
  void step(const Value& request, Writer& reply);
  void judge(const Value& request, Writer& reply);
  void show(const Value& request, const Observations& observed, Writer& reply) const;

  std::function<std::unique_ptr<Env>()> make_;
  std::unique_ptr<Env> env_;
  std::unique_ptr<SharedRows> shared_;
  std::int64_t number_ = 0;
  bool has_reset_first_ = false;
  bool closed_ = false;
  /// Whether each copy has been reset since its episode ended. Empty until `start`.
  std::vector<bool> live_;
  StepResult result_;
};

}  // namespace knurl::remote
