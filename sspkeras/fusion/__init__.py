"""From position, day and surface stencils to the network's input.

`features.py` declares every input of the network, and `tables.py` every channel of the history that
a model carries. `lookup.py` reads the tables at a position, and `surface.py` turns SST and sea
level into anomalies. `compact.py` and `paper.py` make each network's features from those, and
`layer.py` is the Keras layer around it all.
"""
