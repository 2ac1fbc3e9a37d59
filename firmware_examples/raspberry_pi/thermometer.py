"""Read a thermistor through a Linux IIO ADC, and print one line of JSON for each reading.

Channel 0 is the divider's middle and channel 1 its supply, so a drifting supply does not move the result.
"""

import argparse
import json
import signal
import sys
import time
from datetime import datetime, timezone
from pathlib import Path

import runtime


def read_millivolts(device: Path, channel: int) -> float:
    raw, scale = (float((device / f"in_voltage{channel}_{part}").read_text()) for part in ("raw", "scale"))
    return raw * scale


def take_reading(model: runtime.Model, device: Path) -> dict[str, object]:
    try:
        share = read_millivolts(device, 0) / read_millivolts(device, 1)
    except (OSError, ValueError) as error:  # a glitch on the bus must not end the service
        return {"fault": f"cannot read the ADC: {error}"}
    except ZeroDivisionError:
        return {"fault": "the divider has no supply"}
    if not model.in_range(share):
        return {"fault": "the thermistor is open, shorted or out of range"}
    return {"celsius": round(model.predict(share), 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=Path(__file__).with_name("thermistor.npz"))
    parser.add_argument("--device", type=Path, default=Path("/sys/bus/iio/devices/iio:device0"))
    parser.add_argument("--period", type=float, default=1.0, help="seconds between readings (default: 1)")
    parser.add_argument("--count", type=int, default=sys.maxsize, help="stop after this many readings")
    args = parser.parse_args()
    if not args.period > 0:
        parser.error("--period must be positive")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # At one reading a second, Numba's speed is not worth its memory and start-up time.
    model = runtime.load(args.model, backend="numpy")
    start = time.monotonic()
    for taken in range(args.count):
        if taken:
            time.sleep(
                args.period - (time.monotonic() - start) % args.period
            )  # keeps the beat, however long a read takes
        now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        print(json.dumps({"time": now, **take_reading(model, args.device)}), flush=True)


if __name__ == "__main__":
    main()
