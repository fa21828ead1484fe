#include <filesystem>

#include <nlohmann/json.hpp>

#include "cli/network_options.h"
#include "cli/progress.h"
#include "cli/verb.h"
#include "core/text.h"
#include "engine/batch.h"
#include "formats/files/output_files.h"
#include "report/present.h"

namespace q7::cli {
namespace {

ActivationsByLayer measure_activations(const LoadedNetwork& loaded, int threads,
                                       const HeldInputs& held, Report& report) {
  const Network& network = loaded.network;
  ActivationsByLayer all;
  for (const int number : network.order) all.emplace(number, network.layers[number]);
  Progress progress(loaded.samples->count());
  run_batch(
      network, *loaded.make_engine(EngineKind::fast, report),
      {.samples = loaded.samples->count(),
       .threads = threads,
       .layers = network.order,
       .read =
           [&](std::span<std::int8_t> values) {
             held.poll();
             loaded.samples->read(values);
           },
       .take =
           [&](std::int64_t /*sample*/, std::span<const std::span<const std::int32_t>> values) {
             for (std::size_t i = 0; i < values.size(); ++i)
               all.at(network.order[i]).add(values[i]);
             progress.advance();
           }});
  return all;
}

Json layer_json(const LayerFit& fit, const NetworkReport& report) {
  const Layer& layer = *fit.layer;
  const auto shape = [](const Shape& of) { return Json{of.channels, of.rows, of.columns}; };
  Json json{{"layer", layer.id.inserted ? Json() : Json(layer.id.described_number())},
            {"name", layer.id.name},
            {"operation", operations_of(layer)},
            {"input_shape", shape(layer.input.shape)},
            {"shape", shape(layer.output)},
            {"macs", fit.macs},
            {"cycles", fit.cycles},
            {"microseconds", report.fit.microseconds(fit.cycles)},
            {"estimated", fit.estimated},
            {"weight_bytes", fit.weight_bytes},
            {"bias_bytes", fit.bias_bytes},
            {"data_bytes", fit.data_bytes},
            {"streaming", fit.place.streaming},
            {"in_place", fit.in_place}};
  if (const Activations* values = activations_of(layer, report.activations))
    json.update({{"min", values->lowest()},
                 {"max", values->highest()},
                 {"saturated", values->saturated()},
                 {"dead_channels", values->dead_channels()}});
  return json;
}

Json report_json(const NetworkReport& report) {
  const Fit& fit = report.fit;
  Json json{{"device", lower_case(fit.device().name)},
            {"macs", fit.macs},
            {"cycles", fit.cycles},
            {"microseconds", fit.microseconds(fit.cycles)},
            {"estimated", fit.estimated},
            {"weight_bytes", fit.weight_bytes},
            {"bias_bytes", fit.bias_bytes},
            {"data_bytes", fit.data_bytes},
            {"network_flash_bytes", fit.flash_bytes},
            {"setup_microseconds", fit.setup_microseconds},
            {"input_microseconds", fit.input_microseconds},
            {"fifo", fit.fifo},
            {"samples", report.samples}};
  for (const LayerFit& layer : fit.layers) json["layers"].push_back(layer_json(layer, report));
  return json;
}

void report_network(const Arguments& arguments, Outcome& outcome, Report& diagnostics) {
  const LoadRequest request = planning_request(arguments);
  const int threads = thread_count(arguments);
  const LoadedNetwork loaded = load_network(request, diagnostics);
  OutputFiles files(request.files());
  if (arguments.has("html")) files.check(arguments.text("html"));
  const PlacedNetwork placed = loaded.place({}, diagnostics);
  NetworkReport report{.title = std::filesystem::path(request.description).filename(),
                       .fit = Fit(placed),
                       .untrained = request.untrained()};
  if (loaded.samples && !report.untrained) {
    report.samples = loaded.samples->count();
    report.activations = measure_activations(loaded, threads, request.held, diagnostics);
  }

  outcome.json = report_json(report);
  outcome.text = print_table(report);
  if (!arguments.has("html")) return;
  files.write(arguments.text("html"), print_page(report));
  files.commit();
  outcome.line("Wrote {}", printable(arguments.text("html")));
}

}  // namespace

Verb report_verb() {
  return {"report",
          "Shows whether a network fits, how fast it is, and where it saturates",
          "q7 report net.yaml --input-shape 3x32x32 --html report.html",
          {{"html", "FILE", "also write a page with pictures"}, kNoBiasOption, kThreadsOption},
          report_network};
}

}  // namespace q7::cli
