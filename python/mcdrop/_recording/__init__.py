"""Records a run of a PyTorch module as a graph, and checks it. The ops are computed in include/mcdrop/import."""
