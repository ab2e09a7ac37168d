"""Times the span-score decoder beside torch-struct's TreeCRF, on one thread.

Needs a release build of the Python package, PyTorch and torch-struct 0.5. It fails if the two
disagree.
"""

import argparse
import statistics
import time
import warnings

import numpy as np
import torch
from torch_struct import TreeCRF

import pleach


def median_seconds(calls, repeats):
    """Each call's median time. They take turns, so that both meet the same state of the machine."""
    times = [[] for _ in calls]
    for _ in range(repeats):
        for call, own in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def peer(scores, lengths=None):
    # TreeCRF caches its answers, so each call needs a new one.
    return TreeCRF(torch.from_numpy(scores), None if lengths is None else torch.from_numpy(lengths))


def check(scores, lengths):
    """Returns the largest difference between the two sets of marginals."""
    ours = pleach.decode_spans(scores, lengths, marginals=True)
    chosen = np.zeros_like(scores)
    for table, spans in zip(chosen, ours.spans, strict=True):
        start, end, label = spans[spans[:, 0] >= 0].T
        table[start, end - 1, label] = 1
    np.testing.assert_array_equal(chosen, peer(scores, lengths).argmax.detach())
    partition = peer(scores, lengths).partition.detach()
    np.testing.assert_allclose(ours.log_partition, partition, rtol=1e-5, atol=1e-5)
    marginals = peer(scores, lengths).marginals.detach().numpy()
    np.testing.assert_allclose(ours.marginals, marginals, atol=2e-4)
    return np.abs(ours.marginals - marginals).max()


def compare(scores, lengths, repeats):
    difference = max(check(scores, None), check(scores, lengths))
    tasks = {
        "best tree": (lambda: peer(scores).argmax, lambda: pleach.decode_spans(scores)),
        "marginals": (
            lambda: peer(scores).marginals,
            lambda: pleach.decode_spans(scores, best=False, marginals=True),
        ),
    }
    for task, calls in tasks.items():
        theirs, ours = median_seconds(calls, repeats)
        agreement = "same trees" if task == "best tree" else f"within {difference:.0e}"
        print(
            f"| {scores.shape[-1]} | {task} | {theirs * 1e3:.1f} | {ours * 1e3:.2f} "
            f"| {theirs / ours:.0f} | {agreement} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--words", type=int, default=40)
    parser.add_argument("--labels", type=int, nargs="+", default=[1, 30])
    parser.add_argument("--repeats", type=int, default=15)
    args = parser.parse_args()

    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", message=".*arg_constraints")
    random = np.random.default_rng(1)
    print(f"batch {args.batch}, {args.words} words, one thread, PyTorch {torch.__version__}\n")
    print("| labels | task | torch-struct, ms | Pleach, ms | times as fast | answers |")
    print("|---|---|---|---|---|---|")
    for labels in args.labels:
        scores = random.standard_normal((args.batch, args.words, args.words, labels), np.float32)
        compare(scores, random.integers(1, args.words + 1, args.batch), args.repeats)


if __name__ == "__main__":
    main()
