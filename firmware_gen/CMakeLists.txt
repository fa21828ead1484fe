# The templates are compiled into the library, so that the executable needs no other file.
set(templates Makefile cnn.c cnn.h main.c project.mk sampledata.h sampleoutput.h softmax.c weights.h)
set(Q7_TEMPLATES "")
foreach(name IN LISTS templates)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/templates/${name}.in)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND Q7_TEMPLATES "{\"${name}\", R\"q7(${text})q7\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/templates.inc CONTENT "@Q7_TEMPLATES@" @ONLY)

q7_add_library(firmware_gen
  check/dataflow.cpp
  check/misread.cpp
  check/placement_rules.cpp
  check/stream_rules.cpp
  emit/project.cpp
  emit/project_data.cpp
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
  lower/streaming.cpp
  place/by_hand.cpp)
target_include_directories(firmware_gen PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(firmware_gen PUBLIC sim)
