"""From a PyTorch model to a network.

The model runs once while `record` notes each step as a node of a `graph`. `fuse` merges steps
that the accelerator does at once, and `lower` writes the nodes as layers of a description.
"""

from q7._export.calibrated import CalibratedNetwork, calibrate
from q7._export.exact import export

__all__ = ["CalibratedNetwork", "calibrate", "export"]
