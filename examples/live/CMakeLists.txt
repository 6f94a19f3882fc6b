# Copy this folder, then: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(live_detector CXX)

find_package(voxlace 0.1 REQUIRED)

add_executable(live_detector live_detector.cc)
target_compile_features(live_detector PRIVATE cxx_std_17)
target_link_libraries(live_detector PRIVATE voxlace::voxlace)  # Or voxlace::static.
