# FROM is a conda prefix that has the frameworks. Without it, the system's are used.
LOOPS = 3
FLAGS = -O2 -std=c++20 -Wall -Wextra -Werror -DLOOPS=$(LOOPS) -DGLOG_USE_GLOG_EXPORT $(if $(FROM),-isystem $(FROM)/include)
LIBRARIES_google = -lbenchmark -pthread
LIBRARIES_catch2 = $(if $(FROM),-lCatch2Main -lCatch2)
LIBRARIES_folly = -lfollybenchmark -lfolly -lglog -lgflags -lfmt -lboost_regex -ldouble-conversion
SEARCH = -L$(FROM)/lib -Wl,-rpath,$(FROM)/lib

google catch2 folly printing: %: %.o loops.o
	$(CXX) -o $@ $^ $(if $(FROM),$(SEARCH)) $(LIBRARIES_$@)

%.o: %.cc loops.h
	$(CXX) $(FLAGS) -c $<
