"""The contract: the proto, the requests and results, the table of calls, and their codec."""
