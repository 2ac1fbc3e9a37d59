"""Levenberg-Marquardt fitting of Cauchy units, with priors tuned by the evidence."""
