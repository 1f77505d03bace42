"""The networks, their loss, and the graph that joins them to fusion and decoding."""
