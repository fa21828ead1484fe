#pragma once

#include "emit/project.h"
#include "emit/template.h"

namespace q7 {

/// Everything that the templates name.
TemplateData project_data(const Program& program, const KnownAnswer& answer,
                          const ProjectOptions& options);

}  // namespace q7
