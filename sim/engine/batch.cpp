#include "engine/batch.h"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include <sys/resource.h>

namespace q7 {
namespace {

/// A chunk's inputs and results stay in a core's second-level cache.
constexpr std::int64_t kChunkBytes = std::int64_t{128} * 1024;
/// With several chunks each, the threads finish at about the same time.
constexpr std::int64_t kChunksPerThread = 16;

/// Each thread reads a chunk, computes it, and waits for its turn to hand the results over.
class BatchRun {
 public:
  BatchRun(const Network& network, const Batch& batch, int threads)
      : network_(network), batch_(batch) {
    for (const int layer : batch.layers) result_size_ += network.shape_of(layer).size();
    const std::int64_t sample_bytes = network.input.size() + 4 * result_size_;
    chunk_ = std::max<std::int64_t>(
        1, std::min(kChunkBytes / sample_bytes, batch.samples / (threads * kChunksPerThread)));
  }

  void work(const Engine& prototype) noexcept {
    try {
      work_on_chunks(*prototype.spawn());
    } catch (...) {
      const std::scoped_lock lock(read_mutex_, take_mutex_);
      if (!failure_) failure_ = std::current_exception();
      turn_changed_.notify_all();
    }
  }

  void throw_if_failed() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct Chunk {
    std::int64_t first = 0;
    std::int64_t count = 0;
  };

  void work_on_chunks(Engine& engine) {
    std::vector<std::int8_t> inputs(chunk_ * network_.input.size());
    std::vector<std::int32_t> results(chunk_ * result_size_);
    std::vector<std::span<const std::int32_t>> views(batch_.layers.size());
    for (Chunk chunk = read(inputs); chunk.count > 0; chunk = read(inputs)) {
      compute(engine, chunk.count, inputs, results);
      hand_over(chunk, results, views);
    }
  }

  Chunk read(std::span<std::int8_t> inputs) {
    const std::scoped_lock lock(read_mutex_);
    const Chunk chunk{next_to_read_, std::min(chunk_, batch_.samples - next_to_read_)};
    if (failure_ || chunk.count == 0) return {};
    // Should reading fail, no other thread goes on from the middle of a sample.
    next_to_read_ = batch_.samples;
    batch_.read(inputs.first(chunk.count * network_.input.size()));
    next_to_read_ = chunk.first + chunk.count;
    return chunk;
  }

  void compute(Engine& engine, std::int64_t count, std::span<const std::int8_t> inputs,
               std::span<std::int32_t> results) const {
    for (std::int64_t sample = 0; sample < count; ++sample) {
      engine.run(inputs.subspan(sample * network_.input.size(), network_.input.size()));
      for (const int layer : batch_.layers) {
        const std::int64_t size = network_.shape_of(layer).size();
        engine.read(layer, results.first(size));
        results = results.subspan(size);
      }
    }
  }

  void hand_over(Chunk chunk, std::span<const std::int32_t> results,
                 std::span<std::span<const std::int32_t>> views) {
    std::unique_lock lock(take_mutex_);
    turn_changed_.wait(lock, [&] { return failure_ || next_to_take_ == chunk.first; });
    if (failure_) return;
    for (std::int64_t sample = 0; sample < chunk.count; ++sample) {
      for (std::size_t i = 0; i < views.size(); ++i) {
        views[i] = results.first(network_.shape_of(batch_.layers[i]).size());
        results = results.subspan(views[i].size());
      }
      batch_.take(chunk.first + sample, views);
    }
    next_to_take_ += chunk.count;
    turn_changed_.notify_all();
  }

  const Network& network_;
  const Batch& batch_;
  std::int64_t result_size_ = 0;
  std::int64_t chunk_ = 1;

  std::mutex read_mutex_;
  std::int64_t next_to_read_ = 0;
  std::mutex take_mutex_;
  std::condition_variable turn_changed_;
  std::int64_t next_to_take_ = 0;
  std::exception_ptr failure_;  ///< Written under both mutexes.
};

/// Under `ulimit -v`, the stack and the heap that each thread reserves would leave no room for
/// data.
std::int64_t affordable_threads() {
  constexpr rlim_t kAddressesPerThread = 256 << 20;
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return std::max<std::int64_t>(1, static_cast<std::int64_t>(limit.rlim_cur / kAddressesPerThread));
}

/// As many as the system grants: fewer only take longer.
std::vector<std::jthread> start_helpers(int count, BatchRun& run, const Engine& prototype) {
  std::vector<std::jthread> helpers;
  try {
    while (std::ssize(helpers) < count) helpers.emplace_back([&] { run.work(prototype); });
  } catch (const std::system_error&) {
    return helpers;
  }
  return helpers;
}

}  // namespace

void run_batch(const Network& network, const Engine& prototype, const Batch& batch) {
  const std::int64_t useful = network.data_buffer ? 1 : std::max<std::int64_t>(batch.samples, 1);
  const int threads = static_cast<int>(
      std::clamp<std::int64_t>(batch.threads, 1, std::min(useful, affordable_threads())));
  BatchRun run(network, batch, threads);
  {
    const std::vector<std::jthread> helpers = start_helpers(threads - 1, run, prototype);
    run.work(prototype);
  }
  run.throw_if_failed();
}

}  // namespace q7
