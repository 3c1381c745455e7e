# Needs g++, pkg-config, libgrpc++-dev, libprotobuf-dev and protobuf-compiler-grpc.
BUILD ?= build
PROTO := ../../proto/sratlas_proto/v1

$(BUILD)/client: client.cpp $(BUILD)/atlas.pb.cc
	$(CXX) -std=c++17 -I$(BUILD) $^ $(BUILD)/atlas.grpc.pb.cc -o $@ \
		$$(pkg-config --cflags --libs grpc++ protobuf)

$(BUILD)/atlas.pb.cc: $(PROTO)/atlas.proto
	mkdir -p $(BUILD)
	protoc -I $(PROTO) --cpp_out=$(BUILD) --grpc_out=$(BUILD) \
		--plugin=protoc-gen-grpc=$$(command -v grpc_cpp_plugin) $<
