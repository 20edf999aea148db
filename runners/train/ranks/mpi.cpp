// A Team on MPI, which ends every rank if a call fails.
#include <mpi.h>

#include <limits>

#include "runners/train/ranks/ranks.hpp"

namespace knurl {
namespace {

int count_of(std::size_t size) {
  if (size > std::numeric_limits<int>::max()) throw Error("what a rank must send is past MPI's limit of 2^31 items");
  return static_cast<int>(size);
}

class MpiTeam final : public Team {
 public:
  MpiTeam(int rank, int size) : Team(static_cast<std::size_t>(rank), static_cast<std::size_t>(size)) {}

  void sum(std::span<float> numbers) const override {
    MPI_Allreduce(MPI_IN_PLACE, numbers.data(), count_of(numbers.size()), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }
  void sum(std::span<double> numbers) const override {
    MPI_Allreduce(MPI_IN_PLACE, numbers.data(), count_of(numbers.size()), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }

  [[nodiscard]] std::vector<std::string> gather(const std::string& text) const override {
    const int own = count_of(text.size());
    std::vector<int> lengths(size());
    MPI_Allgather(&own, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD);
    std::vector<std::string> texts(size(), text);
    for (std::size_t from = 0; from < size(); ++from) {
      texts[from].resize(static_cast<std::size_t>(lengths[from]));
      MPI_Bcast(texts[from].data(), lengths[from], MPI_CHAR, count_of(from), MPI_COMM_WORLD);
    }
    return texts;
  }

  /// It waits for the leader, who could not hold every rank's replay at once.
  void send_to_leader(const std::string& bytes) const override {
    MPI_Ssend(bytes.data(), count_of(bytes.size()), MPI_CHAR, 0, 0, MPI_COMM_WORLD);
  }

  [[nodiscard]] std::string receive_from(std::size_t from) const override {
    MPI_Status status;
    MPI_Probe(count_of(from), 0, MPI_COMM_WORLD, &status);
    int length = 0;
    MPI_Get_count(&status, MPI_CHAR, &length);
    std::string bytes(static_cast<std::size_t>(length), '\0');
    MPI_Recv(bytes.data(), length, MPI_CHAR, count_of(from), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return bytes;
  }
};

}  // namespace

const Team* knurl_join_ranks() {
  int threading = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  static const MpiTeam team(rank, size);
  return &team;
}

void knurl_leave_ranks() { MPI_Finalize(); }

}  // namespace knurl
