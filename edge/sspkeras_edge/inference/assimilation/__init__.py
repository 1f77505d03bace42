"""Correcting an estimate with measured samples. docs/casts.md explains the method.

`legs` cuts a stream of samples, `cast_filter` holds the legs and picks those that bear on a place,
`kriging` weighs them depth by depth, `column` spreads the result through the model's covariance,
`correction` runs those steps for one estimate, and `assimilator` for all of a job's.
"""
