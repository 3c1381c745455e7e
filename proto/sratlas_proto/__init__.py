"""The contract: the proto, the requests and results that it describes, and their codec."""
