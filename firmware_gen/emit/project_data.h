#pragma once

#include "emit/project.h"
#include "emit/template.h"

namespace q7 {

/// Everything that the templates name.
TemplateData project_data(const Program& program, const KnownAnswer& answer,
                          const ProjectOptions& options);

/// The size of the buffer that `cnn_unload` fills.
std::int64_t unload_words(const Program& program);

}  // namespace q7
