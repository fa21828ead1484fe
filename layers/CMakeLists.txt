pkg_check_modules(openblas REQUIRED IMPORTED_TARGET GLOBAL openblas)

q7_add_library(layers
  convert/convert.cpp
  fake_quant/batch_norm.cpp
  fake_quant/convolve.cpp
  fake_quant/fake_quant_engine.cpp
  fake_quant/pool_and_combine.cpp
  fake_quant/quantizer.cpp
  train/backward.cpp
  train/conv_pass.cpp
  train/correlation.cpp
  train/graph.cpp
  train/state.cpp
  train/trainer.cpp)
target_link_libraries(layers PUBLIC sim PRIVATE PkgConfig::openblas)
# Nothing reads floating-point exceptions, and without them loops with comparisons vectorise.
target_compile_options(layers PRIVATE -fno-trapping-math)
