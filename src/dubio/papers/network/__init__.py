"""The outlier network of Sigurdsson, Larsen, Hansen, Philipsen and Wulf."""
