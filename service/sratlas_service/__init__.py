"""The queries over an open atlas, one module each, and the gRPC server."""
