"""From position, day and surface stencils to the network's input."""
