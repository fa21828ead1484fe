// The container of `.npz` files and of PyTorch's checkpoints.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/files/output_files.h"

struct zip;

namespace q7 {

constexpr std::string_view kZipMagic = "PK";

using ZipHandle = std::unique_ptr<zip, void (*)(zip*)>;

/// Every failure throws an Error that names the file.
class ZipReader {
 public:
  /// Refuses an archive that is too large before it unpacks any of it.
  explicit ZipReader(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// In stored order.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  std::string read(const std::string& name);

 private:
  std::string path_;
  ZipHandle archive_;
  std::vector<std::string> names_;
};

/// Stores its members uncompressed and with a fixed date, so that equal contents give equal files.
class ZipWriter {
 public:
  /// Writes to `path`; messages name `target`.
  ZipWriter(const std::string& path, std::string target);

  void add(const std::string& name, std::string contents);
  void add(const std::string& name, FileHandle contents);
  void close();

 private:
  void add_source(const std::string& name, void* source);

  std::string target_;
  std::list<std::string> contents_;  ///< The library reads them only when it closes the archive.
  ZipHandle archive_;
};

}  // namespace q7
