find_package(Boost REQUIRED COMPONENTS program_options)
find_package(JPEG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
# Debian's CMake package for libzip names tools that it does not install.
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)

q7_add_library(sdk
  api/affine_file.cpp
  api/calibration.cpp
  api/classification.cpp
  api/load.cpp
  api/model.cpp
  api/verify.cpp
  formats/arrays/idx.cpp
  formats/arrays/image.cpp
  formats/arrays/npy.cpp
  formats/arrays/npz.cpp
  formats/arrays/samples.cpp
  formats/checkpoint/affine_arrays.cpp
  formats/checkpoint/checkpoint_file.cpp
  formats/checkpoint/pickle.cpp
  formats/checkpoint/torch_reader.cpp
  formats/checkpoint/torch_writer.cpp
  formats/description/description_file.cpp
  formats/description/description_writer.cpp
  formats/description/fields.cpp
  formats/description/layer_entry.cpp
  formats/description/link.cpp
  formats/description/yaml.cpp
  formats/files/gzip_file.cpp
  formats/files/input_file.cpp
  formats/files/interrupts.cpp
  formats/files/output_files.cpp
  formats/files/process.cpp
  formats/files/text_file.cpp
  formats/files/zip.cpp
  formats/trace/trace_file.cpp
  formats/training/policy_file.cpp
  report/activations.cpp
  report/fit.cpp
  report/page.cpp
  report/pictures.cpp
  report/summary.cpp
  report/svg.cpp
  report/table.cpp)
q7_embed_files(sdk page.inc report page.html.in)
target_link_libraries(sdk
  PUBLIC sim layers firmware_gen
  PRIVATE JPEG::JPEG PNG::PNG PkgConfig::libzip yaml-cpp ZLIB::ZLIB)

add_library(q7_console STATIC cli/arguments.cpp cli/console.cpp cli/vendor_options.cpp)
target_compile_definitions(q7_console PRIVATE Q7_VERSION="${PROJECT_VERSION}")
target_link_libraries(q7_console PUBLIC sdk PRIVATE Boost::program_options)

add_library(q7_verbs STATIC
  cli/calibrate.cpp
  cli/eval.cpp
  cli/generate.cpp
  cli/help.cpp
  cli/network_options.cpp
  cli/place.cpp
  cli/progress.cpp
  cli/quantize.cpp
  cli/replay.cpp
  cli/report.cpp
  cli/run.cpp
  cli/train.cpp
  cli/verbs.cpp
  cli/verify.cpp)
target_link_libraries(q7_verbs PUBLIC q7_console PRIVATE nlohmann_json::nlohmann_json)

add_executable(q7 cli/main.cpp)
target_link_libraries(q7 PRIVATE q7_verbs)
set(Q7_PROGRAMS q7)

# Unicorn is under the GPL, so it is linked into this optional executable and nothing else.
pkg_check_modules(unicorn IMPORTED_TARGET GLOBAL unicorn>=2)
if(unicorn_FOUND)
  add_executable(q7-board
    board/accelerator.cpp
    board/board.cpp
    board/cpu.cpp
    board/image.cpp
    board/main.cpp
    board/power.cpp
    board/recorder.cpp
    board/toolchain.cpp)
  q7_embed_files(q7-board runtime.inc board/runtime board.ld mxc.h startup.c)
  target_link_libraries(q7-board PRIVATE q7_console PkgConfig::unicorn)
  list(APPEND Q7_PROGRAMS q7-board)
else()
  message(WARNING "Unicorn 2 was not found, so q7-board and its tests are not built")
endif()

add_subdirectory(package)
if(Q7_BUILD_PYTHON)
  add_subdirectory(python)
endif()
