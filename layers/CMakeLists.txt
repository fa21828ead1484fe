pkg_check_modules(openblas REQUIRED IMPORTED_TARGET GLOBAL openblas)

q7_add_library(layers
  affine/attention.cpp
  affine/convolve.cpp
  affine/elementwise.cpp
  affine/linear.cpp
  affine/observer.cpp
  affine/pool.cpp
  affine/products.cpp
  affine/quantize.cpp
  affine/recurrent.cpp
  affine/steps.cpp
  affine/windows.cpp
  calibrate/calibrate.cpp
  calibrate/candidates.cpp
  calibrate/fit.cpp
  calibrate/input_encoding.cpp
  calibrate/magnitudes.cpp
  calibrate/probes.cpp
  calibrate/rounding.cpp
  calibrate/scale_groups.cpp
  calibrate/source_engine.cpp
  calibrate/source_keys.cpp
  calibrate/source_model.cpp
  convert/convert.cpp
  fake_quant/batch_norm.cpp
  fake_quant/convolve.cpp
  fake_quant/fake_quant_engine.cpp
  fake_quant/pool_and_combine.cpp
  fake_quant/quantizer.cpp
  train/backward.cpp
  train/batch_norm_pass.cpp
  train/conv_pass.cpp
  train/correlation.cpp
  train/graph.cpp
  train/state.cpp
  train/state_checkpoint.cpp
  train/trainer.cpp)
target_link_libraries(layers PUBLIC sim PRIVATE PkgConfig::openblas)
# Nothing reads floating-point exceptions, and without them loops with comparisons vectorise.
target_compile_options(layers PRIVATE -fno-trapping-math)
