q7_add_library(firmware_gen
  check/dataflow.cpp
  check/misread.cpp
  check/placement_rules.cpp
  check/stream_rules.cpp
  emit/footprint.cpp
  emit/project.cpp
  emit/project_data.cpp
  emit/symbol_prefix.cpp
  emit/template.cpp
  emit/trace.cpp
  encode/bias_memory.cpp
  encode/encode.cpp
  encode/kernel_memory.cpp
  encode/kernel_packing.cpp
  encode/known_answer.cpp
  encode/layer_registers.cpp
  encode/program.cpp
  encode/register_file.cpp
  encode/sequences.cpp
  lower/data_layout.cpp
  lower/hardware_layer.cpp
  lower/lower.cpp
  lower/map_sizes.cpp
  lower/occupancy.cpp
  lower/placement.cpp
  place/by_hand.cpp
  place/demand.cpp
  place/offsets.cpp
  place/place.cpp
  place/processor_search.cpp
  place/shortage.cpp
  place/vendor_needs.cpp
  place/write_back.cpp
  prove/prove.cpp
  route/pins.cpp
  route/rewire.cpp
  route/routing.cpp
  route/slots.cpp
  route/teams.cpp)
q7_embed_files(firmware_gen templates.inc templates
  Makefile.in cnn.c.in cnn.h.in main.c.in project.mk.in sampledata.h.in sampleoutput.h.in
  softmax.c.in weights.h.in)
target_link_libraries(firmware_gen PUBLIC sim)
