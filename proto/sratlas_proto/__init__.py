"""The gRPC interface: `v1/atlas.proto` and the stubs generated from it by `make proto`."""
