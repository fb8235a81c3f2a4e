//! Bagging GLM: many logistic regressions on balanced draws.
