#include <algorithm>
#include <map>

#include "core/layer.h"
#include "emit/template.h"
#include "report/pictures.h"
#include "report/present.h"
#include "report/svg.h"

namespace q7 {
namespace {

/// Above this, clipping is worth a look.
constexpr double kNotableSaturation = 0.01;

void add_values(const Activations& values, int step, TemplateData& item) {
  const std::size_t dead = values.dead_channels().size();
  item.sections["values"] = {
      {{{"histogram", draw_histogram(values, step)},
        {"range", fmt::format("{} … {}", grouped(values.lowest()), grouped(values.highest()))},
        {"saturated", fmt::format("{:.1f} %", 100 * values.saturated())},
        {"saturated_style", values.saturated() >= kNotableSaturation ? "notable" : ""},
        {"dead", std::to_string(dead)},
        {"dead_style", dead > 0 ? "notable" : ""}}}};
}

TemplateData layer_item(const NetworkReport& report, int step) {
  const LayerFit& fit = report.fit.layers[step];
  const Layer& layer = *fit.layer;
  const auto place = [](ProcessorMap map, int offset) {
    return fmt::format("{} at {:#06x}", to_string(map), offset);
  };
  TemplateData item{{{"number", number_of(layer)},
                     {"name", escape_html(title_of(layer))},
                     {"operation", operations_of(layer)},
                     {"placement", fmt::format("reads {}; writes {}",
                                               place(fit.place.inputs, fit.place.in_offset),
                                               place(fit.place.outputs, fit.place.out_offset))},
                     {"output", to_string(layer.output)},
                     {"macs", grouped(fit.macs)},
                     {"cycles", cycles_of(fit)},
                     {"microseconds", fmt::format("{:.1f}", report.fit.microseconds(fit.cycles))},
                     {"weights", weight_bytes_of(fit)},
                     {"bias", grouped(fit.bias_bytes)},
                     {"data", grouped(fit.data_bytes)}}};
  item.flag("streaming", fit.place.streaming);
  item.flag("in_place", fit.in_place);
  item.flag("is_output", report.fit.network->is_output(layer.id.number));
  item.flag("values", false);
  if (const Activations* values = activations_of(layer, report.activations))
    add_values(*values, step, item);
  return item;
}

}  // namespace

std::string print_page(const NetworkReport& report) {
  static const std::map<std::string_view, std::string_view> files{
#include "page.inc"
  };
  const Fit& fit = report.fit;
  TemplateData data{{{"title", escape_html(report.title)},
                     {"device", std::string(fit.device().name)},
                     {"input", to_string(fit.network->input)},
                     {"layer_count", counted(std::ssize(fit.layers), "layer")},
                     {"row_height", std::to_string(kRowHeight)},
                     {"memory_bytes", grouped(fit.device().data_memory_bytes)},
                     {"graph", draw_graph(fit)},
                     {"cycle_chart", draw_cycles(fit)},
                     {"weight_map", draw_weight_memory(fit)},
                     {"data_map", draw_data_memory(fit)}}};
  data.flag("has_values", report.samples > 0);
  for (const Total& total : totals_of(fit)) {
    TemplateData item{{{"name", total.name},
                       {"value", total.value},
                       {"detail", total.detail},
                       {"percent", fmt::format("{:.1f}", 100 * total.share)}}};
    item.flag("is_memory", total.share >= 0);
    data.sections["totals"].push_back(std::move(item));
  }
  for (int step = 0; step < std::ssize(fit.layers); ++step)
    data.sections["layers"].push_back(layer_item(report, step));
  for (const std::string& note : notes_on(report))
    data.sections["notes"].push_back({{{"note", escape_html(note)}}});
  return render(files.at("page.html"), data);
}

}  // namespace q7
