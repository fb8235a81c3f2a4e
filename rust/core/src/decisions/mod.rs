//! Decision ensembles: the stable rules of a fitted model, and their network.
