"""Check a board against known answers."""

import argparse
import json

from alignpool.spec.errors import DeviceError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", required=True, metavar="PORT", help='a serial port, a pyserial URL or "sim"')
    parser.add_argument("--json", action="store_true", help="print the verdicts as JSON")


def run(args: argparse.Namespace) -> None:
    import alignpool
    from alignpool.host.selftest import verdicts

    results = {}
    with alignpool.open(args.device) as device:
        build = {"lanes": device.config.lanes, "memory_bytes": device.backend.memory_bytes}
        for name, verdict in verdicts(device):
            results[name] = verdict
            if not args.json:
                print(f"{verdict:9} {name}", flush=True)
    passed, wrong = ([name for name in results if results[name] == verdict] for verdict in ("ok", "wrong"))
    summary = (
        f"{len(passed)} of {len(passed + wrong)} hold, on {build['lanes']} lanes and {build['memory_bytes']:,} bytes"
    )
    print(json.dumps(build | {"cases": results}) if args.json else summary)
    if wrong:
        raise DeviceError(f"wrong results from {args.device!r}: {'; '.join(wrong)}")
