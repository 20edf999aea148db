#include "supervised/data/seen_rows.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/random.hpp"

namespace knurl::supervised {
namespace {

/// With four bits set for each row, about one unseen row in 2,500 passes for seen. Past a million rows, more do.
constexpr std::size_t bytes_for_a_row = 4;
constexpr std::size_t most_filter_bytes = 4 << 20;

std::array<std::size_t, 4> bits_of(std::uint64_t hash, Exposure exposure, std::size_t bytes) {
  Random random = Random(static_cast<std::int64_t>(hash), "").branch(static_cast<std::uint64_t>(exposure));
  std::array<std::size_t, 4> places{};
  for (std::size_t& place : places) place = random.next() % (8 * bytes);
  return places;
}

}  // namespace

SeenRows::SeenRows(std::vector<std::string> features, std::size_t rows)
    : columns(std::move(features)), bits(std::clamp<std::size_t>(rows * bytes_for_a_row, 256, most_filter_bytes)) {}

void SeenRows::add(std::uint64_t hash, Exposure exposure) {
  for (const std::size_t place : bits_of(hash, exposure, bits.size())) {
    bits[place / 8] |= static_cast<std::uint8_t>(1U << place % 8);
  }
}

Exposure SeenRows::find(std::uint64_t hash) const {
  const auto is_set = [&](std::size_t place) { return (bits[place / 8] >> place % 8 & 1) != 0; };
  for (const Exposure exposure : {Exposure::trained, Exposure::validated}) {
    if (std::ranges::all_of(bits_of(hash, exposure, bits.size()), is_set)) return exposure;
  }
  return Exposure::unseen;
}

std::pair<std::string, NamedArrays> to_arrays(const std::vector<SeenRows>& seen) {
  nlohmann::json columns = nlohmann::json::array();
  NamedArrays arrays;
  for (const SeenRows& rows : seen) {
    arrays[std::to_string(columns.size())] = {rows.bits, {rows.bits.size()}};
    columns.push_back(rows.columns);
  }
  return {columns.dump(), arrays};
}

std::vector<SeenRows> seen_rows_from(const std::string& columns, const NamedArrays& arrays) {
  std::vector<SeenRows> seen;
  for (const nlohmann::json& names : nlohmann::json::parse(columns)) {
    const auto found = arrays.find(std::to_string(seen.size()));
    if (found == arrays.end() || found->second.view().size() == 0) throw InputError("it is damaged");
    const std::span<const std::uint8_t> bits = found->second.view().as<std::uint8_t>();
    seen.emplace_back(names.get<std::vector<std::string>>(), 0).bits.assign(bits.begin(), bits.end());
  }
  return seen;
}

}  // namespace knurl::supervised
