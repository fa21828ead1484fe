find_package(Boost REQUIRED COMPONENTS program_options)
find_package(JPEG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
# Debian's CMake package for libzip names tools that it does not install.
find_package(PkgConfig REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)

q7_add_library(sdk
  api/classification.cpp
  api/load.cpp
  api/model.cpp
  api/verify.cpp
  formats/arrays/idx.cpp
  formats/arrays/image.cpp
  formats/arrays/npy.cpp
  formats/arrays/npz.cpp
  formats/arrays/samples.cpp
  formats/checkpoint/checkpoint_file.cpp
  formats/checkpoint/pickle.cpp
  formats/checkpoint/torch_reader.cpp
  formats/checkpoint/torch_writer.cpp
  formats/description/description_file.cpp
  formats/description/fields.cpp
  formats/description/layer_entry.cpp
  formats/description/link.cpp
  formats/description/text_file.cpp
  formats/description/yaml.cpp
  formats/files/input_file.cpp
  formats/files/output_files.cpp
  formats/files/zip.cpp)
target_link_libraries(sdk
  PUBLIC sim layers firmware_gen
  PRIVATE JPEG::JPEG PNG::PNG PkgConfig::libzip yaml-cpp ZLIB::ZLIB)

add_executable(q7
  cli/arguments.cpp
  cli/eval.cpp
  cli/generate.cpp
  cli/main.cpp
  cli/network_options.cpp
  cli/progress.cpp
  cli/quantize.cpp
  cli/run.cpp
  cli/vendor_options.cpp
  cli/verify.cpp)
target_compile_definitions(q7 PRIVATE Q7_VERSION="${PROJECT_VERSION}")
target_link_libraries(q7 PRIVATE sdk Boost::program_options nlohmann_json::nlohmann_json)
install(TARGETS q7)
