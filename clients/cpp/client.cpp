// Sends trees for their distances, and data for seeds. Usage: client [HOST:PORT]
#include <grpcpp/grpcpp.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "atlas.grpc.pb.h"

using namespace sratlas::v1;
using Stub = AtlasService::Stub;

// Arrays are little-endian, as this machine is taken to be.
template <typename T>
void pack(Array* array, Array::Type type, const std::vector<T>& values) {
  array->set_type(type);
  array->set_data(values.data(), values.size() * sizeof(T));
}

template <typename T, typename Response>
std::vector<T> distances(const std::vector<Response>& pieces) {
  std::string bytes;
  for (const auto& piece : pieces) bytes += piece.distances().data();
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

// Sends a request in one piece, and returns the response's pieces.
template <typename Request, typename Response>
std::vector<Response> call(
    Stub& stub,
    std::unique_ptr<grpc::ClientReaderWriter<Request, Response>> (Stub::*method)(grpc::ClientContext*),
    const Request& request) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(60));
  auto stream = (stub.*method)(&context);
  stream->Write(request);
  stream->WritesDone();
  std::vector<Response> pieces;
  for (Response piece; stream->Read(&piece);) pieces.push_back(piece);
  if (auto status = stream->Finish(); !status.ok()) throw std::runtime_error(status.error_message());
  return pieces;
}

// x0 + 3, 4 + x0 and sin(x0), in prefix order.
Population population() {
  Population population;
  Trees* trees = population.mutable_trees();
  auto symbol = [&](Symbol::Kind kind, const char* name, int arity) {
    Symbol* added = trees->add_symbols();
    added->set_kind(kind);
    added->set_name(name);
    added->set_arity(arity);
    return trees->symbols_size() - 1;
  };
  const int32_t number = symbol(Symbol::KIND_CONSTANT, "", 0);
  const int32_t x0 = symbol(Symbol::KIND_VARIABLE, "", 0);
  const int32_t add = symbol(Symbol::KIND_OPERATOR, "add", 2);
  const int32_t sin = symbol(Symbol::KIND_OPERATOR, "sin", 1);
  pack<int32_t>(trees->mutable_nodes(), Array::TYPE_INT32, {add, x0, number, add, number, x0, sin, x0});
  pack<double>(trees->mutable_values(), Array::TYPE_FLOAT64, {1, 1, 3, 1, 4, 1, 1, 1});
  pack<int32_t>(trees->mutable_lengths(), Array::TYPE_INT32, {3, 3, 2});
  return population;
}

void print_distances(Stub& stub) {
  DistanceMatrixRequest matrix;
  *matrix.mutable_population() = population();
  std::cout << "structural matrix:";
  for (float d : distances<float>(call(stub, &Stub::DistanceMatrix, matrix))) std::cout << ' ' << d;

  MeanDistanceRequest mean;
  *mean.mutable_population() = population();
  mean.set_mode(MODE_HYBRID);
  std::cout << "\nhybrid means:";
  for (double d : distances<double>(call(stub, &Stub::MeanDistance, mean))) std::cout << ' ' << d;
  std::cout << '\n';
}

void print_seeds(Stub& stub) {
  std::vector<double> x, y;
  for (int row = 0; row < 50; ++row) {
    x.push_back(0.1 * row);
    y.push_back(2 * x.back() * std::sin(x.back()) + 1);
  }
  SeedPopulationRequest request;
  pack(request.mutable_x(), Array::TYPE_FLOAT64, x);
  request.mutable_x()->add_shape(x.size());
  request.mutable_x()->add_shape(1);
  pack(request.mutable_y(), Array::TYPE_FLOAT64, y);
  request.set_size(3);
  for (const auto& piece : call(stub, &Stub::SeedPopulation, request))
    for (const Seed& seed : piece.seeds()) std::cout << "seed: " << seed.r2() << ' ' << seed.text() << '\n';
}

int main(int argc, char** argv) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // or http_proxy would capture even loopback
  auto stub = AtlasService::NewStub(grpc::CreateCustomChannel(
      argc > 1 ? argv[1] : "127.0.0.1:50051", grpc::InsecureChannelCredentials(), arguments));
  try {
    print_distances(*stub);
    print_seeds(*stub);
  } catch (const std::runtime_error& error) {
    std::cerr << "Error: " << error.what() << '\n';
    return 1;
  }
}
