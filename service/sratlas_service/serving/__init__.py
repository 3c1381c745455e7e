"""The gRPC server: who may call, how much at once, and what is recorded of it."""
