"""Records a run of a PyTorch module as a graph. The meaning of every op is in C++, in include/mcdrop/import."""
