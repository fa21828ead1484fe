#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "formats/files/limits.h"

namespace q7 {

/// A regular file, open for reading. Every failure throws an Error that names it.
class InputFile {
 public:
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::int64_t size() const { return size_; }

  void read_at(std::int64_t offset, std::span<char> bytes) const;
  /// Up to `count` bytes from the start.
  [[nodiscard]] std::string head(std::int64_t count) const;
  [[nodiscard]] std::string read_all(std::int64_t limit) const;

 private:
  std::string path_;
  int descriptor_ = -1;
  std::int64_t size_ = 0;
};

/// For a file that is cut short or damaged.
[[noreturn]] void refuse_damaged(const std::string& path, const std::string& cause);

}  // namespace q7
