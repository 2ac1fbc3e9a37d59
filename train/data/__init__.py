"""From a table to what is fitted: column roles, samples, codes, outliers, scaling and the time grid."""
