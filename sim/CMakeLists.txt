q7_add_library(sim
  chip/bus/address.cpp
  chip/bus/kernel_port.cpp
  chip/check/check.cpp
  chip/check/counts.cpp
  chip/check/errata.cpp
  chip/check/modelled.cpp
  chip/check/quadrants.cpp
  chip/check/streams.cpp
  chip/check/targets.cpp
  chip/chip.cpp
  chip/decode/decode.cpp
  chip/decode/schedule.cpp
  chip/decode/write_targets.cpp
  chip/explain.cpp
  chip/findings.cpp
  chip/fingerprint.cpp
  chip/replay.cpp
  chip/run/datapath.cpp
  chip/run/inference.cpp
  chip/run/input_stage.cpp
  chip/run/memories.cpp
  chip/run/output_stage.cpp
  core/affine_tensor.cpp
  core/array.cpp
  core/error.cpp
  core/layer.cpp
  core/report.cpp
  device/device.cpp
  device/processor_map.cpp
  device/registers.cpp
  engine/batch.cpp
  engine/compare.cpp
  fast/chains.cpp
  fast/conv_plan.cpp
  fast/fast_engine.cpp
  fast/kernel_portable.cpp
  fast/kernels.cpp
  fast/packing.cpp
  fast/phases.cpp
  fast/pixel_ops.cpp
  fast/plan.cpp
  fast/transpose.cpp
  fast/winograd.cpp
  network/bind.cpp
  network/checkpoint.cpp
  network/description.cpp
  network/description_rules.cpp
  network/layer_rules.cpp
  network/made_up_weights.cpp
  network/network.cpp
  network/resolve.cpp
  network/resolve_input.cpp
  network/resolve_layer.cpp
  network/weight_keys.cpp
  reference/operators.cpp
  reference/reference_engine.cpp
  timing/cycles.cpp
  timing/stream_pacing.cpp)
target_link_libraries(sim PUBLIC fmt::fmt PRIVATE Threads::Threads)

# Only a kernel's own file is built for its instruction set; the choice is made at run time.
function(q7_add_kernel name)
  target_sources(sim PRIVATE fast/kernel_${name}.cpp)
  set_source_files_properties(fast/kernel_${name}.cpp PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  q7_add_kernel(avx2 -mavx2)
  q7_add_kernel(avx_vnni -mavx2 -mavxvnni)
  q7_add_kernel(avx512_vnni -mavx512bw -mavx512vl -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  q7_add_kernel(neon_dot -march=armv8.2-a+dotprod)
endif()
