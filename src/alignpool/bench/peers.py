"""Software that does the same calls on one core of this computer: onnxruntime and OpenVINO."""

import sys
import time
import warnings
from functools import partial
from types import ModuleType

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from alignpool.bench import graphs
from alignpool.bench.measure import ONNXRUNTIME, REPEATS, Peer, best_time
from alignpool.bench.workloads import Call

Result = NDArray[np.float32]

TOLERANCE = 0.61
"""The block's 0.6 LSB, and a little for positions in float32."""
BFLOAT16_ERROR = 1.0
"""Room for rounding to eight significant bits, which above 64 leaves steps of half an LSB."""
LEAST_RUNS, LEAST_SECONDS = 3, 0.03
CHANNELS_LAST = "acdb"
ONE_CORE = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "ENABLE_CPU_PINNING": False}


def in_onnxruntime(call: Call) -> tuple[Result, float]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    feeds = graphs.feeds(call)
    session = onnxruntime.InferenceSession(graphs.model(call, feeds), options, providers=["CPUExecutionProvider"])
    run = partial(session.run, None, feeds)
    return run()[0], best_time(run)


def _openvino() -> ModuleType:
    # OpenVINO's model converter reports its own import to its makers. Nothing here needs it, so it is never loaded.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    return openvino


def in_openvino(precision: str, call: Call) -> tuple[Result, float]:
    """The time is the node's own. Alone in a graph, RoiAlign would get a kernel that is ten times slower."""
    core, feeds = _openvino().Core(), graphs.feeds(call)
    model = core.read_model(graphs.model(call, feeds, between_convolutions=True))
    settings = ONE_CORE | {"PERF_COUNT": True, "INFERENCE_PRECISION_HINT": precision}

    def timed() -> tuple[Result, float]:
        compiled = core.compile_model(model, "CPU", settings)
        (node,) = (op for op in compiled.get_runtime_model().get_ops() if op.friendly_name == graphs.LAYER)
        if node.rt_info["outputLayouts"].astype(str) != CHANNELS_LAST:
            warnings.warn(f"OpenVINO did not run {call.operator} channels last, and may be slow", stacklevel=1)
        request = compiled.create_infer_request()

        def run() -> float:
            """The node's mean time over all runs so far, which is all that OpenVINO tells."""
            request.infer(feeds, share_inputs=True, share_outputs=True)
            (entry,) = (entry for entry in request.profiling_info if entry.node_name == graphs.LAYER)
            return entry.real_time.total_seconds()

        cold, runs = run(), 0
        began, cpu_began = time.perf_counter(), time.process_time()
        while runs < LEAST_RUNS or time.perf_counter() < began + LEAST_SECONDS:
            mean, runs = run(), runs + 1
        # The profiler counts whole microseconds of wall time, of which other processes may have had a part.
        own_share = min((time.process_time() - cpu_began) / (time.perf_counter() - began), 1)
        warm = max((mean * (runs + 1) - cold) / runs, 1e-6)
        return request.get_output_tensor().data.copy(), warm * own_share

    return min((timed() for _ in range(REPEATS)), key=lambda outcome: outcome[1])


def available() -> list[Peer]:
    peers = [
        Peer(ONNXRUNTIME, in_onnxruntime, TOLERANCE),
        Peer("OpenVINO float32", partial(in_openvino, "f32"), TOLERANCE),
    ]
    if "BF16" in _openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        peers.append(Peer("OpenVINO bfloat16", partial(in_openvino, "bf16"), TOLERANCE + BFLOAT16_ERROR))
    return peers
