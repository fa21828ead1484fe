// Other programs, and the scratch space they need.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "formats/files/interrupts.h"

namespace q7 {

/// Removed with all that is in it. Throws Error if it cannot be made.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  InterruptHold hold_;
  std::filesystem::path path_;
};

struct ProcessResult {
  int status = 0;  ///< 128 plus the signal, if one ended it.
  std::string out;
  std::string err;
};

/// Runs it in `folder`, without a shell and in the C locale. Nothing if it cannot be started.
std::optional<ProcessResult> run_process(std::vector<std::string> command,
                                         const std::filesystem::path& folder);

}  // namespace q7
