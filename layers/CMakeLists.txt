q7_add_library(layers
  convert/convert.cpp
  fake_quant/batch_norm.cpp
  fake_quant/convolve.cpp
  fake_quant/fake_quant_engine.cpp
  fake_quant/pool_and_combine.cpp
  fake_quant/quantizer.cpp)
target_link_libraries(layers PUBLIC sim)
