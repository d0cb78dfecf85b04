cmake_minimum_required(VERSION 3.25)
project(lifeboat VERSION 0.2.0 LANGUAGES CXX)

option(LIFEBOAT_CHECKED "Build the tests, and everything under ASan and UBSan" OFF)
option(LIFEBOAT_FUZZ "With LIFEBOAT_CHECKED: add the coverage that libFuzzer steers by" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
# Most of a file's time goes to templates that its neighbours use too, so a folder is compiled as one file. That takes a
# third of the time, and means that the names which are local to a file must differ within its folder.
option(CMAKE_UNITY_BUILD "Compile each folder as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_package(Boost 1.81 REQUIRED CONFIG)
foreach(library boost_json boost_url boost_container cares nghttp2 ssl crypto pugixml re2 seccomp utf8proc yaml-cpp
    absl_time absl_time_zone absl_civil_time absl_strings absl_int128)
  find_library(${library}_archive ${library} REQUIRED)
endforeach()

add_compile_options(
  -Wall -Wextra -Wconversion -Wshadow -Werror -Wno-missing-field-initializers -Wno-missing-designated-field-initializers
  -fstack-protector-strong -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
  # With a timestamp in it, a precompiled header would defeat ccache.
  "SHELL:-Xclang -fno-pch-timestamp")
add_link_options(-fuse-ld=lld)
if(LIFEBOAT_CHECKED)
  add_compile_options(-gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
else()
  add_compile_options(-O2 -D_FORTIFY_SOURCE=2 -ffunction-sections -fdata-sections)
  add_link_options(-static -Wl,-O2,--gc-sections,--icf=safe,--strip-all)
endif()
if(LIFEBOAT_FUZZ)
  add_compile_options(-O1 -fsanitize=fuzzer-no-link)
endif()
include_directories(src)

# Two precompiled headers. Instantiating the model's classes is a third of the time of a file that uses them, and a
# change to the model rebuilds all of those files anyway.
set(library_headers
  <algorithm> <array> <chrono> <coroutine> <deque> <exception> <expected> <functional> <list> <map> <memory> <optional>
  <ranges> <set> <span> <string> <vector> <fmt/core.h> <boost/json/value.hpp>)
set(model_headers core/model/budget.hpp core/model/ownership.hpp core/model/policy.hpp runtime/json.hpp runtime/log.hpp
  runtime/task_group.hpp net/network.hpp)
# In quotes they keep their relative paths.
list(TRANSFORM model_headers REPLACE "(.+)" [["\1"]])
add_library(precompiled OBJECT src/core/base/fmt_library.cpp)
target_precompile_headers(precompiled PRIVATE ${library_headers})
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(precompiled_model OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
target_precompile_headers(precompiled_model PRIVATE ${library_headers} ${model_headers})

# One library a folder, which may use only the folders named here. tools/check-layers holds the includes to that.
function(add_folder folder)
  string(REPLACE / _ name ${folder})
  string(REPLACE / _ beneath "${ARGN}")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|fmt_library)\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${beneath})
  if(folder MATCHES "^(core/base|runtime|net|kube|clouds)$")
    target_precompile_headers(${name} REUSE_FROM precompiled)
  else()
    target_precompile_headers(${name} REUSE_FROM precompiled_model)
  endif()
endfunction()

add_folder(core/base)
add_folder(core/model core/base)
add_folder(core/notices core/model)
add_folder(core/pods core/model)
add_folder(core/admission core/pods)
add_folder(core/operation core/notices)
add_folder(core/fit core/model)
add_folder(core/guard core/notices core/pods)
add_folder(core/terms core/notices core/pods)
add_folder(core/report core/terms)
add_folder(core/stages core/report core/operation)
add_folder(core/repair core/admission core/operation)
add_folder(core/maintenance core/admission core/operation)
add_folder(core/forecast core/stages core/admission core/fit)
add_folder(runtime core/base)
add_folder(net runtime)
add_folder(kube net)
add_folder(store kube core/report core/fit core/maintenance core/repair)
add_folder(engine store core/forecast)
add_folder(clouds net core/model)
add_folder(providers clouds engine)
add_folder(sources providers)
add_folder(controllers providers core/guard)
add_folder(report net core/model)
add_folder(compat clouds engine report)
add_folder(app compat controllers sources)
add_folder(cli app)

# These wait for servers and people, and inlining in them only makes the image larger. Not so for the metadata client: an
# idle agent's CPU time goes by how many pages of code it touches.
foreach(folder app cli compat controllers providers report sources)
  target_compile_options(${folder} PRIVATE "SHELL:-mllvm -inline-threshold=25" "SHELL:-mllvm -inlinehint-threshold=25")
endforeach()

target_sources(core_base PRIVATE $<TARGET_OBJECTS:precompiled>)
target_link_libraries(core_base PRIVATE ${boost_json_archive} ${boost_container_archive} ${utf8proc_archive}
  ${absl_time_archive} ${absl_time_zone_archive} ${absl_civil_time_archive} ${absl_strings_archive} ${absl_int128_archive})
target_link_libraries(net PRIVATE ${boost_url_archive} ${cares_archive} ${nghttp2_archive} ${ssl_archive} ${crypto_archive}
  ${seccomp_archive})
target_link_libraries(clouds PRIVATE ${pugixml_archive})
target_link_libraries(kube PRIVATE ${yaml-cpp_archive})
target_link_libraries(store PRIVATE ${re2_archive})

add_executable(lifeboat src/cli/main.cpp)
target_link_libraries(lifeboat PRIVATE cli)
target_compile_definitions(lifeboat PRIVATE LIFEBOAT_VERSION="${PROJECT_VERSION}")
target_precompile_headers(lifeboat REUSE_FROM precompiled_model)

add_subdirectory(tests/simulation)
if(LIFEBOAT_CHECKED)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/templates)
  add_subdirectory(tests/unit)
elseif(CMAKE_CROSSCOMPILING)
  # An emulator cannot run the sanitizers, so there the unit tests are of the libraries as they are released.
  add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
  add_subdirectory(tests/unit EXCLUDE_FROM_ALL)
  target_compile_options(unit-tests PRIVATE -O0 -U_FORTIFY_SOURCE)
endif()
