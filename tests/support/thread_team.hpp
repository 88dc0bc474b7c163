#pragma once

#include <barrier>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "mcdrop/core/team.hpp"

namespace mcdrop::test {

/// A team whose members are threads.
class ThreadTeam final : public Team {
 public:
  /// job(member) on `size` threads.
  static void run(int size, const std::function<void(const Team&)>& job) {
    Shared shared{std::barrier(size), std::vector<std::string>(size)};
    std::vector<std::jthread> threads;
    threads.reserve(size);
    for (int rank = 0; rank < size; ++rank) threads.emplace_back([&, rank] { job(ThreadTeam(shared, rank)); });
  }

  int size() const override { return static_cast<int>(shared_.letters.size()); }
  int rank() const override { return rank_; }
  void sum(std::span<float> numbers) const override { add(numbers); }
  void sum(std::span<double> numbers) const override { add(numbers); }

  std::vector<std::string> gather(const std::string& bytes) const override {
    shared_.letters[rank_] = bytes;
    shared_.barrier.arrive_and_wait();
    std::vector<std::string> all = shared_.letters;
    shared_.barrier.arrive_and_wait();
    return all;
  }

 private:
  struct Shared {
    std::barrier<> barrier;
    std::vector<std::string> letters;
  };

  ThreadTeam(Shared& shared, int rank) : shared_(shared), rank_(rank) {}

  template <class T>
  void add(std::span<T> numbers) const {
    const auto all = gather(std::string(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()));
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = 0;
      for (const std::string& bytes : all) numbers[i] += reinterpret_cast<const T*>(bytes.data())[i];
    }
  }

  Shared& shared_;
  int rank_;
};

}  // namespace mcdrop::test
