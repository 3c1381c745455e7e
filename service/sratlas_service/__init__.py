"""An open atlas that answers calls, its recorded runs, and the gRPC server."""
