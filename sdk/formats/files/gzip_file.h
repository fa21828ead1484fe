#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's

namespace q7 {

/// Reads a file from its start, and unpacks it if it is gzipped. Every failure throws Error.
class GzipFile {
 public:
  explicit GzipFile(const std::string& path);

  /// Fills less than `bytes` only at the end, where the checksum is verified too.
  std::size_t read(std::span<char> bytes);
  std::string read_all(std::int64_t limit);

 private:
  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

}  // namespace q7
