#include "check/misread.h"

#include <algorithm>

#include "lower/occupancy.h"

namespace q7 {
namespace {

std::string data_of(const Network& network, int source) {
  if (source == kNetworkInput) return "the input";
  if (source == kDataBuffer) return "the data buffer";
  return "the output of " + network.layers[source].id.label();
}

std::string byte_range(const DataLayout& layout) {
  return fmt::format("{:#06x} to {:#06x}", layout.first_word * kWordBytes,
                     layout.end_word() * kWordBytes - 1);
}

/// Where `layout` has the value, if its tensor holds it.
std::optional<DataPosition> position_of(ValueName value, const Tensor<ValueName>& names,
                                        const DataLayout& layout) {
  const auto found = std::ranges::find(names.values(), value);
  if (found == names.values().end()) return std::nullopt;
  return layout.locate(found - names.values().begin());
}

/// The lowest offset for `source` that collides with nothing, while all else stays where it is.
std::string way_out(const HardwareNetwork& hardware, int source, std::string_view key, int offset) {
  const Occupancy occupancy(hardware);
  const int group = occupancy.group_of.at(source);
  const bool alone = std::ranges::count(occupancy.group_of, group,
                                        [](const auto& entry) { return entry.second; }) == 1;
  const std::vector<std::optional<std::int64_t>> unmoved(occupancy.groups.size(), 0);
  for (const bool in_place : {false, true}) {
    const std::optional<std::int64_t> move =
        occupancy.lowest_free_move(group, unmoved, std::vector(occupancy.steps, in_place));
    if (move.value_or(0) != 0)
      return fmt::format("`{}: {:#06x}` is free; move the `in_offset` of its readers{} along", key,
                         offset + move.value_or(0) * kWordBytes,
                         alone ? "" : ", and the outputs that are read together with it,");
  }
  return fmt::format(
      "no other `{}` is free on these processors; drop the placement keys, and q7 places the "
      "network",
      key);
}

/// Whether `writer` has no business in the data of `source`. Layers may update the data buffer.
bool is_foreign_writer(int writer, int source, const Network& network) {
  if (writer == SymbolicMemory::kNobody || writer == source) return false;
  return source != kDataBuffer || writer == kNetworkInput ||
         !network.layers[writer].buffer_position;
}

void report_overwritten(const Misread& misread, int victim, const DataLayout& lost,
                        const HardwareNetwork& hardware, Report& report) {
  const Network& network = *hardware.network;
  const bool by_input = misread.last_writer < 0;
  const HardwareLayer& culprit =
      by_input ? hardware.layers.front() : hardware.layer(misread.last_writer);
  const std::string_view key = by_input ? "in_offset" : "out_offset";
  std::string when = "before the inference ends";
  if (!misread.at_end)
    when = misread.reader == misread.last_writer
               ? "before it has read it"
               : fmt::format("before {} has read it", network.layers[misread.reader].id.label());
  LayerReport(culprit.layer->id, report)
      .error(key, "its {} ({}) overwrites {} ({}) {}", by_input ? "input" : "output",
             byte_range(by_input ? hardware.input_layout() : culprit.written_layout()),
             data_of(network, victim), byte_range(lost), when)
      .help("{}", way_out(hardware, by_input ? kNetworkInput : misread.last_writer, key,
                          by_input ? culprit.place.in_offset : culprit.place.out_offset));
}

void report_misplaced(const HardwareLayer& reader, const DataPosition& read,
                      const std::string& data, const DataLayout& source,
                      const DataPosition& written, Report& report) {
  const LayerReport about(reader.layer->id, report);
  const DataLayout layout = reader.input_layout();
  const bool shares_pixels = reader.layer->input.split == Along::pixels;
  if (source.chw != layout.chw) {
    about.error("in_sequences", "it reads {} as HWC, but that is stored as CHW", data)
        .help("give the first layer `data_format: hwc`");
  } else if (read.memory != written.memory || read.lane != written.lane) {
    about
        .error("processors", "it looks for a channel of {} on processor {}, but it is on {}", data,
               read.memory * kLanes + read.lane, written.memory * kLanes + written.lane)
        .help("make `processors` agree with the `output_processors` of its sources, in list order");
  } else if (!shares_pixels && source.pixel_words != layout.pixel_words) {
    about
        .error("in_sequences", "it reads a pixel every {}, but {} has one every {}",
               counted(layout.pixel_words, "word"), data, source.pixel_words)
        .help("{}", source.pixel_words < layout.pixel_words
                        ? fmt::format("interleave its sources: give each `write_gap: {}`, and "
                                      "offsets 4 bytes apart",
                                      layout.pixel_words / source.passes() - 1)
                        : "drop that `write_gap`, match it with `read_gap`, or read a copy");
  } else {
    const std::int64_t wanted = reader.place.in_offset + (written.word - read.word) * kWordBytes;
    Report::Entry error = about.error(
        "in_offset",
        "with `in_offset` {:#06x} it looks for a value of {} at {:#06x}, but that is at {:#06x}",
        reader.place.in_offset, data, read.word * kWordBytes, written.word * kWordBytes);
    if (reader.layer->input.sources.size() == 1 && wanted >= 0) {
      error.help("write `in_offset: {:#06x}`", wanted);
    } else {
      error.help(
          "operands lie 4 bytes apart from `in_offset`; stacked sources share it; sources "
          "laid end to end follow one another");
    }
  }
}

void report_not_kept(int source, const Network& network, Report& report) {
  if (source == kDataBuffer && network.data_buffer) {
    report.error(network.data_buffer->where.start, "the data buffer is not updated where it lies")
        .help("a shift writes at the buffer's `offset`, and an insert at its last samples");
    return;
  }
  LayerReport(network.layers[source].id, report)
      .error("output", "it feeds a streaming layer, so its output is never in memory whole")
      .help("drop `output`, or stream fewer layers");
}

}  // namespace

void report_misread(const Misread& misread, const HardwareNetwork& hardware,
                    const std::map<int, DataLayout>& written, const TensorStore<ValueName>& names,
                    Report& report) {
  const Network& network = *hardware.network;
  for (const auto& [source, layout] : written) {
    if (position_of(misread.wanted, names[source], layout) == misread.position &&
        is_foreign_writer(misread.last_writer, source, network)) {
      report_overwritten(misread, source, layout, hardware, report);
      return;
    }
  }
  if (misread.at_end) {
    report_not_kept(misread.reader, network, report);
    return;
  }
  const HardwareLayer& reader = hardware.layer(misread.reader);
  for (const int source : reader.layer->input.sources) {
    const auto layout = written.find(source);
    if (layout == written.end()) continue;
    const auto position = position_of(misread.wanted, names[source], layout->second);
    if (!position) continue;
    if (source == kDataBuffer && position == misread.position) {
      report_not_kept(source, network, report);
    } else {
      report_misplaced(reader, misread.position, data_of(network, source), layout->second,
                       *position, report);
    }
    return;
  }
  LayerReport(reader.layer->id, report)
      .error("in_sequences", "it reads data that only passes through a ring buffer")
      .help("stream fewer layers, so that its source is in memory whole");
}

}  // namespace q7
