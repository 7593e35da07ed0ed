# A project of its own, which builds against an installed Noisefloor.
cmake_minimum_required(VERSION 3.25)
project(NoisefloorExamples LANGUAGES CXX)

find_package(Noisefloor 0.1 REQUIRED)

add_executable(account account.cpp)
target_link_libraries(account PRIVATE Noisefloor::accounting)

add_executable(train train.cpp)
target_link_libraries(train PRIVATE Noisefloor::engine)
