"""Draw the README's picture: a model of type_k.csv, and its residuals against a budget of 0.05 C."""

import argparse
from pathlib import Path

import pandas as pd

import cauchynet
from cauchynet.report.style import MODEL, MUTED, PALETTE, saved_figure

BUDGET_C = 0.05


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", default="type-k.png")
    table = pd.read_csv(Path(__file__).with_name("type_k.csv"))
    output = parser.parse_args().output
    model = cauchynet.fit(table[["emf_mv"]], table["temp_c"], max_error=BUDGET_C)
    predicted = model.evaluate(table[["emf_mv"]])[:, 0]
    residuals = predicted - table["temp_c"]
    with saved_figure(output, 9.6, 3.1) as figure:
        fit, errors = figure.subplots(1, 2, width_ratios=(2, 3))
        fit.plot(table["emf_mv"], table["temp_c"], color=MUTED, alpha=0.5, linewidth=6, label="NIST ITS-90")
        fit.plot(table["emf_mv"], predicted, color=MODEL, label=f"{model.n_params} parameters")
        fit.set(title="Type K thermocouple", xlabel="voltage (mV)", ylabel="temperature (°C)")
        fit.legend(loc="upper left")
        errors.axhspan(-BUDGET_C, BUDGET_C, color=PALETTE[2], alpha=0.1, linewidth=0, label=f"budget ±{BUDGET_C} °C")
        errors.plot(table["temp_c"], residuals, color=MODEL)
        errors.set(title=f"Largest error {residuals.abs().max():.3f} °C", xlabel="temperature (°C)")
        errors.set(ylabel="model - reference (°C)", ylim=(-1.3 * BUDGET_C, 1.3 * BUDGET_C))
        errors.legend(loc="lower right", bbox_to_anchor=(1, 0.98))


if __name__ == "__main__":
    main()
